//! What the rounds of one call share, and what request state is good for.

use std::time::Duration;

use mcp_lathe::Caller;
use mcp_lathe::prelude::*;
use serde_json::{Value, json};

use crate::fixture::{self, Confirm, Journal, accept, askable, asked, retry, sure};
use crate::wire::web::Web;
use crate::wire::*;

#[derive(Clone)]
struct Price(u32);

#[mcp_tool]
async fn buy(
    State(Price(price)): State<Price>,
    State(journal): State<Journal>,
    ctx: Context,
) -> Result<String, ToolError> {
    let reservation: String = ctx
        .once("reserve", async {
            journal.note("reserved");
            Ok(ctx.call_id())
        })
        .await?;
    let (terms, cost) = (
        ctx.elicit::<Confirm>("terms", "Agree?"),
        ctx.elicit::<Confirm>("cost", format!("Pay {price}?")),
    );
    let agreed = [
        terms.await?.sure,
        cost.await?.sure,
        ctx.elicit::<Confirm>("last", "Really?").await?.sure,
    ];
    assert_eq!(reservation, ctx.call_id());
    Ok(format!("{agreed:?} {reservation}"))
}

#[mcp_tool]
pub async fn insist(ctx: Context) -> Result<u8, ToolError> {
    for attempt in 1..10 {
        if ctx.elicit::<Confirm>("confirm", "Sure?").await?.sure {
            return Ok(attempt);
        }
    }
    Err("never agreed".into())
}

fn shop(price: u32) -> (Web, Journal) {
    let (server, journal) = fixture::journalled();
    (
        Web::new(server.tools(tools![buy, insist]).state(Price(price))),
        journal,
    )
}

#[tokio::test(start_paused = true)]
async fn each_round_may_run_on_another_replica_and_a_step_runs_once() {
    let ((one, first_journal), (two, second_journal)) = (shop(5), shop(5));
    let request = askable("buy", json!({}));
    let first = one.ask(&request).await;
    assert_eq!(asked(&first), ["cost", "terms"]);
    let second = two
        .ask(&retry(
            &request,
            &first,
            json!({"cost": accept(json!({"sure": false})), "terms": sure()}),
        ))
        .await;
    assert_eq!(asked(&second), ["last"]);
    let last_round = retry(&request, &second, json!({"last": sure()}));
    let bought = one.ask(&last_round).await;
    assert_says(text(&bought), "[true, false, true]");
    assert_eq!(
        (first_journal.events().await, second_journal.events().await),
        (vec!["reserved"], vec![])
    );
    // A resent round has the same call id, which is how a tool can tell.
    assert_eq!(two.ask(&last_round).await, bought);
}

#[tokio::test(start_paused = true)]
async fn separate_calls_have_separate_ids() {
    let mut request = askable("buy", json!({}));
    request["params"]["inputResponses"] = json!({"cost": sure(), "terms": sure(), "last": sure()});
    let web = shop(5).0;
    assert_ne!(
        text(&web.ask(&request).await),
        text(&web.ask(&request).await)
    );
}

#[tokio::test(start_paused = true)]
async fn missing_answers_are_asked_again_and_unasked_ones_ignored() {
    let (web, request) = (shop(5).0, askable("buy", json!({})));
    let first = web.ask(&request).await;
    let second = web
        .ask(&retry(
            &request,
            &first,
            json!({"terms": sure(), "last": sure(), "other": {}}),
        ))
        .await;
    assert_eq!(asked(&second), ["cost"]);
    assert_eq!(
        asked(
            &web.ask(&retry(
                &request,
                &second,
                json!({"cost": sure(), "last": sure()})
            ))
            .await
        ),
        ["last"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_question_that_has_changed_is_asked_again() {
    let (cheap, dear, request) = (shop(5).0, shop(500).0, askable("buy", json!({})));
    let first = cheap.ask(&request).await;
    let second_round = retry(&request, &first, json!({"cost": sure(), "terms": sure()}));
    let third_round = retry(
        &request,
        &cheap.ask(&second_round).await,
        json!({"last": sure()}),
    );
    for round in [second_round, third_round] {
        let reply = dear.ask(&round).await;
        assert_eq!(asked(&reply), ["cost"]);
        assert_eq!(
            reply["result"]["inputRequests"]["cost"]["params"]["message"],
            "Pay 500?"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_in_a_loop_is_asked_each_time() {
    let (web, request) = (shop(5).0, askable("insist", json!({})));
    let mut reply = web.ask(&request).await;
    for sure in [false, false, true] {
        reply = web
            .ask(&retry(
                &request,
                &reply,
                json!({"confirm": accept(json!({"sure": sure}))}),
            ))
            .await;
    }
    assert_eq!(text(&reply), "3");
}

async fn second_round(web: &Web, caller: &Caller) -> Value {
    let request = askable("purge", json!({"folder": "drafts"}));
    retry(
        &request,
        &web.post(&request).by(caller).json(200).await,
        json!({"confirm": sure()}),
    )
}

#[tokio::test(start_paused = true)]
async fn request_state_is_good_for_one_request_of_one_caller() {
    let (web, ann) = (shop(5).0, Caller::new("issuer", "ann"));
    let round = second_round(&web, &ann).await;
    assert_eq!(
        text(&web.post(&round).by(&ann).json(200).await),
        "drafts: true"
    );
    let changed = |member: &str, value: Value| {
        let mut round = round.clone();
        round["params"][member] = value;
        web.post(&round).by(&ann)
    };
    let state = round["params"]["requestState"].as_str().unwrap();
    for refused in [
        changed("arguments", json!({"folder": "home"})),
        changed("name", json!("insist")),
        changed("requestState", json!(state[..state.len() - 4])),
        changed("requestState", json!("")),
        web.post(&round),
        web.post(&round).by(&Caller::new("issuer", "bob")),
        web.post(&round).by(&Caller::new("other issuer", "ann")),
    ] {
        assert_error(
            &refused.json(200).await,
            -32602,
            "requestState was altered, or belongs to another",
        );
    }
}

#[tokio::test(start_paused = true)]
async fn request_state_expires() {
    let (web, ann) = (
        Web::new(fixture::limited(|limits| limits.input = Duration::ZERO)),
        Caller::new("issuer", "ann"),
    );
    let round = second_round(&web, &ann).await;
    assert_error(
        &web.post(&round).by(&ann).json(200).await,
        -32602,
        "expired",
    );
}

#[tokio::test(start_paused = true)]
async fn state_is_bound_to_every_digit_of_the_arguments() {
    #[mcp_tool]
    async fn pay(amount: u128, ctx: Context) -> Result<String, ToolError> {
        ctx.elicit::<Confirm>("confirm", "Sure?").await?;
        Ok(amount.to_string())
    }
    let mut pipe = Pipe::new(server().tools(tools![pay]));
    let mut ask = async |request: &Value, amount: u128| {
        pipe.write(
            request
                .to_string()
                .replace(r#""here""#, &amount.to_string())
                + "\n",
        )
        .await;
        pipe.next().await
    };
    let (request, amount) = (askable("pay", json!({"amount": "here"})), (1 << 64) + 1);
    let again = retry(
        &request,
        &ask(&request, amount).await,
        json!({"confirm": sure()}),
    );
    assert_error(&ask(&again, amount + 1).await, -32602, "requestState");
    assert_eq!(text(&ask(&again, amount).await), amount.to_string());
}

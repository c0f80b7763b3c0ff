//! Putting a server's questions to the user.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use mcp_lathe::client::{Answer, ClientBuilder, HandlerError};
use mcp_lathe::types::{ElicitRequestFormParams, ElicitRequestUrlParams};
use serde_json::{Map, Value, json};

use super::arguments::parse_value;
use crate::cli::live::catalogue::text;
use crate::cli::live::paint::{eprint_line, line};
use crate::cli::live::schema_view::{Property, SchemaView};
use crate::cli::live::target::{is_url, open_in_browser};
use crate::cli::output::printable;

/// Declares elicitation only if somebody is there to answer.
pub fn register_handlers(mut settings: ClientBuilder, answers: &[String]) -> Result<ClientBuilder> {
    let mut given = HashMap::new();
    for pair in answers {
        let (key, value) = pair
            .split_once('=')
            .context("write --answer as KEY=VALUE")?;
        given.insert(key.to_owned(), value.to_owned());
    }
    let interactive = io::stdin().is_terminal() && io::stderr().is_terminal();
    if interactive || !given.is_empty() {
        let given = Arc::new(given);
        settings = settings.on_form(move |form| {
            let given = given.clone();
            ask_serially(move || fill(&form, &given, interactive))
        });
    }
    if interactive {
        settings = settings.on_url(|request| ask_serially(move || visit(&request)));
    }
    Ok(settings)
}

/// Asks one question at a time: an older server may send several at once, and there is one
/// terminal.
async fn ask_serially(
    ask: impl FnOnce() -> Result<Answer> + Send + 'static,
) -> Result<Answer, HandlerError> {
    static TERMINAL: Mutex<()> = Mutex::new(());
    let answer = tokio::task::spawn_blocking(|| {
        let _guard = TERMINAL.lock();
        // An older server learns only that the client failed, so the reason is shown here.
        ask().inspect_err(|error| eprint_line(&format!("{error:#}")))
    });
    Ok(answer.await??)
}

/// Asks a question on the terminal. Returns `None` at the end of input.
fn prompt(question: &str) -> Result<Option<String>> {
    eprint!("{} ", line(question));
    Ok(io::stdin().lines().next().transpose()?)
}

/// Asks yes or no. Returns the answer to send if the user does not agree.
fn consent(question: &str, by_default: bool) -> Result<Option<Answer>> {
    loop {
        let choices = if by_default { "[Y/n]" } else { "[y/N]" };
        let Some(reply) = prompt(&format!("{question} {choices}"))? else {
            return Ok(Some(Answer::Cancel));
        };
        let default = reply.trim().is_empty().then_some(by_default);
        if let Some(agreed) = default.or_else(|| yes_or_no(&reply)) {
            return Ok((!agreed).then_some(Answer::Decline));
        }
    }
}

fn yes_or_no(reply: &str) -> Option<bool> {
    match reply.trim().to_lowercase().as_str() {
        "y" | "yes" | "true" => Some(true),
        "n" | "no" | "false" => Some(false),
        _ => None,
    }
}

fn fill(
    form: &ElicitRequestFormParams,
    given: &HashMap<String, String>,
    interactive: bool,
) -> Result<Answer> {
    eprintln!("The server asks: {}", printable(&form.message));
    let schema = json!(form.requested_schema);
    let (known, open): (Vec<_>, Vec<_>) = SchemaView::of(&schema)
        .fields()
        .into_iter()
        .partition(|field| given.contains_key(&field.name));
    if known.is_empty() {
        if !interactive {
            let fields = Vec::from_iter(open.iter().map(|field| field.notation(1))).join(", ");
            bail!("no --answer is for this form, which has {{{fields}}}");
        }
        let question = if open.is_empty() { "Agree?" } else { "Answer?" };
        if let Some(refusal) = consent(question, !open.is_empty())? {
            return Ok(refusal);
        }
    }
    let mut content = Map::new();
    for field in known {
        let value = value(&field.shape, &given[&field.name])
            .with_context(|| format!("bad --answer for {}", field.name))?;
        content.insert(field.name.to_owned(), value);
    }
    for field in open {
        let needed = field.required && field.shape.keyword("default").is_none();
        if interactive {
            match ask_field(&field, needed)? {
                Ok(value) => content.extend(value.map(|value| (field.name.to_owned(), value))),
                Err(refusal) => return Ok(refusal),
            }
        } else if needed {
            bail!("the form also needs --answer for {}", field.notation(1));
        }
    }
    Ok(Answer::Accept(content.into()))
}

fn ask_field(field: &Property<'_>, needed: bool) -> Result<Result<Option<Value>, Answer>> {
    let shape = &field.shape;
    if let Some(about) = shape.keyword("description").or(shape.keyword("title")) {
        eprintln!("  {}", line(text(about)));
    }
    loop {
        match prompt(&format!("  {} >", field.notation(1)))? {
            None => return Ok(Err(Answer::Cancel)),
            Some(reply) if reply.is_empty() && !needed => return Ok(Ok(None)),
            Some(reply) if reply.is_empty() => eprintln!("  This field is required."),
            Some(reply) => match value(shape, &reply) {
                Ok(value) => return Ok(Ok(Some(value))),
                Err(error) => eprintln!("  {}", line(&error.to_string())),
            },
        }
    }
}

/// Parses the reply for one field. A form's lists hold only enum values, so commas separate them.
fn value(shape: &SchemaView<'_>, reply: &str) -> Result<Value> {
    if shape.types() == ["boolean"] {
        return Ok(yes_or_no(reply).context("expected yes or no")?.into());
    }
    if shape.types() == ["array"] && !reply.starts_with('[') {
        let parse = |item: &str| value(&shape.items(), item.trim());
        return reply.split(',').map(parse).collect();
    }
    let (value, choices) = (parse_value(shape, reply)?, shape.choices());
    anyhow::ensure!(
        choices.is_empty() || choices.contains(&&value),
        "expected {}",
        shape.notation(1)
    );
    Ok(value)
}

fn visit(request: &ElicitRequestUrlParams) -> Result<Answer> {
    eprintln!("The server asks: {}", printable(&request.message));
    eprintln!("  {}", line(&request.url));
    if !is_url(&request.url) {
        eprintln!("That is no web address, so it is declined.");
        return Ok(Answer::Decline);
    }
    if let Some(refusal) = consent("Open it in a browser?", false)? {
        return Ok(refusal);
    }
    open_in_browser(&request.url);
    Ok(prompt("Press Enter when you are done there.")?
        .map_or(Answer::Cancel, |_| Answer::Accept(Value::Null)))
}

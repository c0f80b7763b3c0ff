//! Parameters that the server supplies because their type implements `FromContext`.

use mcp_lathe::prelude::*;
use mcp_lathe::{Context as Ctx, FromContext, Item};
use serde_json::{Value, json};

use crate::listed;
use crate::wire::*;

type Db = State<u8>;

struct Tenant(&'static str);

impl FromContext for Tenant {
    fn from_context(context: &Context) -> Result<Self, ToolError> {
        match context.state()? {
            "" => Err("Name a tenant.".into()),
            name => Ok(Self(name)),
        }
    }
}

/// A place.
#[mcp_type]
struct Point {
    x: u8,
    tenant: u8,
}

#[mcp_type]
#[derive(Debug)]
enum Size {
    Small,
}

fn serving(items: Vec<Item>) -> Pipe {
    Pipe::new(server().tools(items).state(7_u8).state("acme"))
}

async fn input_schema(tool: Vec<Item>) -> Value {
    listed(&mut serving(tool)).await["inputSchema"].take()
}

/// Defines a tool with only these arguments, and another with supplied parameters around them.
macro_rules! with_and_without {
    ($test:ident, ($($arguments:tt)*) => $result:expr, $sent:tt => $expected:literal) => {
        #[tokio::test(start_paused = true)]
        async fn $test() {
            #[mcp_tool]
            fn without($($arguments)*) -> String {
                $result
            }

            #[mcp_tool]
            #[allow(clippy::too_many_arguments, clippy::duplicate_underscore_argument)]
            async fn with(
                /// Not for clients.
                db: Db,
                Tenant(name): Tenant,
                $($arguments)*
                tenant: &Tenant,
                _ctx: Ctx,
                State(pool): Db,
                text: State<&str>,
            ) -> String {
                assert_eq!((db.0, pool), (7, 7));
                assert_eq!([name, tenant.0, text.0], ["acme"; 3]);
                $result
            }

            assert_eq!(input_schema(tools![with]).await, input_schema(tools![without]).await);
            let (mut pipe, mut sent) = (serving(tools![with, without]), json!($sent));
            assert_eq!(text(&pipe.call("with", sent.clone()).await), $expected);
            sent["db"] = 1.into();
            let refusal = pipe.call("with", sent.clone()).await;
            let usual = pipe.call("without", sent).await;
            assert_eq!(failure(&refusal), failure(&usual).replace("without", "with"));
        }
    };
}

with_and_without!(alone, () => "done".into(), {} => "done");
with_and_without!(
    beside_plain_arguments,
    (id: u64, /** How big. */ size: Size,) => format!("{id} {size:?}"),
    {"id": 1, "size": "Small"} => "1 Small"
);
with_and_without!(
    beside_arg_and_schemars_attributes,
    (size: Size, #[arg(default = 2)] #[schemars(range(max = 5))] count: u8,) => format!("{count} {size:?}"),
    {"size": "Small"} => "2 Small"
);
with_and_without!(
    beside_serde_attributes,
    (size: Size, #[serde(alias = "tenant")] count: u8,) => format!("{count} {size:?}"),
    {"size": "Small", "tenant": 3} => "3 Small"
);
with_and_without!(
    beside_one_flattened_argument,
    (#[arg(flatten)] point: Point,) => format!("{} {}", point.x, point.tenant),
    {"x": 1, "tenant": 2} => "1 2"
);
with_and_without!(
    beside_a_flattened_argument_and_another,
    (#[arg(flatten)] point: Point, size: Size,) => format!("{} {size:?}", point.tenant),
    {"x": 1, "tenant": 2, "size": "Small"} => "2 Small"
);
with_and_without!(
    beside_an_argument_of_the_same_name,
    (ctx: u8,) => ctx.to_string(),
    {"ctx": 1} => "1"
);

#[mcp_tool(input_schema = r#"{"type": "object"}"#)]
fn open(db: Db, count: u8) -> u8 {
    db.0 + count
}

#[tokio::test(start_paused = true)]
async fn a_client_cannot_set_one_through_an_open_schema() {
    let reply = serving(tools![open])
        .call("open", json!({"count": 1, "db": 0, "": 0}))
        .await;
    assert_eq!(text(&reply), "8");
}

#[mcp_prompt]
fn order(tenant: Tenant, size: Size, db: Db, count: u8) -> String {
    format!("{} {size:?} {} {count}", tenant.0, db.0)
}

#[tokio::test(start_paused = true)]
async fn a_prompt_neither_lists_nor_completes_them() {
    let mut pipe = serving(prompts![order]);
    let listed = pipe.list("prompts/list").await;
    assert_eq!(
        each(&listed["prompts"][0]["arguments"], "name"),
        ["size", "count"]
    );
    let params = json!({"name": "order", "arguments": {"size": "Small", "count": "2"}});
    let prompt = pipe.result("prompts/get", params).await;
    assert_eq!(prompt["messages"][0]["content"]["text"], "acme Small 7 2");
    let complete = |name: &str| {
        let reference = json!({"type": "ref/prompt", "name": "order"});
        modern(
            "completion/complete",
            json!({"ref": reference, "argument": {"name": name, "value": ""}}),
        )
    };
    let values = |reply: Value| reply["result"]["completion"]["values"].clone();
    assert_eq!(values(pipe.ask(&complete("size")).await), json!(["Small"]));
    let unknown = values(pipe.ask(&complete("unknown")).await);
    assert_eq!(values(pipe.ask(&complete("db")).await), unknown);
}

struct Shop<T>(T);

#[mcp_tools]
impl<T: Copy + Into<u8> + Send + Sync + 'static> Shop<T> {
    #[mcp_tool]
    fn stock(&self, tenant: Tenant, generic: State<T>, size: Size) -> String {
        format!("{} {} {size:?}", tenant.0, self.0.into() + generic.0.into())
    }

    #[mcp_resource(uri = "shop://")]
    fn front(tenant: Tenant) -> &'static str {
        tenant.0
    }

    #[mcp_resource(uri = "shelf://{size}")]
    fn shelf(&self, db: Db, size: Size) -> String {
        format!("{} {size:?}", db.0)
    }

    #[mcp_resource(uri = "map://{x}/{tenant}")]
    fn map(#[arg(flatten)] point: Point, db: Db) -> String {
        format!("{} {}", point.x, db.0)
    }
}

#[tokio::test(start_paused = true)]
async fn methods_and_resources_take_them() {
    let mut pipe = Pipe::new(server().mount(Shop(1_u8)).state(7_u8).state("acme"));
    assert_eq!(
        text(&pipe.call("stock", json!({"size": "Small"})).await),
        "acme 8 Small"
    );
    for (uri, expected) in [
        ("shop://", "acme"),
        ("shelf://Small", "7 Small"),
        ("map://1/2", "1 7"),
    ] {
        assert_eq!(
            pipe.read(uri).await["result"]["contents"][0]["text"],
            expected
        );
    }
}

#[mcp_tools]
impl Point {
    #[mcp_tool]
    fn plus(&self, #[arg(flatten)] other: Self, db: Db) -> u8 {
        self.x + other.x + db.0
    }
}

#[tokio::test(start_paused = true)]
async fn they_work_beside_a_flattened_self() {
    let mut pipe = Pipe::new(server().mount(Point { x: 1, tenant: 0 }).state(7_u8));
    assert_eq!(
        text(&pipe.call("plus", json!({"x": 2, "tenant": 0})).await),
        "10"
    );
}

#[tokio::test]
async fn missing_state_is_reported_at_start_under_an_alias() {
    assert_says(
        &setup_error(server().prompts(prompts![order])).await,
        "`State<u8>`",
    );
}

mod own {
    #[mcp_lathe::mcp_type]
    pub struct Context(pub u8);

    #[mcp_lathe::mcp_type]
    pub struct State<T>(pub T);
}

/// Either side could supply it.
#[mcp_type]
struct Both(u8);

impl FromContext for Both {
    fn from_context(_: &Context) -> Result<Self, ToolError> {
        Ok(Self(0))
    }
}

#[mcp_tool]
fn own_types(
    context: own::Context,
    #[serde(rename = "status")] state: own::State<u8>,
    #[arg] _sent: Both,
    _supplied: Both,
    #[schemars(skip)] _ctx: Context,
    _tenant: Tenant,
) -> u8 {
    context.0 + state.0
}

#[tokio::test(start_paused = true)]
async fn the_trait_decides_whatever_the_name_unless_there_is_an_arg_attribute() {
    let schema = input_schema(tools![own_types]).await;
    assert_eq!(schema["required"], json!(["context", "status", "sent"]));
    let sent = json!({"context": 1, "status": 2, "sent": 0});
    assert_eq!(
        text(
            &serving(tools![own_types])
                .call("own_types", sent.clone())
                .await
        ),
        "3"
    );

    let mut pipe = Pipe::new(server().tools(tools![own_types]).state(""));
    assert_eq!(
        failure(&pipe.call("own_types", sent).await),
        "Name a tenant."
    );
}

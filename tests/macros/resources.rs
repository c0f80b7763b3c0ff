//! `#[mcp_resource]`: contents, and how URIs are read back through RFC 6570 templates.

use mcp_lathe::prelude::*;
use serde_json::{Value, json};

use crate::offering;
use crate::wire::*;

/// The logo.
#[mcp_resource(
    uri = "shop://logo",
    name = "Logo",
    title = "Our logo",
    mime_type = "image/png"
)]
fn logo() -> Vec<u8> {
    vec![255, 254]
}

#[mcp_type]
struct Stock {
    left: u8,
}

#[mcp_resource(uri = "shop://stock/{id}")]
async fn stock(id: u8) -> Result<Option<Stock>, ToolError> {
    Ok((id < 9).then_some(Stock { left: id }))
}

#[mcp_resource(uri = "shop://{+rest}")]
fn fallback(rest: &str) -> &str {
    rest
}

fn shop() -> Pipe {
    offering(resources![logo, stock, fallback])
}

#[tokio::test(start_paused = true)]
async fn fixed_uris_and_templates_are_listed_apart() {
    let logo = json!({"uri": "shop://logo", "name": "Logo", "title": "Our logo", "description": "The logo.", "mimeType": "image/png"});
    assert_eq!(
        shop().list("resources/list").await["resources"],
        json!([logo])
    );
    assert_eq!(
        each(
            &shop().list("resources/templates/list").await["resourceTemplates"],
            "uriTemplate"
        ),
        ["shop://{+rest}", "shop://stock/{id}"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_most_specific_resource_answers_with_text_bytes_or_json() {
    for contents in [
        json!({"uri": "shop://logo", "mimeType": "image/png", "blob": "//4="}),
        json!({"uri": "shop://stock/2", "mimeType": "application/json", "text": r#"{"left":2}"#}),
        json!({"uri": "shop://stock/2/old", "mimeType": "text/plain", "text": "stock/2/old"}),
    ] {
        assert_eq!(
            shop().read(contents["uri"].as_str().unwrap()).await["result"]["contents"],
            json!([contents])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn none_and_a_variable_of_the_wrong_type_are_not_found() {
    for uri in [
        "shop://stock/9",
        "shop://stock/256",
        "shop://stock/two",
        "other://",
    ] {
        let reply = shop().read(uri).await;
        assert_eq!(
            (&reply["error"]["code"], &reply["error"]["data"]["uri"]),
            (&json!(-32602), &json!(uri))
        );
    }
}

/// Asserts the values that each URI gives the parameters; null is "not found".
macro_rules! reads {
    ($template:literal, ($($name:ident: $ty:ty),+), $($uri:literal => $values:tt),+ $(,)?) => {{
        #[mcp_resource(uri = $template)]
        async fn resource($($name: $ty),+) -> String {
            json!([$($name),+]).to_string()
        }
        let mut pipe = offering(resources![resource]);
        $(assert_eq!(values_in(&pipe.read($uri).await), json!($values), $uri);)+
    }};
}

fn values_in(reply: &Value) -> Value {
    match reply["result"]["contents"][0]["text"].as_str() {
        Some(text) => serde_json::from_str(text).unwrap(),
        None => {
            assert_eq!(reply["error"]["code"], -32602, "{reply}");
            Value::Null
        }
    }
}

type Maybe = Option<String>;

#[tokio::test(start_paused = true)]
async fn each_operator_is_read_back() {
    reads!("t://{a}/x.y", (a: String), "t://caf%C3%A9%20au+lait/x.y" => ["café au+lait"], "t://7/x.y" => ["7"],
        "t://a/xzy" => null, "t:///x.y" => null, "t://a/b/x.y" => null, "t://%FF/x.y" => null, "t://a/x.y/z" => null);
    reads!("t://{a,b}", (a: u8, b: Option<bool>), "t://1,true" => [1, true], "t://1" => [1, null]);
    reads!("t://{a*}", (a: Vec<u8>), "t://1,2" => [[1, 2]]);
    reads!("t://{a:3}", (a: String), "t://abc" => ["abc"]);
    reads!("t://x/{+a}/end", (a: String), "t://x/b/c,d/end" => ["b/c,d"]);
    reads!("t://x{#a}", (a: Maybe), "t://x#b/c" => ["b/c"], "t://x" => [null]);
    reads!("t://{a}{.b}", (a: String, b: Maybe), "t://x.tar.gz" => ["x.tar", "gz"], "t://x" => ["x", null]);
    reads!("t://x{.a*}", (a: Vec<String>), "t://x.tar.gz" => [["tar", "gz"]]);
    reads!("t://x{/a,b}", (a: String, b: Maybe), "t://x/c/d" => ["c", "d"], "t://x/c" => ["c", null], "t://x/c/d/e" => null);
    reads!("t://x{/a*}", (a: Vec<String>), "t://x/c/d%20e" => [["c", "d e"]]);
    reads!("t://x{;a,ab}", (a: Maybe, ab: Maybe), "t://x;a=1;ab=2" => ["1", "2"], "t://x;ab=2" => [null, "2"], "t://x;a" => ["", null]);
    reads!("t://x{?a,b}", (a: String, b: Option<u8>), "t://x?b=2&a=%26=" => ["&=", 2], "t://x?a=" => ["", null],
        "t://x" => null, "t://x?a=1&a=2" => null, "t://x?a=1&c=2" => null);
    reads!("t://x{?a*}{&b}", (a: Vec<u8>, b: Maybe), "t://x?a=1&a=2&b=c" => [[1, 2], "c"]);
    reads!("t://x?fixed=1{&a}", (a: Maybe), "t://x?fixed=1&a=b" => ["b"], "t://x?fixed=1" => [null]);
    reads!("t://{+a}{?b}", (a: String, b: Maybe), "t://r&d/c?b=1" => ["r&d/c", "1"]);
}

#[tokio::test(start_paused = true)]
async fn a_value_cannot_leave_the_folder_that_it_is_joined_to() {
    reads!("file:///{+path}", (path: String), "file:///a/..b/c.." => ["a/..b/c.."],
        "file:///../a" => null, "file:///a/../../b" => null, "file:///%2e%2E/a" => null, "file:///a%2F..%2F.." => null,
        "file:///..%5Ca" => null, "file:////etc/passwd" => null, "file:///C:/a" => null, "file:///a%00" => null);
    reads!("docs://{name}", (name: String), "docs://.." => null, "docs://..%2Fa" => null, "docs://%2Fetc" => null);
    reads!("docs://{+path}", (path: String), "docs://a/b" => ["a/b"], "docs:///etc/passwd" => null);
    reads!("docs://x{/parts*}", (parts: Vec<String>), "docs://x/a/../.." => null, "docs://x/%2Fetc" => null);
    // Here the template itself asks for an absolute path.
    reads!("file://{+path}", (path: String), "file:///a/b" => ["/a/b"], "file:///a/../b" => null);
    reads!("file:///notes{?path}", (path: String), "file:///notes?path=a/b" => ["a/b"], "file:///notes?path=../b" => null);
}

#[tokio::test(start_paused = true)]
async fn a_variable_leaves_the_next_one_its_slash() {
    reads!("s://issues/{id}{+rest}", (id: u32, rest: Maybe), "s://issues/123/comments" => [123, "/comments"],
        "s://issues/123" => [123, ""], "s://issues/123/../4" => null);
    reads!("s://issues/{id}{/rest*}{?q}", (id: u32, rest: Vec<String>, q: Maybe), "s://issues/123/a/b?q=c" => [123, ["a", "b"], "c"]);
    reads!("s://x/{a:2}{b}", (a: String, b: String), "s://x/abcdef" => ["ab", "cdef"]);
    reads!("s://log-{+path}", (path: String), "s://log-a/b" => ["a/b"], "s://log-/etc/hostname" => null);
}

#[tokio::test(start_paused = true)]
async fn no_spelling_of_a_scoped_uri_reaches_a_public_template() {
    #[mcp_resource(uri = "docs://{name}")]
    fn flat(name: String) -> String {
        name
    }
    #[mcp_resource(uri = "docs://all/{+path}")]
    fn deep(path: String) -> String {
        path
    }
    #[mcp_resource(uri = "docs://all/private/{name}", scopes = ["private"])]
    fn private(name: String) -> String {
        name
    }
    let web = web::Web::new(server().resources(resources![flat, deep, private]));
    let read = |uri| web.post(&modern("resources/read", json!({"uri": uri})));
    for uri in [
        "docs://all/%70rivate/pay",
        "DOCS://ALL/private/pay",
        "docs://all/./private/pay",
        "docs://all/%2e/private/pay",
    ] {
        read(uri).json(403).await;
    }
    for uri in [
        "docs://private%2Fpay",
        "docs://private%2fpay",
        "docs://private%5Cpay",
        "docs://all/private%2Fpay",
        "docs://all//private/pay",
        "docs://all/private//pay",
        "docs://all/x/../private/pay",
    ] {
        assert_eq!(read(uri).json(200).await["error"]["code"], -32602, "{uri}");
    }
}

#[tokio::test(start_paused = true)]
async fn equivalent_uris_match_and_variables_keep_their_case() {
    #[mcp_resource(uri = "Shop://Stock/%7eall")]
    fn all() -> &'static str {
        "all"
    }
    let mut pipe = offering(resources![all]);
    for uri in [
        "shop://stock/~all",
        "SHOP://STOCK/%7Eall",
        "shop://stock/./~all",
    ] {
        assert_eq!(pipe.read(uri).await["result"]["contents"][0]["text"], "all");
    }
    assert_eq!(
        pipe.read("shop://stock/~ALL").await["error"]["code"],
        -32602
    );
    reads!("Shop://Stock/{id}", (id: String), "shop://STOCK/Ab" => ["Ab"], "shop://st%6fck/%41b" => ["Ab"]);
    reads!("shop://{name}", (name: String), "SHOP://Ab" => ["Ab"]);
    reads!("https://a.test/%C3%A9/{id}", (id: u8), "https://A.test:443/%c3%a9/1" => [1]);
}

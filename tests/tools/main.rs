//! Tool schemas and arguments, through real `#[mcp_tool]` functions and a client in memory.

mod agreement;
mod aliases;
mod arguments;
mod contract;
mod documents;
mod errors;
mod flattened;
mod numbers;
mod official_suite;
mod own_readers;
mod schemas;
mod stable;
mod supplied;
mod untagged;
mod words;
mod zoo;

use mcp_lathe::client::{ListKind, ToolResultExt};
use mcp_lathe::testing::{ContractTest, TestClient};
use mcp_lathe::{Item, Server};
use serde_json::Value;
use serde_json::value::RawValue;

fn server(tools: impl IntoIterator<Item = impl Into<Item>>) -> Server {
    Server::new("test", "1.0.0").tools(tools)
}

/// What the contract test says of a server's types and schemas.
fn findings(server: Server) -> String {
    let folder = tempfile::tempdir().unwrap();
    let test = ContractTest::new(server).file(folder.path().join("contract.json"));
    test.update(true).check().err().unwrap_or_default()
}

/// A client of a server that has one tool.
struct Single {
    client: TestClient,
    listing: Value,
}

/// Serves one annotated function.
macro_rules! single {
    ($tool:ident) => {
        $crate::Single::of($crate::server(mcp_lathe::tools![$tool])).await
    };
}
use single;

impl Single {
    async fn of(server: Server) -> Self {
        let client = TestClient::new(server).await;
        let listing = client.list(ListKind::Tools).await.unwrap().remove(0);
        Self { client, listing }
    }

    fn input(&self) -> &Value {
        &self.listing["inputSchema"]
    }

    fn output(&self) -> &Value {
        &self.listing["outputSchema"]
    }

    /// Sends the arguments exactly as they are written, and gives the result's or the error's text.
    async fn call(&self, arguments: &str) -> Result<String, String> {
        let arguments = RawValue::from_string(arguments.to_owned()).unwrap();
        let result = self
            .client
            .result(self.listing["name"].as_str().unwrap(), arguments)
            .await;
        if result.failed() {
            Err(result.text())
        } else {
            Ok(result.text())
        }
    }

    async fn ok(&self, arguments: &str) -> String {
        self.call(arguments)
            .await
            .unwrap_or_else(|error| panic!("{arguments}: {error}"))
    }

    /// The lines of the error, without its heading and bullets.
    async fn problems(&self, arguments: &str) -> Vec<String> {
        let error = self.call(arguments).await.expect_err(arguments);
        let lines = error
            .strip_prefix("Invalid arguments:\n- ")
            .unwrap_or_else(|| panic!("{error}"));
        lines.split("\n- ").map(str::to_owned).collect()
    }
}

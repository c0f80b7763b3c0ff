//! An extension of your own: its types are generated from a schema, and a server answers its method.
//!
//! ```sh
//! mcp-codegen generate --schema examples/extension/schema.json --out examples/extension/generated.rs
//! cargo run --example extension
//! ```

mod generated;

use std::collections::HashMap;
use std::sync::Arc;

use generated::{ForecastParams, ForecastRequest, ForecastResult, ForecastResultSky as Sky};
use mcp_lathe::client::Client;
use mcp_lathe::prelude::*;
use serde_json::json;

fn server() -> Server {
    let skies = Arc::new(HashMap::from([
        ("Bergen", Sky::Rain),
        ("Cairo", Sky::Clear),
    ]));
    let forecast = async move |params: ForecastParams, _: Context| match skies.get(&*params.city) {
        Some(sky) => Ok(ForecastResult::new(*sky)),
        None => Err(ToolError::not_found("There is no forecast for that city.")),
    };
    Server::new("weather", "1.0.0")
        .extension("com.acme/weather", json!({}))
        .method(ForecastRequest::METHOD, forecast)
}

async fn forecast(client: &Client, city: &str) -> anyhow::Result<Sky> {
    let params = json!(ForecastParams::new(city));
    let result = client.request(ForecastRequest::METHOD, params).await?;
    Ok(serde_json::from_value::<ForecastResult>(result)?.sky)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let client = Client::connect(server()).await?;
    println!("{:?}", forecast(&client, "Bergen").await?);
    Ok(())
}

#[tokio::test]
async fn clients_of_every_revision_get_the_forecast() {
    for revision in mcp_lathe::Revision::ALL {
        let client = Client::builder().revision(revision).connect(server());
        let client = client.await.unwrap();
        assert_eq!(forecast(&client, "Cairo").await.unwrap(), Sky::Clear);
        assert!(forecast(&client, "Atlantis").await.is_err());
    }
}

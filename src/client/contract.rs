use mcp_lathe_schema::contract::Contract;
use serde_json::Value;

use super::error::Result;
use super::handle::Client;
use super::lists::ListKind;
use crate::wire::codes;
use crate::wire::object::paginated_result::NEXT_CURSOR;

impl Client {
    /// What the server said on connecting and everything that it lists, as a contract file holds it.
    pub async fn contract(&self) -> Result<Contract> {
        let server = self.server();
        let mut contract = Contract::new(&server.raw);
        for kind in ListKind::ALL {
            if server.capability(kind.capability()).is_null() {
                continue;
            }
            // The first page carries the cache hints, which a list of items lacks.
            let mut page = match self.request(kind.method(), Value::Null).await {
                // Many servers declare resources and yet have no method for templates.
                Err(error) if error.code() == Some(codes::METHOD_NOT_FOUND) => continue,
                page => page?,
            };
            if page[NEXT_CURSOR.name].is_string() {
                page[kind.member()] = self.list::<Value>(kind).await?.into();
            }
            contract.add_page(&page);
        }
        Ok(contract)
    }
}

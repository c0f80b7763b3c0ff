//! 100 tools that share no type: each has its own arguments, constraints and structured result.

use mcp_lathe::prelude::*;

include!("../../../lookup_names.rs");

/// Adds two integers.
#[mcp_tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

macro_rules! lookups {
    ($($name:ident)*) => {$(
        mod $name {
            #[mcp_lathe::mcp_type]
            pub enum Order { Newest, Oldest }

            #[mcp_lathe::mcp_type]
            pub struct Found { pub name: String, pub count: Option<u32> }
        }

        /// Looks up records.
        #[mcp_tool]
        async fn $name(
            /// What to look for.
            query: String,
            /// How many to return.
            #[schemars(range(min = 1, max = 100))] limit: Option<u32>,
            order: $name::Order,
        ) -> $name::Found {
            let count = limit.filter(|_| matches!(order, $name::Order::Newest));
            $name::Found { name: query, count }
        }
    )*};
}
with_lookup_names!(lookups);

fn main() -> std::process::ExitCode {
    mcp_lathe::server!().run()
}

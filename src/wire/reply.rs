//! Outgoing messages, and how a request ended.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::json::{
    Document, Entries, JsonBuffer, JsonType, Raw, ToJson, Written, json_object, write_member,
};
use super::object::{mcp_result as result, result_meta_object};
use super::projection::project;
use super::{Definition, Revision, RpcError, status};
use crate::types::{self, Implementation, JsonrpcRequest};

/// How a request ended. It travels beside the reply, so that nothing has to parse that again.
#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Success,
    /// A result with `isError`.
    ToolError,
    Error(RpcError),
}

impl Outcome {
    #[cfg_attr(
        not(feature = "http"),
        allow(dead_code, reason = "only HTTP has a status")
    )]
    pub fn status(&self) -> u16 {
        match self {
            Self::Error(error) => error.status,
            _ => status::OK,
        }
    }
}

/// What became of an incoming message.
#[derive(Debug)]
pub(crate) enum Received {
    /// The reply is in the caller's buffer.
    Replied(Outcome),
    /// It needs no reply.
    Accepted,
    /// The reply will come through the peer's queue.
    Deferred,
}

pub(crate) struct Reply {
    pub outcome: Outcome,
    pub body: Vec<u8>,
}

impl RpcError {
    /// Writes the error response. `id` is JSON text, and is absent if it could not be read.
    pub fn write(self, id: Option<&str>, out: &mut Vec<u8>) -> Outcome {
        json_object!(jsonrpc_error_response {
            JSONRPC: JsonrpcRequest::JSONRPC,
            ID: id.map(Raw),
            ERROR: self.to_json(),
        })
        .write(out, Revision::LATEST);
        Outcome::Error(self)
    }

    pub fn reply(self, id: Option<&str>) -> Reply {
        let mut body = Vec::new();
        let outcome = self.write(id, &mut body);
        Reply { outcome, body }
    }
}

/// Writes the response whose result `write_result` writes, or else the one for its error.
pub(crate) fn respond(
    id: &str,
    out: &mut Vec<u8>,
    write_result: impl FnOnce(&mut Vec<u8>) -> Result<Outcome, RpcError>,
) -> Outcome {
    let (start, mut written) = (out.len(), Ok(Outcome::Success));
    json_object!(jsonrpc_result_response {
        JSONRPC: JsonrpcRequest::JSONRPC,
        ID: Raw(id),
        RESULT: Written(|out: &mut Vec<u8>, _| written = write_result(out)),
    })
    .write(out, Revision::LATEST);
    written.unwrap_or_else(|error| {
        out.truncate(start);
        error.write(Some(id), out)
    })
}

/// `id` is JSON text.
pub(crate) fn request(id: &str, method: &str, params: impl ToJson) -> impl ToJson {
    Written(move |out: &mut Vec<u8>, revision| {
        json_object!(jsonrpc_request {
            JSONRPC: JsonrpcRequest::JSONRPC,
            ID: Raw(id),
            METHOD: method,
            PARAMS: params,
        })
        .write(out, revision);
    })
}

pub(crate) fn notification(method: &str, params: impl ToJson, revision: Revision) -> Vec<u8> {
    json_object!(jsonrpc_notification {
        JSONRPC: JsonrpcRequest::JSONRPC,
        METHOD: method,
        PARAMS: params,
    })
    .to_bytes(revision)
}

/// As [`json_object!`], for a result: it gets its type, and the `_meta` of a [`ResultWriter`].
macro_rules! json_result {
    ($writer:expr, $type:expr, $object:ident { $($members:tt)* }) => {
        $crate::wire::json::Written(|out: &mut Vec<u8>, revision: $crate::wire::Revision| {
            let object = $crate::wire::json::json_object!($object {
                RESULT_TYPE: $type,
                META: $writer.meta(revision),
                $($members)*
            });
            $crate::wire::json::ToJson::write(object, out, revision);
        })
    };
}
pub(crate) use json_result;

/// The `resultType` of a result that needs nothing further.
pub(crate) const COMPLETE: &str = types::CallToolResult::RESULT_TYPE;

/// Adds to each result what a stateless revision wants there: its type, and who answers.
pub(crate) struct ResultWriter {
    server_info: Value,
    /// The `_meta` of a result that has none of its own.
    meta: String,
}

impl ResultWriter {
    /// Only the name and version, since they go with every result.
    pub fn new(info: &Implementation) -> Self {
        let server_info = json!(Implementation::new(&info.name, &info.version));
        let meta = json!({result_meta_object::SERVER_INFO.name: server_info});
        let meta = mcp_lathe_schema::canonical::to_string(&meta);
        Self { server_info, meta }
    }

    pub fn meta(&self, revision: Revision) -> Option<Raw<'_>> {
        revision.is_modern().then_some(Raw(&self.meta))
    }

    /// Writes a result of the newest revision's `definition` as `revision` has it.
    pub fn write(
        &self,
        mut result: Value,
        definition: &Definition,
        revision: Revision,
        out: &mut Vec<u8>,
    ) {
        project(&mut result, definition, revision);
        let members = result.as_object().into_iter().flatten();
        let own_meta = result.get(result::META.name).cloned();
        self.write_members(
            members.map(|(key, value)| (key.into(), value)),
            own_meta,
            revision,
            out,
        );
    }

    /// The same for JSON text, whose numbers stay as they are. Null counts as an empty result.
    pub fn write_text(
        &self,
        json: &str,
        revision: Revision,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let document = Document::new(json).map_err(|error| error.to_string())?;
        let root = document.root();
        if !matches!(root.json_type(), JsonType::Object | JsonType::Null) {
            return Err("the result of a method must serialise to a JSON object".into());
        }
        let own_meta = root
            .get(result::META.name)
            .and_then(|it| it.text().parse().ok());
        let members = root.members().map(|(key, value)| (key, Raw(value.text())));
        self.write_members(members, own_meta, revision, out);
        Ok(())
    }

    fn write_members<'a>(
        &self,
        members: impl Iterator<Item = (Cow<'a, str>, impl ToJson)>,
        mut own_meta: Option<Value>,
        revision: Revision,
        out: &mut Vec<u8>,
    ) {
        let mut has_type = false;
        let members = members.filter(|(key, _)| {
            let is_type = key == result::RESULT_TYPE.name;
            has_type |= is_type;
            key != result::META.name && (!is_type || revision.has(result::RESULT_TYPE))
        });
        Entries(members).write(out, revision);
        out.pop();
        out.extend((out.last() != Some(&b'{')).then_some(b','));
        if let (Some(Value::Object(meta)), true) = (&mut own_meta, revision.is_modern()) {
            let entry = meta.entry(result_meta_object::SERVER_INFO.name);
            entry.or_insert_with(|| self.server_info.clone());
        }
        write_member(
            out,
            revision,
            result::RESULT_TYPE,
            (!has_type).then_some(COMPLETE),
        );
        match own_meta {
            Some(meta) => write_member(out, revision, result::META, meta),
            None => write_member(out, revision, result::META, self.meta(revision)),
        }
        out.close(b'}');
    }
}

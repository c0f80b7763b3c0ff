//! What a client can be asked, as a set of bits that fits in a session id.

use serde_json::{Value, json};

use super::object::{
    client_capabilities as root, client_capabilities_elicitation as elicitation,
    client_capabilities_sampling as sampling,
};
use super::params::Field;
use super::{Member, Revision, RpcError, codes, status};

/// The id of the tasks extension.
pub(crate) const TASKS: &str = "io.modelcontextprotocol/tasks";

/// Something that a client may declare that it can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Show a form to the user.
    Form = 1,
    /// Send the user to a URL.
    Url = 2,
    /// List its roots. Deprecated in the protocol.
    Roots = 4,
    /// Sample its model. Deprecated in the protocol.
    Sampling = 8,
    /// Offer tools to its model while sampling. Deprecated in the protocol.
    SamplingTools = 16,
    /// Include servers' context while sampling. Deprecated in the protocol.
    SamplingContext = 32,
    /// Take a task in place of a tool's result.
    Tasks = 64,
}

impl Capability {
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Form => "elicitation",
            Self::Url => "elicitation by URL",
            Self::Roots => "roots",
            Self::Sampling => "sampling",
            Self::SamplingTools => "sampling with tools",
            Self::SamplingContext => "sampling with context",
            Self::Tasks => "tasks",
        }
    }
}

/// Each capability with its path in `ClientCapabilities`.
const PATHS: [(Capability, &[Member]); 7] = [
    (Capability::Form, &[root::ELICITATION, elicitation::FORM]),
    (Capability::Url, &[root::ELICITATION, elicitation::URL]),
    (Capability::Roots, &[root::ROOTS]),
    (Capability::Sampling, &[root::SAMPLING]),
    (
        Capability::SamplingTools,
        &[root::SAMPLING, sampling::TOOLS],
    ),
    (
        Capability::SamplingContext,
        &[root::SAMPLING, sampling::CONTEXT],
    ),
    (
        Capability::Tasks,
        &[
            root::EXTENSIONS,
            Member {
                name: TASKS,
                ..root::EXTENSIONS
            },
        ],
    ),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Capabilities(pub u8);

impl Capabilities {
    pub fn has(self, capability: Capability) -> bool {
        self.0 & capability as u8 != 0
    }

    pub fn add(&mut self, capability: Capability) {
        self.0 |= capability as u8;
    }

    /// What a `ClientCapabilities` object declares, as far as the revision has it.
    pub fn read(declared: Field<'_>, revision: Revision) -> Result<Self, RpcError> {
        if declared.json() == Some("{}") {
            return Ok(Self::default());
        }
        let (declared, mut all) = (declared.object()?, Self::default());
        let is_declared = |member| revision.has(member) && declared.get(member).json().is_some();
        for (capability, path) in PATHS.into_iter().filter(|(_, path)| is_declared(path[0])) {
            let is_offered = match path.get(1) {
                // Before a revision had modes, these came with the capability itself.
                Some(&mode) if !revision.has(mode) => {
                    matches!(capability, Capability::Form | Capability::SamplingContext)
                }
                Some(&mode) => declared.get(path[0]).object()?.get(mode).json().is_some(),
                None => true,
            };
            if is_offered {
                all.add(capability);
            }
        }
        // An empty object means forms.
        if is_declared(root::ELICITATION) && !all.has(Capability::Url) {
            all.add(Capability::Form);
        }
        Ok(all)
    }

    /// As a `ClientCapabilities` object, without what the revision lacks.
    pub fn to_json(self, revision: Revision) -> Value {
        let mut root = json!({});
        for (_, path) in PATHS.iter().filter(|(capability, _)| self.has(*capability)) {
            let mut object = &mut root;
            for member in path.iter().take_while(|member| revision.has(**member)) {
                object = &mut object[member.name];
                *object = json!(object.as_object().unwrap_or(&Default::default()));
            }
        }
        root
    }

    /// The error for a request that needs these.
    pub fn missing(self, revision: Revision) -> RpcError {
        let required = self.to_json(Revision::LATEST);
        let message =
            format!("The call needs client capabilities that were not declared: {required}");
        let data = super::object::missing_required_client_capability_error_error_data::REQUIRED_CAPABILITIES;
        let status = if revision.is_modern() {
            status::BAD_REQUEST
        } else {
            status::OK
        };
        RpcError::new(codes::MISSING_CAPABILITY, message)
            .with_status(status)
            .with_data(json!({data.name: required}))
    }
}

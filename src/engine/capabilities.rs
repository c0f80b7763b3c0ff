//! What a client can be asked, as a set of bits that fits in a session id.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::params::Object;
use super::reply::{Fault, status};
use crate::Revision;
use crate::protocol::codes;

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

/// Each capability with its place in `ClientCapabilities`.
const PLACES: [(Capability, &[&str]); 7] = [
    (Capability::Form, &["elicitation", "form"]),
    (Capability::Url, &["elicitation", "url"]),
    (Capability::Roots, &["roots"]),
    (Capability::Sampling, &["sampling"]),
    (Capability::SamplingTools, &["sampling", "tools"]),
    (Capability::SamplingContext, &["sampling", "context"]),
    (Capability::Tasks, &["extensions", crate::tasks::EXTENSION]),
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

    /// The error for a request that needs these.
    pub fn missing(self, revision: Revision) -> Fault {
        let required = self.to_json();
        let message =
            format!("The call needs client capabilities that were not declared: {required}");
        Fault::new(codes::MISSING_CAPABILITY, message)
            .with_status(if revision.is_modern() {
                status::BAD_REQUEST
            } else {
                status::OK
            })
            .with_data(json!({"requiredCapabilities": required}))
    }

    /// As a `ClientCapabilities` object.
    fn to_json(self) -> Value {
        let mut root = json!({});
        for (_, place) in PLACES
            .iter()
            .filter(|(capability, _)| self.has(*capability))
        {
            *place.iter().fold(&mut root, |object, key| &mut object[key]) = json!({});
        }
        root
    }
}

/// The members of `ClientCapabilities` that change what a server does.
#[derive(Default, Deserialize)]
pub(crate) struct Declared {
    elicitation: Option<Object<Elicitation>>,
    roots: Option<IgnoredAny>,
    sampling: Option<Object<Sampling>>,
    extensions: Option<Object<Extensions>>,
}

#[derive(Deserialize)]
struct Extensions {
    #[serde(rename = "io.modelcontextprotocol/tasks")]
    tasks: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Elicitation {
    form: Option<IgnoredAny>,
    url: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Sampling {
    tools: Option<IgnoredAny>,
    context: Option<IgnoredAny>,
}

impl Declared {
    /// What the client declares and its revision has.
    pub fn in_revision(&self, revision: Revision) -> Capabilities {
        let has_modes = revision >= Revision::V2025_11_25;
        let elicitation = self
            .elicitation
            .as_ref()
            .filter(|_| revision >= Revision::V2025_06_18);
        let sampling = self.sampling.as_ref();
        let declared = [
            // An empty object means forms.
            (
                Capability::Form,
                elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()),
            ),
            (
                Capability::Url,
                elicitation.is_some_and(|modes| has_modes && modes.url.is_some()),
            ),
            (Capability::Roots, self.roots.is_some()),
            (Capability::Sampling, sampling.is_some()),
            (
                Capability::SamplingTools,
                sampling.is_some_and(|modes| has_modes && modes.tools.is_some()),
            ),
            (
                Capability::SamplingContext,
                sampling.is_some_and(|modes| !has_modes || modes.context.is_some()),
            ),
            (
                Capability::Tasks,
                revision.is_modern()
                    && self
                        .extensions
                        .as_ref()
                        .is_some_and(|declared| declared.tasks.is_some()),
            ),
        ];
        Capabilities(
            declared
                .iter()
                .filter(|(_, is)| *is)
                .map(|(capability, _)| *capability as u8)
                .sum(),
        )
    }
}

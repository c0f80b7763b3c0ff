//! What a server can announce.

use serde_json::Value;

use super::object;
use crate::types;

/// Something that clients may have cached, or be watching.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// The list of tools.
    Tools,
    /// The list of prompts.
    Prompts,
    /// The list of resources, or of their templates.
    Resources,
    /// The contents at this URI.
    Resource(String),
    /// Any of these. A client gets it when its stream was broken for a while, or it fell behind.
    Missed,
}

impl Change {
    /// The change that a notification announces, if it is one that does.
    pub(crate) fn announced_by(method: &str, params: &Value) -> Option<Self> {
        let uri = object::resource_updated_notification_params::URI.name;
        let resource = params[uri].as_str().map(|uri| Self::Resource(uri.into()));
        let mut changes = [Self::Tools, Self::Prompts, Self::Resources]
            .into_iter()
            .chain(resource);
        changes.find(|change| change.method() == Some(method))
    }

    /// The notification that announces it.
    pub(crate) fn method(&self) -> Option<&'static str> {
        Some(match self {
            Self::Tools => types::ToolListChangedNotification::METHOD,
            Self::Prompts => types::PromptListChangedNotification::METHOD,
            Self::Resources => types::ResourceListChangedNotification::METHOD,
            Self::Resource(_) => types::ResourceUpdatedNotification::METHOD,
            Self::Missed => return None,
        })
    }
}

//! An item that has been checked and rendered, ready to be listed and called.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mcp_lathe_schema::canonical;
use regex::Regex;
use serde_json::Value;

use super::Item;
use super::definition::{Definition, Kind, Need};
use super::description::{Description, OutputForm};
use super::input::Properties;
use crate::arguments::{ArgumentRules, ResultRules};
use crate::engine::plain::Streak;
use crate::engine::projection::{self, Shape};
use crate::server::{CacheHint, Hook};
use crate::{Revision, ToolError, types};

pub(crate) struct Entry {
    pub(crate) item: Item,
    pub(crate) description: Description,
    /// Outermost first.
    pub(crate) hooks: Vec<Hook>,
    /// Whether anything can look at the request after its arguments were read.
    pub(crate) keeps_message: bool,
    /// Whether it is declared a task, or has a `Context` to make itself one.
    pub(crate) may_be_task: bool,
    pub(crate) streak: Streak,
    pattern: Option<Box<Regex>>,
    // These wait for their first use, and are boxed, as most tools of a large server never get a call.
    rules: OnceLock<Box<ArgumentRules>>,
    result_rules: OnceLock<Result<Box<ResultRules>, String>>,
    older_listings: OnceLock<Box<OlderListings>>,
}

/// By revision. `None` where it is the same as the newest.
type OlderListings = [OnceLock<Option<Box<str>>>; Revision::ALL.len() - 1];

impl Entry {
    pub(crate) fn new(mut item: Item, properties: &mut Properties) -> Result<Arc<Self>, String> {
        if let Some(fault) = item.fault.take() {
            return Err(fault);
        }
        let definition = item.definition;
        let (description, pattern) = check(&mut item, properties)
            .map_err(|cause| format!("{item} cannot be served: {cause}"))?;
        let hooks: Vec<_> = item
            .layers
            .iter()
            .rev()
            .flat_map(|layer| layer.hooks.iter().cloned())
            .collect();
        let has_context = definition
            .needs
            .iter()
            .any(|need| matches!(need, Need::Context));
        Ok(Arc::new(Self {
            description,
            keeps_message: !hooks.is_empty() || has_context || definition.task.is_some(),
            may_be_task: definition.kind == Kind::Tool
                && (has_context || definition.task.is_some()),
            hooks,
            streak: Streak::default(),
            pattern,
            rules: OnceLock::new(),
            result_rules: OnceLock::new(),
            older_listings: OnceLock::new(),
            item,
        }))
    }

    pub(crate) fn definition(&self) -> &'static Definition {
        self.item.definition
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.definition().timeout_ms.map(Duration::from_millis)
    }

    pub(crate) fn rules(&self) -> &ArgumentRules {
        self.rules.get_or_init(|| {
            let ignored: Vec<_> = self
                .item
                .layers
                .iter()
                .flat_map(|layer| layer.ignored_arguments.clone())
                .collect();
            let rules = self
                .compile_rules(&ignored)
                .unwrap_or_else(ArgumentRules::unusable);
            Box::new(match self.definition().kind {
                Kind::Tool => rules,
                _ => rules.for_strings(),
            })
        })
    }

    fn compile_rules(&self, ignored: &[String]) -> Result<ArgumentRules, String> {
        let own = self.description.own_schema.as_ref();
        let own = own.map(|own| own.enforced(self.definition())).transpose()?;
        Ok(match (own, self.definition().input_schema) {
            (Some(own), None) => ArgumentRules::derived(&own, ignored),
            (own, _) => {
                let listing = self.description.parsed()?;
                ArgumentRules::supplied(&listing["inputSchema"], own.as_ref(), ignored)
            }
        })
    }

    /// Its JSON in a list of that revision.
    pub(crate) fn listing(&self, revision: Revision) -> &str {
        let newest = &*self.description.listing;
        if revision == Revision::LATEST {
            return newest;
        }
        let shape = match self.definition().kind {
            Kind::Tool => Shape::Tool,
            Kind::Prompt => Shape::Prompt,
            Kind::Resource => Shape::Resource,
        };
        let project = || {
            let mut listing = projection::may_change(newest, shape, revision)
                .then(|| self.description.parsed().ok())
                .flatten()?;
            projection::project(&mut listing, shape, revision);
            Some(canonical::to_string(&listing).into())
        };
        self.older_listings.get_or_init(Box::default)[revision as usize]
            .get_or_init(project)
            .as_deref()
            .unwrap_or(newest)
    }

    /// The hint for a list that holds it. A resource's own hint is for its reads.
    pub(crate) fn list_hint(&self) -> CacheHint {
        let default = self
            .item
            .layers
            .iter()
            .find_map(|layer| layer.list_cache)
            .unwrap_or(CacheHint::LISTS);
        let hint = match self.definition().kind {
            Kind::Resource => default,
            _ => self.own_hint(default),
        };
        hint.private_if(!self.item.scopes.is_empty())
    }

    pub(crate) fn read_hint(&self) -> CacheHint {
        let default = self
            .item
            .layers
            .iter()
            .find_map(|layer| layer.read_cache)
            .unwrap_or(CacheHint::READS);
        self.own_hint(default)
            .private_if(!self.item.scopes.is_empty())
    }

    fn own_hint(&self, default: CacheHint) -> CacheHint {
        let definition = self.definition();
        CacheHint {
            ttl_ms: definition.ttl_ms.unwrap_or(default.ttl_ms),
            public: definition.public.unwrap_or(default.public),
        }
    }

    /// The arguments in a normalised URI as JSON text, if it is one of this template's.
    pub(crate) fn read_uri(&self, uri: &str) -> Option<String> {
        self.definition()
            .template
            .as_ref()?
            .read(self.pattern.as_ref()?, uri)
    }

    /// Whether a JSON result goes under `result`.
    pub(crate) fn wraps(&self, is_object: bool) -> bool {
        matches!(self.description.output, OutputForm::Wrapped) || !is_object
    }

    /// Holds a successful result to the output schema that the author supplied.
    pub(crate) fn check_output(&self, structured: impl FnOnce() -> Value) -> Result<(), ToolError> {
        let OutputForm::Supplied = self.description.output else {
            return Ok(());
        };
        let rules = self.result_rules.get_or_init(|| {
            ResultRules::new(self.description.parsed()?["outputSchema"].take()).map(Box::new)
        });
        let rules = rules
            .as_ref()
            .map_err(|reason| ToolError::internal(reason.clone()))?;
        rules.check(&structured()).map_err(|error| {
            ToolError::internal(format!("the result breaks its output schema: {error}"))
        })
    }

    /// The entry of a resource that a template lists at run time.
    pub(crate) fn instance_listing(resource: &types::Resource, revision: Revision) -> String {
        let mut listing = serde_json::json!(resource);
        projection::project(&mut listing, Shape::Resource, revision);
        canonical::to_string(&listing)
    }
}

fn check(
    item: &mut Item,
    properties: &mut Properties,
) -> Result<(Description, Option<Box<Regex>>), String> {
    let definition = item.definition;
    check_needs(item)?;
    item.scopes
        .iter()
        .try_for_each(|scope| crate::context::check_scope(scope))?;
    if definition.kind == Kind::Tool {
        item.aliases
            .iter()
            .chain([&item.name])
            .try_for_each(|name| check_tool_name(name))?;
    }
    let description = match item.supplied.take() {
        Some(supplied) => (*supplied)?,
        None => Description::of_function(definition, &item.name, properties)?,
    };
    let pattern = definition
        .template
        .as_ref()
        .map(|it| it.pattern(definition.uri.unwrap_or_default()).map(Box::new));
    Ok((
        description,
        pattern.transpose().map_err(|error| error.to_string())?,
    ))
}

fn check_needs(item: &Item) -> Result<(), String> {
    for need in item.definition.needs {
        if let Need::State(identify) = need {
            let (id, name) = identify();
            if item
                .layers
                .iter()
                .all(|layer| !layer.states.contains_key(&id))
            {
                return Err(format!(
                    "it takes `State<{name}>`; give the server one with `.state(…)`"
                ));
            }
        }
    }
    Ok(())
}

/// The macro checks literals; constants, prefixes and run-time names are known only now.
fn check_tool_name(name: &str) -> Result<(), String> {
    if (1..=128).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
    {
        return Ok(());
    }
    Err(format!(
        "{name:?} is no tool name; use 1 to 128 characters out of A-Z, a-z, 0-9, `_`, `-` and `.`"
    ))
}

//! An item that has been checked and rendered, ready to be listed and called.

use std::sync::{Arc, OnceLock};

use mcp_lathe_schema::canonical;
use mcp_lathe_schema::portable::RESULT_KEY;
use serde_json::{Value, json};

use super::Item;
use super::definition::{Definition, ItemKind};
use super::description::{Description, OutputForm};
use super::input::Properties;
use super::output::Body;
use super::template::Template;
use crate::call::extract::Need;
use crate::call::hook::Hook;
use crate::call::threads::FastRunCount;
use crate::validate::{ArgumentRules, ResultRules};
use crate::wire::{CacheHint, object, projection};
use crate::{Revision, ToolError};

pub(crate) struct Entry {
    pub(crate) item: Item,
    pub(crate) description: Description,
    /// Outermost first.
    pub(crate) hooks: Vec<Hook>,
    /// Whether anything can look at the request after its arguments were read.
    pub(crate) keeps_message: bool,
    /// Whether it is declared a task, or has a `Context` to make itself one.
    pub(crate) may_be_task: bool,
    pub(crate) fast_runs: FastRunCount,
    pub(crate) template: Option<Box<Template>>,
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
        let (description, template) = check(&mut item, properties)
            .map_err(|cause| format!("{item} cannot be served: {cause}"))?;
        let hooks: Vec<_> = item
            .settings
            .iter()
            .rev()
            .filter(|_| definition.kind != ItemKind::Method)
            .flat_map(|settings| settings.hooks.iter().cloned())
            .collect();
        let has_context = definition
            .needs
            .iter()
            .any(|it| matches!(it, Need::Context));
        let uses_context = has_context || definition.task.is_some();
        Ok(Arc::new(Self {
            description,
            keeps_message: !hooks.is_empty() || uses_context,
            may_be_task: definition.kind == ItemKind::Tool && uses_context,
            hooks,
            fast_runs: FastRunCount::default(),
            template,
            rules: OnceLock::new(),
            result_rules: OnceLock::new(),
            older_listings: OnceLock::new(),
            item,
        }))
    }

    pub(crate) fn definition(&self) -> &'static Definition {
        self.item.definition
    }

    pub(crate) fn rules(&self) -> &ArgumentRules {
        self.rules.get_or_init(|| {
            let rules = self.compile_rules().unwrap_or_else(ArgumentRules::unusable);
            Box::new(match self.definition().kind {
                ItemKind::Tool => rules,
                _ => rules.for_strings(),
            })
        })
    }

    fn compile_rules(&self) -> Result<ArgumentRules, String> {
        let settings = self.item.settings.iter();
        let ignored = &Vec::from_iter(settings.flat_map(|it| it.ignored_arguments.clone()));
        let own = self.description.own_schema.as_ref();
        let own = own.map(|own| own.enforced(self.definition())).transpose()?;
        Ok(match (own, self.definition().input_schema) {
            (Some(own), None) => ArgumentRules::derived(&own, ignored),
            (own, _) => {
                let listing = self.description.parsed()?;
                let schema = &listing[object::tool::INPUT_SCHEMA.name];
                ArgumentRules::supplied(schema, own.as_ref(), ignored)
            }
        })
    }

    /// Its JSON in a list of that revision.
    pub(crate) fn listing(&self, revision: Revision) -> &str {
        let newest = &*self.description.listing;
        if revision == Revision::LATEST {
            return newest;
        }
        let shape = match (self.definition().kind, &self.template) {
            (ItemKind::Tool, _) => &object::tool::DEFINITION,
            (ItemKind::Prompt, _) => &object::prompt::DEFINITION,
            (_, None) => &object::resource::DEFINITION,
            (_, Some(_)) => &object::resource_template::DEFINITION,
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
        let default = self.item.setting(|it| it.list_cache);
        let default = default.unwrap_or(CacheHint::LISTS);
        let hint = match self.definition().kind {
            ItemKind::Resource => default,
            _ => self.own_hint(default),
        };
        hint.private_if(!self.item.scopes.is_empty())
    }

    pub(crate) fn read_hint(&self) -> CacheHint {
        let default = self.item.setting(|it| it.read_cache);
        self.own_hint(default.unwrap_or(CacheHint::READS))
            .private_if(!self.item.scopes.is_empty())
    }

    fn own_hint(&self, default: CacheHint) -> CacheHint {
        let definition = self.definition();
        CacheHint {
            ttl_ms: definition.ttl_ms.unwrap_or(default.ttl_ms),
            public: definition.public.unwrap_or(default.public),
        }
    }

    /// Puts a tool's JSON under `result` if it is no object, or if the output schema has it there.
    pub(crate) fn with_structured_content(&self, body: Body) -> Body {
        let is_wrapped = matches!(self.description.output, OutputForm::Wrapped);
        match body {
            _ if !self.item.is_tool() => body,
            Body::Json(json) if is_wrapped || !json.starts_with('{') => {
                Body::Structured(format!(r#"{{"{RESULT_KEY}":{json}}}"#))
            }
            Body::Json(json) => Body::Structured(json),
            Body::Tool(mut result) => {
                let is_ready = |it: &Value| {
                    it.as_object()
                        .is_some_and(|it| !is_wrapped || it.keys().eq([RESULT_KEY]))
                };
                if let Some(content) = result.structured_content.take_if(|it| !is_ready(it)) {
                    result.structured_content = Some(json!({RESULT_KEY: content}));
                }
                Body::Tool(result)
            }
            _ => body,
        }
    }

    /// Holds a successful result to the output schema that the author supplied.
    pub(crate) fn check_output(&self, structured: impl FnOnce() -> Value) -> Result<(), ToolError> {
        let OutputForm::Supplied = self.description.output else {
            return Ok(());
        };
        let rules = self.result_rules.get_or_init(|| {
            ResultRules::new(self.description.parsed()?[object::tool::OUTPUT_SCHEMA.name].take())
                .map(Box::new)
        });
        let rules = rules
            .as_ref()
            .map_err(|reason| ToolError::internal(reason.clone()))?;
        rules.check(&structured()).map_err(|error| {
            ToolError::internal(format!("the result breaks its output schema: {error}"))
        })
    }
}

fn check(
    item: &mut Item,
    properties: &mut Properties,
) -> Result<(Description, Option<Box<Template>>), String> {
    let definition = item.definition;
    check_needs(item)?;
    for scope in &item.scopes {
        crate::wire::caller::check_scope(scope)?;
    }
    if definition.kind == ItemKind::Tool {
        for name in item.aliases.iter().chain([&item.name]) {
            check_tool_name(name)?;
        }
    }
    let description = match item.supplied.take() {
        Some(supplied) => (*supplied)?,
        None => Description::of_function(definition, &item.name, properties)?,
    };
    let template = item.uri().map(Template::parse).transpose()?.flatten();
    Ok((description, template.map(Box::new)))
}

fn check_needs(item: &Item) -> Result<(), String> {
    for need in item.definition.needs {
        if let Need::State(identify) = need {
            let (id, name) = identify();
            if item.setting(|it| it.states.get(&id)).is_none() {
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
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if (1..=128).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(format!(
        "{name:?} is no tool name; use 1 to 128 characters out of A-Z, a-z, 0-9, `_`, `-` and `.`"
    ))
}

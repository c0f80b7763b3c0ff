//! State that one tool hands to another through the model.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, DeserializeSeed};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;

use crate::Context;
use crate::call::item::enforced_object;
use crate::seal::{Binding, Refusal};
use crate::util::sync::lock;
use crate::validate::finite;
use crate::validate::{ArgumentRules, Reader};

/// A value that a tool returns sealed, and that another takes back as a string argument.
///
/// Any replica with the same keys opens it, for the same caller, for `SECONDS` (a day unless you say).
/// It is bound to `T`'s schema name, so `#[schemars(rename = "…")]` keeps handles valid when you
/// rename the type, and tells apart two types of one name. With no caller it is a bearer secret.
///
/// ```
/// use mcp_lathe::prelude::*;
///
/// #[mcp_type]
/// struct Cart { items: Vec<String> }
///
/// /// Starts a cart.
/// #[mcp_tool]
/// fn new_cart() -> Handle<Cart> {
///     Handle::new(Cart { items: Vec::new() })
/// }
///
/// /// Adds an item, and returns the cart's new handle.
/// #[mcp_tool]
/// fn add_item(mut cart: Handle<Cart>, item: String) -> Handle<Cart> {
///     cart.items.push(item);
///     cart
/// }
///
/// assert_eq!(add_item(new_cart(), "tea".into()).items, ["tea"]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle<T, const SECONDS: u64 = 86_400>(T);

impl<T> Handle<T> {
    /// A handle that lasts a day. For another lifetime, name it in the type and use `From`.
    pub fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T, const SECONDS: u64> Handle<T, SECONDS> {
    /// The value inside.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T, const SECONDS: u64> From<T> for Handle<T, SECONDS> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T, const SECONDS: u64> Deref for Handle<T, SECONDS> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T, const SECONDS: u64> DerefMut for Handle<T, SECONDS> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

const OUTSIDE_A_CALL: &str =
    "a Handle is sealed and opened only as part of a call's arguments or result";

fn binding<T: JsonSchema>(context: &Context) -> Binding<'_> {
    Binding {
        purpose: "handle",
        subject: T::schema_name().into(),
        caller: context.caller(),
    }
}

impl<T: Serialize + JsonSchema, const SECONDS: u64> Serialize for Handle<T, SECONDS> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let context = Context::current().ok_or_else(|| ser::Error::custom(OUTSIDE_A_CALL))?;
        finite::check(&self.0).map_err(ser::Error::custom)?;
        let (sealer, lifetime) = (&context.call.server.sealer, Duration::from_secs(SECONDS));
        let sealed = sealer.seal(&self.0, &binding::<T>(&context), lifetime);
        serializer.serialize_str(&sealed.map_err(ser::Error::custom)?)
    }
}

impl<'de, T: DeserializeOwned + JsonSchema, const SECONDS: u64> Deserialize<'de>
    for Handle<T, SECONDS>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let sealed = String::deserialize(deserializer)?;
        let context = Context::current().ok_or_else(|| de::Error::custom(OUTSIDE_A_CALL))?;
        let refuse = |refusal| de::Error::custom(format!("the handle {refusal}; get a new one"));
        let sealer = &context.call.server.sealer;
        let json: Box<RawValue> = sealer
            .open(&sealed, &binding::<T>(&context))
            .map_err(refuse)?;
        if is_misread::<T>(json.get()) {
            return Err(de::Error::custom(
                "the tool would read this handle's value as another of its forms",
            ));
        }
        serde_json::from_str(json.get())
            .map(Self)
            .map_err(|_| refuse(Refusal::Outdated))
    }
}

/// Whether serde would read `json` as another variant of an untagged enum than wrote it.
fn is_misread<T: DeserializeOwned + JsonSchema>(json: &str) -> bool {
    /// By schema id, for the types that have a union.
    static RULES: Mutex<BTreeMap<Cow<'static, str>, Option<Arc<ArgumentRules>>>> =
        Mutex::new(BTreeMap::new());

    /// Reads an object of `T`s, and keeps nothing.
    struct Discard<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for Discard<T> {
        type Value = ();

        fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
            BTreeMap::<String, T>::deserialize(deserializer).map(drop)
        }
    }

    let derive = || {
        let schema =
            enforced_object([("", "", SchemaGenerator::subschema_for::<T> as _, true)]).ok()?;
        Some(Arc::new(ArgumentRules::derived(&schema, &[]))).filter(|rules| rules.has_unions())
    };
    let rules = lock(&RULES)
        .entry(T::schema_id())
        .or_insert_with(derive)
        .clone();
    let reader = Reader {
        read: &|source| source.read(Discard::<T>(PhantomData)),
        write_back: None,
    };
    rules.is_some_and(|rules| rules.misreads(&format!(r#"{{"":{json}}}"#), &reader))
}

impl<T: JsonSchema, const SECONDS: u64> JsonSchema for Handle<T, SECONDS> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Handle_{}_{SECONDS}", T::schema_name()).into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let lifetime = humantime::format_duration(Duration::from_secs(SECONDS));
        // A title, since the description is the parameter's or field's own.
        json_schema!({"type": "string", "title": format!("Opaque {} handle, valid for {lifetime}", T::schema_name())})
    }
}

//! Finds annotated functions: all of one crate, or one by its value.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::LazyLock;

use super::Item;
use super::definition::{Definition, ItemKind};

/// Tells crates apart, even a package's library from its binary of the same name.
pub struct Origin {
    pub module: &'static str,
    pub version: Option<&'static str>,
    pub binary: Option<&'static str>,
}

impl Origin {
    fn crate_key(&self) -> impl PartialEq + use<> {
        (self.module.split("::").next(), self.version, self.binary)
    }
}

pub struct Registration {
    pub origin: Origin,
    /// Each function has a type of its own, which identifies it under any path or `use`.
    pub function: TypeId,
    pub definition: Definition,
}

pub const fn type_id_of<F: 'static>(_: &F) -> TypeId {
    TypeId::of::<F>()
}

inventory::collect!(Registration);

pub fn items_of(origin: &Origin) -> Vec<Item> {
    let wanted = origin.crate_key();
    inventory::iter::<Registration>()
        .filter(|registration| registration.origin.crate_key() == wanted)
        .map(|registration| Item::new(&registration.definition))
        .collect()
}

pub fn item_for(function: &dyn Any, spelling: &str, kind: ItemKind) -> Item {
    static BY_FUNCTION: LazyLock<HashMap<TypeId, &Definition>> = LazyLock::new(|| {
        inventory::iter::<Registration>()
            .map(|registration| (registration.function, &registration.definition))
            .collect()
    });
    match BY_FUNCTION.get(&function.type_id()) {
        Some(definition) if definition.kind == kind => Item::new(definition),
        _ => Item::faulty(format!(
            "`{spelling}` is in `{0}s![…]`, but has no `#[mcp_{0}]`",
            kind.noun()
        )),
    }
}

/// A [`Server`](crate::Server) with this package's name and version, and every annotated function of this crate.
///
/// It never collects a dependency's functions. A package's library is a dependency of its binary
/// and of its integration tests, so export `pub fn server() -> Server` from the library.
#[macro_export]
macro_rules! server {
    () => {
        $crate::Server::new(
            ::core::env!("CARGO_PKG_NAME"),
            ::core::env!("CARGO_PKG_VERSION"),
        )
        .tools($crate::__private::items_of(&$crate::__origin!()))
    };
}

/// Lists `#[mcp_tool]` functions for [`Server::tools`](crate::Server::tools).
#[macro_export]
macro_rules! tools {
    ($($function:path),* $(,)?) => { $crate::__items!(Tool, $($function),*) };
}

/// Lists `#[mcp_prompt]` functions for [`Server::prompts`](crate::Server::prompts).
#[macro_export]
macro_rules! prompts {
    ($($function:path),* $(,)?) => { $crate::__items!(Prompt, $($function),*) };
}

/// Lists `#[mcp_resource]` functions for [`Server::resources`](crate::Server::resources).
#[macro_export]
macro_rules! resources {
    ($($function:path),* $(,)?) => { $crate::__items!(Resource, $($function),*) };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __items {
    ($kind:ident, $($function:path),*) => {
        ::std::vec::Vec::<$crate::Item>::from([$(
            $crate::__private::item_for(&$function, ::core::stringify!($function), $crate::__private::ItemKind::$kind)
        ),*])
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __origin {
    () => {
        $crate::__private::Origin {
            module: ::core::module_path!(),
            version: ::core::option_env!("CARGO_PKG_VERSION"),
            binary: ::core::option_env!("CARGO_BIN_NAME"),
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($function:ident, $definition:expr) => {
        #[allow(deprecated, clippy::all, clippy::pedantic)]
        const _: () = {
            $crate::__private::inventory::submit! {
                $crate::__private::Registration { origin: $crate::__origin!(), function: $crate::__private::type_id_of(&$function), definition: $definition }
            }
        };
    };
}

//! Compiles the Rust snippets of the README and the manual as doctests.

macro_rules! pages {
    ($($(#[$condition:meta])* $name:ident = $path:literal;)*) => {
        $($(#[$condition])* #[doc = include_str!(concat!("../", $path))] mod $name {})*
    };
}

pages! {
    readme = "README.md";
    #[cfg(feature = "auth")]
    authorisation = "docs/authorisation.md";
    caching = "docs/caching.md";
    #[cfg(feature = "client")]
    client = "docs/client.md";
    extending = "docs/extending.md";
    input = "docs/input.md";
    limits = "docs/limits.md";
    schemas = "docs/schemas.md";
    tasks = "docs/tasks.md";
    testing = "docs/testing.md";
    tools = "docs/tools.md";
    #[cfg(feature = "otel")]
    tracing = "docs/tracing.md";
}

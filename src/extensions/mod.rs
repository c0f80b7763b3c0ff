//! Extensions of the protocol. Each registers its own methods.

pub(crate) mod tasks;

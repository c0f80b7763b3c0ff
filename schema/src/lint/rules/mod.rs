//! One rule a file.

mod array_items;
mod boolean_schema;
mod constant;
mod description_length;
mod dialect;
mod duplicate_name;
mod name_characters;
mod name_length;
mod nullable;
mod numeric_format;
mod object_properties;
mod pattern;
mod property_key;
mod reference;
mod root_object;
mod root_union;
mod schema_size;
mod type_list;
mod untyped;

/// Every rule, by id.
pub const RULES: &[super::Rule] = &[
    array_items::RULE,
    boolean_schema::RULE,
    constant::RULE,
    description_length::RULE,
    dialect::RULE,
    duplicate_name::RULE,
    name_characters::RULE,
    name_length::RULE,
    nullable::RULE,
    numeric_format::RULE,
    object_properties::RULE,
    pattern::RULE,
    property_key::RULE,
    reference::RULE,
    root_object::RULE,
    root_union::RULE,
    schema_size::RULE,
    type_list::RULE,
    untyped::RULE,
];

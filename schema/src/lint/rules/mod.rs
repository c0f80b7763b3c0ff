//! One rule a file.

/// Declares the modules, so that no file can be compiled and yet left out of the list.
macro_rules! rules {
    ($($module:ident),* $(,)?) => {
        $(mod $module;)*
        /// Every rule, by id.
        pub const RULES: &[super::Rule] = &[$($module::RULE),*];
    };
}

rules! {
    array_items, boolean_schema, constant, description_length, dialect, duplicate_name,
    name_characters, name_length, nullable, numeric_format, object_properties, pattern,
    property_key, reference, root_object, root_union, schema_size, type_list, untyped,
}

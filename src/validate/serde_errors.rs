//! Counts the errors that serde raises while it reads, including those that it then discards.
//!
//! An untagged enum or a flattened `Option` reads from serde's own buffer, bypassing our checks. It
//! still raises its errors through our error type, and those show what happened to each value.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::time::{Duration, Instant};

use serde::de::{Error, Expected, Unexpected};

use super::interrupt::{interrupt, interruptible};

/// The errors that any text may raise, on top of an allowance that grows with its length.
const BASE_ERROR_LIMIT: usize = 4_096;

#[derive(Default)]
pub(super) struct SerdeErrors {
    pub count: usize,
    /// Errors in which a value had the right JSON type, but its content was refused.
    pub refused_values: usize,
    /// The message of the last of these.
    pub last_refusal: String,
    /// Errors in which no variant of an untagged enum took a value.
    pub exhausted_enums: usize,
    pub duplicates: FieldCounts,
    pub missing: FieldCounts,
    limit: usize,
    time_limit: Duration,
    deadline: Option<Instant>,
}

/// How often each field was named.
#[derive(Default)]
pub(super) struct FieldCounts(Vec<(&'static str, usize)>);

impl FieldCounts {
    fn add(&mut self, field: &'static str) {
        match self.0.iter_mut().find(|(name, _)| *name == field) {
            Some((_, count)) => *count += 1,
            None => self.0.push((field, 1)),
        }
    }

    pub fn get(&self, field: &str) -> usize {
        let found = self.0.iter().find(|(name, _)| *name == field);
        found.map_or(0, |(_, count)| *count)
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|(name, _)| *name)
    }
}

thread_local! {
    static ERRORS: RefCell<SerdeErrors> = RefCell::default();
}

/// Runs `read` on a text of `bytes`, in which each value can have `variants` readings.
///
/// Untagged enums inside each other make serde try exponentially many, so this gives up, with
/// `None`, far past what trying each once would take.
pub(super) fn count_errors<T>(
    bytes: usize,
    variants: usize,
    read: impl FnOnce() -> T,
) -> (Option<T>, SerdeErrors) {
    let outer = ERRORS.replace(SerdeErrors {
        limit: BASE_ERROR_LIMIT.saturating_add(bytes.saturating_mul(variants + 2)),
        time_limit: Duration::from_secs(2) + Duration::from_micros(4 * bytes as u64),
        ..SerdeErrors::default()
    });
    let outcome = interruptible(read);
    (outcome, ERRORS.replace(outer))
}

#[cold]
fn record(note: &dyn Fn(&mut SerdeErrors)) {
    let is_over_limit = ERRORS.with_borrow_mut(|errors| {
        errors.count += 1;
        note(errors);
        // Each attempt may copy a large value, so the count alone is no bound on time.
        let now = errors.count.is_multiple_of(64).then(Instant::now);
        let allowed = errors.time_limit;
        now.is_some_and(|now| now > *errors.deadline.get_or_insert(now + allowed))
            || errors.count > errors.limit
    });
    if is_over_limit {
        interrupt();
    }
}

#[cold]
fn record_message(message: &dyn Display) -> String {
    let message = message.to_string();
    // serde has no error method for this case, so only the message identifies it.
    match message.starts_with("data did not match any variant of untagged enum") {
        true => record(&|errors| errors.exhausted_enums += 1),
        false => record(&|errors| {
            errors.refused_values += 1;
            errors.last_refusal.clone_from(&message);
        }),
    }
    message
}

/// The error of a deserializer, which is counted when it is raised.
#[derive(Debug)]
pub(super) struct Counted<E>(pub E);

impl<E: Display> Display for Counted<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<E: Error> std::error::Error for Counted<E> {}

/// `invalid_value` and `invalid_length` go through `custom`.
impl<E: Error> Error for Counted<E> {
    fn custom<T: Display>(message: T) -> Self {
        Self(E::custom(record_message(&message)))
    }

    fn invalid_type(unexpected: Unexpected<'_>, expected: &dyn Expected) -> Self {
        record(&|_| {});
        Self(E::invalid_type(unexpected, expected))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        record(&|_| {});
        Self(E::unknown_variant(variant, expected))
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        record(&|_| {});
        Self(E::unknown_field(field, expected))
    }

    fn missing_field(field: &'static str) -> Self {
        record(&|errors| errors.missing.add(field));
        Self(E::missing_field(field))
    }

    fn duplicate_field(field: &'static str) -> Self {
        record(&|errors| errors.duplicates.add(field));
        Self(E::duplicate_field(field))
    }
}

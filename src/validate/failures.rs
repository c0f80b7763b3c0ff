//! Counts the errors that serde raises while it reads, including those that it then discards.
//!
//! An untagged enum or a flattened `Option` reads from a buffer of its own, out of our sight. But it
//! still raises its errors through our error type, and those tell what became of each value.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::time::{Duration, Instant};

use serde::de::{Error, Expected, Unexpected};

use super::interrupt::{interrupt, interruptible};

/// Any text may raise this many errors.
const FEW_ERRORS: usize = 4_096;

#[derive(Default)]
pub(super) struct Failures {
    pub count: usize,
    /// Those in which a reader was given the right type of value, and refused that value.
    pub refused_values: usize,
    /// The message of the last of these.
    pub last_refusal: String,
    /// Those in which no variant of an untagged enum took a value.
    pub exhausted_enums: usize,
    pub duplicates: Tally,
    pub missing: Tally,
    limit: usize,
    time_limit: Duration,
    deadline: Option<Instant>,
}

/// How often each field was named.
#[derive(Default)]
pub(super) struct Tally(Vec<(&'static str, usize)>);

impl Tally {
    fn add(&mut self, field: &'static str) {
        match self.0.iter_mut().find(|(name, _)| *name == field) {
            Some((_, count)) => *count += 1,
            None => self.0.push((field, 1)),
        }
    }

    pub fn of(&self, field: &str) -> usize {
        let found = self.0.iter().find(|(name, _)| *name == field);
        found.map_or(0, |(_, count)| *count)
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|(name, _)| *name)
    }
}

thread_local! {
    static FAILURES: RefCell<Failures> = RefCell::default();
}

/// Runs `read` on a text of `bytes`, in which each value can have `variants` readings.
///
/// Untagged enums inside each other make serde try exponentially many, so this gives up, with
/// `None`, far past what trying each once would take.
pub(super) fn observe<T>(
    bytes: usize,
    variants: usize,
    read: impl FnOnce() -> T,
) -> (Option<T>, Failures) {
    let outer = FAILURES.replace(Failures {
        limit: FEW_ERRORS.saturating_add(bytes.saturating_mul(variants + 2)),
        time_limit: Duration::from_secs(2) + Duration::from_micros(4 * bytes as u64),
        ..Failures::default()
    });
    let outcome = interruptible(read);
    (outcome, FAILURES.replace(outer))
}

#[cold]
fn record(note: &dyn Fn(&mut Failures)) {
    let is_spent = FAILURES.with_borrow_mut(|failures| {
        failures.count += 1;
        note(failures);
        // Each attempt may copy a large value, so the count alone is no bound on time.
        let now = failures.count.is_multiple_of(64).then(Instant::now);
        let allowed = failures.time_limit;
        now.is_some_and(|now| now > *failures.deadline.get_or_insert(now + allowed))
            || failures.count > failures.limit
    });
    if is_spent {
        interrupt();
    }
}

#[cold]
fn record_message(message: &dyn Display) -> String {
    let message = message.to_string();
    // serde has no other sign for it.
    match message.starts_with("data did not match any variant of untagged enum") {
        true => record(&|failures| failures.exhausted_enums += 1),
        false => record(&|failures| {
            failures.refused_values += 1;
            failures.last_refusal.clone_from(&message);
        }),
    }
    message
}

/// The error of a deserializer, which is counted when it is raised.
#[derive(Debug)]
pub(super) struct Observed<E>(pub E);

impl<E: Display> Display for Observed<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<E: Error> std::error::Error for Observed<E> {}

/// `invalid_value` and `invalid_length` go through `custom`.
impl<E: Error> Error for Observed<E> {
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
        record(&|failures| failures.missing.add(field));
        Self(E::missing_field(field))
    }

    fn duplicate_field(field: &'static str) -> Self {
        record(&|failures| failures.duplicates.add(field));
        Self(E::duplicate_field(field))
    }
}

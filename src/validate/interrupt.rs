//! Stops another library's work from inside one of our callbacks, where it offers no way out.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Whether [`interrupt`] can do anything in this build.
pub(super) const CAN_INTERRUPT: bool = cfg!(panic = "unwind");

struct Interrupted;

/// Unwinds to the enclosing [`interruptible`], without a panic's message.
pub(super) fn interrupt() {
    if CAN_INTERRUPT {
        resume_unwind(Box::new(Interrupted));
    }
}

/// `None` if `work` was interrupted.
pub(super) fn interruptible<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => Some(outcome),
        Err(payload) if payload.is::<Interrupted>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

//! Lets a `list` or `complete` function be plain or async. The macro sees only its name, so its type decides.

use std::future::{Ready, ready};
use std::marker::PhantomData;

use super::definition::{CallFuture, Work};
use super::invocation::Invocation;

/// Carries the return type `R` of a function, so that autoref can tell whether it is a future.
pub struct Asyncness<R>(PhantomData<R>);

impl<R> Asyncness<R> {
    /// The closure is never called.
    pub fn of(_: impl FnOnce() -> R) -> Self {
        Self(PhantomData)
    }
}

#[derive(Clone, Copy)]
pub struct Async;

#[derive(Clone, Copy)]
pub struct Plain;

pub trait ViaAsync {
    fn __asyncness(&self) -> Async {
        Async
    }
}

impl<R: Future> ViaAsync for Asyncness<R> {}

pub trait ViaPlain {
    fn __asyncness(&self) -> Plain {
        Plain
    }
}

impl<R> ViaPlain for &Asyncness<R> {}

impl Async {
    pub fn future<R>(self, returned: R) -> R {
        returned
    }

    pub fn run<T>(self, _: &Invocation<'_>, work: CallFuture<T>) -> Work<T> {
        Work::Async(work)
    }
}

impl Plain {
    pub fn future<R>(self, returned: R) -> Ready<R> {
        ready(returned)
    }

    /// The work calls the function when it is polled, so that happens off the executor.
    pub fn run<T: Send + 'static>(self, call: &Invocation<'_>, work: CallFuture<T>) -> Work<T> {
        let context = call.context();
        Work::Plain(Box::new(move || context.block_on(work)))
    }
}

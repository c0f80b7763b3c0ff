//! Keeps a few large buffers for the next message.
//!
//! The system allocator hands large blocks back to the kernel when they are freed, and faulting
//! them in again was most of the cost of a large call.

use std::sync::Mutex;

use crate::util::sync::lock;

const LARGE: usize = 64 << 10;
/// The most that an idle process holds on to.
const KEPT_BYTES: usize = 32 << 20;

static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// As `Vec::reserve`, moving into a spare buffer if that saves a large allocation.
pub(crate) fn reserve(buffer: &mut Vec<u8>, additional: usize) {
    let needed = buffer.len() + additional;
    if needed >= LARGE
        && buffer.capacity() < LARGE
        && let Some(mut spare) = lock(&SPARE).pop()
    {
        spare.extend_from_slice(buffer);
        *buffer = spare;
    }
    buffer.reserve(additional);
}

/// As `str::to_owned`, in a spare buffer if that saves a large allocation.
pub(crate) fn copy_of(text: &str) -> String {
    let mut empty = Vec::new();
    reserve(&mut empty, text.len());
    String::from_utf8(empty).unwrap_or_default() + text
}

/// A buffer that becomes a spare when it is dropped.
pub(crate) struct Recycled(pub Vec<u8>);

impl AsRef<[u8]> for Recycled {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Recycled {
    fn drop(&mut self) {
        if self.0.capacity() < LARGE {
            return;
        }
        let mut spare = lock(&SPARE);
        let kept: usize = spare.iter().map(Vec::capacity).sum();
        if kept + self.0.capacity() <= KEPT_BYTES {
            self.0.clear();
            spare.push(std::mem::take(&mut self.0));
        }
    }
}

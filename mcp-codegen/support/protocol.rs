/// A member of an object.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// Its key.
    pub name: &'static str,
    /// A bit for each of [`REVISIONS`] that has it, or that lacks the whole object.
    pub revisions: u32,
}

/// The members of an object, each with the objects that its value may be or hold.
pub struct Definition(pub &'static [(Member, &'static [&'static Definition])]);

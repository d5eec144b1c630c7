//! What a person may do in a repository on a forge.

/// A person's access to a repository, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    None,
    /// On a public repository, everyone has this.
    Read,
    Write,
    Admin,
}

impl Permission {
    /// Whether the person could push there themselves, and may therefore direct an agent.
    pub fn can_write(self) -> bool {
        self >= Permission::Write
    }
}

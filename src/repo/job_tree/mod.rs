//! A tree that jobs work in, and its two git folders.
//!
//! The **private** one is a repository of its own, which borrows the clone's objects. Jobs can write
//! it, so git runs on it only in the sandbox. The **registered** one makes the tree a worktree of the
//! clone. No job can write it, and it is what shell nodes and people use.
//!
//! The tree's `.git` names the private one from [`JobTree::enter`] to [`JobTree::leave`], and the
//! registered one at all other times. Each of those steps carries over what has changed.

mod editor;
mod hooks;
mod layout;
mod lending;
mod lent_hooks;
mod lent_settings;
mod nested;
mod objects;
mod record;
mod reuse;
mod salvage;
mod shell_git;
mod sync;
mod tree;

pub use self::hooks::HookCall;
pub use self::layout::TreeLayout;
pub use self::lending::PUSH_HELPER;
pub use self::objects::RefusedObjects;
pub use self::reuse::GitSettings;
pub use self::shell_git::SandboxShellPrefixes;
pub use self::tree::JobTree;

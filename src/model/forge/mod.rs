//! What Relay knows of a forge, which is a service that hosts repositories with their issues and
//! pull requests. Nothing here is particular to one forge.

mod address;
mod permission;

pub use self::address::RepoAddress;
pub use self::permission::Permission;

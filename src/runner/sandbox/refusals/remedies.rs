//! Words the flag and the setting that allow a path or a socket.

use std::path::Path;

use crate::runner::sandbox::layout::holds_keys;
use crate::runner::sandbox::sockets::what_a_socket_gives;

/// One of the lists under `"allow"`.
#[derive(Clone, Copy)]
pub enum AllowList {
    Read,
    Write,
    Socket,
}

/// Says that a socket was refused, what it gives away, and how to allow it by this name.
pub fn explain_socket(what: &str, socket: &Path, name: &str) -> String {
    format!(
        "The sandbox did not let it reach {what}. With that, agents can {}. {}",
        what_a_socket_gives(socket),
        remedy(AllowList::Socket, name)
    )
}

/// Says how to allow a path, which is written as a person would write it.
pub fn remedy(kind: AllowList, name: &str) -> String {
    let (flag, list) = match kind {
        AllowList::Read => ("--allow-read", "read"),
        AllowList::Write => ("--allow", "write"),
        AllowList::Socket => ("--allow", "sockets"),
    };
    // Relay fills in `~` and variables itself, so quotes do them no harm.
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "~/._-+@".contains(c));
    let argument =
        if is_plain { name.to_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) };
    let has_keys = Path::new(name).strip_prefix("~").is_ok_and(holds_keys);
    let warning = if has_keys { "Agents would then have the keys in it. " } else { "" };
    format!(
        "{warning}To allow it, use `relay up {flag} {argument}`, or add \"allow\": \
         {{\"{list}\": [{}]}} to .relay/runner.json.",
        serde_json::Value::from(name)
    )
}

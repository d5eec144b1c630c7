//! Tells a remote that is out of reach, which passes, from one that refuses, which needs a person.
//!
//! git exits with the same code for both, so this goes by the words of git, curl, ssh and git-lfs.

use serde::{Deserialize, Serialize};

use super::url::without_credentials;
use crate::model::text;

const CAUSE_BYTES_MAX: usize = 500;

/// These outrank the signs of an outage, since a server often hangs up after it has refused.
const SIGNS_OF_A_REFUSAL: [&str; 14] = [
    "permission denied",
    "access denied",
    "authentication fail",
    "could not read username",
    "could not read password",
    "host key verification failed",
    "repository not found",
    "[rejected]",
    "declined)",
    "returned error: 400",
    "returned error: 401",
    "returned error: 403",
    "returned error: 404",
    "returned error: 413",
];
const SIGNS_OF_AN_OUTAGE: [&str; 34] = [
    "could not resolve",
    "unable to look up",
    "no such host",
    "failure in name resolution",
    "connection refused",
    "connection reset",
    "connection closed",
    "closed by remote host",
    "failed to connect",
    "unable to connect",
    "network is unreachable",
    "no route to host",
    "timed out",
    "i/o timeout",
    "broken pipe",
    "empty reply from server",
    "operation too slow",
    "early eof",
    "unexpected eof",
    "unexpected disconnect",
    "hung up unexpectedly",
    "hung up upon initial contact",
    "transfer closed",
    "recv failure",
    "non-properly terminated",
    "ssl_error_syscall",
    "was not closed cleanly",
    "returned error: 5",
    "returned error: 408",
    "returned error: 429",
    "internal server error",
    "service unavailable",
    "bad gateway",
    // A folder on a disk or a share that is not mounted.
    "does not appear to be a git repository",
];
/// git ends every failure to connect with this. Alone, it means that the other end just hung up.
const NO_REASON_GIVEN: &str = "fatal: could not read from remote repository";

/// The error for a remote that could not be reached, and has refused nothing.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{remote} is out of reach: {cause}")]
pub struct RemoteOutage {
    pub remote: String,
    /// What git said of it.
    pub cause: String,
}

impl RemoteOutage {
    pub(super) fn new(remote: &str, cause: &str) -> RemoteOutage {
        let cause = text::one_line(text::head(cause, CAUSE_BYTES_MAX));
        RemoteOutage { remote: without_credentials(remote), cause }
    }

    /// The outage that a failed transfer's message shows, if it shows one.
    pub(super) fn shown_by(remote: &str, message: &str) -> Option<RemoteOutage> {
        if has_any(message, &SIGNS_OF_A_REFUSAL) {
            return None;
        }
        let first_line = message.lines().next()?;
        let cause = match message.lines().find(|line| has_any(line, &SIGNS_OF_AN_OUTAGE)) {
            Some(line) => line,
            None if has_any(first_line, &[NO_REASON_GIVEN]) => first_line,
            None => return None,
        };
        // For git://, the reason is on the line after.
        let reason = message.lines().find(|line| line.contains("errno=")).unwrap_or(cause);
        Some(RemoteOutage::new(remote, reason.trim_start_matches("fatal: ")))
    }
}

fn has_any(text: &str, signs: &[&str]) -> bool {
    let text = text.to_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::RemoteOutage;

    const NO_READ: &str = "fatal: Could not read from remote repository.\n\nPlease make sure you \
                           have the correct access rights\nand the repository exists.";

    #[test]
    fn only_trouble_that_can_pass_is_an_outage() {
        let https = |cause| format!("fatal: unable to access 'https://host/a.git/': {cause}");
        let ssh = |cause| format!("{cause}\n{NO_READ}");
        let outages = [
            https("Could not resolve host: host"),
            https("Failed to connect to host port 443 after 3 ms: Couldn't connect to server"),
            https("The requested URL returned error: 503"),
            https("The requested URL returned error: 429"),
            https("Empty reply from server"),
            ssh("ssh: connect to host host port 22: Network is unreachable"),
            ssh("kex_exchange_identification: Connection closed by remote host"),
            ssh("fatal: '/mnt/share/a.git' does not appear to be a git repository"),
            NO_READ.to_owned(),
            "fatal: unable to connect to host:\nhost[0: ::1]: errno=Connection refused".to_owned(),
            "fetch-pack: unexpected disconnect while reading sideband packet".to_owned(),
            " ! [remote rejected] 1a2b -> main (Internal Server Error)".to_owned(),
        ];
        let refusals = [
            https("The requested URL returned error: 403"),
            https("server certificate verification failed. CAfile: none CRLfile: none"),
            ssh("git@host: Permission denied (publickey)."),
            ssh("Received disconnect: Too many authentication failures\nConnection closed"),
            ssh("Host key verification failed."),
            ssh("ERROR: The key you are authenticating with has been marked as read only."),
            "fatal: could not read Username for 'https://host': terminal prompts disabled".into(),
            "remote: Check timed out\n ! [remote rejected] main (pre-receive hook declined)".into(),
            "error: RPC failed; HTTP 413 curl 22 The requested URL returned error: 413\n\
             fatal: the remote end hung up unexpectedly"
                .to_owned(),
        ];
        for message in outages {
            assert!(RemoteOutage::shown_by("origin", &message).is_some(), "{message}");
        }
        for message in refusals {
            assert!(RemoteOutage::shown_by("origin", &message).is_none(), "{message}");
        }
    }
}

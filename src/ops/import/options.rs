//! What a person says of a file that the file cannot.

use super::words;

/// How to read a file.
#[derive(Debug, Default)]
pub struct ReadOptions {
    /// The default is UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// The address of the Jira site or Linear workspace, whose exports hold no links.
    pub site: Option<String>,
    /// More statuses or lists whose items are to be left out.
    pub leave_out: Vec<String>,
}

impl ReadOptions {
    pub(super) fn leaves_out(&self, status: &str) -> bool {
        let plain = words::plain(status);
        // A list's name may be only a picture.
        let is_it =
            |name: &String| name == status || !plain.is_empty() && words::plain(name) == plain;
        self.leave_out.iter().any(is_it)
    }
}

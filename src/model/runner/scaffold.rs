//! What a machine and a repository are given: the binary, and the files in `scaffold/`.

use crate::model::api::views::BuildInfo;
use crate::model::ids::CommitId;
use crate::model::text;
use crate::model::view_structs::views;

pub const BINARY: &str = "relay";
pub const TARGET: &str = env!("RELAY_BUILD_TARGET");
pub const SKILL_DIR: &str = ".claude/skills";
/// In each file that Relay owns. One without it is somebody else's, and is never overwritten.
pub const MARK: &str = "`relay update` rewrites this file";

pub const OWNED: [(&str, &str); 4] = [
    ("relay.md", include_str!("../../../scaffold/repository/relay.md")),
    (
        ".claude/skills/relay-onboard/SKILL.md",
        include_str!("../../../scaffold/repository/relay-onboard.md"),
    ),
    (
        ".claude/skills/relay-doctor/SKILL.md",
        include_str!("../../../scaffold/repository/relay-doctor.md"),
    ),
    (
        ".claude/skills/relay-update/SKILL.md",
        include_str!("../../../scaffold/repository/relay-update.md"),
    ),
];
pub const STARTER_CONFIG: &str = include_str!("../../../scaffold/repository/runner.json");
pub const STARTER_HOOK: &str = include_str!("../../../scaffold/repository/prepare-worktree.sh");
pub const POINTER: &str =
    "This repository's work goes through a Relay board. Read relay.md before you touch a card.";

views! {
    /// The list of files that a board gives to machines and repositories.
    pub struct Manifest {
        /// Changes whenever an item does.
        pub version: String,
        /// What the binary was built for, such as `x86_64-unknown-linux-gnu`.
        pub target: String,
        pub items: Vec<ManifestItem>,
    }

    /// One file of the manifest.
    pub struct ManifestItem {
        pub path: String,
        pub sha256: String,
        pub bytes: u64,
    }
}

impl Manifest {
    pub fn with(binary: Option<ManifestItem>) -> Manifest {
        let owned = OWNED.map(|(path, text)| ManifestItem {
            path: path.to_owned(),
            sha256: text::digest(text),
            bytes: text.len() as u64,
        });
        let items: Vec<_> = binary.into_iter().chain(owned).collect();
        let version =
            text::digest(items.iter().map(|item| item.sha256.as_str()).collect::<String>());
        Manifest { version: text::head(&version, 12).to_owned(), target: TARGET.to_owned(), items }
    }

    pub fn binary(&self) -> Option<&ManifestItem> {
        self.items.iter().find(|item| item.path == BINARY)
    }
}

/// How to build the board's own version, for a machine that cannot run its binary.
pub fn build_command(sha: &str) -> String {
    let pin = if sha.parse::<CommitId>().is_ok() { format!(" --rev {sha}") } else { String::new() };
    format!("cargo install --locked --git URL-OF-RELAYS-SOURCE{pin}")
}

pub fn install_script(public_url: &str, binary: &ManifestItem) -> String {
    let build = build_command(&BuildInfo::of_this_build().sha);
    let values =
        [("board", public_url), ("target", TARGET), ("sha256", &binary.sha256), ("build", &build)];
    let values = values
        .map(|(name, value)| format!("{name}={}\n", shlex::try_quote(value).unwrap_or_default()))
        .concat();
    include_str!("../../../scaffold/install.sh").replacen(
        "board='' target='' sha256='' build=''\n",
        &values,
        1,
    )
}

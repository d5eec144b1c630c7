//! The board's repositories.

use crate::model::ids::{CommitId, RepoId};
use crate::model::repository::RepoCommands;
use crate::model::view_structs::views;

views! {
    /// A repository, with its commands and the runners that have it.
    pub struct RepoView {
        pub id: RepoId,
        pub name: String,
        /// The path from the top of the git repository to where its commands run, unless that is the
        /// top.
        pub folder: Option<String>,
        /// The branch that its cards land on unless they name another, once that is known.
        pub base: Option<String>,
        /// A person named the base. If not, it is the runners' own.
        pub base_is_chosen: bool,
        #[serde(flatten)]
        pub commands: RepoCommands,
        /// The remotes that its clones have had, each such as `github.com/acme/api`.
        pub remotes: Vec<String>,
        /// Its commands are the board's settings of the same names.
        pub is_first: bool,
        /// The board is new, and takes the first clone that it is shown for this repository.
        pub awaits_a_clone: bool,
        /// If it has had work, and the board has yet to be shown a clone of it: some of its commits. Only a
        /// clone that has one is taken for it.
        pub known_by_commits: Vec<CommitId>,
        /// The names of the connected runners that have it.
        pub runners: Vec<String>,
    }
}

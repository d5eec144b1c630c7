//! Keys, sign-ins, and who is calling.

use super::board::BoardName;
use crate::model::api::lenient;
use crate::model::board::access::{Key, Role};
use crate::model::ids::UserId;
use crate::model::view_structs::views;

views! {
    /// A new key with its secret, which is shown only this once.
    pub struct MintedKey {
        #[serde(flatten)]
        pub record: Key,
        pub key: String,
    }

    /// A one-time link for signing in.
    pub struct SignInLink { pub link: String }

    /// A browser's new sign-in. `key` is there if the link gave one.
    pub struct BrowserSession { pub key: Option<String>, pub proof: String }

    /// Who the caller is, and which board answers. `role` is `None` for a job token.
    pub struct Identity {
        pub name: String,
        #[serde(default, deserialize_with = "lenient::optional")]
        pub role: Option<Role>,
        pub user_id: Option<UserId>,
        pub board: BoardName,
    }
}

//! Pages. They only render: whatever changes the board goes through the API.
//!
//! A form names its request in `data-api`, and `scripts/forms.js` sends it. After each change,
//! `scripts/live.js` fetches the page again and merges it in, so there is no second renderer.

mod agent_menu;
mod assets;
mod components;
mod evidence;
mod filter;
mod frame;
mod markdown;
mod new_card;
mod output;
pub mod pages;
mod repo_fields;

pub use self::assets::asset;

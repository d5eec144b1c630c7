//! Every endpoint of the API, described once. Its route, its part of the OpenAPI document and the
//! requests that clients send all come from that.
//!
//! An endpoint's type is `Endpoint<Path, Query, Body, Reply>`. To add one, describe it in the file
//! of its subject, and give it a handler in the file of the same name in `server/routes`.

mod access;
mod cards;
mod channels;
mod diffs;
mod evidence;
mod flows;
mod issues;
mod jobs;
mod operations;
mod previews;
mod repositories;
mod rules;
mod runs;
mod setup;
mod story_map;
mod talk;
mod tasks;
mod terminals;
mod tries;
mod triggers;

pub use self::access::*;
pub use self::cards::*;
pub use self::channels::*;
pub use self::diffs::*;
pub use self::evidence::*;
pub use self::flows::*;
pub use self::issues::*;
pub use self::jobs::*;
pub use self::operations::*;
pub use self::previews::*;
pub use self::repositories::*;
pub use self::rules::*;
pub use self::runs::*;
pub use self::setup::*;
pub use self::story_map::*;
pub use self::talk::*;
pub use self::tasks::*;
pub use self::terminals::*;
pub use self::tries::*;
pub use self::triggers::*;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::api::queries::CardQuery;
    use crate::model::ids::TaskId;

    #[test]
    fn a_persons_text_stays_one_value_in_a_path_or_a_query() {
        let task = GET_TASK.at("../a?b").at(&TaskId(7));
        assert_eq!(task.into_request().target(), "/api/cards/%2E%2E%2Fa%3Fb/tasks/7");

        let words = Some("a&limit=1 #é".to_owned());
        let query = CardQuery { words, archived: true, ..CardQuery::default() };
        assert_eq!(
            LIST_CARDS.query(&query).into_request().target(),
            "/api/cards?q=a%26limit%3D1%20%23%C3%A9&archived=1"
        );
    }
}

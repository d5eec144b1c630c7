//! One method on [`ReadDb`](super::ReadDb) for each named query in `sql/queries`.

mod alarms;
mod card_parts;
mod cards;
mod checkpoints;
mod clock;
mod filters;
mod jobs;
mod keys;
mod measurements;
mod notifications;
mod previews;
mod repos;
mod reverts;
mod reviews;
mod rules;
mod runners;
mod runs;
mod setup;
mod spending;
mod stacks;
mod story_map;
mod talk;
mod text_versions;
mod triggers;
mod viewing;
mod workspaces;

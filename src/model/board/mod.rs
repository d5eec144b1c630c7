//! The board itself: its settings, stages and people, and the templates that it is made from.

pub mod access;
pub mod builtin;
pub mod checklist;
pub mod health;
pub mod hours;
pub mod rule;
pub mod setting;
pub mod settings;
pub mod stage;
pub mod story_map;
pub mod template;

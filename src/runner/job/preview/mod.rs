//! Previews: a card's app, running so that a reviewer can try it.

mod address;
mod app;
mod startup;

pub use self::app::PreviewApp;

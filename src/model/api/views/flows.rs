//! Flows, their versions, and what a template changes.

use crate::model::card::diagnosis::ShapeProblem;
use crate::model::flow::Flow;
use crate::model::time::Time;
use crate::model::view_structs::views;

views! {
    /// A flow that can be pushed back as it is: `derived` and `problem` are ignored on input.
    pub struct FlowView {
        #[serde(flatten)]
        pub flow: Flow,
        pub derived: NeighbourStages,
        pub problem: Option<ShapeProblem>,
    }

    /// Who saved one version of a flow, and when.
    pub struct FlowVersion {
        pub version: u32,
        pub author: String,
        pub created_at: Time,
    }

    /// The stages that a flow takes its cards from and puts them in.
    pub struct NeighbourStages { pub pulls_from: Option<String>, pub lands_on: Option<String> }

    /// What applying a template changed, or in a dry run would change.
    pub struct TemplateChanges {
        pub applied: bool,
        pub changes: Vec<String>,
        /// What the changes stop, or send another way.
        #[serde(default)]
        pub consequences: Vec<String>,
    }
}

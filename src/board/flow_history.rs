//! A flow's earlier versions with the stages that they were saved in.

use super::{ReadTx, Result};
use crate::model::flow::Flow;

impl ReadTx<'_> {
    /// A version as it was saved. Its stage may since have been renamed, removed or taken.
    pub fn flow_as_saved(&self, key: &str, version: u32) -> Result<Flow> {
        let flow = self.flow_at(key, version)?;
        Ok(Flow { trigger: self.db.flow_version(&flow.key, version)?.trigger, ..flow })
    }

    /// What going back to a version saves. It is in its own stage if it can still be there, and
    /// otherwise in the one that the flow has now.
    pub fn flow_to_go_back_to(&self, key: &str, version: u32) -> Result<Flow> {
        let saved = self.flow_as_saved(key, version)?;
        let flows = self.db.flows()?;
        let is_free = self.columns.named(&saved.trigger.stage).is_some_and(|stage| {
            stage.kind.is_worked() && !flows.iter().any(|head| head.stage_id == stage.id)
        });
        if is_free { Ok(saved) } else { self.flow_at(key, version) }
    }
}

//! Reads what a branch requires, from its protection and from the rulesets that cover it.

use serde::Deserialize;
use serde_json::Value;

use super::api::GitHub;
use super::error::{Result, unless_hidden};
use crate::model::forge::{BaseRules, RequiredCheck};
use crate::model::text::segment;

/// A required check, as a branch's protection or a ruleset has it.
#[derive(Deserialize)]
struct Requirement {
    context: String,
    /// In a branch's protection, -1 stands for any app.
    #[serde(alias = "integration_id")]
    app_id: Option<i64>,
}

/// The checks in a branch's protection. Older hosts give only their names.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ProtectedChecks {
    enforcement_level: String,
    contexts: Vec<String>,
    checks: Vec<Requirement>,
}

impl GitHub {
    /// What a branch requires. Rules that the account may not read, or that its plan lacks, are
    /// left out. That can only make more checks count.
    pub fn rules_of(&self, branch: &str) -> Result<BaseRules> {
        let branch = segment(branch);
        let mut required = self.protected_checks(&branch)?;
        let mut has_a_merge_queue = false;
        let rules = self.list::<Value>(&self.path(&format!("rules/branches/{branch}")), "");
        for rule in unless_hidden(rules)?.unwrap_or_default() {
            has_a_merge_queue |= rule["type"] == "merge_queue";
            let checks = &rule["parameters"]["required_status_checks"];
            required.extend(Vec::<Requirement>::deserialize(checks).unwrap_or_default());
        }
        let required_checks = required.into_iter().map(RequiredCheck::from).collect();
        Ok(BaseRules { required_checks, has_a_merge_queue })
    }

    /// It reads the branch, since the route for its protection is for admins alone.
    fn protected_checks(&self, branch: &str) -> Result<Vec<Requirement>> {
        let Some(reply) = unless_hidden(self.get(&self.path(&format!("branches/{branch}"))))?
        else {
            return Ok(Vec::new());
        };
        let branch: Value = reply.json()?;
        let protected =
            ProtectedChecks::deserialize(&branch["protection"]["required_status_checks"])
                .unwrap_or_default();
        if protected.enforcement_level == "off" {
            return Ok(Vec::new());
        }
        if !protected.checks.is_empty() {
            return Ok(protected.checks);
        }
        let from_any_app = |context| Requirement { context, app_id: None };
        Ok(protected.contexts.into_iter().map(from_any_app).collect())
    }
}

impl From<Requirement> for RequiredCheck {
    fn from(requirement: Requirement) -> RequiredCheck {
        RequiredCheck { name: requirement.context, app: requirement.app_id.filter(|id| *id > 0) }
    }
}

//! The set-up checklist. It is worked out from the board each time, so it cannot be out of date.

use std::collections::HashMap;
use std::slice;

use super::error::{Result, refuse};
use super::tx::{ReadTx, WriteTx};
use crate::engine::admit::{self, ClaimObstacle};
use crate::model::board::access::{Key, Role};
use crate::model::board::checklist::{
    Checklist, MachineSetup, SetupStep, StepId, StepReport, StepStatus,
};
use crate::model::board::setting::Setting;
use crate::model::flow::Node;
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Message, Remedy};
use crate::model::runner::Runner;

const REPORTS: &str = "setup_reports";

type Reports = HashMap<StepId, StepReport>;

impl ReadTx<'_> {
    pub fn checklist(&self, public_url: &str) -> Result<Checklist> {
        let runners = self.all_runners()?;
        let mut keys = self.db.keys()?;
        keys.retain(|key| key.revoked_at.is_none());

        let mut steps = self.board_steps(&keys, &runners)?;
        steps.extend(self.machine_steps(&runners, "relay start")?);

        let join = format!("curl -fsSL {public_url}/install | sh");
        let mut machines = Vec::new();
        for runner in runners.iter() {
            let steps = self.machine_steps(slice::from_ref(runner), &join)?;
            machines.push(MachineSetup { name: runner.name.clone(), steps });
        }
        for key in keys.iter().filter(|key| key.role == Role::Runner) {
            if runners.iter().all(|runner| runner.key_id != Some(key.id)) {
                let steps = self.machine_steps(&[], &join)?;
                machines.push(MachineSetup { name: key.name.clone(), steps });
            }
        }
        Ok(Checklist { board: self.board.name.clone(), steps, machines })
    }

    /// The steps that a board takes once, with what people have reported of them.
    fn board_steps(&self, keys: &[Key], runners: &[Runner]) -> Result<Vec<SetupStep>> {
        let person = keys.iter().find(|key| key.user_id.is_some()).map(|key| key.name.clone());
        let base = runners.iter().find_map(|runner| {
            Some(format!("{} lands on {}", runner.name, runner.repos.first()?.base.as_ref()?))
        });
        let mut test_command = self.board.settings.verify_command.clone();
        let flows = self.flows()?;
        let mut nodes = flows.iter().flat_map(|view| &view.flow.nodes);
        if test_command.is_none() && !nodes.any(Node::needs_the_verify_command) {
            test_command = Some("No flow needs one.".to_owned());
        }

        let mut reports: Reports = self.db.named_value(REPORTS)?;
        // A report cannot stand in for a command that is not there.
        if test_command.is_none() {
            reports.retain(|id, report| {
                *id != StepId::TestCommand || report.status != StepStatus::Done
            });
        }
        let findings = [
            (StepId::SignedIn, person, in_a_terminal("relay login LINK")),
            (StepId::Repository, base, in_a_terminal("relay init")),
            (StepId::TestCommand, test_command, Remedy::ChangeSetting(Setting::VerifyCommand)),
        ];
        let mut steps = Vec::new();
        for (id, evidence, remedy) in findings {
            steps.push(match reports.remove(&id) {
                Some(report) => {
                    SetupStep::new(id, report.status, report.evidence.or(evidence), remedy)
                }
                None => done_if_shown(id, evidence, remedy),
            });
        }
        Ok(steps)
    }

    /// The steps that each machine takes. Each is done if it is so for any of these runners.
    fn machine_steps(&self, runners: &[Runner], start: &str) -> Result<Vec<SetupStep>> {
        Ok(vec![
            self.runner_step(runners, start),
            self.agent_step(runners)?,
            self.first_card_step(runners),
        ])
    }

    /// The step that a runner has called in. It fails if each connected one has a broken sandbox.
    fn runner_step(&self, runners: &[Runner], start: &str) -> SetupStep {
        let is_connected = |runner: &&Runner| runner.is_connected(&self.board.settings, self.now);
        let connected: Vec<_> = runners.iter().filter(is_connected).collect();
        if connected.iter().all(|runner| runner.has_a_broken_sandbox())
            && let Some(problem) = connected.first().and_then(|runner| runner.sandbox_problem())
        {
            let evidence = Message::from(problem).with(Remedy::RunUnconfined).to_string();
            let remedy = in_a_terminal("relay doctor");
            return SetupStep::new(StepId::Runner, StepStatus::Failed, Some(evidence), remedy);
        }
        let name = runners.first().map(|runner| runner.name.clone());
        done_if_shown(StepId::Runner, name, in_a_terminal(start))
    }

    /// The step that the default agent's CLI is installed and signed in.
    fn agent_step(&self, runners: &[Runner]) -> Result<SetupStep> {
        let agents = self.agents()?;
        let key = &self.choose_agent(&agents, None).unwrap_or(&agents[0]).harness;
        let harness = self.harnesses()?.into_iter().find(|harness| harness.key == *key);
        let harness = harness.as_ref();
        let has_no_check = harness
            .is_some_and(|harness| harness.sign_in.is_some() && harness.signed_in_check.is_none());
        let doubt = if has_no_check { ", as far as can be told" } else { "" };

        let mut evidence = None;
        let mut command = harness.and_then(|harness| harness.install.as_deref());
        for runner in runners.iter().filter(|runner| runner.harnesses.is_some()) {
            match admit::harness_obstacle(key, runner, self.now) {
                Some(ClaimObstacle::HarnessMissing) => {}
                Some(ClaimObstacle::SignedOut) => {
                    command = harness.and_then(|harness| harness.sign_in.as_deref());
                }
                _ => {
                    evidence = Some(format!("{key} on {}{doubt}", runner.name));
                    break;
                }
            }
        }
        Ok(done_if_shown(StepId::Agent, evidence, in_a_terminal(command.unwrap_or("relay doctor"))))
    }

    fn first_card_step(&self, runners: &[Runner]) -> SetupStep {
        let claim = runners.iter().find_map(|runner| {
            Some(format!("{} took a job on {}", runner.name, runner.first_claim_at?))
        });
        let before_any_flow = self.stages().iter().take_while(|stage| !stage.ai_enabled);
        let stage = before_any_flow.last().unwrap_or(self.columns.first()).name.clone();
        done_if_shown(StepId::FirstCard, claim, Remedy::CreateCard { stage })
    }
}

impl WriteTx<'_> {
    /// Records what someone in the repository has found. `waiting` takes an earlier report back.
    pub fn report_a_step(&self, id: StepId, mut report: StepReport) -> Result<()> {
        if !matches!(id, StepId::Repository | StepId::TestCommand) {
            let message = format!(
                "The step {id} ticks itself. Only repository and test_command take a report."
            );
            return refuse(RefusalCode::Invalid, message);
        }
        if let Some(evidence) = &report.evidence {
            report.evidence = Some(limits::line("evidence", evidence, limits::TITLE_CHARS)?);
        }
        let mut reports: Reports = self.db.named_value(REPORTS)?;
        reports.insert(id, report);
        reports.retain(|_, report| report.status != StepStatus::Waiting);
        Ok(self.db.save_named_value(REPORTS, reports)?)
    }
}

/// A step that is done if there is evidence for it, and otherwise waits.
fn done_if_shown(id: StepId, evidence: Option<String>, remedy: Remedy) -> SetupStep {
    let status = if evidence.is_some() { StepStatus::Done } else { StepStatus::Waiting };
    SetupStep::new(id, status, evidence, remedy)
}

fn in_a_terminal(command: &str) -> Remedy {
    Remedy::RunInATerminal { command: command.to_owned() }
}

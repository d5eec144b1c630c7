//! The set-up checklist. It is worked out from the board each time, so it cannot be out of date.

use std::collections::HashMap;

use super::error::refuse;
use super::{ReadTx, Result, WriteTx};
use crate::engine::admit::{self, Obstacle};
use crate::model::board::access::Role;
use crate::model::board::checklist::{
    Checklist, Machine, SetupStep, StepId, StepReport, StepStatus,
};
use crate::model::flow::Node;
use crate::model::input::limits;
use crate::model::protocol::SandboxState;
use crate::model::refusal::Code;
use crate::model::runner::Runner;

const REPORTS: &str = "setup_reports";

type Reports = HashMap<StepId, StepReport>;

impl ReadTx<'_> {
    pub fn checklist(&self, public_url: &str) -> Result<Checklist> {
        let (runners, reports): (_, Reports) = (self.all_runners()?, self.db.named_value(REPORTS)?);
        let keys: Vec<_> =
            self.db.keys()?.into_iter().filter(|key| key.revoked_at.is_none()).collect();
        let has_gates = self
            .flows()?
            .iter()
            .any(|view| view.flow.nodes.iter().any(Node::needs_the_verify_command));
        let test_command = self
            .board
            .settings
            .verify_command
            .clone()
            .or((!has_gates).then(|| "No flow needs one.".to_owned()));
        let mut steps = vec![
            step(
                StepId::SignedIn,
                "A person is signed in",
                keys.iter().find(|key| key.user_id.is_some()).map(|key| key.name.clone()),
                "relay login LINK",
            ),
            step(
                StepId::Repository,
                "A repository is checked",
                runners.iter().find_map(|runner| {
                    Some(format!("{} lands on {}", runner.name, runner.base.as_ref()?))
                }),
                "relay init",
            ),
            step(
                StepId::TestCommand,
                "The test command is set",
                test_command,
                "relay settings verify_command \"COMMAND\"",
            ),
        ];
        for step in &mut steps {
            // A report cannot stand in for a command that is not there.
            let counts = |report: &&StepReport| {
                step.id != StepId::TestCommand
                    || !step.is_open()
                    || report.status != StepStatus::Done
            };
            if let Some(StepReport { status, evidence }) = reports.get(&step.id).filter(counts) {
                (step.status, step.evidence) = (*status, evidence.clone().or(step.evidence.take()));
            }
        }
        steps.extend(self.runner_steps(&runners, "relay start")?);
        let join = format!("curl -fsSL {public_url}/install | sh");
        let machine = |name: &String, runner: &[Runner]| {
            Ok(Machine {
                name: name.clone(),
                steps: finished(self.runner_steps(runner, &join)?.into()),
            })
        };
        let unused = keys.iter().filter(|key| {
            key.role == Role::Runner && runners.iter().all(|runner| runner.key_id != Some(key.id))
        });
        let machines = runners
            .chunks(1)
            .map(|runner| machine(&runner[0].name, runner))
            .chain(unused.map(|key| machine(&key.name, &[])));
        Ok(Checklist {
            board: self.board.name.clone(),
            steps: finished(steps),
            machines: machines.collect::<Result<_>>()?,
        })
    }

    /// Each is done if it is so for any of these runners.
    fn runner_steps(&self, runners: &[Runner], start: &str) -> Result<[SetupStep; 3]> {
        let (agents, harnesses) = (self.agents()?, self.harnesses()?);
        let key = &self.choose_agent(&agents, None).unwrap_or(&agents[0]).harness;
        let harness = harnesses.iter().find(|harness| harness.key == *key);
        let has_no_check = harness
            .is_some_and(|harness| harness.sign_in.is_some() && harness.signed_in_check.is_none());
        let obstacles = || {
            runners.iter().map(|runner| (runner, admit::harness_obstacle(key, runner, self.now)))
        };
        let ready = obstacles().find(|(runner, obstacle)| {
            runner.harnesses.is_some()
                && !matches!(obstacle, Some(Obstacle::HarnessMissing | Obstacle::SignedOut))
        });
        let is_installed = obstacles().any(|(_, obstacle)| obstacle == Some(Obstacle::SignedOut));
        let remedy = harness.and_then(|harness| {
            if is_installed { harness.sign_in.as_deref() } else { harness.install.as_deref() }
        });
        let source = self
            .stages()
            .iter()
            .take_while(|stage| !stage.ai_enabled)
            .last()
            .unwrap_or(self.columns.first());
        let claimed = runners.iter().find_map(|runner| {
            Some(format!("{} took a job on {}", runner.name, runner.first_claim_at?))
        });
        Ok([
            self.runner_step(runners, start),
            step(
                StepId::Agent,
                "An agent is signed in",
                ready.map(|(runner, _)| {
                    format!(
                        "{key} on {}{}",
                        runner.name,
                        if has_no_check { ", as far as can be told" } else { "" }
                    )
                }),
                remedy.unwrap_or("relay doctor"),
            ),
            step(
                StepId::FirstCard,
                "A first card is claimed",
                claimed,
                &format!("relay create \"What you want done\" --stage {:?}", source.name),
            ),
        ])
    }

    /// The step that a runner has called in. It fails if each connected one has a broken sandbox.
    fn runner_step(&self, runners: &[Runner], start: &str) -> SetupStep {
        const TITLE: &str = "A runner has called in";
        let is_connected = |runner: &&Runner| runner.is_connected(&self.board.settings, self.now);
        let connected: Vec<_> = runners.iter().filter(is_connected).collect();
        if connected.iter().all(|runner| runner.has_a_broken_sandbox())
            && let Some(problem) = connected.first().and_then(|runner| runner.sandbox_problem())
        {
            let evidence = format!("{problem} {}", SandboxState::REMEDY);
            let step = step(StepId::Runner, TITLE, Some(evidence), "relay doctor");
            return SetupStep { status: StepStatus::Failed, ..step };
        }
        step(StepId::Runner, TITLE, runners.first().map(|runner| runner.name.clone()), start)
    }
}

impl WriteTx<'_> {
    pub fn report_a_step(&self, id: StepId, report: StepReport) -> Result<()> {
        if !matches!(id, StepId::Repository | StepId::TestCommand) {
            return refuse(
                Code::Invalid,
                format!(
                    "The step {id} ticks itself. Only repository and test_command take a report."
                ),
            );
        }
        let (mut reports, evidence): (Reports, _) = (
            self.db.named_value(REPORTS)?,
            report
                .evidence
                .as_ref()
                .map(|evidence| limits::line("evidence", evidence, limits::TITLE_CHARS))
                .transpose()?,
        );
        reports.insert(id, StepReport { evidence, ..report });
        reports.retain(|_, report| report.status != StepStatus::Waiting);
        Ok(self.db.save_named_value(REPORTS, reports)?)
    }
}

fn step(id: StepId, title: &str, evidence: Option<String>, command: &str) -> SetupStep {
    let status = if evidence.is_some() { StepStatus::Done } else { StepStatus::Waiting };
    SetupStep { id, title: title.to_owned(), status, evidence, command: Some(command.to_owned()) }
}

fn finished(steps: Vec<SetupStep>) -> Vec<SetupStep> {
    steps
        .into_iter()
        .map(|step| SetupStep { command: step.command.clone().filter(|_| step.is_open()), ..step })
        .collect()
}

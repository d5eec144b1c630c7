//! The checks of `relay doctor` that need the board's own view.

use std::time::Duration;

use super::backups::LAST_BACKUP;
use super::{Board, ReadTx, Result};
use crate::engine::explain;
use crate::model::api::queries::DoctorQuery;
use crate::model::api::views::{FlowView, WaitingCard};
use crate::model::board::access::Caller;
use crate::model::board::health::{Health, HealthCheck};
use crate::model::board::setting::Setting;
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::flow::Node;
use crate::model::input::limits;
use crate::model::protocol::{BaseTrial, SandboxState};
use crate::model::remedy::{Message, Remedy};
use crate::model::runner::{Runner, RunnerRepo};
use crate::model::text;
use crate::model::time::{Time, span};
use crate::store::DiskUse;

const BACKUP_AGE_MAX: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const WAL_BYTES_MAX: u64 = 64 * limits::MIB as u64;
const FREE_BYTES_TO_WARN: u64 = 1_000_000_000;
const FREE_BYTES_TO_FAIL: u64 = 20_000_000;

impl Board {
    pub fn health(&self, caller: &Caller, query: &DoctorQuery) -> Result<Health> {
        let disk = self.store.disk_use()?;
        self.read(caller, |tx| {
            let flows: Vec<_> =
                tx.flows()?.into_iter().filter(|view| view.flow.enabled == Some(true)).collect();
            let mut checks = vec![tx.check_the_backup()?];
            if query.deep {
                checks.push(tx.check_integrity());
            }
            checks.extend(check_the_disk(disk));
            checks.extend([
                tx.check_admission()?,
                tx.check_for_a_stoppage()?,
                tx.check_runners()?,
                tx.check_notifications()?,
            ]);
            checks.extend(tx.check_issue_syncs()?);
            for runner in tx.connected_runners()?.iter() {
                checks.extend(runner.repos.iter().filter_map(check_the_base));
            }
            checks.extend([check_shapes(&flows), tx.check_gates(&flows), tx.check_agents(&flows)?]);
            let mut settings = tx.board.settings.clone();
            let repo = tx.find_repository(query.repo.as_deref())?;
            settings.verify_command = repo.commands.verify_command;
            let gates = flows
                .iter()
                .filter_map(|view| Some((view.flow.key.clone(), view.flow.gate_lines(&settings)?)));
            let ships_by_pull_request = flows.iter().any(|view| view.flow.ships_by_pull_request());
            Ok(Health { checks, gates: gates.collect(), ships_by_pull_request })
        })
    }
}

impl ReadTx<'_> {
    fn check_the_backup(&self) -> Result<HealthCheck> {
        let advice = "Run `relay backup relay-backup.tar`, and keep that on another machine.";
        let Some(last) = self.db.named_value::<Option<Time>>(LAST_BACKUP)? else {
            return Ok(HealthCheck::warn("backup", "The board has never been backed up.", advice));
        };
        let age = self.now.since(last);
        let detail = format!("The last backup was {} ago.", span(age));
        if age > BACKUP_AGE_MAX {
            return Ok(HealthCheck::warn("backup", detail, advice));
        }
        Ok(HealthCheck::ok("backup", detail))
    }

    fn check_integrity(&self) -> HealthCheck {
        match self.db.integrity().unwrap_or_else(|fault| vec![fault.to_string()]) {
            lines if lines == ["ok"] => {
                HealthCheck::ok("integrity", "Every page of the database is sound.")
            }
            lines => HealthCheck::fail(
                "integrity",
                format!("The database is damaged: {}", text::one_line(&lines.join(" "))),
                "Stop the daemon, and run `relay restore-backup FILE --data NEW` with a backup, \
                 or a daily copy from the data directory's backups folder.",
            ),
        }
    }

    fn check_admission(&self) -> Result<HealthCheck> {
        let allowance = self.allowance()?;
        Ok(match allowance.on_a_run(true, 0).map(|hold| explain::held(hold, &allowance).into()) {
            None => {
                HealthCheck::ok("admission", "The board is not paused, and is within its budgets.")
            }
            Some(Diagnosis { verdict: Verdict::OutsideHours, detail, .. }) => {
                HealthCheck::ok("admission", detail)
            }
            Some(Diagnosis { detail, fix, .. }) => {
                HealthCheck::warn("admission", detail, fix.unwrap_or_default())
            }
        })
    }

    /// Warns of a card that nothing will move. It never fails, since a monitor that restarted the
    /// daemon for it would mend nothing.
    fn check_for_a_stoppage(&self) -> Result<HealthCheck> {
        Ok(match self.stoppage()? {
            None => {
                HealthCheck::ok("work", "No card is held up by the runners or the board's set-up.")
            }
            Some(WaitingCard { card, why, .. }) => HealthCheck::warn(
                "work",
                format!("Work has stopped at {}. {}", card.card_ref, why.detail),
                why.fix.unwrap_or_default(),
            ),
        })
    }

    fn check_runners(&self) -> Result<HealthCheck> {
        let runners = self.connected_runners()?;
        let problems: Vec<_> = runners.iter().filter_map(Runner::sandbox_problem).collect();
        if problems.is_empty() {
            return Ok(HealthCheck::ok("runners", "No connected runner reports a broken sandbox."));
        }
        Ok(HealthCheck::warn("runners", problems.join(" "), SandboxState::REMEDY))
    }

    fn check_notifications(&self) -> Result<HealthCheck> {
        let channels = self.channels()?;
        Ok(match channels.iter().find_map(|channel| Some((&channel.name, channel.trouble()?))) {
            None => HealthCheck::ok(
                "notifications",
                format!("Nothing is undelivered, on {}.", text::count(channels.len(), "channel")),
            ),
            Some((name, trouble)) => HealthCheck::warn(
                "notifications",
                format!("{name} has {trouble}"),
                format!(
                    "Mend the receiver, or give its URL again with `relay notify set`. Then \
                     run `relay notify test {name}`."
                ),
            ),
        })
    }

    fn check_gates(&self, flows: &[FlowView]) -> HealthCheck {
        let needy =
            flows.iter().find(|view| view.flow.nodes.iter().any(Node::needs_the_verify_command));
        match (&self.board.settings.verify_command, needy) {
            (None, Some(FlowView { flow, .. })) => HealthCheck::warn(
                "gates",
                format!("The flow {} runs the board's test command, and none is set.", flow.key),
                Message::from(Remedy::ChangeSetting(Setting::VerifyCommand)),
            ),
            _ => HealthCheck::ok("gates", "Every gate has a command."),
        }
    }

    fn check_agents(&self, flows: &[FlowView]) -> Result<HealthCheck> {
        for FlowView { flow, .. } in flows {
            let runners = self.preflight(&flow.key)?;
            if let Some(nearest) = runners.iter().min_by_key(|runner| runner.lacks.len())
                && !nearest.lacks.is_empty()
            {
                let detail = format!(
                    "No runner can run the flow {}: {} lacks {}.",
                    flow.key,
                    nearest.runner,
                    nearest.lacks.join(", ")
                );
                return Ok(HealthCheck::warn(
                    "agents",
                    detail,
                    "Supply that on a runner, or name another with `relay agent set` or in the flow.",
                ));
            }
        }
        if self.connected_runners()?.is_empty() {
            let fix = Message::from(Remedy::StartRunner { runner: None });
            return Ok(HealthCheck::warn("agents", "No runner is connected.", fix));
        }
        Ok(HealthCheck::ok("agents", "Each flow has a runner with all that it names."))
    }
}

/// What a runner found on the base. It never fails, since restarting the daemon would mend nothing.
fn check_the_base(served: &RunnerRepo) -> Option<HealthCheck> {
    let BaseTrial { detail, fix, .. } = served.base_trial.clone()?;
    Some(match fix {
        Some(fix) => HealthCheck::warn("base", detail, fix),
        None => HealthCheck::ok("base", detail),
    })
}

fn check_the_disk(DiskUse { free_bytes, wal_bytes }: DiskUse) -> [HealthCheck; 2] {
    let wal = format!("The write-ahead log has {}.", text::size(wal_bytes));
    let free = format!("The board's disk has {} free.", text::size(free_bytes));
    let make_room = "Free some space there, or keep logs for less long with \
                     `relay settings log_retention_days 7`.";
    [
        match wal_bytes {
            ..=WAL_BYTES_MAX => HealthCheck::ok("wal", wal),
            _ => HealthCheck::warn(
                "wal",
                wal,
                "Close any other program that has relay.db open. The log shrinks at the next change.",
            ),
        },
        match free_bytes {
            ..FREE_BYTES_TO_FAIL => HealthCheck::fail("disk", free, make_room),
            FREE_BYTES_TO_FAIL..FREE_BYTES_TO_WARN => HealthCheck::warn("disk", free, make_room),
            _ => HealthCheck::ok("disk", free),
        },
    ]
}

fn check_shapes(flows: &[FlowView]) -> HealthCheck {
    match flows.iter().find_map(|view| Some((&view.flow.key, view.problem.as_ref()?))) {
        None => HealthCheck::ok(
            "flows",
            format!("{} enabled, and none paused.", text::count(flows.len(), "flow")),
        ),
        Some((key, problem)) => HealthCheck::fail(
            "flows",
            format!("The flow {key} is paused. {}", problem.what),
            &problem.fix,
        ),
    }
}

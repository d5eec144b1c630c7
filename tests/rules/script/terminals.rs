//! The actions of a person's terminal, and of the runner that opens it.

use relay::board::{Result, WriteTx};
use relay::model::ids::CommitId;
use relay::model::protocol::{Assignment, JobKind, RUNNER_VERSION};
use serde_json::{Value, json};

use super::Script;
use crate::support::world::request;

const CLONE: &str = "the-persons-clone";

/// How a runner names itself in a check-in.
pub(super) fn describe_runner(name: &str, is_here: bool) -> Value {
    let mut runner =
        json!({"name": name, "version": RUNNER_VERSION, "job_kinds": ["node", "talk"]});
    if is_here {
        runner["job_kinds"] = json!([JobKind::Node, JobKind::Talk, JobKind::Terminal]);
        runner["clones"] = json!([{"id": CLONE, "name": "app", "root_commits": ["a".repeat(40)]}]);
    }
    runner
}

impl Script {
    /// `leave` takes `+commit`, `+loose` and `+session=ID`.
    pub(super) fn act_on_a_terminal(&mut self, verb: &str, rest: &[&str]) -> Result<()> {
        let card = self.card.clone();
        match (verb, rest) {
            ("runner-here", _) => {
                self.runners.entry(self.runner.clone()).or_default().is_here = true;
                self.act_as_a_runner("runner", rest)?;
            }
            ("shell", [mode]) => {
                let wish = request(json!({"mode": mode, "clones": [CLONE]}));
                self.world.as_person(move |tx| tx.open_terminal(&card, &wish))?;
            }
            ("shell-elsewhere", []) => {
                let wish = request(json!({"mode": "shell", "clones": ["another"]}));
                self.world.as_person(move |tx| tx.open_terminal(&card, &wish))?;
            }
            ("stop-shell", []) => _ = self.world.as_person(move |tx| tx.stop_terminal(&card))?,
            ("remove-runner", []) => {
                let name = self.runner.clone();
                let remove =
                    move |tx: &mut WriteTx| tx.with_consequences(|tx| tx.remove_runner(&name));
                self.last_reply = json!(self.world.as_person(remove)?.1);
            }
            ("enter", []) => _ = self.enter_the_tree()?,
            ("leave", flags) => self.leave_the_tree(flags)?,
            _ => panic!("no such action: {verb} {rest:?}"),
        }
        Ok(())
    }

    /// Tells the board where the terminal begins. Returns its job, and that commit.
    fn enter_the_tree(&mut self) -> Result<(Assignment, String)> {
        let job = self.hold("terminal")?;
        let commit = job.git_sha.as_ref().map_or("b".repeat(40), ToString::to_string);
        let start = json!({
            "lease_token": job.lease_token, "branch": job.vars.branch, "git_sha": commit,
        });
        let id = job.id.clone();
        self.world.as_runner(move |tx| tx.start_branch(&id, request(start)))?;
        Ok((job, commit))
    }

    fn leave_the_tree(&mut self, flags: &[&str]) -> Result<()> {
        let (job, mut commit) = self.enter_the_tree()?;
        if flags.contains(&"+commit") {
            commit = format!("{:040x}", self.serial);
        }
        if Some(commit.as_str()) != job.git_sha.as_ref().map(CommitId::as_str) {
            // Any runner can get this commit, so only the rest of a person's work ties the card.
            let checkpoint = json!({
                "lease_token": job.lease_token, "git_sha": commit, "base_sha": "e".repeat(40),
                "files": [], "truncated": false, "diff": "", "is_portable": true,
            });
            let world = &self.world;
            world.board().store_checkpoint(&world.machine, job.id.clone(), request(checkpoint))?;
        }
        let loose: &[&str] = if flags.contains(&"+loose") { &["LOOSE.md"] } else { &[] };
        let is_for_an_editor = json!(job)["mode"] == "folder";
        let report = json!({
            "lease_token": job.lease_token,
            "outcome": "succeeded",
            "git_sha": commit,
            "session_id": flags.iter().find_map(|flag| flag.strip_prefix("+session=")),
            "terminal": {"folder": "/tree", "loose": (!is_for_an_editor).then_some(loose)},
        });
        self.runners.get_mut(&self.runner).unwrap().holds.retain(|held| held.id != job.id);
        self.world.as_runner(move |tx| tx.report(&job.id, request(report)))?;
        Ok(())
    }
}

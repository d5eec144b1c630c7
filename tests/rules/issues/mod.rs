//! Issues both ways: the real board and the runner's own sync, on a forge that is held in memory.
//!
//! On it ada and Relay's account have write access, and nobody else has.

mod forge;
mod intake;
mod progress;
mod turns;
mod withdrawals;

use std::time::Duration;

use relay::board::WebhookDelivery;
use relay::model::api::views::CardView;
use relay::model::protocol::{Assignment, CheckIn, IssueSync, RUNNER_VERSION, SyncReport};
use relay::model::webhooks::trigger::{SyncView, TriggerFiringResult};
use relay::runner::issues::{self, Stop};
use serde_json::{Value, json};

use self::forge::MemoryForge;
use crate::support::world::{World, request};
use crate::support::{flow, template_with};

const LANDED: &str = "ffffffffffffffffffffffffffffffffffffffff";

/// A board with the stages Backlog, Next up, Work with its review, Ship and Done, and a poll.
struct Project {
    world: World,
    forge: MemoryForge,
}

impl Project {
    /// Starts one whose poll puts cards in Backlog.
    fn new() -> Project {
        let project = Project::without_a_poll();
        project.set_trigger("issues", json!({"poll": "github"}));
        project
    }

    fn without_a_poll() -> Project {
        let mut template = template_with(flow("a: {type: 'agent'}", "start>a a.succeeded>done"));
        let mut ship = flow("land: {run: 'relay land'}", "start>land land.succeeded>done");
        ship["key"] = json!("ship");
        ship["trigger"]["stage"] = json!("Ship");
        template["flows"].as_array_mut().unwrap().push(ship);
        let stage = json!({"name": "Ship", "type": "work", "wip_limit": 1});
        template["stages"].as_array_mut().unwrap().insert(3, stage);
        Project { world: World::new(&template), forge: MemoryForge::default() }
    }

    /// Starts one in which sam's issue 1 has been labelled by ada, and is RLY-1 in Backlog.
    fn with_a_card() -> Project {
        let project = Project::new();
        project.forge.open("sam");
        project.forge.label(1, "ada");
        project.poll();
        project
    }

    /// The same, with a run of the card at its first node.
    fn at_work() -> Project {
        let project = Project::with_a_card();
        project.start_work();
        project
    }

    fn set_trigger(&self, name: &'static str, trigger: Value) {
        self.world
            .as_person(move |tx| tx.put_trigger(name.to_owned(), request(trigger), ""))
            .unwrap();
    }

    fn beat(&self, runner: &str) {
        let check_in = check_in(runner);
        self.world.as_runner(move |tx| tx.heartbeat(&check_in)).unwrap();
    }

    fn claim(&self, runner: &str) -> Option<IssueSync> {
        self.beat(runner);
        let info = check_in(runner).runner;
        self.world.as_runner(move |tx| tx.claim_a_sync(&info)).unwrap()
    }

    /// Does a sync as a runner does, and says whether it still had the lease at the end.
    fn carry_out(&self, sync: &IssueSync) -> bool {
        let send = |report: SyncReport| {
            let report = SyncReport { lease_token: sync.lease_token.clone(), ..report };
            let mut replies = Vec::new();
            // Each is sent twice, as when a reply is lost.
            for report in [report.clone(), report] {
                let trigger = sync.trigger.clone();
                replies.push(self.world.as_runner(move |tx| tx.report_on_a_sync(&trigger, report)));
            }
            let reply = replies.into_iter().map(Result::unwrap).next().unwrap();
            if reply.has_the_lease { Ok(reply) } else { Err(Stop::LostTheLease) }
        };
        let trouble = match issues::run(sync, &self.forge, &send) {
            Ok(()) => None,
            Err(Stop::Trouble(error)) => Some(error.trouble),
            Err(Stop::LostTheLease) => return false,
        };
        send(SyncReport { is_last: true, trouble, ..SyncReport::default() }).is_ok()
    }

    /// Lets one interval pass, and has the runner `a` do each sync that is then due.
    fn poll(&self) {
        self.pass(30);
        let mut sync = Some(self.claim("a").expect("a sync is due"));
        while let Some(due) = &sync {
            assert!(self.carry_out(due));
            sync = self.claim("a");
        }
        self.world.tick();
    }

    fn pass(&self, seconds: u64) {
        self.world.pass(Duration::from_secs(seconds));
    }

    /// Delivers to the webhook `hook` that someone has labelled an issue.
    fn deliver(&self, number: u32, labeller: &str) -> TriggerFiringResult {
        let issue = self.forge.issue(number);
        let body = json!({
            "action": "labeled",
            "label": {"name": "relay"},
            "issue": {"state": "open", "title": issue.title, "body": issue.body, "html_url": issue.url},
            "repository": {"owner": {"login": "acme"}},
            "sender": {"login": labeller, "type": "User"},
        });
        let delivery = WebhookDelivery { id: None, event: Some("issues".to_owned()), body };
        self.world.as_person(|tx| tx.take_delivery("hook", delivery)).unwrap().result
    }

    fn move_to(&self, stage: &'static str) {
        self.world
            .as_person(move |tx| tx.move_card("1", &request(json!({"stage": stage}))))
            .unwrap();
        self.world.tick();
    }

    fn start_work(&self) {
        self.beat("a");
        self.move_to("Next up");
        assert_eq!(self.place(), "Work working");
    }

    fn claim_a_job(&self) -> Assignment {
        let check_in = check_in("a");
        self.world.as_runner(move |tx| tx.claim(&check_in)).unwrap().expect("a job is queued")
    }

    /// Has the card's next node succeed, with more fields in its report.
    fn finish_a_node(&self, mut report: Value) {
        let job = self.claim_a_job();
        let commit = "c".repeat(40);
        self.world.send_a_checkpoint(&job.id, &job.lease_token, Some(&commit)).unwrap();
        report["lease_token"] = json!(job.lease_token);
        report["outcome"] = json!("succeeded");
        report["git_sha"] = json!(commit);
        self.world.as_runner(move |tx| tx.report(&job.id, request(report))).unwrap();
        self.world.tick();
    }

    fn approve(&self) {
        self.world.as_person(|tx| tx.approve("1", &request(json!({})))).unwrap();
        self.world.tick();
    }

    /// Takes a card that is at work through review, and lands it.
    fn land(&self) {
        self.finish_a_node(json!({}));
        self.approve();
        self.finish_a_node(json!({"landed_sha": LANDED}));
        assert_eq!(self.place(), "Done ready");
    }

    fn card(&self) -> CardView {
        self.world.read(|tx| tx.card_view("1"))
    }

    fn count_cards(&self) -> usize {
        let exists = |number: &usize| {
            self.world
                .board()
                .read(&self.world.person, |tx| tx.card_view(&number.to_string()))
                .is_ok()
        };
        (1..).take_while(exists).count()
    }

    /// Where the first card is, such as `Work working` or `archived`.
    fn place(&self) -> String {
        let card = self.card().summary;
        if card.archived {
            "archived".to_owned()
        } else {
            format!("{} {}", card.stage, card.status)
        }
    }

    /// The first card's timeline, an entry on each line.
    fn timeline(&self) -> String {
        let entries = self.card().timeline.into_iter();
        entries
            .map(|entry| format!("{} {}: {}\n", entry.kind, entry.author.name, entry.text()))
            .collect()
    }

    fn sync(&self, trigger: &str) -> SyncView {
        let triggers = self.world.read(|tx| tx.triggers(""));
        triggers.into_iter().find(|one| one.name == trigger).unwrap().sync.unwrap()
    }
}

fn check_in(runner: &str) -> CheckIn {
    request(json!({
        "runner": {"name": runner, "version": RUNNER_VERSION},
        "capacity": {"exclusive": 1, "shared_clean": 1},
    }))
}

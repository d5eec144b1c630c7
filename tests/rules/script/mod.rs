//! Runs a script against the real board.
//!
//! A line is `[CARD:] [@RUNNER] action [=> fact; fact]`, about card 1 and runner `a` by default. After
//! each action the reaper and the scheduler have their turn. A line with no action adds facts to the
//! line before it.
//!
//! A fact is `name=value`, `name~part`, `name!~part`, or `!code` for a refusal. `Script::fact` has
//! the names, and `Script::act` the actions. `NODE OUTCOME [+flag…] [detail]` claims and reports.
//!
//! A fact about a claim, a reply or a run fails if there is none. The part after `!~` must stand
//! somewhere else in the script too, so that it cannot be wording which no longer exists.

mod facts;
mod self_checks;
mod terminals;

use std::collections::BTreeMap;
use std::time::Duration;

use relay::board::{Error, Result};
use relay::model::board::stage::StageName;
use relay::model::board::template::Template;
use relay::model::flow::Flow;
use relay::model::ids::TaskId;
use relay::model::protocol::{Assignment, CheckIn};
use relay::model::time::HumanDuration;
use serde_json::{Value, json};

use crate::support::world::{World, request};
use crate::support::{flow, loose_json, template_with};

/// What `+flag` may be in a report. Those that end in `=` take a value.
const FLAGS: [&str; 11] = [
    "+commit",
    "+no_checkpoint",
    "+landed",
    "+outage",
    "+no_changes",
    "+reply_lost",
    "+resume_in_1m",
    "+resume_soonish",
    "+cost=",
    "+tokens=",
    "+refusal=",
];

/// The state of a script that is being run.
struct Script {
    world: World,
    runners: BTreeMap<String, Runner>,
    /// The card and the runner that the current line is about.
    card: String,
    runner: String,
    /// What the latest claim brought.
    last_claim: Option<Assignment>,
    /// Whether the latest action asked for a job.
    has_just_claimed: bool,
    /// What the latest action returned, or null.
    last_reply: Value,
    /// Numbers claims, commits and details, so that no two are alike by accident.
    serial: i64,
}

/// What a script's runner would say of itself in a check-in.
#[derive(Default)]
struct Runner {
    slots: u32,
    harnesses: Option<Vec<String>>,
    holds: Vec<Assignment>,
    is_silent: bool,
    free: Value,
    /// What its heartbeats say of its sandbox.
    sandbox: Value,
    /// It names a clone that the person has too, and so can open terminals.
    is_here: bool,
}

/// Runs a script on a new board, and returns the board as it leaves it.
pub fn run(template: &Value, lines: &str) -> World {
    let mut script = Script {
        world: World::new(template),
        runners: BTreeMap::new(),
        card: String::new(),
        runner: String::new(),
        last_claim: None,
        has_just_claimed: false,
        last_reply: Value::Null,
        serial: 0,
    };
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (action, facts) = line.split_once("=>").unwrap_or((line, ""));
        let (refusals, facts): (Vec<_>, Vec<_>) = facts
            .split(';')
            .map(str::trim)
            .filter(|fact| !fact.is_empty())
            .partition(|fact| fact.starts_with('!'));

        let refusal = script.run_action(action).err().map(Error::into_refusal);
        let code = refusal.as_ref().map(|refusal| format!("!{}", refusal.code));
        assert_eq!(code.as_slice(), refusals, "{line}\n{refusal:?}");
        for fact in facts {
            script.check(fact, line, lines);
        }
    }
    script.world
}

impl Script {
    /// Does what a line says before its `=>`.
    fn run_action(&mut self, action: &str) -> Result<()> {
        let mut words = action.split_whitespace().peekable();
        let card = words.next_if(|word| word.ends_with(':')).unwrap_or("1:");
        let runner = words.next_if(|word| word.starts_with('@')).unwrap_or("@a");
        self.card = card.trim_end_matches(':').to_owned();
        self.runner = runner.trim_start_matches('@').to_owned();
        let words: Vec<_> = words.collect();
        if !words.is_empty() {
            self.has_just_claimed = false;
            self.last_reply = Value::Null;
        }
        let result = self.act(&words);
        self.world.tick();
        self.world.board().watch_for_a_stoppage().unwrap();
        result
    }

    /// Checks one fact of a line, in a script whose whole text is `lines`.
    fn check(&self, fact: &str, line: &str, lines: &str) {
        let (name, test) = fact.split_at(fact.find(['=', '~', '!']).unwrap());
        let actual = self.fact(name);
        let holds = if let Some(part) = test.strip_prefix("!~") {
            assert!(lines.replace(test, "").contains(part), "{line}\nbut nothing else has: {part}");
            !actual.contains(part)
        } else if let Some(part) = test.strip_prefix('~') {
            assert!(!part.is_empty(), "{line}\nbut any text has an empty part");
            actual.contains(part)
        } else {
            Some(actual.as_str()) == test.strip_prefix('=')
        };
        assert!(holds, "{line}\nbut {name} is: {actual}");
    }

    fn act(&mut self, words: &[&str]) -> Result<()> {
        self.serial += 1;
        let Some((&verb, rest)) = words.split_first() else { return Ok(()) };
        let card = self.card.clone();
        let text = rest.join(" ");
        let given = if text.is_empty() { None } else { Some(text.clone()) };
        let named = |name: &str| StageName::Name(name.to_owned());
        let world = &self.world;
        let patch = |patch: Value| -> Result<()> {
            let card = card.clone();
            world.as_person(move |tx| tx.edit_card(&card, request(patch)))?;
            Ok(())
        };
        macro_rules! person {
            (|$tx:ident| $event:expr) => {{
                let reply = world.as_person(move |$tx| $event.map(|reply| json!(reply)));
                reply.map(|reply| self.last_reply = reply)
            }};
        }
        match verb {
            "new" => {
                let card = json!({"title": "A card", "stage": given.unwrap_or("Next up".into())});
                person!(|tx| tx.create_card(request(card), None))
            }
            "move" => person!(|tx| tx.move_card(&card, &request(json!({"stage": text})))),
            "top" => {
                person!(|tx| tx.move_card(&card, &request(json!({"stage": text, "position": 0}))))
            }
            "patch" => patch(loose_json(&text)),
            "take" => patch(json!({"owners": ["user:1"]})),
            "own" if given.is_some() => person!(|tx| tx.hand_back_with_a_note(&card, text)),
            "shell" | "shell-elsewhere" | "stop-shell" | "runner-here" | "enter" | "leave"
            | "remove-runner" => self.act_on_a_terminal(verb, rest),
            "own" => patch(json!({"owners": ["agent"]})),
            "release" => patch(json!({"owners": []})),
            "tasks" => {
                let tasks: Vec<_> = rest.iter().map(|title| json!({"title": title})).collect();
                patch(json!({"sub_tasks": tasks}))
            }
            "check" | "uncheck" => {
                let done = verb == "check";
                person!(|tx| tx.check_task(&card, TaskId(text.parse().unwrap()), done))
            }
            "comment" => person!(|tx| tx.comment(&card, text, None)),
            "ask" => person!(|tx| tx.ask(&card, request(json!({"question": "Well?"})))),
            "answer" => {
                let answer = json!({"answer": given.unwrap_or("Yes".into())});
                person!(|tx| tx.answer(&card, request(answer)))
            }
            "approve" => person!(|tx| tx.approve(&card, &request(json!({"git_sha": given})))),
            "reject" => {
                let rejection = loose_json(&given.unwrap_or("{note: 'Not yet'}".into()));
                person!(|tx| tx.reject(&card, request(rejection)))
            }
            "retry" => person!(|tx| tx.retry(&card, &request(json!({"at": given})))),
            "retry-with" => person!(|tx| tx.retry(&card, &request(json!({"agent": text})))),
            "try" => {
                let agents: Vec<_> = text.split(',').collect();
                let new = request(json!({"agents": agents}));
                person!(|tx| tx.start_tries(&card, &new))
            }
            "stop-tries" => person!(|tx| tx.stop_tries(&card)),
            "pick" => person!(|tx| tx.pick(&card, &request(json!({"number": loose_json(&text)})))),
            "rewind" => {
                let to = rest[0].parse().map_or(json!(rest[0]), |id: i64| json!(id));
                let rewind = json!({"to": to, "note": rest[1..].join(" ")});
                person!(|tx| tx.rewind(&card, request(rewind)))
            }
            "acknowledge" => person!(|tx| tx.acknowledge(&card, &Default::default())),
            "talk" => person!(|tx| tx.talk(&card, text)),
            "cancel" => person!(|tx| tx.cancel(&card, given.as_deref())),
            "advance" => person!(|tx| tx.advance(&card)),
            "archive" => person!(|tx| tx.archive(&card)),
            "restore" => person!(|tx| tx.restore(&card)),
            "restart-stalled" => person!(|tx| tx.restart_stalled()),
            "pause" | "resume" => {
                let paused = verb == "pause";
                person!(|tx| tx.set_paused(paused))
            }
            "settings" => person!(|tx| tx.change_settings(&request(loose_json(&text)))),
            "add-stage" => person!(|tx| tx.add_stage(request(loose_json(&text)))),
            "edit-stage" => {
                let (stage, changes) = text.split_at(text.find('{').unwrap());
                let stage = named(stage);
                let changes = loose_json(changes);
                person!(|tx| tx.edit_stage(&stage, request(changes)))
            }
            "push" => {
                let (key, graph) = text.split_once(' ').unwrap();
                let (nodes, edges) = graph.split_once('|').unwrap();
                let flow = Flow { key: key.to_owned(), ..Flow::read(&flow(nodes, edges)).unwrap() };
                person!(|tx| tx.push_flow(&flow.key.clone(), flow))
            }
            "disable" => person!(
                |tx| tx.push_flow(&text, Flow { enabled: Some(false), ..tx.flow(&text)?.flow })
            ),
            "trigger" => {
                person!(|tx| tx.put_trigger("t".to_owned(), request(loose_json(&text)), ""))
            }
            "fire" => person!(|tx| tx.fire_by_hand("t", json!({}))),
            "channel" => {
                let events = loose_json(&text);
                let channel =
                    json!({"kind": "ntfy", "url": "http://localhost/c", "events": events});
                person!(|tx| tx.put_channel("c".to_owned(), request(channel)))
            }
            "remove-stage" => person!(|tx| tx.remove_stage(&named(&text))),
            "delete-flow" => person!(|tx| tx.remove_flow(&text)),
            "apply" => world
                .board()
                .apply_template(&world.person, built_in(&text), false, None)
                .map(|changes| self.last_reply = json!(changes)),
            "restart-daemon" => {
                self.world.restart();
                Ok(())
            }
            "set-back" => {
                world.set_the_clock_back(HumanDuration::try_from(text).unwrap().0);
                Ok(())
            }
            "set-back-while-down" => {
                world.set_the_clock_back(HumanDuration::try_from(text).unwrap().0);
                self.world.restart();
                Ok(())
            }
            "wait" | "downtime" => {
                self.pass(HumanDuration::try_from(text).unwrap().0, verb == "wait")
            }
            _ => self.act_as_a_runner(verb, rest),
        }
    }

    fn act_as_a_runner(&mut self, verb: &str, rest: &[&str]) -> Result<()> {
        let runner = self.runners.entry(self.runner.clone()).or_default();
        match (verb, rest) {
            ("runner", [slots, harnesses @ ..]) => {
                runner.slots = slots.parse().unwrap();
                runner.harnesses = if harnesses.is_empty() {
                    None
                } else {
                    Some(harnesses.iter().map(ToString::to_string).collect())
                };
                self.beat(&self.runner.clone())
            }
            ("offers", [slots]) => {
                runner.slots = slots.parse().unwrap();
                self.claim()
            }
            ("has", free) => {
                runner.free = loose_json(&free.join(" "));
                self.beat(&self.runner.clone())
            }
            ("sandbox", [status]) => {
                runner.sandbox = json!({"status": status, "problem": "It has no Landlock."});
                self.beat(&self.runner.clone())
            }
            ("alarm", [digit]) => {
                let notice = json!({
                    "runner": {"name": self.runner}, "ref": self.card,
                    "git_sha": digit.repeat(40), "base": "main",
                });
                self.world.as_runner(move |tx| tx.raise_alarm(request(notice)))
            }
            ("falls", ["silent"]) => {
                runner.is_silent = true;
                Ok(())
            }
            ("beat", []) => self.beat(&self.runner.clone()),
            ("forgets", []) => {
                runner.holds.clear();
                self.beat(&self.runner.clone())
            }
            ("claim", []) => self.claim(),
            (node, ["asks"]) => {
                let job = self.hold(node)?;
                let card = self.card.clone();
                let agent = self.world.board().authenticate(&job.job_token)?;
                self.world.board().write(&agent, move |tx| {
                    tx.ask(&card, request(json!({"question": "Which one?"})))
                })?;
                Ok(())
            }
            (node, [outcome, more @ ..]) => self.report(node, outcome, more),
            _ => panic!("no such action: {verb} {rest:?}"),
        }
    }

    /// Reports on the job at a node, which is claimed first if need be.
    fn report(&mut self, node: &str, outcome: &str, more: &[&str]) -> Result<()> {
        let job = self.hold(node)?;
        let (flags, words): (Vec<&str>, Vec<&str>) =
            more.iter().partition(|word| word.starts_with('+'));
        for flag in &flags {
            let name = flag.split_inclusive('=').next().unwrap();
            assert!(FLAGS.contains(&name), "no such flag: {flag}");
        }
        let detail = if words.is_empty() {
            format!("Detail number {}", self.serial)
        } else {
            words.join(" ")
        };
        let commit = if flags.contains(&"+commit") {
            Some(format!("{:040x}", self.serial))
        } else {
            job.git_sha.as_ref().map(ToString::to_string)
        };
        let wants_a_checkpoint =
            flags.contains(&"+commit") || job.node().unwrap().commits.lacks_checkpoint;
        if wants_a_checkpoint && !flags.contains(&"+no_checkpoint") {
            self.world.send_a_checkpoint(&job.id, &job.lease_token, commit.as_deref())?;
        }
        let amount = |name| flags.iter().find_map(|flag| flag.strip_prefix(name)).map(loose_json);
        let resume_at = if flags.contains(&"+resume_in_1m") {
            json!(self.world.board().now() + Duration::from_secs(60))
        } else if flags.contains(&"+resume_soonish") {
            json!("soonish")
        } else {
            Value::Null
        };
        let report = json!({
            "lease_token": job.lease_token,
            "outcome": outcome,
            "detail": detail,
            "git_sha": commit,
            "landed_sha": flags.contains(&"+landed").then(|| "f".repeat(40)),
            "outage": flags.contains(&"+outage"),
            "no_changes": flags.contains(&"+no_changes"),
            "cost": amount("+cost="), "tokens": amount("+tokens="),
            "session_id": job.agent().resume_session.clone().unwrap_or_else(|| format!("session of {node}")),
            "resume_at": resume_at,
            "refusal": flags.iter().find_map(|flag| flag.strip_prefix("+refusal=")),
        });
        if !flags.contains(&"+reply_lost") {
            self.runners.get_mut(&self.runner).unwrap().holds.retain(|held| held.id != job.id);
        }
        self.last_reply =
            json!(self.world.as_runner(move |tx| tx.report(&job.id, request(report)))?);
        Ok(())
    }

    /// Claims jobs until the runner has the card's job at this node.
    fn hold(&mut self, node: &str) -> Result<Assignment> {
        loop {
            let card = format!("RLY-{}", self.card);
            if let Some(job) = self.runners[&self.runner]
                .holds
                .iter()
                .find(|job| job.name() == node && job.card_ref.as_str() == card)
            {
                return Ok(job.clone());
            }
            self.claim()?;
            assert!(
                self.last_claim.is_some(),
                "{node} cannot be claimed: {}",
                self.fact("because")
            );
        }
    }

    fn claim(&mut self) -> Result<()> {
        let mut check_in = self.check_in(&self.runner.clone());
        let holds = &mut self.runners.get_mut(&self.runner).unwrap().holds;
        let used = relay::model::protocol::slots_used(holds.iter().filter_map(Assignment::slot));
        check_in.capacity = relay::model::protocol::Capacity::from_fn(|class| {
            check_in.capacity.of(class).saturating_sub(used.of(class))
        });
        self.last_claim = self.world.as_runner(move |tx| tx.claim(&check_in))?;
        self.has_just_claimed = true;
        holds.extend(self.last_claim.clone());
        Ok(())
    }

    fn beat(&mut self, name: &str) -> Result<()> {
        let mut check_in = self.check_in(name);
        check_in.sandbox = request(self.runners[name].sandbox.clone());
        self.last_reply = json!(self.world.as_runner(move |tx| {
            tx.heartbeat(&check_in).and_then(|()| tx.heartbeat_reply(&check_in))
        })?);
        Ok(())
    }

    fn check_in(&mut self, name: &str) -> CheckIn {
        self.serial += 1;
        let runner = self.runners.get_mut(name).unwrap();
        runner.is_silent = false;
        let running: Vec<_> = runner.holds.iter().map(|job| &job.id).collect();
        let sessions: BTreeMap<_, _> = runner
            .holds
            .iter()
            .map(|job| (&job.id, format!("session of {}", job.name())))
            .collect();
        request(json!({
            "runner": terminals::describe_runner(name, runner.is_here),
            "claim_seq": self.serial,
            "harnesses": runner.harnesses,
            "capacity": {"exclusive": runner.slots, "shared_clean": runner.slots},
            "running": running,
            "sessions": sessions,
            "held": [{"ref": "RLY-1", "state": "bound"}],
            "free": runner.free,
        }))
    }

    /// Lets time pass. While the daemon is up, each runner that is not silent sends heartbeats.
    fn pass(&mut self, mut left: Duration, daemon_is_up: bool) -> Result<()> {
        if !daemon_is_up {
            self.world.pass(left);
            self.world.restart();
            return Ok(());
        }
        while !left.is_zero() {
            let step = left.min(Duration::from_secs(15));
            left -= step;
            self.world.pass(step);
            let heard: Vec<_> = self
                .runners
                .iter()
                .filter(|(_, runner)| !runner.is_silent)
                .map(|(name, _)| name.clone())
                .collect();
            for name in &heard {
                self.beat(name)?;
            }
            self.world.tick();
        }
        Ok(())
    }
}

fn built_in(name: &str) -> Template {
    relay::model::board::builtin::template(name).unwrap()
}

/// The template `simple`, with a test command.
pub fn simple() -> Value {
    let mut template = json!(built_in("simple"));
    template["settings"]["verify_command"] = json!("make test");
    template
}

/// A template whose one flow is `shared_clean`.
pub fn shared((nodes, edges): super::Graph) -> Value {
    let mut flow = flow(nodes, edges);
    flow["isolation"] = json!("shared_clean");
    template_with(flow)
}

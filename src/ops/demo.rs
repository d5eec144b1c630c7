//! `relay demo`: the real engine on a throw-away repository, with a script in the agent's place.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::local_board::LocalBoard;
use super::login;
use super::process::{forward_interrupts, say, tell_the_runner};
use crate::client::Client;
use crate::client::logins::{self, Login};
use crate::model::api::endpoints;
use crate::model::api::queries::WaitQuery;
use crate::model::api::requests::{AnswerRequest, ApproveRequest, NewCard, NewKey, RejectRequest};
use crate::model::board::access::Role;
use crate::model::board::builtin;
use crate::model::board::stage::StageName;
use crate::model::board::story_map::{MapMove, MapPartEdit, MapPartKind};
use crate::model::board::template::Template;
use crate::model::card::CardStatus;
use crate::model::card::timeline::EntryType;
use crate::model::harness::Agent;
use crate::model::ids::{CardRef, PartId};
use crate::model::input::document;
use crate::model::text;
use crate::repo::Repo;
use crate::runner::publisher::landing;
use crate::runner::sandbox::find_program;
use crate::runner::{self, ReadyClone, RunnerClones, RunnerEvent, RunnerSetup};

macro_rules! project {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../scaffold/demo/project/", $name)))),+]
    };
}

const PROJECT: [(&str, &str); 6] = project!(
    "README.md",
    "test.sh",
    "lib/greet.sh",
    "lib/initials.sh",
    "tests/greet.sh",
    "tests/initials.sh"
);
const STAND_IN: &str = include_str!("../../scaffold/demo/stand-in.sh");
const CARDS: [(&str, &str); 2] = [
    ("Add a slugify function", "`slugify 'Hello, World'` should print `hello-world`."),
    ("Greet someone with no name", "`greet ''` prints `Hello, !`, which reads badly."),
];
/// These fill the board for a person who looks at it. The first two are approved for them.
const MORE_CARDS: [(&str, &str, &str); 8] = [
    ("Add a trim function", "`trim ' a '` should print `a`.", "Next up"),
    ("Add a shout function", "`shout hello` should print `HELLO`.", "Next up"),
    ("Wrap text at 72 columns", "Long lines should break between words.", "Next up"),
    ("Survey the edge cases", "Try each function on odd input, and note what it does.", "Next up"),
    ("Publish a manual page", "One page, with an example of each function.", "Backlog"),
    ("Count words in a file", "Hyphenated words count once.", "Backlog"),
    ("Read from standard input", "Each function should work in a pipe too.", "Backlog"),
    ("Simplify initials", "`initials` should need no loop. It must behave as before.", "Next up"),
];
/// The story map. Each step has its activity, its name, and the numbers of its cards in each release.
const STORY: [(&str, &str, [&[u32]; 2]); 4] = [
    ("Shape text", "Clean it up", [&[1], &[5]]),
    ("Shape text", "Address people", [&[2], &[]]),
    ("Use it in scripts", "Feed it", [&[6], &[9]]),
    ("Use it in scripts", "Look things up", [&[], &[7]]),
];
const TIME_MAX: Duration = Duration::from_secs(120);

/// Runs the demo until Ctrl-C, or with `exits_by_itself`, until its first cards have landed.
pub fn demo(listen: &str, exits_by_itself: bool) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("relay-demo-").tempdir()?;
    let (local, clones) = open_the_board(folder.path(), listen)?;
    let key = local.key_for(&NewKey { name: "You".to_owned(), role: Role::Admin }, None)?;
    let client = Client::new(local.address.clone(), key.clone());

    let root = local.setup.repo.root.display();
    say(format!("Relay's demo is up at {}, on a sample repository in {root}", local.address));
    say("The agent is a scripted stand-in, not a model. The board, worktrees, tests and commits \
         are real.\n");
    let mut cards = Vec::new();
    for (title, description) in CARDS {
        let card_ref = write_card(&client, title, description, "Next up")?;
        say(format!("  {card_ref}  {title}"));
        cards.push(card_ref);
    }
    if exits_by_itself {
        say("");
        return run_until_landed(&local, clones, client, cards);
    }
    fill_the_board(&client)?;
    run_for_a_person(&local, clones, &client, key)
}

fn open_the_board(folder: &Path, listen: &str) -> Result<(LocalBoard, RunnerClones)> {
    let repo = sample_repository(&folder.join("textkit"))?;
    let mut setup = RunnerSetup::read_in(repo, folder.join("home"))?.lock()?;
    setup.config.cache_dir = Some(folder.join("cache"));
    let template = template(&folder.join("stand-in.sh"))?;
    if !setup.executor(&setup.folder)?.sandbox.is_on() {
        // The stand-in is Relay's own script, so it is safe to run with no sandbox.
        log::info!("This system has no sandbox for Relay, so the demo runs without one.");
        setup.config.confine = false;
    }
    let local =
        LocalBoard::open(setup, &folder.join("board"), listen, Some(template), |_, _| Ok(()))?;
    let clone = ReadyClone::new(Arc::clone(&local.setup))?;
    Ok((local, RunnerClones { at_the_start: vec![clone], changes: None }))
}

fn run_until_landed(
    local: &LocalBoard,
    clones: RunnerClones,
    client: Client,
    cards: Vec<CardRef>,
) -> Result<()> {
    let events = runner::events();
    let sender = events.0.clone();
    let (result_sender, result) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || {
        let played = cards.iter().try_for_each(|card| play_the_person(&client, card));
        if result_sender.send(played).is_ok() {
            tell_the_runner(&sender, RunnerEvent::Drain);
        }
    });
    local.run(clones, events)?;
    let Ok(played) = result.try_recv() else {
        bail!("The demo was stopped before its cards landed.");
    };
    played?;
    show_what_landed(&local.setup.repo)
}

/// Adds the cards and the story map that a person gets to look at.
fn fill_the_board(client: &Client) -> Result<()> {
    for (index, (title, description, stage)) in MORE_CARDS.into_iter().enumerate() {
        let card_ref = write_card(client, title, description, stage)?;
        if index < 2 {
            let client = client.clone();
            std::thread::spawn(move || {
                if let Err(error) = play_the_person(&client, &card_ref) {
                    log::debug!("{card_ref} is left to the person. {error:#}");
                }
            });
        }
    }
    map_the_cards(client)
}

fn run_for_a_person(
    local: &LocalBoard,
    clones: RunnerClones,
    client: &Client,
    key: String,
) -> Result<()> {
    let repo = &local.setup.repo;
    let events = runner::events();
    // The runner hears of each interrupt twice, and so stops at once. Nothing here is worth waiting for.
    forward_interrupts(&events.0)?;
    let link = login::browser_link(client, None)?;
    say(format!("\nYou are the reviewer. This link opens the board, once:\n  {link}"));
    login::open_in_a_browser(&link);
    say("\nOr, in another terminal:");
    let own_path = std::env::current_exe()?;
    if !is_relay_on_the_path(&own_path) {
        say(format!("  alias relay='{}'", own_path.display()));
    }
    say(format!("  cd {}\n  relay board", repo.root.display()));
    say("\nCtrl-C ends the demo and deletes it. `relay demo --exit` plays your part too.\n");

    let clone_id = Some(repo.id()?);
    logins::store(Login {
        url: local.address.clone(),
        key: key.clone(),
        allow_http: true,
        clone_id,
    })?;
    local.announce_the_inbox();
    let ended = local.run(clones, events);
    logins::forget(&key)?;
    ended
}

/// Whether typing `relay` starts this binary.
fn is_relay_on_the_path(own_path: &Path) -> bool {
    let Some(found) = find_program("relay") else { return false };
    found.canonicalize().is_ok_and(|found| found == own_path)
}

fn write_card(client: &Client, title: &str, description: &str, stage: &str) -> Result<CardRef> {
    let new = NewCard {
        title: title.to_owned(),
        description: Some(description.to_owned()),
        stage: Some(StageName::Name(stage.to_owned())),
        ..NewCard::default()
    };
    Ok(client.call(endpoints::CREATE_CARD.body(&new))?.summary.card_ref)
}

fn map_the_cards(client: &Client) -> Result<()> {
    let add = |kind: MapPartKind, name: &str, activity_id| -> Result<PartId> {
        let part = MapPartEdit { name: Some(name.to_owned()), activity_id, position: None };
        Ok(client.call(endpoints::ADD_MAP_PART.at(&kind).body(&part))?.id)
    };
    let releases = [
        add(MapPartKind::Release, "First release", None)?,
        add(MapPartKind::Release, "Later", None)?,
    ];
    for steps in STORY.chunk_by(|one, next| one.0 == next.0) {
        let activity = add(MapPartKind::Activity, steps[0].0, None)?;
        for (_, name, rows) in steps {
            let step = add(MapPartKind::Step, name, Some(activity))?;
            for (cards, release) in rows.iter().zip(releases) {
                let place =
                    MapMove { step_id: Some(step), release_id: Some(release), before: None };
                for card in *cards {
                    client.send(endpoints::MAP_CARD.at(&card.to_string()).body(&place))?;
                }
            }
        }
    }
    Ok(())
}

/// Plays the person: answers, rejects the first attempt at a card that asked, and approves.
fn play_the_person(client: &Client, name: &CardRef) -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < TIME_MAX {
        let wait = WaitQuery { seconds: Some(5) };
        let card = client.call(endpoints::GET_CARD.at(name).query(&wait))?;
        let has = |kind| card.timeline.iter().any(|entry| entry.kind == kind);
        let (request, action) = match card.summary.status {
            _ if card.summary.done => return Ok(()),
            CardStatus::NeedsInput if has(EntryType::Question) && !has(EntryType::Answer) => {
                let answer =
                    AnswerRequest { answer: "friend".to_owned(), question_id: card.question_id };
                (endpoints::ANSWER_CARD.at(name).body(&answer), "answer its question")
            }
            CardStatus::InReview if has(EntryType::Answer) && !has(EntryType::ChangesRequested) => {
                let note = Some("Keep a note of why we chose that word.".to_owned());
                let rejection = RejectRequest { note, ..RejectRequest::default() };
                (endpoints::REJECT_CARD.at(name).body(&rejection), "reject it with a note")
            }
            CardStatus::InReview => {
                let git_sha = card.summary.git_sha.map(|commit| commit.to_string());
                let approval = ApproveRequest { git_sha, fingerprint: None };
                (endpoints::APPROVE_CARD.at(name).body(&approval), "approve it")
            }
            CardStatus::NeedsInput | CardStatus::Failed => {
                let last_entry = card.timeline.last().map_or("", |entry| entry.text());
                bail!("{name} did not land: {last_entry}")
            }
            CardStatus::Ready | CardStatus::Queued | CardStatus::Working => continue,
        };
        log::info!("{name} needs you, and you {action}");
        client.send(request)?;
    }
    bail!("{name} did not land within {} s.", TIME_MAX.as_secs())
}

fn show_what_landed(repo: &Repo) -> Result<()> {
    let landed = repo.summaries_with_trailer(&"main".parse()?, landing::TRAILER)?;
    let log = format!("  {}", landed.join("\n  "));
    ensure!(landed.len() == CARDS.len(), "The cards are done, but main has only:\n{log}");
    say(format!("\n{} landed on main:\n{log}", text::count(CARDS.len(), "card")));
    Ok(())
}

fn sample_repository(root: &Path) -> Result<Repo> {
    for (name, text) in PROJECT {
        let path = root.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(root))?;
        std::fs::write(path, text)?;
    }
    // The person's own signing, hooks and line ends have no part in the demo.
    let settings = [
        ("user.name", "Relay demo"),
        ("user.email", "demo@example.com"),
        ("commit.gpgSign", "false"),
        ("core.hooksPath", "/dev/null"),
        ("core.excludesFile", "/dev/null"),
        ("core.autocrlf", "false"),
    ];
    Repo::create(root, &settings, "Start textkit")
}

/// Writes the stand-in's script to this path, and returns a template that has it as its agent.
fn template(stand_in: &Path) -> Result<Template> {
    std::fs::write(stand_in, STAND_IN)?;
    let command = format!("sh {}", shlex::try_quote(&stand_in.to_string_lossy())?);
    let mut template = builtin::template(builtin::DEFAULT_TEMPLATE).context("it is built in")?;
    let harness = json!({"key": "stand-in", "command": command});
    template.harnesses.push(document::from_value(harness).map_err(anyhow::Error::msg)?);
    // Without a default, the board would take a real agent CLI if the machine has one.
    let agent = Agent { name: "Stand-in".to_owned(), harness: "stand-in".to_owned(), model: None };
    template.settings.insert("default_agent".to_owned(), agent.name.clone().into());
    template.agents.push(agent);
    // Room for a card in each state at once.
    if let Some(code) = template.stages.iter_mut().find(|stage| stage.wip_limit.is_some()) {
        code.wip_limit = NonZeroU32::new(6);
    }
    template.settings.insert("verify_command".to_owned(), "sh test.sh".into());
    Ok(template)
}

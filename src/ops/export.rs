//! `relay export`: the board as JSON and Markdown, for use without Relay.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::{BoardQuery, CardQuery};
use crate::model::api::views::{BoardView, CardSummary, CardView, Dependency, EntryView, RuleView};
use crate::model::board::stage::Stage;
use crate::model::card::text_version::TextVersion;
use crate::model::card::{Attachment, Task};
use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::text;

/// Writes the whole board into an empty or new folder. Returns how many cards it wrote.
pub fn export(client: &Client, folder: &Path) -> Result<usize> {
    let is_empty = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(
        is_empty || !folder.exists(),
        "{} is not an empty folder. Name a new one.",
        folder.display()
    );
    let BoardView { board, stages, mut cards, .. } = client.call(
        endpoints::GET_BOARD.query(&BoardQuery { include_done: true, ..BoardQuery::default() }),
    )?;
    cards.extend(archived(client)?);
    let rules = client.call(endpoints::LIST_RULES)?;
    let whole = json!({
        "board": board,
        "repositories": client.send(endpoints::LIST_REPOS)?,
        "rules": rules,
        "stages": stages,
        "cards": cards,
        "template": client.send(endpoints::EXPORT_TEMPLATE)?,
        "story_map": client.send(endpoints::GET_STORY_MAP)?,
    });
    write(folder, "board.json", format!("{whole:#}\n"))?;
    let rules_section = list_section("Rules", rules.iter().map(rule_item));
    write(folder, "README.md", index(&board.name, &stages, &cards) + &rules_section)?;
    for card in &cards {
        export_a_card(client, &card.card_ref, folder)?;
    }
    Ok(cards.len())
}

fn export_a_card(client: &Client, card_ref: &CardRef, folder: &Path) -> Result<()> {
    let card = client.send(endpoints::GET_CARD.at(card_ref))?;
    let history = client.send(endpoints::LIST_TEXT_VERSIONS.at(card_ref))?;
    let view = card.read()?;
    write(folder, &format!("cards/{card_ref}.md"), page(&view, &history.read()?))?;

    let mut json = card.into_json();
    json["runs"] = client.send(endpoints::LIST_RUNS.at(card_ref))?.into_json();
    json["tries"] = client.send(endpoints::LIST_TRIES.at(card_ref))?.into_json();
    json["talk"] = client.send(endpoints::LIST_TURNS.at(card_ref))?.into_json();
    json["history"] = history.into_json();
    write(folder, &format!("cards/{card_ref}.json"), format!("{json:#}\n"))?;

    for attachment in &view.attachments {
        match client.download(endpoints::GET_ATTACHMENT.at(&attachment.id)) {
            Ok(bytes) => write(folder, &path_of(attachment), bytes)?,
            Err(error) if error.is(RefusalCode::NotFound) => log::warn!("{card_ref}: {error}"),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
    let path = folder.join(name);
    let context = || format!("Could not write {}", path.display());
    std::fs::create_dir_all(path.parent().unwrap_or(folder)).with_context(context)?;
    std::fs::write(&path, content).with_context(context)
}

fn archived(client: &Client) -> Result<Vec<CardSummary>> {
    let mut cards: Vec<CardSummary> = Vec::new();
    loop {
        let query = CardQuery {
            limit: Some(limits::CARDS_PER_PAGE),
            after: cards.last().map(|card| card.card_ref.to_string()),
            archived: true,
            ..CardQuery::default()
        };
        let page = client.call(endpoints::LIST_CARDS.query(&query))?;
        if page.is_empty() {
            return Ok(cards);
        }
        cards.extend(page);
    }
}

/// The page that links to every card, stage by stage.
fn index(name: &str, stages: &[Stage], cards: &[CardSummary]) -> String {
    let mut page = format!("# {}\n", escape(name));
    for stage in stages {
        let in_it = cards.iter().filter(|card| card.stage_id == stage.id && !card.archived);
        page += &list_section(&escape(&stage.name), in_it.map(index_item));
    }
    page + &list_section("Archived", cards.iter().filter(|card| card.archived).map(index_item))
}

fn index_item(card: &CardSummary) -> String {
    let mut item = format!("[{0}](cards/{0}.md) {1}", card.card_ref, escape(&card.title));
    if let Some(label) = &card.repo_label {
        item += &format!(" ({})", escape(label));
    }
    item
}

fn rule_item(rule: &RuleView) -> String {
    let scope = escape(&rule.scope());
    format!("Rule {}, for {scope}: {}", rule.id, indented(&escape(&rule.text)))
}

/// One card's page.
fn page(card: &CardView, history: &[TextVersion]) -> String {
    let summary = &card.summary;
    let mut page = format!("# {}: {}\n\n", summary.card_ref, escape(&summary.title));
    let names_its_repo = summary.repo_label.is_some();
    for (name, value) in [
        ("Stage", Some(summary.stage.as_str())),
        ("Repository", names_its_repo.then_some(summary.repo.as_str())),
        ("Base", summary.base.as_deref().filter(|_| names_its_repo)),
        ("Builds on", summary.on.as_ref().map(CardRef::as_str)),
        ("Reverts", card.reverts.as_ref().map(CardRef::as_str)),
        ("Reverted by", card.reverted_by.as_ref().map(CardRef::as_str)),
        ("Tag", summary.tag.as_deref()),
        ("Branch", summary.branch.as_ref().map(BranchName::as_str)),
        ("Landed as", summary.landed_sha.as_ref().map(CommitId::as_str)),
        ("PR", summary.pr_url.as_deref()),
    ] {
        if let Some(value) = value {
            page += &format!("- {name}: {}\n", escape(value));
        }
    }
    for (heading, body) in [
        ("Description", &card.text.description),
        ("Spec", &card.text.spec),
        ("Acceptance criteria", &card.text.acceptance_criteria),
        ("Plan", &card.text.plan),
    ] {
        if let Some(body) = body {
            page += &section(heading, body);
        }
    }
    page += &list_section("Tasks", card.sub_tasks.iter().map(task_item));
    page += &list_section("Waits for", card.depends_on.iter().map(blocker_item));
    page += &list_section("Attachments", card.attachments.iter().map(attachment_item));
    page += &list_section("Timeline", card.timeline.iter().map(timeline_item));
    page += &list_section("Earlier versions", history.iter().map(version_item));
    page
}

fn task_item(task: &Task) -> String {
    let tick = if task.done { "x" } else { " " };
    let mut item = format!("[{tick}] {}", escape(&task.title));
    if let Some(body) = &task.body {
        item += &format!("\n\n  {}", indented(body));
    }
    item
}

fn blocker_item(blocker: &Dependency) -> String {
    format!("[{0}]({0}.md) {1}", blocker.card_ref, escape(&blocker.title))
}

fn attachment_item(attachment: &Attachment) -> String {
    format!("[{}](../{})", escape(&attachment.filename), path_of(attachment))
}

fn timeline_item(entry: &EntryView) -> String {
    format!("{}, {}: {}", entry.inserted_at, escape(&entry.author.name), indented(entry.text()))
}

fn version_item(version: &TextVersion) -> String {
    let label = version.field.label();
    let name = escape(&version.replaced_by.name);
    let text = indented(&version.text);
    format!("The {label}, until {name} replaced it at {}:\n\n  {text}", version.replaced_at)
}

/// A section that is a list. With no items, there is no section.
fn list_section(heading: &str, items: impl Iterator<Item = String>) -> String {
    let list: String = items.map(|item| format!("- {item}\n")).collect();
    if list.is_empty() { list } else { section(heading, &list) }
}

fn section(heading: &str, body: &str) -> String {
    format!("\n## {heading}\n\n{}\n", body.trim_end())
}

/// Text of several lines, as it goes in a list's item.
fn indented(text: &str) -> String {
    text.trim().replace('\n', "\n  ")
}

/// Where an attachment goes in the export.
fn path_of(attachment: &Attachment) -> String {
    let name = attachment.filename.replace(|c: char| !c.is_alphanumeric() && c != '.', "-");
    format!("attachments/{}-{}", attachment.id, text::tail(&name, 200))
}

/// Keeps text that was never Markdown from being read as that.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\`*_[]<>&".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

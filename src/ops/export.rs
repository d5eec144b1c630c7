//! `relay export`: the board as JSON and Markdown, for use without Relay.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::{BoardQuery, CardQuery};
use crate::model::api::views::{BoardView, CardSummary, CardView};
use crate::model::board::stage::Stage;
use crate::model::card::Attachment;
use crate::model::card::text_version::TextVersion;
use crate::model::ids::{BranchName, CommitId};
use crate::model::input::limits;
use crate::model::refusal::Code;
use crate::model::text;

/// Returns how many cards it wrote.
pub fn export(client: &Client, folder: &Path) -> Result<usize> {
    ensure!(
        folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none()),
        "{} is not an empty folder. Name a new one.",
        folder.display()
    );
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::write(&path, bytes))
            .with_context(|| format!("Could not write {}", path.display()))
    };
    let BoardView { board, stages, mut cards, .. } =
        client.call(endpoints::GET_BOARD.query(&BoardQuery { include_done: true }))?;
    cards.extend(archived(client)?);
    let whole = json!({
        "board": board, "stages": stages, "cards": cards,
        "template": client.send(endpoints::EXPORT_TEMPLATE)?,
        "story_map": client.send(endpoints::GET_STORY_MAP)?,
    });
    write("board.json", format!("{whole:#}\n").as_bytes())?;
    write("README.md", index(&board.name, &stages, &cards).as_bytes())?;
    for CardSummary { card_ref, .. } in &cards {
        let card = client.send(endpoints::GET_CARD.at(card_ref))?;
        let view = card.read()?;
        let mut card = card.into_json();
        card["runs"] = client.send(endpoints::LIST_RUNS.at(card_ref))?.into_json();
        card["talk"] = client.send(endpoints::LIST_TURNS.at(card_ref))?.into_json();
        let history = client.send(endpoints::LIST_TEXT_VERSIONS.at(card_ref))?;
        card["history"] = history.json().clone();
        write(&format!("cards/{card_ref}.json"), format!("{card:#}\n").as_bytes())?;
        write(&format!("cards/{card_ref}.md"), page(&view, &history.read()?).as_bytes())?;
        for file in &view.attachments {
            match client.download(endpoints::GET_ATTACHMENT.at(&file.id)) {
                Err(gone) if gone.is(Code::NotFound) => log::warn!("{card_ref}: {gone}"),
                bytes => write(&path_of(file), &bytes?)?,
            }
        }
    }
    Ok(cards.len())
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

fn index(name: &str, stages: &[Stage], cards: &[CardSummary]) -> String {
    let section = |heading: &str, holds: &dyn Fn(&CardSummary) -> bool| {
        let lines: String = cards
            .iter()
            .filter(|card| holds(card))
            .map(|card| format!("- [{0}](cards/{0}.md) {1}\n", card.card_ref, plain(&card.title)))
            .collect();
        if lines.is_empty() { lines } else { format!("\n## {}\n\n{lines}", plain(heading)) }
    };
    let columns: String = stages
        .iter()
        .map(|stage| section(&stage.name, &|card| card.stage_id == stage.id && !card.archived))
        .collect();
    format!("# {}\n{columns}{}", plain(name), section("Archived", &|card| card.archived))
}

fn page(
    CardView { summary, text, sub_tasks, depends_on, attachments, timeline, .. }: &CardView,
    history: &[TextVersion],
) -> String {
    let branch = summary.branch.as_ref().map(BranchName::to_string);
    let landed_sha = summary.landed_sha.as_ref().map(CommitId::to_string);
    let indented = |text: &str| text.trim().replace('\n', "\n  ");
    let facts = [
        ("Stage", Some(&summary.stage)),
        ("Tag", summary.tag.as_ref()),
        ("Branch", branch.as_ref()),
        ("Landed as", landed_sha.as_ref()),
        ("PR", summary.pr_url.as_ref()),
    ];
    let facts: String = facts
        .into_iter()
        .filter_map(|(name, value)| Some(format!("- {name}: {}\n", plain(value?))))
        .collect();
    let tasks = bullets(sub_tasks, |task| {
        let body = task.body.as_ref().map(|body| format!("\n\n  {}", indented(body)));
        let mark = if task.done { "x" } else { " " };
        format!("[{mark}] {}{}", plain(&task.title), body.unwrap_or_default())
    });
    let blockers = bullets(depends_on, |other| {
        format!("[{0}]({0}.md) {1}", other.card_ref, plain(&other.title))
    });
    let files =
        bullets(attachments, |file| format!("[{}](../{})", plain(&file.filename), path_of(file)));
    let entries = bullets(timeline, |entry| {
        format!("{}, {}: {}", entry.inserted_at, plain(&entry.author.name), indented(entry.text()))
    });
    let earlier = bullets(history, |version| {
        let label = version.field.label();
        let name = plain(&version.replaced_by.name);
        let text = indented(&version.text);
        format!("The {label}, until {name} replaced it at {}:\n\n  {text}", version.replaced_at)
    });
    let sections = [
        ("Description", text.description.clone()),
        ("Spec", text.spec.clone()),
        ("Acceptance criteria", text.acceptance_criteria.clone()),
        ("Plan", text.plan.clone()),
        ("Tasks", tasks),
        ("Waits for", blockers),
        ("Attachments", files),
        ("Timeline", entries),
        ("Earlier versions", earlier),
    ];
    let sections: String = sections
        .into_iter()
        .filter_map(|(heading, body)| Some(format!("\n## {heading}\n\n{}\n", body?.trim_end())))
        .collect();
    format!("# {}: {}\n\n{facts}{sections}", summary.card_ref, plain(&summary.title))
}

fn bullets<T>(items: &[T], line: impl Fn(&T) -> String) -> Option<String> {
    (!items.is_empty()).then(|| items.iter().map(|item| format!("- {}\n", line(item))).collect())
}

fn path_of(file: &Attachment) -> String {
    let name: String = file
        .filename
        .chars()
        .map(|c| if c.is_alphanumeric() || c == '.' { c } else { '-' })
        .collect();
    format!("attachments/{}-{}", file.id, text::tail(&name, 200))
}

/// For text that was never Markdown.
fn plain(text: &str) -> String {
    text.chars()
        .flat_map(|c| "\\`*_[]<>&".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

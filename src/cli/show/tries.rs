//! A card's tries, side by side.

use super::evidence;
use super::layout::{indent, table};
use super::style::{QUIET, STRONG, label, next_step, paint};
use super::why::why;
use crate::model::api::views::TryView;
use crate::model::evidence::{Evidence, Experiment};
use crate::model::flow::metrics::seconds;
use crate::model::ids::CardRef;
use crate::model::text;

const FILES_SHOWN: usize = 12;

pub fn started(tries: Vec<TryView>) -> String {
    let row = |one: &TryView| [one.card_ref.to_string(), agent(one), label(one.label())];
    let Some(card) = card_of(&tries) else { return String::new() };
    let step = next_step(&format!("relay wait {card}, then relay try {card}"));
    format!("{}\n{step}", table(tries.iter().map(row)))
}

/// A table with a column for each try, and below it what each says and changes.
pub fn side_by_side(tries: Vec<TryView>) -> String {
    let Some(card) = card_of(&tries) else {
        return "The card has no tries. --agents starts some.".to_owned();
    };
    let row = |heading: &str, cell: &dyn Fn(&TryView) -> String| {
        let mut cells = vec![paint(QUIET, heading)];
        cells.extend(tries.iter().map(cell));
        cells
    };
    let evidence_row = |heading: &str, cell: &dyn Fn(&Evidence) -> String| {
        row(heading, &|one| one.evidence.as_ref().map_or("-".to_owned(), cell))
    };
    let mut rows = vec![
        row("", &|one| paint(STRONG, format!("Try {}", one.number))),
        row("Agent", &agent),
        row("State", &|one| label(one.label())),
        row("Time", &|one| seconds(Some(one.seconds))),
        row("Cost", &TryView::spend),
        evidence_row("Change", &Evidence::size),
        evidence_row("Evidence", &|evidence| label(evidence.headline())),
        evidence_row("Tests", &|evidence| {
            evidence.tests.in_brief().map_or("not counted".to_owned(), label)
        }),
    ];
    for &name in Experiment::ALL {
        rows.push(evidence_row(name.label(), &|evidence| {
            let found = evidence.experiments.iter().find(|one| one.name == name);
            found.map_or("-".to_owned(), |experiment| label(experiment.answer()))
        }));
    }
    // Rows of evidence say nothing where no try has any.
    rows.retain(|row| row[1..].iter().any(|cell| cell != "-"));
    let mut page = table(rows) + "\n";
    page.extend(tries.iter().map(details));
    if !tries.iter().any(|one| one.picked || one.set_aside) {
        let has_diffs = tries.iter().any(|one| !one.files.is_empty());
        let look = if has_diffs { format!("relay diff {card}.N, then ") } else { String::new() };
        page += &format!(
            "
{}",
            next_step(&format!("{look}relay pick {card} N"))
        );
    }
    page
}

fn details(one: &TryView) -> String {
    let mut body = Vec::new();
    body.extend(one.why.as_ref().map(why));
    body.extend(one.summary.clone());
    if let Some(measured) = &one.evidence
        && measured.warnings().next().is_some()
    {
        body.push(evidence::line(measured));
    }
    for written in &one.texts {
        let heading = paint(QUIET, format!("Its {}:", written.field.label()));
        body.push(format!("{heading}\n{}", indent(&written.text, 2).trim_end()));
    }
    for file in one.files.iter().take(FILES_SHOWN) {
        body.push(paint(QUIET, text::printable_name(&file.path)));
    }
    if one.files.len() > FILES_SHOWN {
        body.push(paint(QUIET, text::cut_short(FILES_SHOWN, Some(one.files.len()), "file")));
    }
    if body.is_empty() {
        return String::new();
    }
    format!("\n{}  {}\n{}", paint(STRONG, &one.card_ref), agent(one), indent(&body.join("\n"), 2))
}

fn agent(one: &TryView) -> String {
    one.agent.clone().unwrap_or("-".to_owned())
}

fn card_of(tries: &[TryView]) -> Option<CardRef> {
    tries.first()?.card_ref.tried_card()
}

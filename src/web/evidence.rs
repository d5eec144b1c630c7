//! A card's evidence, in one line and in full.

use maud::{Markup, html};

use super::components::{card_url, pill, sentence, tone_class};
use crate::model::evidence::{Evidence, ExperimentView, Flag, FlagLevel};
use crate::model::ids::{CardRef, CommitId};
use crate::model::run::label::Tone;
use crate::model::text;

/// With more warnings than this, the rest are folded, so that the page's other parts stay in sight.
const OPEN_WARNINGS_MAX: usize = 8;

pub fn line(evidence: &Evidence) -> Markup {
    html! {
        ul.evidence-line aria-label="Evidence" {
            @for part in evidence.parts_of_the_line() {
                li class=(tone_class(part.tone)) { (part.words) }
            }
        }
    }
}

pub fn panel(card_ref: &CardRef, evidence: &Evidence) -> Markup {
    let headline = evidence.headline();
    let (warnings, notes): (Vec<_>, Vec<_>) =
        evidence.flags.iter().partition(|flag| flag.level == FlagLevel::Warning);
    let (open, folded) = warnings.split_at(warnings.len().min(OPEN_WARNINGS_MAX));
    html! {
        section #evidence class={ "panel stack " (tone_class(headline.tone)) } aria-label="Evidence" {
            .row {
                h2 { "Evidence" }
                (pill(&headline))
                span.quiet.end { (evidence.size()) }
            }
            .measurements {
                (counts(evidence))
                @for one in &evidence.experiments { (experiment(card_ref, &evidence.git_sha, one)) }
            }
            (flags(open))
            @if !folded.is_empty() {
                details #more-warnings {
                    summary { (text::count(folded.len(), "more warning")) }
                    (flags(folded))
                }
            }
            @if !notes.is_empty() {
                details #notes {
                    summary.quiet { (text::count(notes.len(), "note")) ": " (kinds_of(&notes)) }
                    (flags(&notes))
                }
            }
        }
    }
}

/// The measurements and the warnings, for a page that has several commits side by side.
pub fn in_a_column(card_ref: &CardRef, evidence: &Evidence) -> Markup {
    let warnings: Vec<_> = evidence.warnings().collect();
    html! {
        .row { (pill(&evidence.headline())) span.quiet.end { (evidence.size()) } }
        .measurements {
            (counts(evidence))
            @for one in &evidence.experiments { (experiment(card_ref, &evidence.git_sha, one)) }
        }
        (flags(&warnings))
    }
}

fn counts(evidence: &Evidence) -> Markup {
    let brief = evidence.tests.in_brief();
    let tone = if evidence.tests.has_fewer_tests() { Tone::Bad } else { Tone::Plain };
    html! {
        .measurement {
            h3 { "Tests" }
            strong class=(tone_class(brief.as_ref().map_or(tone, |brief| brief.tone))) {
                @if let Some(brief) = &brief { (brief.words) } @else { "not counted" }
            }
            p.quiet { (evidence.tests.describe()) }
        }
    }
}

fn experiment(card_ref: &CardRef, commit: &CommitId, experiment: &ExperimentView) -> Markup {
    let answer = experiment.answer();
    let log = card_url(card_ref, &format!("/evidence/{}?git_sha={commit}", experiment.name));
    html! {
        .measurement data-experiment=(experiment.name) {
            h3 { (experiment.name.label()) }
            strong class=(tone_class(answer.tone)) { (answer.words) }
            p.quiet {
                (text::printable(&experiment.reason))
                @if experiment.has_a_log {
                    " " a href=(log) aria-label={ "Log: " (experiment.name.label()) } { "Log" }
                }
            }
        }
    }
}

fn flags(flags: &[&Flag]) -> Markup {
    html! {
        @if !flags.is_empty() {
            ul.flags {
                @for flag in flags {
                    li data-kind=(flag.kind) {
                        (pill(&flag.label()))
                        span {
                            @if let Some(path) = &flag.path {
                                code { (text::printable_name(path)) } ": "
                            }
                            (sentence(&text::printable(&flag.detail)))
                        }
                    }
                }
            }
        }
    }
}

fn kinds_of(flags: &[&Flag]) -> String {
    let mut labels: Vec<_> = flags.iter().map(|flag| flag.kind.label()).collect();
    labels.dedup();
    labels.join(", ")
}

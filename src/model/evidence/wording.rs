//! Evidence in words, as the pages, the command line and notifications all give it.

use std::fmt;

use itertools::Itertools;

use super::{
    CountsBeforeAndAfter, Evidence, Experiment, ExperimentResult, ExperimentView, TestCounts,
};
use crate::model::run::label::{StatusLabel, Tone};
use crate::model::text;

/// How many kinds of warning the one line names.
const KINDS_NAMED_MAX: usize = 3;

impl Evidence {
    /// The evidence in one line.
    pub fn line(&self) -> String {
        self.parts_of_the_line().into_iter().map(|part| part.words).join(" · ")
    }

    /// The few phrases that sum it up, with what needs a person first.
    pub fn parts_of_the_line(&self) -> Vec<StatusLabel> {
        let mut parts = Vec::from_iter(self.warnings_in_brief());
        parts.push(StatusLabel::new(Tone::Plain, self.size()));
        parts.extend(self.tests.in_brief());
        if self.pending {
            parts.push(StatusLabel::new(Tone::Live, "evidence pending"));
        } else if self.old_tests_pass == ExperimentResult::NotChecked {
            parts.push(StatusLabel::new(Tone::Waiting, "old tests not checked"));
        }
        // A `no` that matters is among the warnings.
        let confirmed = self.experiments.iter().filter(|one| one.result == ExperimentResult::Yes);
        parts.extend(confirmed.map(ExperimentView::finding));
        parts
    }

    /// Such as `4 files, +8 −26`.
    pub fn size(&self) -> String {
        format!("{}, +{} −{}", text::count(self.files, "file"), self.added, self.removed)
    }

    /// What a reviewer should make of it, in a word or two.
    pub fn headline(&self) -> StatusLabel {
        match self.warnings().count() {
            0 if self.pending => StatusLabel::new(Tone::Live, "pending"),
            0 if self.old_tests_pass == ExperimentResult::NotChecked => {
                StatusLabel::new(Tone::Waiting, "old tests not checked")
            }
            0 => StatusLabel::new(Tone::Good, "no warnings"),
            count => StatusLabel::new(Tone::Bad, text::count(count, "warning")),
        }
    }

    fn warnings_in_brief(&self) -> Option<StatusLabel> {
        let kinds: Vec<_> = self.warnings().map(|flag| flag.kind.label()).unique().collect();
        if kinds.is_empty() {
            return None;
        }
        let mut named = kinds.iter().take(KINDS_NAMED_MAX).join(", ");
        if kinds.len() > KINDS_NAMED_MAX {
            named += ", …";
        }
        Some(StatusLabel::new(Tone::Bad, format!("{}: {named}", self.headline().words)))
    }
}

impl CountsBeforeAndAfter {
    /// Whether the card runs fewer tests than the base, or skips more.
    pub fn has_fewer_tests(&self) -> bool {
        match (self.base, self.card) {
            (Some(base), Some(card)) => card.ran() < base.ran() || card.skipped > base.skipped,
            (Some(base), None) => base.ran() > 0,
            (None, _) => false,
        }
    }

    /// Such as `297 → 6 tests pass, 2 skipped`. There is nothing to say without the card's counts.
    pub fn in_brief(&self) -> Option<StatusLabel> {
        let card = self.card?;
        let verb = if card.passed == 1 { "test passes" } else { "tests pass" };
        let mut words = match self.base {
            Some(base) if base.passed != card.passed => {
                format!("{} → {} {verb}", base.passed, card.passed)
            }
            _ => format!("{} {verb}", card.passed),
        };
        if card.failed > 0 {
            words += &format!(", {} failed", card.failed);
        }
        if card.skipped > 0 {
            words += &format!(", {} skipped", card.skipped);
        }
        let tone = if self.has_fewer_tests() || card.failed > 0 { Tone::Bad } else { Tone::Plain };
        Some(StatusLabel::new(tone, words))
    }

    /// Both sides in full, as a sentence.
    pub fn describe(&self) -> String {
        match (self.card, self.base) {
            (Some(card), Some(base)) => format!("{card}. On the base: {base}."),
            (Some(card), None) => format!("{card}. The base's counts are not known."),
            (None, Some(base)) => format!("The card's counts are not known. On the base: {base}."),
            (None, None) => "The counts are not known.".to_owned(),
        }
    }
}

impl fmt::Display for TestCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

impl Experiment {
    /// What it sets out to show.
    pub fn label(self) -> &'static str {
        match self {
            Experiment::OldTestsPass => "Old tests pass",
            Experiment::NewTestsFailWithoutChange => "New tests fail without the change",
        }
    }

    /// What it runs the test command on.
    pub fn method(self) -> &'static str {
        match self {
            Experiment::OldTestsPass => "the card's code, with the base's tests and test settings",
            Experiment::NewTestsFailWithoutChange => "the base's code, with the card's tests",
        }
    }
}

impl ExperimentView {
    /// Its result in a word or two.
    pub fn answer(&self) -> StatusLabel {
        match (self.result, self.name) {
            (ExperimentResult::Yes, _) if self.did_not_build => {
                StatusLabel::new(Tone::Plain, "do not build")
            }
            (ExperimentResult::Yes, _) => StatusLabel::new(Tone::Good, "yes"),
            (ExperimentResult::No, Experiment::OldTestsPass) => StatusLabel::new(Tone::Bad, "no"),
            (ExperimentResult::No, _) => StatusLabel::new(Tone::Waiting, "no"),
            (ExperimentResult::NotChecked, _) => StatusLabel::new(Tone::Plain, "not checked"),
        }
    }

    /// What a `yes` has shown.
    fn finding(&self) -> StatusLabel {
        if self.did_not_build {
            return StatusLabel::new(Tone::Plain, "new tests do not build without the change");
        }
        StatusLabel::new(Tone::Good, self.name.label().to_lowercase())
    }
}

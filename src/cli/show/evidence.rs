//! A card's evidence, in one line and in full.

use std::fmt::Display;

use itertools::Itertools;

use super::layout::indent;
use super::style::{QUIET, STRONG, label, next_step, paint};
use crate::model::evidence::{Evidence, ExperimentResult, Flag};

pub fn line(evidence: &Evidence) -> String {
    evidence.parts_of_the_line().into_iter().map(label).join(" · ")
}

pub fn full(card: &impl Display, evidence: &Evidence) -> String {
    let heading = paint(STRONG, evidence.git_sha.short());
    let mut page = format!("{heading}  {}  {}\n\n", evidence.size(), label(evidence.headline()));
    page += &format!("Tests: {}\n", evidence.tests.describe());
    for experiment in &evidence.experiments {
        page += &format!("{}: {}\n", experiment.name.label(), label(experiment.answer()));
        page += &indent(&paint(QUIET, &experiment.reason), 2);
    }
    if !evidence.flags.is_empty() {
        page += "\n";
        page.extend(evidence.flags.iter().map(flag));
    }

    let mut experiments = evidence.experiments.iter();
    if evidence.pending {
        page += &format!("\n{}", next_step(&format!("relay evidence {card} --wait")));
    } else if let Some(one) =
        experiments.find(|one| one.has_a_log && one.result != ExperimentResult::Yes)
    {
        page += &format!("\n{}", next_step(&format!("relay evidence {card} --log {}", one.name)));
    }
    page
}

fn flag(flag: &Flag) -> String {
    let mut heading = format!("{}: {}", flag.level, label(flag.label()));
    if let Some(path) = &flag.path {
        heading += &format!("  {}", paint(STRONG, path));
    }
    format!("{heading}\n{}", indent(&flag.detail, 2))
}

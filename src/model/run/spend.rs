//! What agents cost, in dollars and tokens.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::run::Outcome;

/// What an agent used in one attempt or session. Each figure is `None` when the CLI does not report
/// it, which is not the same as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// In US dollars.
    pub cost: Option<f64>,
    pub tokens: Option<i64>,
}

impl Spend {
    /// Leaves out a figure that is below zero.
    pub fn checked(cost: Option<f64>, tokens: Option<i64>) -> Spend {
        Spend {
            cost: cost.filter(|cost| *cost >= 0.0),
            tokens: tokens.filter(|tokens| *tokens >= 0),
        }
    }
}

impl std::ops::Add for Spend {
    type Output = Spend;

    fn add(self, other: Spend) -> Spend {
        let cost = match (self.cost, other.cost) {
            (Some(one), Some(two)) => Some(to_a_nanodollar(one + two)),
            (one, two) => one.or(two),
        };
        let tokens = match (self.tokens, other.tokens) {
            (Some(one), Some(two)) => Some(one.saturating_add(two)),
            (one, two) => one.or(two),
        };
        Spend { cost, tokens }
    }
}

/// Rounds a cost, since sums of prices are seldom exact in binary.
pub fn to_a_nanodollar(cost: f64) -> f64 {
    (cost * 1e9).round() / 1e9
}

/// What agents have used, in a day or on a card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SpendTotal {
    pub cost: f64,
    pub tokens: i64,
    pub attempts: u32,
    /// Those that `cost` leaves out, since their CLI reported none.
    pub unpriced: u32,
}

/// All the attempts that one harness has ended in one way.
pub struct AttemptTotal {
    pub harness: String,
    pub outcome: Outcome,
    pub attempts: u32,
    pub cost: f64,
    pub tokens: f64,
}

//! What one experiment of a card's evidence printed.

use maud::html;

use crate::board::{ReadTx, Result};
use crate::model::evidence::Experiment;
use crate::model::text;
use crate::web::components::card_head;
use crate::web::frame::frame;
use crate::web::output::printed;

pub fn page(
    tx: &ReadTx,
    card_ref: &str,
    experiment: Experiment,
    git_sha: Option<&str>,
) -> Result<String> {
    let card = tx.card_view(card_ref)?.summary;
    let log = tx.experiment_log(card_ref, experiment, git_sha)?;
    let content = html! {
        .page {
            (card_head(&card, ""))
            section #experiment-log .stack {
                h2 { (experiment.label()) }
                p.quiet {
                    "The test command on " (experiment.method()) ", at "
                    code { (log.git_sha.short()) } "."
                    @if log.bytes_left_out > 0 {
                        " Its first " (text::size(log.bytes_left_out)) " are left out."
                    }
                }
                (printed(&log.text))
            }
        }
    };
    frame(tx, &format!("{} {}", card.card_ref, experiment.label()), content)
}

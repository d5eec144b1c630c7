//! Watching runs, and stopping or reviving them.

use crate::board::{DiffStart, ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::queries::{DiffQuery, LogQuery};
use crate::model::api::views::{DiffView, LogPage};
use crate::model::refusal::RefusalCode;
use crate::server::respond::NamedFile;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    add_watching(routes);
    add_commits(routes);
    add_stopping_and_reviving(routes);
}

fn add_watching(routes: &mut Routes) {
    routes.add(endpoints::LIST_RUNS, |call, card, _, _| call.read(|tx| tx.runs(&card)));
    routes.add(endpoints::GET_DIAGNOSIS, |call, card, _, _| call.read(|tx| tx.diagnose(&card)));
    routes.add(endpoints::GET_LOGS, |call, card, query, _| {
        call.read_the_code_of(&card, |tx| logs(tx, &card, query))
    });
    routes.add(endpoints::LIST_RUNNERS, |call, _, _, _| call.read(|tx| tx.runners()));
    routes.add(endpoints::REMOVE_RUNNER, |call, name, _, _| {
        call.write(move |tx| tx.remove_runner(&name))
    });
    routes.add(endpoints::GET_QUEUE, |call, _, _, _| call.read(|tx| tx.queue()));
}

fn add_commits(routes: &mut Routes) {
    routes
        .add(endpoints::GET_DIFF, |call, card, query, _| {
            call.read_the_code_of(&card, |tx| diff(tx, &card, query))
        })
        .reading_a_diff();
    routes.add(endpoints::GET_PATCH, |call, (card, name), _, _| {
        let file = call.read_the_code_of(&card, |tx| tx.open_patch(&card, &name))?;
        Ok(NamedFile { name: "change.patch", file })
    });
    routes.add(endpoints::GET_CHECKPOINT, |call, card, query, _| {
        call.read_the_code_of(&card, |tx| tx.checkpoint(&card, query.git_sha.as_deref()))
    });
    routes.add(endpoints::GET_BUNDLE, |call, card, query, _| {
        let file =
            call.read_the_code_of(&card, |tx| tx.open_bundle(&card, query.git_sha.as_deref()))?;
        Ok(NamedFile { name: "commits.bundle", file })
    });
    routes.add(endpoints::RELEASE_WORKTREE, |call, card, _, _| {
        call.write(move |tx| tx.release_worktree(&card))
    });
}

fn add_stopping_and_reviving(routes: &mut Routes) {
    routes.add(endpoints::CANCEL_CARD, |call, card, _, cancel| {
        call.write(move |tx| tx.cancel(&card, cancel.reason.as_deref()))
    });
    routes.add(endpoints::RETRY_CARD, |call, card, _, retry| {
        call.write(move |tx| tx.retry(&card, &retry))
    });
    routes.add(endpoints::REWIND_CARD, |call, card, _, rewind| {
        call.write(move |tx| tx.rewind(&card, rewind))
    });
    routes.add(endpoints::ADVANCE_CARD, |call, card, _, _| call.write(move |tx| tx.advance(&card)));
    routes.add(endpoints::CANCEL_RUN, |call, run, _, cancel| {
        call.write(move |tx| {
            let card = tx.card_of_run(run, RefusalCode::NoActiveRun)?;
            tx.cancel(card.as_str(), cancel.reason.as_deref())
        })
    });
    routes.add(endpoints::RETRY_RUN, |call, run, _, retry| {
        call.write(move |tx| {
            let card = tx.card_of_run(run, RefusalCode::ActiveRunExists)?;
            tx.retry(card.as_str(), &retry)
        })
    });
    routes.add(endpoints::ADVANCE_RUN, |call, run, _, _| {
        call.write(move |tx| {
            let card = tx.card_of_run(run, RefusalCode::ActiveRunExists)?;
            tx.advance(card.as_str())
        })
    });
    routes.add(endpoints::RESTART_STALLED, |call, _, _, _| call.write(|tx| tx.restart_stalled()));
    routes.add(endpoints::PAUSE_BOARD, |call, _, _, _| call.write(|tx| tx.set_paused(true)));
    routes.add(endpoints::RESUME_BOARD, |call, _, _, _| call.write(|tx| tx.set_paused(false)));
}

fn diff(tx: &ReadTx, card: &str, query: DiffQuery) -> Result<DiffView> {
    if let Some(attempt) = query.step {
        return tx.diff_of_a_step(card, attempt);
    }
    if query.so_far
        && let Some(view) = tx.diff_so_far(card)?
    {
        return Ok(view);
    }
    tx.diff(card, &diff_start(query))
}

/// Says where a query asks a diff to begin.
pub fn diff_start(query: DiffQuery) -> DiffStart {
    match query.since {
        Some(commit) => DiffStart::Commit(commit),
        None if query.since_review => DiffStart::LastReview,
        None => DiffStart::Base,
    }
}

fn logs(tx: &ReadTx, card: &str, query: LogQuery) -> Result<Vec<LogPage>> {
    let Some(attempt) = query.attempt else { return tx.log_tails(card) };
    let offset = query.offset.unwrap_or(0);
    let limit = query.limit.unwrap_or(usize::MAX);
    Ok(vec![tx.log_page(card, attempt, offset, limit)?])
}

//! Brings a database up to this release's format. Migrations only go forward.

use std::path::Path;

use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, TransactionBehavior};

use super::{Error, Result, database_copy};
use crate::model::flow::prompts;

const MIGRATIONS: &[&str] = &[
    include_str!("../../sql/migrations/001_board.sql"),
    include_str!("../../sql/migrations/002_sandboxes_and_alarms.sql"),
];

pub fn refuse_a_newer_format(connection: &Connection) -> Result<()> {
    if format(connection)? > MIGRATIONS.len() { Err(Error::NewerFormat) } else { Ok(()) }
}

/// Whether the database is of an older format.
pub fn is_due(connection: &Connection) -> Result<bool> {
    Ok(format(connection)? < MIGRATIONS.len())
}

/// Runs the migrations that are due, each whole or not at all. A database that has data is first
/// copied into `backups`.
pub fn apply(connection: &mut Connection, backups: &Path) -> Result<()> {
    if !is_due(connection)? {
        return Ok(());
    }
    let found = format(connection)?;
    if found > 0 {
        database_copy::write(connection, &backups.join(format!("format-{found}.db")))?;
    }
    connection.create_scalar_function(
        "prompt_reference",
        1,
        FunctionFlags::SQLITE_UTF8,
        |call| {
            Ok(call.get::<Option<String>>(0)?.as_deref().and_then(prompts::reference_for_a_copy))
        },
    )?;
    // Replacing a table drops one that others refer to. This cannot be set inside a transaction.
    connection.pragma_update(None, "foreign_keys", false)?;
    while apply_the_next(connection)? {}
    Ok(connection.pragma_update(None, "foreign_keys", true)?)
}

/// Says whether there was one to apply.
fn apply_the_next(connection: &mut Connection) -> Result<bool> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let applied = format(&transaction)?;
    let Some(migration) = MIGRATIONS.get(applied) else { return Ok(false) };
    transaction.execute_batch(migration)?;
    transaction.pragma_update(None, "user_version", applied as u32 + 1)?;
    transaction.commit()?;
    Ok(true)
}

/// How many migrations the database has had.
fn format(connection: &Connection) -> Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok(version as usize)
}

#[cfg(test)]
mod tests {
    use regex::Regex;
    use rusqlite::Connection;

    use crate::store::columns::STORED_VOCABULARIES;
    use crate::store::db::with_the_filter;

    const GROWING_TABLES: [&str; 11] = [
        "attempts",
        "blockers",
        "cards",
        "fan_out_branches",
        "jobs",
        "reviews",
        "runs",
        "talk_turns",
        "tasks",
        "timeline",
        "workspaces",
    ];
    const INDEXES_OF_LIVE_ROWS: [&str; 4] =
        ["live_jobs", "leased_jobs", "one_active_run_on_a_card", "stacked_workspaces"];

    fn new_database() -> Connection {
        let mut connection = Connection::open_in_memory().unwrap();
        crate::store::search::add_the_sql_function(&connection).unwrap();
        super::apply(&mut connection, "".as_ref()).unwrap();
        connection
    }

    /// The steps of a query's plan that slow down as the board's history grows.
    fn growing_scans(connection: &Connection, query: &str) -> Vec<String> {
        let mut statement = connection.prepare(&format!("EXPLAIN QUERY PLAN {query}")).unwrap();
        let mut steps = statement.raw_query();
        let mut scans = Vec::new();
        while let Some(step) = steps.next().unwrap() {
            let step: String = step.get("detail").unwrap();
            let words: Vec<_> = step.split(' ').collect();
            let is_of_live_rows = INDEXES_OF_LIVE_ROWS.iter().any(|index| step.ends_with(index));
            if words[0] == "SCAN" && GROWING_TABLES.contains(&words[1]) && !is_of_live_rows {
                scans.push(step);
            }
        }
        scans
    }

    #[test]
    fn no_query_scans_a_table_that_only_grows() {
        let connection = new_database();
        // Their checks show as scans in a plan, though they run only after a violation.
        connection.pragma_update(None, "foreign_keys", false).unwrap();
        let control = "SELECT * FROM cards_with_workspaces WHERE title = ''";
        assert_eq!(growing_scans(&connection, control), ["SCAN cards"]);

        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/sql/queries");
        let mut scanning = Vec::new();
        for file in std::fs::read_dir(folder).unwrap() {
            let file = file.unwrap().path();
            // These run only when the clock has been set back.
            if file.ends_with("clock.sql") {
                continue;
            }
            for query in std::fs::read_to_string(file).unwrap().split_terminator(";\n") {
                let scans = growing_scans(&connection, &with_the_filter(query));
                if !scans.is_empty() {
                    scanning.push(format!("{scans:?} in {query}"));
                }
            }
        }
        assert!(scanning.is_empty(), "{}", scanning.join("\n"));
    }

    #[test]
    fn each_check_lists_exactly_the_words_of_an_enum() {
        let whole_schema = "SELECT group_concat(sql) FROM sqlite_schema";
        let schema: String = new_database().query_row(whole_schema, [], |row| row.get(0)).unwrap();
        let check = Regex::new(r"CHECK \(\w+ (?:IN \(|= ')[^)]*").unwrap();
        assert!(check.find_iter(&schema).count() > 20, "the CHECKs were not found");
        for found in check.find_iter(&schema) {
            let words: Vec<_> = found.as_str().split('\'').skip(1).step_by(2).collect();
            assert!(STORED_VOCABULARIES.contains(&words.as_slice()), "no enum has {words:?}");
        }
    }
}

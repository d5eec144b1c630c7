//! Brings a database up to this release's format. Migrations only go forward.

use std::path::Path;

use rusqlite::{Connection, TransactionBehavior};

use super::{Error, Result, backup};

const MIGRATIONS: &[&str] = &[
    include_str!("../../sql/migrations/001_board.sql"),
    include_str!("../../sql/migrations/002_sandboxes_and_alarms.sql"),
];

pub fn refuse_a_newer_format(connection: &Connection) -> Result<()> {
    if format(connection)? as usize > MIGRATIONS.len() { Err(Error::NewerFormat) } else { Ok(()) }
}

/// A database that is about to change is first copied into `backups`.
pub fn apply(connection: &mut Connection, backups: &Path) -> Result<()> {
    apply_these(MIGRATIONS, connection, backups)
}

fn apply_these(migrations: &[&str], connection: &mut Connection, backups: &Path) -> Result<()> {
    let found = format(connection)?;
    if found as usize == migrations.len() {
        return Ok(());
    }
    if found > 0 {
        backup::copy_database(connection, &backups.join(format!("format-{found}.db")))?;
    }
    loop {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let applied = format(&transaction)?;
        let Some(migration) = migrations.get(applied as usize) else { return Ok(()) };
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", applied + 1)?;
        transaction.commit()?;
    }
}

fn format(connection: &Connection) -> Result<u32> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

#[cfg(test)]
mod tests {
    use super::super::columns::STORED_VOCABULARIES;

    /// A query that scans one of these slows down as the board's history grows.
    #[test]
    fn no_query_scans_a_table_that_only_grows() {
        let growing =
            ["cards", "runs", "executions", "jobs", "timeline", "tasks", "branches", "blockers"];
        let of_live_rows = ["one_live_job_in_a_strand", "leased_jobs", "one_active_run_on_a_card"];
        let mut connection = rusqlite::Connection::open_in_memory().unwrap();
        crate::store::search::add_the_sql_function(&connection).unwrap();
        super::apply(&mut connection, "".as_ref()).unwrap();
        // Their checks show as scans in a plan, though they run only after a violation.
        connection.pragma_update(None, "foreign_keys", false).unwrap();
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/sql/queries")).unwrap()
        {
            let file = file.unwrap().path();
            // These run only when the clock has been set back.
            if file.ends_with("clock.sql") {
                continue;
            }
            for query in std::fs::read_to_string(file).unwrap().split_terminator(";\n") {
                let mut statement =
                    connection.prepare(&format!("EXPLAIN QUERY PLAN {query}")).unwrap();
                let mut steps = statement.raw_query();
                while let Some(step) = steps.next().unwrap() {
                    let step: String = step.get("detail").unwrap();
                    let words: Vec<_> = step.split(' ').collect();
                    let is_a_scan = words[0] == "SCAN" && growing.contains(&words[1]);
                    assert!(
                        !is_a_scan || of_live_rows.iter().any(|index| step.ends_with(index)),
                        "{step} in {query}"
                    );
                }
            }
        }
    }

    #[test]
    fn each_check_lists_exactly_the_words_of_an_enum() {
        let check = regex::Regex::new(r"CHECK \(\w+ (?:IN \(|= ')[^)]*").unwrap();
        let checks = super::MIGRATIONS.iter().flat_map(|sql| check.find_iter(sql));
        let lists: Vec<Vec<&str>> =
            checks.map(|check| check.as_str().split('\'').skip(1).step_by(2).collect()).collect();
        assert!(lists.len() > 20, "the CHECKs were not found");
        for list in lists {
            assert!(STORED_VOCABULARIES.contains(&list.as_slice()), "no enum has {list:?}");
        }
    }

    /// The test runs itself as a child, which is killed while a second migration is under way.
    #[test]
    fn a_kill_in_mid_migration_leaves_the_old_data_and_a_copy_of_it() {
        const ENDLESS: &str = "UPDATE users SET name = 'lost'; CREATE TABLE filler AS
            WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT randomblob(999) FROM n;";
        let open = |folder: &std::path::Path, name: &str| {
            rusqlite::Connection::open(folder.join(name)).unwrap()
        };
        if let Some(folder) = std::env::var_os("RELAY_MIGRATE").map(std::path::PathBuf::from) {
            let migrations = [super::MIGRATIONS, &[ENDLESS]].concat();
            return super::apply_these(&migrations, &mut open(&folder, "relay.db"), &folder)
                .unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        let store = crate::store::Store::open(folder.path()).unwrap();
        store.write(|db| db.ensure_user("kept")).unwrap();
        drop(store);

        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let mut child = child
            .arg("a_kill_in_mid_migration")
            .env("RELAY_MIGRATE", folder.path())
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        while folder.path().join("relay.db-wal").metadata().map_or(0, |about| about.len())
            < 5_000_000
        {
            assert!(child.try_wait().unwrap().is_none(), "the migration ended by itself");
            std::thread::yield_now();
        }
        child.kill().and_then(|()| child.wait()).unwrap();

        let store = crate::store::Store::open(folder.path()).unwrap();
        assert_eq!(
            store.read(|db| db.user_name(crate::model::ids::UserId(1))).unwrap().unwrap(),
            "kept"
        );
        let copy = open(folder.path(), &format!("format-{}.db", super::MIGRATIONS.len()));
        assert_eq!(
            copy.query_row("SELECT name FROM users", [], |row| row.get::<_, String>(0)).unwrap(),
            "kept"
        );
    }
}

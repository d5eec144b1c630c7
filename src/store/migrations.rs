//! Brings a database up to this release's format. Migrations only go forward.

use rusqlite::{Connection, TransactionBehavior};

use super::{Error, Result};

const MIGRATIONS: &[&str] = &[include_str!("../../sql/migrations/001_board.sql")];

pub fn refuse_a_newer_format(connection: &Connection) -> Result<()> {
    if format(connection)? as usize > MIGRATIONS.len() { Err(Error::NewerFormat) } else { Ok(()) }
}

pub fn apply(connection: &mut Connection) -> Result<()> {
    loop {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let applied = format(&transaction)?;
        let Some(migration) = MIGRATIONS.get(applied as usize) else { return Ok(()) };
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

    #[test]
    fn each_check_lists_exactly_the_words_of_an_enum() {
        let checks = super::MIGRATIONS.iter().flat_map(|sql| sql.split("CHECK (").skip(1));
        let lists: Vec<Vec<&str>> = checks
            .filter_map(|check| check.split_once(')')?.0.split_once(" IN ("))
            .map(|(_, list)| list.split(", ").map(|word| word.trim_matches('\'')).collect())
            .collect();
        assert!(lists.len() > 10, "the CHECKs were not found");
        for list in lists {
            assert!(STORED_VOCABULARIES.contains(&list.as_slice()), "no enum has {list:?}");
        }
    }
}

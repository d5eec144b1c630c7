//! A connection inside a transaction, and the plumbing that the tables share.

use std::ops::Deref;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};

use super::Result;
use super::rows::{self, FromRow, ToParameters};

/// A transaction's queries that only read. Its public methods, one for each, are in `tables/`.
#[derive(Clone, Copy)]
pub struct ReadDb<'a> {
    connection: &'a Connection,
}

/// A transaction's queries that write. Only the writer thread has one, and it can also read.
#[derive(Clone, Copy)]
pub struct WriteDb<'a>(ReadDb<'a>);

impl<'a> Deref for WriteDb<'a> {
    type Target = ReadDb<'a>;

    fn deref(&self) -> &ReadDb<'a> {
        &self.0
    }
}

impl<'a> WriteDb<'a> {
    pub(super) fn new(connection: &'a Connection) -> Self {
        WriteDb(ReadDb::new(connection))
    }

    pub(super) fn execute(self, sql: &str, params: impl Params) -> Result<()> {
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    /// Fills each `:name` in the statement from the record's field of that name.
    pub(super) fn save(self, sql: &'static str, record: &impl ToParameters) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        rows::bind(sql, &mut statement, record)?;
        statement.raw_execute()?;
        Ok(())
    }

    pub(super) fn inserted_id(self) -> i64 {
        self.connection.last_insert_rowid()
    }
}

impl<'a> ReadDb<'a> {
    pub(super) fn new(connection: &'a Connection) -> Self {
        ReadDb { connection }
    }

    pub(super) fn one<T: FromRow>(self, sql: &'static str, params: impl Params) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, rows::reader(sql))?)
    }

    pub(super) fn optional<T: FromRow>(
        self,
        sql: &'static str,
        params: impl Params,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, rows::reader(sql)).optional()?)
    }

    pub(super) fn all<T: FromRow>(self, sql: &'static str, params: impl Params) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_map(params, rows::reader(sql))?.collect::<Result<_, _>>()?)
    }

    /// Gives `visit` one row after another, and keeps none.
    pub(super) fn each_row(
        self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    pub(super) fn value<T: FromSql + 'static>(
        self,
        sql: &'static str,
        params: impl Params,
    ) -> Result<T> {
        self.one(sql, params).map(|(value,)| value)
    }

    pub(super) fn values<T: FromSql + 'static>(
        self,
        sql: &'static str,
        params: impl Params,
    ) -> Result<Vec<T>> {
        Ok(self.all(sql, params)?.into_iter().map(|(value,)| value).collect())
    }

    pub(super) fn optional_value<T: FromSql + 'static>(
        self,
        sql: &'static str,
        params: impl Params,
    ) -> Result<Option<T>> {
        Ok(self.optional(sql, params)?.map(|(value,)| value))
    }
}

/// The query under `-- name: NAME` in `sql/queries/FILE.sql`. A wrong name fails the build.
macro_rules! sql {
    ($file:ident / $name:ident) => {
        const {
            $crate::store::db::named_query(
                include_str!(concat!("../../../sql/queries/", stringify!($file), ".sql")),
                concat!("-- name: ", stringify!($name), "\n"),
            )
        }
    };
}

pub(super) use sql;

/// As [`sql!`], for a query that has `:passes_the_filter` in it.
macro_rules! filtered_sql {
    ($file:ident / $name:ident) => {{
        static QUERY: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
            $crate::store::db::with_the_filter($crate::store::db::sql!($file / $name))
        });
        QUERY.as_str()
    }};
}

pub(super) use filtered_sql;

/// Puts the condition of a filter of cards in the place that a query has left for it.
pub(super) fn with_the_filter(query: &str) -> String {
    query
        .replace(":passes_the_filter", concat!("(", include_str!("../../sql/card_filter.sql"), ")"))
}

pub(super) const fn named_query(file: &'static str, heading: &str) -> &'static str {
    let (_, query) = file.split_at(offset_of(file, heading));
    query.split_at(offset_of(query, ";\n")).0
}

/// Where `wanted` first begins in `text`. `str::find` cannot run at compile time.
const fn offset_of(text: &str, wanted: &str) -> usize {
    let text = text.as_bytes();
    let wanted = wanted.as_bytes();
    let mut start = 0;
    let mut matched = 0;
    while matched < wanted.len() {
        assert!(start + matched < text.len(), "no such query");
        if text[start + matched] == wanted[matched] {
            matched += 1;
        } else {
            start += 1;
            matched = 0;
        }
    }
    start
}

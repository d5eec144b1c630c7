//! Structs from rows and into statements, matched by name.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use rusqlite::types::{FromSql, ToSql};
use rusqlite::{Result, Row, Statement};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::columns::JsonColumn;

/// A statement's text, by its address, and the type that it is used with.
type StatementKey = (*const u8, TypeId);

// Finding a column or a parameter by its name is a search, which would take longer than the
// statement. So each is found once, and then known by its field's place in the struct.
thread_local! {
    static COLUMNS: RefCell<BTreeMap<StatementKey, Vec<usize>>> = RefCell::default();
    static PARAMETERS: RefCell<BTreeMap<StatementKey, Vec<Option<usize>>>> = RefCell::default();
}

/// A value that is read from a row. It must ask for the same fields in the same order from every row.
pub trait FromRow: Sized + 'static {
    fn from_row(fields: &mut RowFields) -> Result<Self>;
}

/// A value that fills a statement. It must offer the same fields in the same order every time.
pub trait ToParameters: 'static {
    fn bind(&self, parameters: &mut Parameters) -> Result<()>;
}

/// The columns of one row, by name.
pub struct RowFields<'a> {
    row: &'a Row<'a>,
    columns: &'a mut Vec<usize>,
    asked: usize,
}

impl RowFields<'_> {
    pub fn get<T: FromSql>(&mut self, name: &str) -> Result<T> {
        if self.asked == self.columns.len() {
            self.columns.push(self.row.as_ref().column_index(name)?);
        }
        self.asked += 1;
        self.row.get(self.columns[self.asked - 1])
    }

    pub fn get_json<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        let JsonColumn(value) = self.get(name)?;
        Ok(value)
    }
}

/// Reads one type from the rows of one statement, for a caller that reads several from a row.
pub struct RowReader<T> {
    columns: Vec<usize>,
    record: PhantomData<T>,
}

impl<T: FromRow> RowReader<T> {
    pub fn new() -> RowReader<T> {
        RowReader { columns: Vec::new(), record: PhantomData }
    }

    pub fn read(&mut self, row: &Row) -> Result<T> {
        T::from_row(&mut RowFields { row, columns: &mut self.columns, asked: 0 })
    }
}

pub fn reader<T: FromRow>(sql: &'static str) -> impl Fn(&Row) -> Result<T> {
    move |row| {
        COLUMNS.with_borrow_mut(|known| {
            let columns = known.entry((sql.as_ptr(), TypeId::of::<T>())).or_default();
            T::from_row(&mut RowFields { row, columns, asked: 0 })
        })
    }
}

impl<A: FromSql + 'static> FromRow for (A,) {
    fn from_row(fields: &mut RowFields) -> Result<Self> {
        fields.row.try_into()
    }
}

impl<A: FromSql + 'static, B: FromSql + 'static> FromRow for (A, B) {
    fn from_row(fields: &mut RowFields) -> Result<Self> {
        fields.row.try_into()
    }
}

/// The parameters of one statement, by name.
pub struct Parameters<'a, 'connection> {
    statement: &'a mut Statement<'connection>,
    indexes: &'a mut Vec<Option<usize>>,
    offered: usize,
}

impl Parameters<'_, '_> {
    /// Binds a field, unless the statement does not name it.
    pub fn offer(&mut self, name: &str, value: impl ToSql) -> Result<()> {
        if self.offered == self.indexes.len() {
            self.indexes.push(self.statement.parameter_index(name)?);
        }
        self.offered += 1;
        match self.indexes[self.offered - 1] {
            Some(index) => self.statement.raw_bind_parameter(index, value),
            None => Ok(()),
        }
    }

    pub fn offer_json(&mut self, name: &str, value: impl Serialize) -> Result<()> {
        self.offer(name, JsonColumn(value))
    }
}

pub fn bind<T: ToParameters>(
    sql: &'static str,
    statement: &mut Statement,
    record: &T,
) -> Result<()> {
    PARAMETERS.with_borrow_mut(|known| {
        let indexes = known.entry((sql.as_ptr(), TypeId::of::<T>())).or_default();
        record.bind(&mut Parameters { statement, indexes, offered: 0 })
    })
}

/// Maps a struct to the columns of the same names. `field = "column"` names another column. Fields
/// after `json:` are kept as JSON. Those after `nested:` are read from the same row, and never saved.
macro_rules! record {
    ($name:ident {
        $($plain:ident $(= $column:literal)?),+
        $(; json: $($json:ident),+)?
        $(; nested: $($nested:ident),+)?
    }) => {
        const _: () = {
            use $crate::store::rows;

            impl rows::FromRow for $name {
                fn from_row(fields: &mut rows::RowFields) -> rusqlite::Result<Self> {
                    Ok($name {
                        $($plain: fields.get(rows::column_name!($plain $($column)?))?,)+
                        $($($json: fields.get_json(stringify!($json))?,)+)?
                        $($($nested: rows::FromRow::from_row(fields)?,)+)?
                    })
                }
            }

            impl rows::ToParameters for $name {
                fn bind(&self, parameters: &mut rows::Parameters) -> rusqlite::Result<()> {
                    $(parameters.offer(concat!(":", rows::column_name!($plain $($column)?)), &self.$plain)?;)+
                    $($(parameters.offer_json(concat!(":", stringify!($json)), &self.$json)?;)+)?
                    Ok(())
                }
            }
        };
    };
}

/// The name of a field's column.
macro_rules! column_name {
    ($field:ident) => {
        stringify!($field)
    };
    ($field:ident $column:literal) => {
        $column
    };
}

pub(super) use {column_name, record};

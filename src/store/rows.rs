//! Structs from rows and into statements, matched by name.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::BTreeMap;

use rusqlite::types::{FromSql, ToSql};
use rusqlite::{Result, Row, Statement};

thread_local! {
    /// For a query and a type, the column of each field. Finding a column by its name is a search,
    /// which would take longer than the query.
    static COLUMNS: RefCell<BTreeMap<(*const u8, TypeId), Vec<usize>>> = RefCell::default();
}

/// It must ask for the same fields in the same order from every row.
pub trait FromRow: Sized + 'static {
    fn from_row(fields: &mut Fields) -> Result<Self>;
}

pub trait Record {
    fn bind(&self, statement: &mut Statement) -> Result<()>;
}

pub struct Fields<'a> {
    row: &'a Row<'a>,
    columns: &'a mut Vec<usize>,
    asked: usize,
}

impl Fields<'_> {
    pub fn get<T: FromSql>(&mut self, name: &str) -> Result<T> {
        if self.asked == self.columns.len() {
            self.columns.push(self.row.as_ref().column_index(name)?);
        }
        self.asked += 1;
        self.row.get(self.columns[self.asked - 1])
    }
}

pub fn reader<T: FromRow>(sql: &'static str) -> impl Fn(&Row) -> Result<T> {
    move |row| {
        COLUMNS.with_borrow_mut(|known| {
            let columns = known.entry((sql.as_ptr(), TypeId::of::<T>())).or_default();
            T::from_row(&mut Fields { row, columns, asked: 0 })
        })
    }
}

impl<A: FromSql + 'static> FromRow for (A,) {
    fn from_row(fields: &mut Fields) -> Result<Self> {
        fields.row.try_into()
    }
}

impl<A: FromSql + 'static, B: FromSql + 'static> FromRow for (A, B) {
    fn from_row(fields: &mut Fields) -> Result<Self> {
        fields.row.try_into()
    }
}

pub fn bind(statement: &mut Statement, name: &str, value: impl ToSql) -> Result<()> {
    match statement.parameter_index(name)? {
        Some(index) => statement.raw_bind_parameter(index, value),
        None => Ok(()),
    }
}

/// Maps a struct to the columns of the same names. Fields after `json:` are kept as JSON.
macro_rules! record {
    ($name:ident { $($plain:ident),+ $(; json: $($json:ident),+)? }) => {
        impl $crate::store::rows::FromRow for $name {
            fn from_row(fields: &mut $crate::store::rows::Fields) -> rusqlite::Result<Self> {
                Ok($name {
                    $($plain: fields.get(stringify!($plain))?,)+
                    $($($json: fields.get::<$crate::store::columns::Json<_>>(stringify!($json))?.0,)+)?
                })
            }
        }

        impl $crate::store::rows::Record for $name {
            fn bind(&self, statement: &mut rusqlite::Statement) -> rusqlite::Result<()> {
                use $crate::store::rows::bind;
                $(bind(statement, concat!(":", stringify!($plain)), &self.$plain)?;)+
                $($(bind(statement, concat!(":", stringify!($json)), $crate::store::columns::Json(&self.$json))?;)+)?
                Ok(())
            }
        }
    };
}

pub(super) use record;

//! How a query is declared, read and written. The queries themselves are in `api::queries`.

use super::path::Parameter;
use crate::model::refusal::{Refusal, RefusalCode};

/// The decoded names and values of a query.
pub type QueryPairs = [(String, String)];

/// The parameters that an endpoint takes after its `?`. Each may be left out.
pub trait Query: Sized {
    fn fields() -> Vec<QueryField>;

    /// Reads the parameters that it knows, and ignores any other.
    fn read(pairs: &QueryPairs) -> Result<Self, Refusal>;

    /// Gives each parameter's value, in the order of `fields`.
    fn values(&self) -> Vec<Option<String>>;
}

/// What the OpenAPI document says of one parameter of a query.
pub struct QueryField {
    pub name: &'static str,
    pub json_type: &'static str,
    pub meaning: &'static str,
}

/// The type of a query's field: a flag, or an optional value.
pub trait QueryValue: Sized {
    const JSON_TYPE: &str;

    fn read(name: &str, pairs: &QueryPairs) -> Result<Self, Refusal>;

    /// Gives its text, unless it is to be left out.
    fn text(&self) -> Option<String>;
}

/// The endpoint takes no query, or the request has been given its query already.
pub struct NoQuery;

impl Query for NoQuery {
    fn fields() -> Vec<QueryField> {
        Vec::new()
    }

    fn read(_: &QueryPairs) -> Result<Self, Refusal> {
        Ok(NoQuery)
    }

    fn values(&self) -> Vec<Option<String>> {
        Vec::new()
    }
}

impl QueryValue for bool {
    const JSON_TYPE: &str = "boolean";

    fn read(name: &str, pairs: &QueryPairs) -> Result<bool, Refusal> {
        Ok(!matches!(find(name, pairs), None | Some("0" | "false")))
    }

    fn text(&self) -> Option<String> {
        self.then(|| "1".to_owned())
    }
}

impl<T: Parameter> QueryValue for Option<T> {
    const JSON_TYPE: &str = T::JSON_TYPE;

    fn read(name: &str, pairs: &QueryPairs) -> Result<Option<T>, Refusal> {
        let Some(text) = find(name, pairs) else { return Ok(None) };
        match T::read(text) {
            Ok(value) => Ok(Some(value)),
            Err(reason) => {
                Err(RefusalCode::Invalid.because(format!("?{name} cannot be read: {reason}.")))
            }
        }
    }

    fn text(&self) -> Option<String> {
        self.as_ref().map(T::to_string)
    }
}

fn find<'a>(name: &str, pairs: &'a QueryPairs) -> Option<&'a str> {
    let (_, value) = pairs.iter().find(|(key, _)| key == name)?;
    Some(value)
}

/// Declares queries. Each field has its name in the address, and one line of documentation, which
/// the OpenAPI document repeats. A last field `..name: Type` takes in another query's parameters.
macro_rules! queries {
    ($(
        $(#[$doc:meta])*
        pub struct $query:ident {
            $(#[doc = $meaning:literal] $name:literal => $field:ident: $type:ty,)+
            $(..$shared:ident: $shared_type:ty,)?
        }
    )+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        pub struct $query {
            $(#[doc = $meaning] pub $field: $type,)+
            $(pub $shared: $shared_type,)?
        }

        impl Query for $query {
            fn fields() -> Vec<QueryField> {
                let own = [$(QueryField {
                    name: $name,
                    json_type: <$type as QueryValue>::JSON_TYPE,
                    meaning: $meaning.trim_ascii(),
                }),+];
                own.into_iter()$(.chain(<$shared_type>::fields()))?.collect()
            }

            fn read(pairs: &QueryPairs) -> Result<Self, Refusal> {
                Ok($query {
                    $($field: QueryValue::read($name, pairs)?,)+
                    $($shared: Query::read(pairs)?,)?
                })
            }

            fn values(&self) -> Vec<Option<String>> {
                let own = [$(self.$field.text()),+];
                own.into_iter()$(.chain(self.$shared.values()))?.collect()
            }
        }
    )+};
}

pub(in crate::model::api) use queries;

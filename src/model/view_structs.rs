//! The one way to declare the structs that the API answers with.

/// Gives each struct the traits that a reply needs: JSON both ways, and a schema.
macro_rules! views {
    ($($(#[$doc:meta])* pub struct $name:ident $fields:tt)+) => {$(
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$doc])*
        pub struct $name $fields
    )+};
}

pub(super) use views;

//! The values that stand in an endpoint's path, such as the card in `/api/cards/{ref}`.

use std::fmt::Display;

use crate::model::board::checklist::StepId;
use crate::model::board::story_map::MapPartKind;
use crate::model::evidence::Experiment;
use crate::model::flow::metrics::Period;
use crate::model::ids::{
    AttachmentId, AttemptId, CardRef, JobId, KeyId, PartId, ReviewCommentId, RuleId, RunId, TaskId,
    TextVersionId,
};
use crate::model::refusal::{Refusal, RefusalCode};

/// A value that can stand in a path or a query.
pub trait Parameter: Display + Sized {
    /// Its type in a JSON schema.
    const JSON_TYPE: &str;

    /// Reads it, or says in a clause why the text is not one.
    fn read(text: &str) -> Result<Self, String>;
}

/// All the values in a path, in order: none, one, or a pair.
pub trait Path: Sized {
    const COUNT: usize;

    /// Reads `COUNT` values. One that cannot be read names nothing, and so is not found.
    fn read(values: &[String]) -> Result<Self, Refusal>;
}

/// A path that has at least one value.
pub trait PathWithValues {
    type First: Parameter;
    type Rest;
}

/// A value that a client may give for a parameter of the type `T`.
pub trait PathArgument<T>: Display {}

impl<T: Parameter> PathArgument<T> for T {}
impl PathArgument<String> for str {}
impl PathArgument<CardName> for CardRef {}

/// A card as a person or a program names it: `RLY-12`, `rly12` or `12`. Only the board can read it.
pub type CardName = String;

/// The path has no values, or the request has been given them all.
pub struct NoPath;

impl Path for NoPath {
    const COUNT: usize = 0;

    fn read(_: &[String]) -> Result<Self, Refusal> {
        Ok(NoPath)
    }
}

impl<T: Parameter> Path for T {
    const COUNT: usize = 1;

    fn read(values: &[String]) -> Result<Self, Refusal> {
        T::read(&values[0]).map_err(|reason| RefusalCode::NotFound.because(reason + "."))
    }
}

impl<A: Parameter, B: Parameter> Path for (A, B) {
    const COUNT: usize = 2;

    fn read(values: &[String]) -> Result<Self, Refusal> {
        let first = <A as Path>::read(&values[..1])?;
        let second = <B as Path>::read(&values[1..])?;
        Ok((first, second))
    }
}

impl<T: Parameter> PathWithValues for T {
    type First = T;
    type Rest = NoPath;
}

impl<A: Parameter, B: Parameter> PathWithValues for (A, B) {
    type First = A;
    type Rest = B;
}

macro_rules! parameters {
    ($json_type:literal, $($name:ty),+ => $read:expr) => {$(
        impl Parameter for $name {
            const JSON_TYPE: &str = $json_type;

            fn read(text: &str) -> Result<Self, String> {
                $read(text)
            }
        }
    )+};
}

parameters!("string", String => |text: &str| Ok(text.to_owned()));
parameters!("string", JobId => |text: &str| Ok(JobId(text.to_owned())));
parameters!("string", Experiment, MapPartKind, Period, StepId => str::parse);
parameters!("integer", u32, u64, usize => |text: &str| {
    text.parse().map_err(|_| format!("{text:?} is not a whole number"))
});
parameters!("integer", AttachmentId, AttemptId, KeyId, PartId, RunId, TaskId, TextVersionId =>
    |text| row_id(text).map(Self));
parameters!("integer", ReviewCommentId, RuleId => |text| row_id(text).map(Self));

fn row_id(text: &str) -> Result<i64, String> {
    text.parse().map_err(|_| format!("{text:?} is not an id, which is a number"))
}

//! How the model's values are written in SQLite columns.

use crate::model::board::story_map::MapPartKind;

use crate::model::webhooks::notification::{ChannelKind, DeliveryState, NotificationEvent};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, Null, ToSql, ToSqlOutput, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::board::access::Role;
use crate::model::board::stage::{Category, StageType};
use crate::model::card::review::Side;
use crate::model::card::talk::TalkTurnEnding;
use crate::model::card::text_version::TextField;
use crate::model::card::timeline::EntryType;
use crate::model::card::{CardStatus, OwnerKind};
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::*;
use crate::model::preview::PreviewEnding;
use crate::model::protocol::JobKind;
use crate::model::run::failure::FailureCode;
use crate::model::run::job::JobState;
use crate::model::run::{FanOutBranchState, Outcome, ParkedReason, QuestionState, RunStatus};
use crate::model::stack::RestackEnding;
use crate::model::terminal::{TerminalEnding, TerminalMode, TerminalWork};
use crate::model::time::Time;
use crate::model::workspace::BranchOrigin;

macro_rules! as_inner_value {
    ($($name:ident),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                self.0.to_sql()
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                FromSql::column_result(value).map($name)
            }
        }
    )+};
}

macro_rules! as_checked_text {
    ($($name:ident),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                Ok(self.as_str().into())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(|error: InvalidId| FromSqlError::Other(error.into()))
            }
        }
    )+};
}

macro_rules! as_word {
    ($($name:ident),+) => {
        #[cfg(test)]
        pub const STORED_VOCABULARIES: &[&[&str]] = &[$($name::WORDS),+];
        $(
            impl ToSql for $name {
                fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                    Ok(self.as_str().into())
                }
            }

            impl FromSql for $name {
                fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                    value.as_str()?.parse().map_err(|reason: String| FromSqlError::Other(reason.into()))
                }
            }
        )+
    };
}

as_inner_value! {
    AttachmentId, AttemptId, CardId, EntryId, FanOutBranchId, JobId, KeyId, PartId, RepoId, RunId,
    RunnerId, StageId, TaskId, TextVersionId, Time, UncheckedCommitId, UserId, WorkspaceId,
    ReviewCommentId, RuleId
}

as_checked_text! { BranchName, CardRef, CommitId }

as_word! {
    BranchOrigin, Category, ChannelKind, DeliveryState, EntryType, NotificationEvent, FanOutBranchState, Isolation,
    JobKind, JobState, NodeType, Outcome, OwnerKind, ParkedReason, MapPartKind, QuestionState, Role,
    RunStatus, Side, StageType, CardStatus, TalkTurnEnding, PreviewEnding, TextField, FailureCode,
    RestackEnding, TerminalEnding, TerminalMode, TerminalWork
}

/// A value kept as JSON text, with SQL's NULL for JSON's null.
pub struct JsonColumn<T>(pub T);

impl<T: Serialize> ToSql for JsonColumn<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match serde_json::to_string(&self.0) {
            Ok(text) if text == "null" => Ok(Null.into()),
            Ok(text) => Ok(text.into()),
            Err(error) => Err(rusqlite::Error::ToSqlConversionFailure(error.into())),
        }
    }
}

impl<T: DeserializeOwned> FromSql for JsonColumn<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = value.as_str_or_null()?.unwrap_or("null");
        serde_json::from_str(text)
            .map(JsonColumn)
            .map_err(|error| FromSqlError::Other(error.into()))
    }
}

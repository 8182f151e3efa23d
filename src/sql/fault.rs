//! Why a statement did not run.

use std::time::Duration;

use rusqlite::{Error, ErrorCode};

use crate::units::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Statement,
    TimeLimit,
    /// The file is damaged or locked, or the disk is full.
    Storage,
}

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub cause: Cause,
    pub message: String,
    /// The byte of the statement at which SQLite gave up.
    pub offset: Option<usize>,
}

pub(super) const READ_ONLY: &str = "not authorized: SQL may only read, and cannot attach or write files";

impl Fault {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { cause: Cause::Statement, message: message.into(), offset: None }
    }

    pub(super) fn time_limit(limit: Duration) -> Self {
        let limit = Nanos(limit.as_nanos().try_into().unwrap_or(i64::MAX));
        Self { cause: Cause::TimeLimit, ..Self::new(format!("interrupted at the time limit of {limit}")) }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        use ErrorCode::*;
        match (error.sqlite_error_code(), error) {
            (Some(AuthorizationForStatementDenied | ReadOnly), _) => Self::new(READ_ONLY),
            (_, Error::SqlInputError { msg, offset, .. }) => {
                Self { offset: offset.try_into().ok(), ..Self::new(msg) }
            }
            (_, Error::MultipleStatement) => Self::new("only one statement can run at a time"),
            (_, Error::Empty) => Self::new("there is no statement"),
            (
                Some(
                    DatabaseCorrupt | NotADatabase | DatabaseBusy | DatabaseLocked | DiskFull
                    | SystemIoFailure | CannotOpen,
                ),
                error,
            ) => Self { cause: Cause::Storage, ..Self::new(error.to_string()) },
            (_, error) => Self::new(error.to_string()),
        }
    }
}

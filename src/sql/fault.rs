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
    /// Continues the message: `; did you mean …`.
    pub advice: String,
    /// The byte of the statement at which SQLite gave up.
    pub offset: Option<usize>,
}

/// How much of a long line is shown on each side of an error.
const CONTEXT_CHARACTERS: usize = 60;

pub(super) const READ_ONLY: &str = "not authorized: SQL may only read, and cannot attach or write files";

impl Fault {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { cause: Cause::Statement, message: message.into(), advice: String::new(), offset: None }
    }

    pub fn lacks_table(&self) -> bool {
        self.message.starts_with("no such table")
    }

    /// The name in double quotes that matches no column.
    pub(super) fn double_quoted(&self) -> Option<&str> {
        Some(self.message.strip_prefix("no such column: \"")?.rsplit_once("\" - ")?.0)
    }

    /// The message, with the line of the statement and a mark under the place.
    pub fn explain(&self, sql: &str) -> String {
        let Self { message, advice, .. } = self;
        let Some((before, after)) = self.offset.and_then(|offset| sql.split_at_checked(offset)) else {
            return format!("{message}{advice}");
        };
        let plain = |c: char| if c.is_control() { ' ' } else { c };
        let left: Vec<char> = before.rsplit('\n').next().unwrap_or_default().chars().map(plain).collect();
        let (line, column) = (before.matches('\n').count() + 1, left.len() + 1);
        let left = &left[left.len().saturating_sub(CONTEXT_CHARACTERS)..];
        let right = after.lines().next().unwrap_or_default().chars().map(plain).take(CONTEXT_CHARACTERS);
        let excerpt: String = left.iter().copied().chain(right).collect();
        let indent = " ".repeat(left.len());
        format!("line {line}, column {column} of the SQL: {message}{advice}\n  {excerpt}\n  {indent}^")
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
            (_, Error::InvalidParameterCount(..)) => Self::new("a rule's SQL cannot have parameters"),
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

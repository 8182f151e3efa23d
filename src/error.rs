//! The one error type. Its message names the file, the place and the cause.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a capture could not be read or a request could not be met.
#[derive(Debug, thiserror::Error)]
#[error("{}{message}", path.as_ref().map(|path| format!("{}: ", path.display())).unwrap_or_default())]
pub struct Error {
    path: Option<PathBuf>,
    message: String,
    closed_pipe: bool,
}

impl Error {
    /// A request that cannot be met, whatever the files hold.
    pub(crate) fn usage(message: impl Display) -> Self {
        Self { path: None, message: message.to_string(), closed_pipe: false }
    }

    /// A fault in, or with, one file.
    pub(crate) fn file(path: &Path, message: impl Display) -> Self {
        Self { path: Some(path.to_owned()), ..Self::usage(message) }
    }

    /// A failed write of a result.
    pub(crate) fn writing(error: io::Error) -> Self {
        Self {
            closed_pipe: error.kind() == io::ErrorKind::BrokenPipe,
            ..Self::usage(format!("cannot write the result: {error}"))
        }
    }

    /// Ends the command as a closed pipe does: at once, quietly and with success.
    pub(crate) fn nothing_more_to_print() -> Self {
        Self::writing(io::ErrorKind::BrokenPipe.into())
    }

    /// The file at fault, if there is one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The cause, without the file's name.
    pub(crate) fn cause(&self) -> &str {
        &self.message
    }

    pub(crate) fn is_closed_pipe(&self) -> bool {
        self.closed_pipe
    }
}

/// Names the file in another library's error.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::file(path, error))
    }
}

/// `; did you mean "x"?` for the known word nearest to a misspelt one, or nothing.
pub(crate) fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const SIMILAR_ENOUGH: f64 = 0.7;
    let word = word.to_lowercase();
    known
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity > SIMILAR_ENOUGH)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| format!("; did you mean \"{candidate}\"?"))
        .unwrap_or_default()
}

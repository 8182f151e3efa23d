//! A copy of a rocpd database without what identifies its author.
//!
//! The copy is built row by row in a new file, so nothing from the original's free pages, log or
//! journal can reach it.

mod copy;
mod key;
mod private;
mod redact;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use self::key::Key;
use self::redact::Redactor;
use crate::error::{Error, InFile, Result};
use crate::output::file::Staged;
use crate::read::Trace;

const VERIFY_CHUNK_BYTES: u64 = 4 << 20;

pub(crate) struct Scrubbed {
    /// How many environment variables are gone, over all processes.
    pub variables: usize,
    /// How many other texts had a part replaced.
    pub texts: usize,
    pub warnings: Vec<String>,
}

pub(crate) fn scrub(input: &Path, output: &Path) -> Result<Scrubbed> {
    if input.is_dir() {
        return Err(Error::file(input, "is a directory; scrub takes one rocpd database at a time"));
    }
    let trace = Trace::open(&[input.to_owned()])?;
    let is_one_rocpd = trace.processes().all(|process| process.format == "rocpd" && process.path == input);
    let location = (trace.database_of(0).filter(|_| is_one_rocpd))
        .ok_or_else(|| Error::file(input, "is not a rocpd database, which is all that scrub takes"))?;
    let staged = Staged::new(output, &[input.to_owned()])?;

    let mut warnings = Vec::new();
    let key = Key::of_user(&mut warnings)?;
    let source = location.connect()?;
    let unreadable = |error| location.explain(error);
    source.execute_batch("BEGIN").map_err(unreadable)?;
    let schema = copy::Schema::read(&source).map_err(unreadable)?;
    let private = private::collect(&source, &schema).map_err(unreadable)?;
    let mut redactor = Redactor::new(key, private.words, &private.directories).in_file(input)?;
    copy::copy(&source, &schema, &mut redactor, staged.temporary.path()).map_err(|fault| match fault {
        copy::Fault::Source(error) => unreadable(error),
        copy::Fault::Copy(error) => Error::file(output, format!("cannot be written: {error}")),
    })?;
    verify(staged.temporary.path(), &redactor).in_file(output)?;
    staged.commit()?;

    warnings.extend(redactor.warnings());
    warnings.extend(schema.left_out.iter().map(|name| format!("the virtual table {name} was left out")));
    if location.recovered {
        warnings.push("an unfinished write was rolled back in the copy, which no longer shows that".into());
    }
    Ok(Scrubbed { variables: private.variables, texts: redactor.changed_texts, warnings })
}

/// Searches the finished file's bytes, whatever structure they belong to.
fn verify(path: &Path, redactor: &Redactor) -> Result<(), Box<dyn std::error::Error>> {
    let Some((forbidden, longest)) = redactor.forbidden()? else { return Ok(()) };
    let (mut file, mut window) = (File::open(path)?, Vec::new());
    while file.by_ref().take(VERIFY_CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        if forbidden.is_match(&window) {
            let cause = "was not written: private text remains where it cannot be replaced, such as in the \
                         name or definition of a table or view";
            return Err(cause.into());
        }
        window.drain(..window.len().saturating_sub(longest));
    }
    Ok(())
}

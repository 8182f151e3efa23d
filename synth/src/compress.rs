//! Compresses written captures.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Result;
use crate::source::create;

/// Replaces a file by `<file>.gz` and returns that path. Given a directory, replaces every
/// file under it and returns the directory.
pub fn gzip(path: impl AsRef<Path>) -> Result<PathBuf> {
    replace(path.as_ref(), "gz", |input, output| {
        let mut encoder = flate2::write::GzEncoder::new(output, flate2::Compression::fast());
        io::copy(input, &mut encoder)?;
        encoder.try_finish()
    })
}

/// As [`gzip`], for `<file>.zst`.
pub fn zstd(path: impl AsRef<Path>) -> Result<PathBuf> {
    replace(path.as_ref(), "zst", |input, output| zstd::stream::copy_encode(input, output, 1))
}

type Encode = fn(&mut File, &mut dyn Write) -> io::Result<()>;

fn replace(path: &Path, extension: &str, encode: Encode) -> Result<PathBuf> {
    if path.is_dir() {
        // Listed first, so that the new files are not visited.
        for entry in fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()? {
            replace(&entry.path(), extension, encode)?;
        }
        return Ok(path.into());
    }
    let mut input = File::open(path)?;
    let compressed = path.with_added_extension(extension);
    let mut output = create(&compressed)?;
    encode(&mut input, &mut output)?;
    output.flush()?;
    fs::remove_file(path)?;
    Ok(compressed)
}

//! Databases in every state that SQLite leaves them in. Reading changes nothing in their folder.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rocvet_synth::{Format, Run, gzip};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::support::{Ran, command, rocvet, scratch};

/// One kernel of 100 ns.
fn database(dir: &TempDir) -> PathBuf {
    let mut run = Run::new(7);
    run.kernel("gemm", 1000, 1100);
    run.write(Format::Rocpd, dir).unwrap()
}

/// Makes the kernel 50 ns longer, after `setup`.
fn writer(path: &Path, setup: &str) -> Connection {
    let connection = Connection::open(path).unwrap();
    let find = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'rocpd_kernel_dispatch%'";
    let table: String = connection.query_row(find, [], |row| row.get(0)).unwrap();
    let update = format!(r#"PRAGMA synchronous = OFF; {setup}; UPDATE "{table}" SET "end" = "end" + 50"#);
    connection.execute_batch(&update).unwrap();
    connection
}

fn files(directory: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// The directory's own time shows a file that came and went.
fn snapshot(directory: &Path) -> (SystemTime, Vec<(PathBuf, Vec<u8>)>) {
    let contents = files(directory).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect();
    (directory.metadata().unwrap().modified().unwrap(), contents)
}

/// The files as a crash at this moment would leave them.
fn crashed(dir: &TempDir) -> TempDir {
    let copy = scratch();
    for file in files(dir.path()) {
        fs::copy(&file, copy.path().join(file.file_name().unwrap())).unwrap();
    }
    copy
}

#[track_caller]
fn reads_untouched(directory: &Path, total_ns: i64) -> Ran {
    let (before, temporary) = (snapshot(directory), scratch());
    let mut summary = command();
    summary.env("TMPDIR", temporary.path()).args(["summary", "--format", "json"]).arg(directory);
    let ran = Ran::of(&mut summary).exits(0);
    assert_eq!(ran.json()["kernel_total_ns"], total_ns);
    assert!(snapshot(directory) == before, "{:?} changed", files(directory));
    assert_eq!(files(temporary.path()), [] as [PathBuf; 0]);
    ran
}

#[test]
fn wal_mode_without_a_log() {
    let dir = scratch();
    drop(writer(&database(&dir), "PRAGMA journal_mode = WAL"));
    assert_eq!(files(dir.path()).len(), 1);
    reads_untouched(dir.path(), 150);
}

#[test]
fn rows_that_are_only_in_the_log() {
    let dir = scratch();
    let path = database(&dir);
    let _still_open = writer(&path, "PRAGMA journal_mode = WAL");
    assert_eq!(files(dir.path()).len(), 3);
    reads_untouched(dir.path(), 150);
    reads_untouched(crashed(&dir).path(), 150);
    let elsewhere = scratch();
    symlink(&path, elsewhere.path().join("link.db")).unwrap();
    reads_untouched(elsewhere.path(), 150);
}

#[test]
fn a_hot_journal_is_rolled_back_in_a_copy() {
    let dir = scratch();
    let path = database(&dir);
    let committed = fs::read(&path).unwrap();
    let unfinished = writer(&path, "BEGIN");
    unfinished.cache_flush().unwrap();
    let crashed = crashed(&dir);
    assert!(fs::read(&path).unwrap() != committed);
    reads_untouched(crashed.path(), 100).complains("1 unfinished write rolled back");
    rocvet!["check", crashed.path()].exits(1).prints("unfinished write");
}

#[test]
fn a_journal_that_was_kept_after_its_commit_is_no_fault() {
    let dir = scratch();
    drop(writer(&database(&dir), "PRAGMA journal_mode = PERSIST"));
    assert_eq!(files(dir.path()).len(), 2);
    assert_eq!(reads_untouched(dir.path(), 150).stderr, "");
}

#[test]
fn a_writer_that_has_not_committed_is_not_seen() {
    let dir = scratch();
    let path = database(&dir);
    let _writer = writer(&path, "BEGIN IMMEDIATE");
    assert_eq!(super::summary(&path)["kernel_total_ns"], 100);
}

#[test]
fn a_writer_that_holds_the_lock_is_named() {
    let dir = scratch();
    let path = database(&dir);
    let writer = writer(&path, "BEGIN EXCLUSIVE");
    rocvet!["summary", path].exits(2).complains("is locked by a program that is writing to it");
    writer.execute_batch("COMMIT").unwrap();
    reads_untouched(dir.path(), 150);
}

#[test]
fn a_read_only_folder() {
    let dir = scratch();
    let _still_open = writer(&database(&dir), "PRAGMA journal_mode = WAL");
    let dir = crashed(&dir);
    let protect = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    files(dir.path()).iter().for_each(|file| protect(file, 0o444));
    protect(dir.path(), 0o555);
    reads_untouched(dir.path(), 150);
    protect(dir.path(), 0o755);
}

#[test]
fn a_packed_database_leaves_no_copy() {
    let dir = scratch();
    gzip(database(&dir)).unwrap();
    reads_untouched(dir.path(), 100);
}

#[test]
fn odd_characters_in_the_path() {
    let dir = scratch();
    let original = database(&dir);
    for name in [&b"a b?mode=rw#c"[..], b"100%25 'x' \"y\"", "file:é:[1]*\n".as_bytes(), b"latin\xe9"] {
        let directory = dir.path().join(OsStr::from_bytes(name));
        fs::create_dir(&directory).unwrap();
        fs::copy(&original, directory.join(OsStr::from_bytes(name))).unwrap();
        reads_untouched(&directory, 100);
    }
}

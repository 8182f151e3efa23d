//! Most of a rule's queries count the rows of its table that meet a condition. The table is
//! usually a view that is slow to evaluate, so they are all counted in one pass.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::read::sqlite::quoted;
use crate::sql::Sandbox;

static COUNTING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)^\s*select\s+count\(\*\)(?:\s+as\s+count)?\s+from\s+(\w+)(?:\s+where\b|[\s;]*$)";
    Regex::new(pattern).expect("the pattern is a constant")
});

pub(super) struct Counts<'a> {
    pub rows: i64,
    /// By statement.
    pub answers: FxHashMap<&'a str, i64>,
}

/// What a statement counts in `table`, if that is all that it does.
fn condition<'a>(sql: &'a str, table: &str) -> Option<&'a str> {
    let found = COUNTING.captures(sql).filter(|found| found[1] == *table)?;
    let rest = sql[found.get_match().end()..]
        .trim_end_matches(|last: char| last == ';' || last.is_ascii_whitespace());
    Some(if rest.is_empty() { "1" } else { rest })
}

/// `None` if there is nothing to gain or anything goes wrong, as with a `GROUP BY` after the
/// condition. Each statement then runs on its own, and gives its own answer or error.
pub(super) fn in_one_pass<'a>(
    sandbox: &Sandbox,
    table: &str,
    statements: &'a [String],
) -> Option<Counts<'a>> {
    let is_plain = |sql| sandbox.prepare(sql).is_ok() && !sandbox.reads_environment();
    let counting: Vec<(&str, &str)> = statements
        .iter()
        .filter_map(|sql| Some((sql.as_str(), condition(sql, table).filter(|_| is_plain(sql))?)))
        .collect();
    if counting.is_empty() {
        return None;
    }
    // The line break ends a comment.
    let columns: String =
        counting.iter().map(|(_, condition)| format!(", count(*) FILTER (WHERE {condition}\n)")).collect();
    let mut statement = sandbox.prepare(&format!("SELECT count(*){columns} FROM {}", quoted(table))).ok()?;
    let read = |row: &rusqlite::Row| {
        let answers =
            counting.iter().zip(1..).map(|((sql, _), column): (_, usize)| Ok((*sql, row.get(column)?)));
        Ok(Counts { rows: row.get(0)?, answers: answers.collect::<rusqlite::Result<_>>()? })
    };
    statement.query_row([], read).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::sqlite::Location;
    use crate::sql::Environment;

    #[test]
    fn only_plain_counts_of_the_table_are_answered_together() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("t.db");
        let fill = "CREATE TABLE t (a); INSERT INTO t VALUES (1), (2), (2), (NULL); CREATE TABLE u (a)";
        rusqlite::Connection::open(&path).unwrap().execute_batch(fill).unwrap();
        let sandbox = Sandbox::open(Some(&Location::find(&path).unwrap()), Environment::Testable).unwrap();
        let answer = |sql: &str| {
            let statements = [sql.to_owned(), "SELECT count(*) FROM t WHERE a = 1".to_owned()];
            let counts = in_one_pass(&sandbox, "t", &statements)?;
            assert_eq!((counts.rows, counts.answers[&*statements[1]]), (4, 1));
            counts.answers.get(sql).copied()
        };
        for (sql, expected) in [
            ("SELECT COUNT(*) as count FROM t", Some(4)),
            ("select count(*) from t where a IS NULL or 0;", Some(1)),
            ("SELECT count(*) FROM t WHERE t.a = (SELECT max(a) FROM t) -- é)", Some(2)),
            ("SELECT count(*) FROM u WHERE a = 1", None),
            ("SELECT count(*) FROM t JOIN u WHERE t.a = 1", None),
            ("SELECT count(*) FROM t WHERE a > 0 GROUP BY a", None),
            ("SELECT count(*) FROM t WHERE a > 0 LIMIT 0", None),
            ("SELECT count(*) FROM t WHERE a = 1) + (1", None),
            ("SELECT count(*) FROM t WHERE", None),
            ("SELECT count(*) FROM t WHERE json('x' || a)", None),
        ] {
            assert_eq!(answer(sql), expected, "{sql}");
        }
    }
}

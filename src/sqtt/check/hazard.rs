//! `s_ttracedata` reads `m0`, and must not do so in the slot right after `m0` is written.

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    WriteM0,
    Nop0,
    Trace,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Violation {
    pub(super) line: usize,
    /// The `s_ttracedata` and the two instructions before it.
    pub(super) context: String,
}

/// What precedes each `s_ttracedata` of one file.
#[derive(Debug, Default)]
pub(super) struct Traces {
    /// Those right after `s_mov_b32 m0` and `s_nop 0`.
    pub(super) spaced: usize,
    /// Those right after `s_mov_b32 m0`.
    pub(super) adjacent: Vec<Violation>,
    /// All that are not spaced, the adjacent ones included.
    pub(super) unspaced: Vec<Violation>,
}

pub(super) fn scan(assembly: &str) -> Traces {
    use Operation::{Nop0, Other, Trace, WriteM0};
    let code = without_comments(assembly);
    let mut traces = Traces::default();
    let mut before = [(Other, ""); 2];
    for (index, line) in code.lines().enumerate() {
        let text = without_labels(line);
        if text.is_empty() || text.starts_with(['.', '#']) {
            continue;
        }
        let operation = classify(text);
        let [(first, first_text), (second, second_text)] = before;
        before = [(second, second_text), (operation, text)];
        if operation != Trace {
            continue;
        }
        if (first, second) == (WriteM0, Nop0) {
            traces.spaced += 1;
            continue;
        }
        let shown = [first_text, second_text, text].into_iter().filter(|text| !text.is_empty());
        let violation = Violation { line: index + 1, context: shown.collect::<Vec<_>>().join(" / ") };
        if second == WriteM0 {
            traces.adjacent.push(violation.clone());
        }
        traces.unspaced.push(violation);
    }
    traces
}

fn classify(instruction: &str) -> Operation {
    let mut words = instruction.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let (mnemonic, operand) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
    let digits = operand.strip_prefix("0x").unwrap_or(operand);
    let is = |name: &str| mnemonic.eq_ignore_ascii_case(name);
    if is("s_ttracedata") {
        Operation::Trace
    } else if is("s_mov_b32") && operand.eq_ignore_ascii_case("m0") {
        Operation::WriteM0
    } else if is("s_nop") && digits.parse() == Ok(0_u32) {
        Operation::Nop0
    } else {
        Operation::Other
    }
}

/// Labels can share a line with an instruction. A disassembler's look like `0000 <name>:`.
fn without_labels(line: &str) -> &str {
    let mut rest = line.trim();
    while let Some((label, after)) = rest.split_once(':') {
        if label.is_empty() || !label.chars().all(|c| c.is_alphanumeric() || "_.$@".contains(c)) {
            break;
        }
        rest = after.trim_start();
    }
    if rest.ends_with(':') { "" } else { rest }
}

/// Drops `;`, `//` and `/* */` comments, and keeps every line where it is.
fn without_comments(assembly: &str) -> String {
    static TOKEN: std::sync::LazyLock<Option<regex::Regex>> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r#""(?:[^"\\\n]|\\.)*"|;.*|//.*|(?m:^[ \t]*#.*)|/\*(?s:.*?)(?:\*/|\z)"#).ok()
    });
    let Some(token) = TOKEN.as_ref() else { return assembly.to_owned() };
    let kept = token.replace_all(assembly, |found: &regex::Captures| match &found[0] {
        // A string is matched only so that comment marks inside it are passed over.
        string if string.starts_with('"') => string.to_owned(),
        // Matched once, or each `/*` would be a search to the end of the file.
        unclosed if unclosed.starts_with("/*") && !unclosed.ends_with("*/") => unclosed.to_owned(),
        comment => format!(" {}", "\n".repeat(comment.matches('\n').count())),
    });
    kept.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(violations: &[Violation]) -> Vec<usize> {
        violations.iter().map(|violation| violation.line).collect()
    }

    #[test]
    fn comments_labels_and_directives_do_not_separate_instructions() {
        let filler =
            "; s_nop 0\n.LBB0_1: ; %loop\n\t.loc 1 2 3\n/* s_nop 0\ns_nop 0 */\n// x\n0010 <f(int)>:\n# y\n";
        let traces = scan(&format!("s_mov_b32 m0, s1\n{filler}.L2: s_ttracedata ; here\n"));
        assert_eq!(lines(&traces.adjacent), [10]);
        let traces = scan(&format!("\ts_mov_b32 m0,s1\r\n{filler}top: s_nop 0x0\n{filler}s_ttracedata\r\n"));
        assert_eq!((traces.spaced, traces.unspaced.len()), (1, 0));
    }

    #[test]
    fn a_comment_mark_in_a_string_hides_nothing() {
        let traces = scan(".file \"/*\"\ns_mov_b32 m0, 1\ns_ttracedata\n.file \"*/\"");
        assert_eq!(lines(&traces.adjacent), [3]);
    }

    #[test]
    fn an_unclosed_comment_hides_nothing() {
        assert_eq!(lines(&scan("/* a\ns_mov_b32 m0, 1\ns_ttracedata").adjacent), [3]);
    }

    #[test]
    fn the_immediate_form_is_another_instruction() {
        let traces = scan("s_mov_b32 m0, 1\ns_ttracedata_imm 1\n");
        assert_eq!((traces.spaced, traces.unspaced.len()), (0, 0));
    }

    #[test]
    fn near_misses_are_unspaced_but_not_adjacent() {
        for before in [
            "s_mov_b32 m0, 1\ns_nop 1",
            "s_mov_b32 s0, m0\ns_nop 0",
            "s_mov_b32 m0, 1\ns_add_u32 s0, s0, 1",
            "\n",
        ] {
            let traces = scan(&format!("{before}\ns_ttracedata"));
            assert_eq!((lines(&traces.unspaced), traces.adjacent.len()), (vec![3], 0), "{before}");
        }
    }
}

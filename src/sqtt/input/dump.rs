//! Function maps saved as text: the section's own bytes, or what `objdump -s` and `readelf` print.

use crate::sqtt::funcmap::{Content, FuncMap};

/// `None` when the text is something else, such as compiler output.
pub(super) fn parse(text: &str) -> Result<Option<FuncMap>, String> {
    let after = |heading: &str| {
        let start = text.find(heading)? + heading.len();
        Some(text.get(start..)?.lines().skip(1).take_while(|line| line.starts_with([' ', '[', '0'])))
    };
    let hex =
        after("Contents of section .sqtt_funcmap:").or_else(|| after("Hex dump of section '.sqtt_funcmap':"));
    if let Some(lines) = hex {
        return Ok(Some(FuncMap::parse(&from_hex_dump(lines)?)));
    }
    if let Some(lines) = after("String dump of section '.sqtt_funcmap':") {
        return Ok(Some(FuncMap::parse(&from_string_dump(lines)?)));
    }
    Ok(is_map(text).then(|| FuncMap::parse(text)))
}

/// What objdump, readelf and objcopy leave when there is nothing to dump. Taken for compiler
/// output, it would pass every rejection.
pub(super) fn says_section_is_missing(text: &str) -> bool {
    let is_complaint = |line: &str| {
        line.contains("'.sqtt_funcmap'")
            && ["not found", "not find", "not exist"].iter().any(|words| line.contains(words))
    };
    let mut lines = text.lines().filter(|line| !line.trim().is_empty()).peekable();
    lines.peek().is_some() && lines.all(|line| line.contains("file format elf") || is_complaint(line))
}

/// One sound row is enough, so that a damaged map is still checked as a map. A kernel row does not
/// count alone, since a diagnostic about `K:\src\a.hip` would pass for one.
fn is_map(text: &str) -> bool {
    let has_prefix =
        |row: &&str| matches!(row.as_bytes(), [b'F' | b'K' | b'U' | b'P' | b'R' | b'W' | b'M', b':', ..]);
    let rows = || text.split(['\n', '\0']).map(str::trim).filter(|row| !row.is_empty());
    let is_path = |row: &&str| matches!(row.as_bytes(), [_, _, b'\\' | b'/', ..]);
    let candidates = rows().filter(has_prefix).filter(|row| !is_path(row));
    let is_sound =
        |row| FuncMap::parse(row).rows.iter().any(|row| !matches!(row.content, Content::Malformed(_)));
    let count = candidates.clone().count();
    (count > 0 && count == rows().count())
        || (count * 4 >= rows().count() && candidates.into_iter().any(is_sound))
}

/// Each line is an address, up to four groups of hex digits, and the same bytes as text.
fn from_hex_dump<'a>(lines: impl Iterator<Item = &'a str>) -> Result<String, String> {
    const HEX_COLUMNS: usize = 4 * 8 + 3;
    let mut bytes = Vec::new();
    for line in lines.filter(|line| !line.trim().is_empty()) {
        let bad = || format!("cannot read this line of the hex dump: {line}");
        let (_, rest) = line.trim_start().split_once(' ').ok_or_else(bad)?;
        let digits: Vec<char> = rest.chars().take(HEX_COLUMNS).filter(|&digit| digit != ' ').collect();
        for pair in digits.chunks(2) {
            let pair: String = pair.iter().collect();
            bytes.push(u8::from_str_radix(&pair, 16).ok().filter(|_| pair.len() == 2).ok_or_else(bad)?);
        }
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// GNU readelf writes a newline as `\n` or `^J`; LLVM's writes a dot, as in a file name.
fn from_string_dump<'a>(lines: impl Iterator<Item = &'a str>) -> Result<String, String> {
    let mut text = String::new();
    for line in lines.map(str::trim).filter(|line| !line.is_empty()) {
        let rows =
            line.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(line, |(_, rows)| rows);
        let Some(rows) = rows.strip_suffix("\\n").or_else(|| rows.strip_suffix("^J")) else {
            return Err("this string dump has lost the ends of its rows, as `llvm-readelf -p` does; \
                        give the binary itself, or the output of `llvm-readelf -x`"
                .to_owned());
        };
        text += &rows.replace("^J", "\n");
        text.push('\n');
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn maps_are_told_from_compiler_output() {
        for map in ["K:kernel\n\0", "F:x:broken\n", "a title\nU:1:a\nnoise\n"] {
            assert!(parse(map).unwrap().is_some(), "{map}");
        }
        for other in ["", "K:\\src\\a.hip:3: error: no\n", "main:\n\ts_endpgm\n", "F: warning\nnote\n"] {
            assert!(parse(other).unwrap().is_none(), "{other}");
        }
    }

    #[test]
    fn text_beside_a_short_hex_line_is_not_read_as_hex() {
        let dump = "Hex dump of section '.sqtt_funcmap':\n  0x00000000 553a313a 61626364 0a00              U:1:abcd..\n";
        assert_eq!(parse(dump).unwrap(), Some(FuncMap::parse("U:1:abcd\n")));
        let llvm = dump.replace("\n  0x", "\n0x");
        assert_eq!(parse(&llvm).unwrap(), Some(FuncMap::parse("U:1:abcd\n")));
    }
}

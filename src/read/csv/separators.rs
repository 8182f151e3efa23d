//! Decimal commas and thousands separators.

/// Marks that group thousands and never start a fraction.
const GROUPING_ONLY: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Whether `whole` is digits in groups of three, as in `12,345,678`.
fn is_grouped_by(whole: &str, mark: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    whole.trim_start_matches(['-', '+']).split_once(mark).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_digits(first)
            && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
    })
}

fn other(mark: char) -> char {
    if mark == ',' { '.' } else { ',' }
}

/// What a number shows of its decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shown {
    Nothing,
    Decimal(char),
    /// As in `1,024`, this mark could start a fraction or group thousands.
    Either(char),
}

impl Shown {
    pub fn by(number: &str) -> Self {
        let Some(last) = number.chars().rfind(|mark| matches!(mark, ',' | '.')) else { return Self::Nothing };
        match (is_grouped_by(number, last), number.matches(last).count()) {
            (true, 1) => Self::Either(last),
            (true, _) => Self::Decimal(other(last)),
            (false, 1) => Self::Decimal(last),
            (false, _) => Self::Nothing,
        }
    }
}

/// The decimal mark of a file with these fields, if those that show one agree.
pub(super) fn decimal_mark<'a>(fields: impl Iterator<Item = &'a str>) -> Option<char> {
    let is_number = |field: &&str| {
        field.starts_with(|digit: char| digit.is_ascii_digit())
            && field.bytes().all(|byte| byte.is_ascii_digit() || b",.eE+-".contains(&byte))
    };
    let mut marks = fields.filter(is_number).filter_map(|field| match Shown::by(field) {
        Shown::Decimal(mark) => Some(mark),
        _ => None,
    });
    marks.next().filter(|first| marks.all(|mark| mark == *first))
}

/// The number with a decimal point and no thousands separators. Separators in the wrong places
/// stay, so that it does not parse.
pub(super) fn normalized(number: &str, decimal: char) -> String {
    let (whole, fraction) = number.split_once(decimal).map_or((number, None), |(a, b)| (a, Some(b)));
    let grouping = GROUPING_ONLY.into_iter().chain([other(decimal)]).find(|mark| is_grouped_by(whole, *mark));
    let whole = grouping.map_or_else(|| whole.to_owned(), |mark| whole.replace(mark, ""));
    fraction.map_or_else(|| whole.clone(), |fraction| format!("{whole}.{fraction}"))
}

/// [`normalized`], for a number whose one mark groups thousands.
pub(super) fn ungrouped(number: &str, mark: char) -> String {
    normalized(number, other(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_shows_its_decimal_mark_unless_one_mark_has_three_digits_after_it() {
        for (number, shown) in [
            ("1024", Shown::Nothing),
            ("1,024", Shown::Either(',')),
            ("-12.500", Shown::Either('.')),
            ("0,125", Shown::Decimal(',')),
            ("1234.500", Shown::Decimal('.')),
            ("1.234.567", Shown::Decimal(',')),
            ("1.234,500", Shown::Decimal(',')),
            ("8,1097E+14", Shown::Decimal(',')),
            ("6.2.1", Shown::Nothing),
        ] {
            assert_eq!(Shown::by(number), shown, "{number}");
        }
    }

    #[test]
    fn only_whole_groups_of_three_are_joined() {
        assert_eq!(normalized("1.234.567,5", ','), "1234567.5");
        assert_eq!(normalized("12\u{a0}345", '.'), "12345");
        assert_eq!(normalized("1,23,4", '.'), "1,23,4");
    }
}

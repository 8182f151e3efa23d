//! The built-in checks and their settings.

use super::{Document, Printable, Tone};
use crate::check::listing::{Listing, Setting};

fn lines(settings: &[Setting]) -> Vec<String> {
    settings.iter().map(|Setting { key, about }| format!("{key}: {about}")).collect()
}

impl Printable for Listing {
    fn document(&self, _rows: usize) -> Document {
        let mut document = Document::default();
        let width = self.checks.iter().map(|check| check.id.len()).max().unwrap_or(0);
        for (is_default, title) in [(true, "Checks that run by default"), (false, "Checks for rule files")] {
            document.finding(title);
            for check in self.checks.iter().filter(|check| check.default == is_default) {
                document.entry(
                    Tone::Good,
                    format!("{:width$}", check.id),
                    check.about,
                    lines(&check.settings),
                );
            }
        }
        document.finding("Settings of every [[check]]");
        for Setting { key, about } in &self.common_settings {
            document.entry(Tone::Good, format!("{key:width$}"), *about, Vec::new());
        }
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        vec!["checks"]
    }
}

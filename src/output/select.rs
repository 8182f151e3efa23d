//! The candidates that `select` tried.

use super::{Document, Printable, Tone};
use crate::check::select::{Selection, Standing};

impl Printable for Selection {
    fn document(&self, _rows: usize) -> Document {
        let mut document = Document::default();
        match &self.selected {
            Some(path) => document.verdict(Tone::Good, format!("Selected {path}")),
            None => document.verdict(Tone::Bad, "No candidate is valid"),
        }
        for candidate in &self.candidates {
            let (tone, label) = match candidate.status {
                Standing::Selected => (Tone::Good, "selected"),
                Standing::Inconclusive => (Tone::Warning, "inconclusive"),
                Standing::Invalid => (Tone::Bad, "invalid"),
                Standing::Unreadable => (Tone::Bad, "unreadable"),
                Standing::Fatal => (Tone::Bad, "fatal"),
            };
            document.entry(tone, label, format!("{}: {}", candidate.path, candidate.reason), Vec::new());
        }
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        vec!["candidates"]
    }
}

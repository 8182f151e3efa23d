//! The sections of the page that show a result as the terminal does. A new one is one entry in
//! [`SECTIONS`].

use serde_json::Value;

use super::blocks::MOST_ROWS;
use crate::analysis::critical_path::{CriticalPath, Scope};
use crate::assess::report::Digest;
use crate::base::parallel;
use crate::output::{Document, Printable};

pub(super) struct Section {
    /// The page's anchor for it.
    pub id: &'static str,
    pub title: &'static str,
    pub document: Document,
    /// What the page's script draws under the first sentences.
    pub plot: Option<Value>,
    /// Whether it stands before the timeline, as the main thing that the capture holds.
    pub leads: bool,
}

impl Section {
    fn of(id: &'static str, title: &'static str, document: Document) -> Self {
        Self { id, title, document, plot: None, leads: false }
    }
}

/// Each gives nothing if the capture has nothing for it.
const SECTIONS: [fn(&Digest) -> Option<Section>; 8] =
    [steps, ranks, critical_path, categories, operators, roofline, counters, unified_memory];

pub(super) fn sections(digest: &Digest) -> Vec<Section> {
    SECTIONS.iter().filter_map(|section| section(digest)).collect()
}

fn steps(Digest { evidence, .. }: &Digest) -> Option<Section> {
    let first = evidence.steps.kinds.first().filter(|_| !evidence.is_serialized())?;
    Some(Section {
        leads: first.kind.is_sure,
        ..Section::of("steps", "Steps", evidence.steps.document(MOST_ROWS))
    })
}

fn ranks(Digest { evidence, .. }: &Digest) -> Option<Section> {
    evidence
        .ranks
        .nothing_to_judge
        .is_none()
        .then(|| Section::of("ranks", "Ranks", evidence.ranks.document(MOST_ROWS)))
}

fn critical_path(Digest { evidence, .. }: &Digest) -> Option<Section> {
    let graph = &evidence.graph;
    let scope = if graph.has_steps() { Scope::Steps } else { Scope::Span };
    let (plot, path) = parallel::join(
        || super::critical_path::lane(graph),
        || CriticalPath::of(graph, scope, &[], &mut Vec::new()),
    );
    (!path.is_empty())
        .then(|| Section { plot, ..Section::of("critical-path", "Critical path", path.document(MOST_ROWS)) })
}

fn categories(Digest { evidence, .. }: &Digest) -> Option<Section> {
    let mut document = Document::default();
    document.text(crate::output::unclassified_note(evidence.summary.unclassified_share?));
    document.table(evidence.summary.category_table(MOST_ROWS));
    Some(Section::of("categories", "Categories", document))
}

fn operators(Digest { operators: by_name, operators_by_shape: by_shape, .. }: &Digest) -> Option<Section> {
    by_name.without_operator.as_ref()?;
    let mut document = Document::default();
    document.finding(by_name.headline());
    by_name.notes(&mut document);
    document.table(by_name.table("Operators", MOST_ROWS));
    if by_shape.has_shapes {
        document.table(by_shape.table("Operators by input shape", MOST_ROWS));
    }
    Some(Section::of("operators", "Operators", document))
}

fn roofline(Digest { evidence, .. }: &Digest) -> Option<Section> {
    let roofline = &evidence.roofline;
    roofline.has_verdict().then(|| Section {
        plot: super::roofline::plot(roofline),
        leads: evidence.is_serialized(),
        ..Section::of("roofline", "Roofline", roofline.document(MOST_ROWS))
    })
}

fn counters(Digest { evidence, .. }: &Digest) -> Option<Section> {
    (!evidence.counters.is_empty()).then(|| Section {
        leads: evidence.is_serialized(),
        ..Section::of("counters", "Counters", evidence.counters.document(MOST_ROWS))
    })
}

fn unified_memory(Digest { evidence, .. }: &Digest) -> Option<Section> {
    let memory = &evidence.unified_memory;
    (!memory.is_empty()).then(|| Section {
        leads: true,
        ..Section::of("unified-memory", "Unified memory", memory.document(MOST_ROWS))
    })
}

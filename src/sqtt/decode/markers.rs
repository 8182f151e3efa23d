//! What each marker id means for a wave, and which map a kernel's waves use.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::sqtt::address::{self, Shape};
use crate::sqtt::clock::ClockLayout;
use crate::sqtt::funcmap::{FuncMap, Kind, demangle};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label {
    pub(crate) name: String,
    /// `None` when no map says what the id is.
    pub(crate) kind: Option<Kind>,
    pub(crate) location: Option<String>,
}

impl Label {
    pub(super) fn unknown(id: u32) -> Self {
        Self { name: format!("event#{id}"), kind: None, location: None }
    }

    pub(crate) fn kind_label(&self) -> &'static str {
        self.kind.map_or("unknown", Kind::label)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Marker {
    /// `None` when maps give the id different meanings.
    pub(super) label: Option<Arc<Label>>,
    /// The words that follow the marker; `None` when that cannot be known.
    pub(super) payload: Option<u32>,
    pub(super) shape: Option<Shape>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Markers {
    pub(super) by_id: FxHashMap<u32, Marker>,
    pub(super) clock: Option<ClockLayout>,
}

impl Markers {
    pub(super) fn new(map: &FuncMap) -> Self {
        let (counts, lanes) = (map.payload_counts(), map.wave_size());
        let mut markers = Self { by_id: FxHashMap::default(), clock: map.clock() };
        for (_, id, entry) in map.markers() {
            let is_address = entry.kind == Kind::Point && entry.name.starts_with(address::PREFIX);
            let shape = Shape::of(&entry.name).filter(|_| is_address);
            let payload = match counts.get(&id) {
                Some(&count) if count > 0 => Some(count),
                _ if is_address => shape.zip(lanes).map(|(shape, lanes)| shape.payload_count(lanes)),
                _ => Some(0),
            };
            let label = Label {
                name: entry.display_name(),
                kind: Some(entry.kind),
                location: entry.location.clone(),
            };
            markers.add(id, Marker { label: Some(Arc::new(label)), payload, shape });
        }
        markers
    }

    /// Keeps what the maps agree on, so that no marker gets another module's name.
    fn merged<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let clock = all.clone().map(|markers| markers.clock).reduce(|a, b| a.filter(|_| a == b)).flatten();
        let mut merged = Self { by_id: FxHashMap::default(), clock };
        for (&id, marker) in all.flat_map(|markers| &markers.by_id) {
            merged.add(id, marker.clone());
        }
        merged
    }

    fn add(&mut self, id: u32, marker: Marker) {
        let known = self.by_id.entry(id).or_insert_with(|| marker.clone());
        if *known != marker {
            let payload = known.payload.filter(|_| known.payload == marker.payload);
            *known = Marker { label: None, payload, shape: None };
        }
    }
}

/// The maps of the code objects that a trace may have run.
pub(crate) struct Maps {
    objects: Vec<(Option<u64>, Arc<Markers>)>,
    by_kernel: BTreeMap<String, Vec<usize>>,
    merged: Arc<Markers>,
}

impl Maps {
    /// Each map comes with its code object's id, where that is known.
    pub(crate) fn new(maps: &[(Option<u64>, FuncMap)]) -> Self {
        let mut by_kernel: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (index, (_, map)) in maps.iter().enumerate() {
            for (_, kernel) in map.entries().filter(|(_, entry)| entry.kind == Kind::Kernel) {
                by_kernel.entry(kernel_key(&kernel.name)).or_default().push(index);
            }
        }
        let objects: Vec<_> = maps.iter().map(|(id, map)| (*id, Arc::new(Markers::new(map)))).collect();
        let merged = Arc::new(Markers::merged(objects.iter().map(|(_, markers)| &**markers)));
        Self { objects, by_kernel, merged }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// Everything that all maps agree on.
    pub(super) fn merged(&self) -> Arc<Markers> {
        Arc::clone(&self.merged)
    }

    /// The markers of the code object that holds a kernel. The name decides first, because code
    /// object ids repeat between the processes of a run.
    pub(super) fn of_kernel(&self, name: &str, code_object: Option<u64>) -> Option<Arc<Markers>> {
        let listed = self.by_kernel.get(&kernel_key(name));
        let mut holders: Vec<_> = match listed {
            Some(indices) => indices.iter().filter_map(|&index| self.objects.get(index)).collect(),
            None => self.objects.iter().collect(),
        };
        let has_id = |holder: &&(Option<u64>, Arc<Markers>)| code_object.is_some() && holder.0 == code_object;
        if listed.is_none() || holders.iter().any(has_id) {
            holders.retain(has_id);
        }
        match holders.as_slice() {
            [] => None,
            [(_, only)] => Some(Arc::clone(only)),
            several => Some(Arc::new(Markers::merged(several.iter().map(|(_, markers)| &**markers)))),
        }
    }
}

/// Traces name a kernel by its symbol, its descriptor or its signature, spaced as their demangler likes.
fn kernel_key(name: &str) -> String {
    let symbol = name.trim_end_matches(" [clone .kd]").trim_end_matches(".kd");
    demangle(symbol).split_whitespace().collect()
}

//! The facts that follow from one process's records. Each has one definition here, and is built
//! once, when it is first asked for. Every command, check and SQL column uses these.

pub(crate) mod collectives;
pub(crate) mod filter;
pub(crate) mod gaps;
pub(crate) mod intervals;
pub(crate) mod kinds;
pub(crate) mod launches;
pub(crate) mod nesting;
pub(crate) mod operations;
pub(crate) mod operators;
pub(crate) mod pauses;
pub(crate) mod python;
pub(crate) mod queues;
pub(crate) mod ranges;
pub(crate) mod runs;
pub(crate) mod steps;
pub(crate) mod waits;

use std::sync::{Arc, OnceLock};

use self::collectives::Collectives;
use self::filter::{Choice, Filter, Selection};
use self::gaps::HostActivity;
use self::intervals::Union;
use self::kinds::{CallKind, KernelKind, KernelRules};
use self::launches::Launches;
use self::operations::GpuWork;
use self::operators::OperatorIndex;
use self::python::Stacks;
use self::queues::Queue;
use self::ranges::Origins;
use self::steps::Steps;
use self::waits::Wait;
use crate::base::shorten::pattern::NamePattern;
use crate::trace::{ByName, Name, ProcessRecords};

/// What the user chose that bears on the facts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub filter: Filter,
    pub kernel_rules: KernelRules,
    /// The ranges that mark steps, in place of the usual ones.
    pub step: Option<NamePattern>,
}

impl From<Filter> for Settings {
    fn from(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }
}

/// One process's records, to which it derefs, and what follows from them. A fact is only as
/// complete as the columns that were read, so each accessor says which to want.
pub(crate) struct Facts {
    pub records: Arc<ProcessRecords>,
    pub settings: Arc<Settings>,
    call_kinds: OnceLock<ByName<CallKind>>,
    kernel_kinds: OnceLock<ByName<KernelKind>>,
    launches: OnceLock<Launches>,
    origins: OnceLock<Origins>,
    operator_index: OnceLock<OperatorIndex>,
    stacks: OnceLock<Stacks>,
    queues: OnceLock<Vec<Queue>>,
    gpu_work: OnceLock<Vec<GpuWork>>,
    host_activity: OnceLock<HostActivity>,
    pauses: OnceLock<Union>,
    waits: OnceLock<Vec<Wait>>,
    collectives: OnceLock<Arc<Collectives>>,
    steps: OnceLock<Steps>,
    choice: OnceLock<Choice>,
}

impl std::ops::Deref for Facts {
    type Target = ProcessRecords;

    fn deref(&self) -> &ProcessRecords {
        &self.records
    }
}

impl Facts {
    pub fn new(records: impl Into<Arc<ProcessRecords>>, settings: &Arc<Settings>) -> Self {
        Self {
            records: records.into(),
            settings: settings.clone(),
            call_kinds: OnceLock::new(),
            kernel_kinds: OnceLock::new(),
            launches: OnceLock::new(),
            origins: OnceLock::new(),
            operator_index: OnceLock::new(),
            stacks: OnceLock::new(),
            queues: OnceLock::new(),
            gpu_work: OnceLock::new(),
            host_activity: OnceLock::new(),
            pauses: OnceLock::new(),
            waits: OnceLock::new(),
            collectives: OnceLock::new(),
            steps: OnceLock::new(),
            choice: OnceLock::new(),
        }
    }

    /// Want the calls' `name`.
    pub fn call_kinds(&self) -> &ByName<CallKind> {
        self.call_kinds.get_or_init(|| self.names.classify_used(&self.calls.name, CallKind::of))
    }

    #[inline]
    pub fn call_kind(&self, row: usize) -> CallKind {
        self.call_kinds().at(self.calls.name.at(row))
    }

    /// Want the dispatches' `name`.
    pub fn kernel_kinds(&self) -> &ByName<KernelKind> {
        let classify = |name: &str| self.settings.kernel_rules.kind_of(name);
        self.kernel_kinds.get_or_init(|| self.names.classify_used(&self.dispatches.name, classify))
    }

    /// Want [`Launches::want`].
    pub fn launches(&self) -> &Launches {
        self.launches.get_or_init(|| Launches::new(&self.calls))
    }

    /// Want [`Origins::want`].
    pub fn origins(&self) -> &Origins {
        self.origins.get_or_init(|| Origins::new(self))
    }

    fn operator_index(&self) -> &OperatorIndex {
        self.operator_index.get_or_init(|| OperatorIndex::new(self))
    }

    fn stacks(&self) -> &Stacks {
        self.stacks.get_or_init(|| Stacks::new(self))
    }

    /// Want [`queues::want`].
    pub fn queues(&self) -> &[Queue] {
        self.queues.get_or_init(|| queues::of(&self.dispatches))
    }

    /// Each GPU's kernels and copies in order of start. Want [`GpuWork::want`].
    pub fn gpu_work(&self) -> &[GpuWork] {
        self.gpu_work.get_or_init(|| GpuWork::of(self))
    }

    /// Want [`Launches::want`] and the calls' `name`.
    pub fn host_activity(&self) -> &HostActivity {
        self.host_activity.get_or_init(|| HostActivity::new(self))
    }

    /// Want [`waits::want`].
    pub fn waits(&self) -> &[Wait] {
        self.waits.get_or_init(|| waits::of(self))
    }

    /// Want [`collectives::want`].
    pub fn collectives(&self) -> &Arc<Collectives> {
        self.collectives.get_or_init(|| Arc::new(Collectives::of(self)))
    }

    /// Want [`Steps::want`].
    pub fn steps(&self) -> &Steps {
        self.steps.get_or_init(|| Steps::of(self))
    }

    /// Want [`pauses::want`].
    pub fn pauses(&self) -> &Union {
        self.pauses.get_or_init(|| pauses::of(self))
    }

    /// Whether the releases of memory are missing. Want the allocations' `name` and `level`.
    pub fn lacks_frees(&self) -> bool {
        let table = &self.allocations;
        let mut actions = (0..table.len())
            .filter(|row| table.level.at(*row) != Name::SCRATCH)
            .map(|row| table.name.at(row))
            .peekable();
        self.process.guarantees.may_omit_frees
            && actions.peek().is_some()
            && actions.all(|action| action == Name::ALLOC)
    }

    /// The rows that the command's filter keeps. Want [`Filter::want`].
    pub fn selection(&self) -> Selection<'_> {
        self.choice.get_or_init(|| self.settings.filter.choose(self)).of(self)
    }

    /// Work with a lower correlation id was launched before the recording began, and has no call.
    /// Want [`Launches::want`].
    pub fn first_recorded_id(&self) -> i64 {
        let ids = self.calls.correlation_id.values().filter(|id| *id > 0);
        self.process.guarantees.begins_in_mid_run.then(|| ids.min()).flatten().unwrap_or(0)
    }

    /// Whether HIP or HSA calls were traced. Want the calls' `domain`.
    pub fn has_api_trace(&self) -> bool {
        self.calls.domain.runs().any(|(domain, _)| launches::is_runtime(domain))
    }
}

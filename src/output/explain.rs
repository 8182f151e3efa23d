//! `explain` for people: trust, the pace, the budget, and what to fix first.

use serde::Serialize;

use super::steps::budget_table;
use super::{Document, Printable, Tone};
use crate::analysis::steps::{BudgetRow, IDLE};
use crate::assess::explain::rules::Rule;
use crate::assess::explain::{Advice, Basis, Evidence, Explanation, Extent, RunLine};
use crate::base::text::{counted, listed};
use crate::base::units::{Nanos, Share};
use crate::base::verdict::Verdict;

/// So that it fits one screen.
const MOST_PARTS: usize = 5;
pub(crate) const MOST_ADVICE: usize = 4;

impl Advice {
    /// The gain, and then the evidence.
    pub fn finding(&self, scope: Extent) -> String {
        let per = scope.noun().map(|noun| format!(" a {noun}")).unwrap_or_default();
        match self.gain_ns.zip(self.gain_share) {
            Some((gain, share)) => {
                format!("Up to {}{per} ({}): {}", Nanos(gain), Share(share), lower_first(&self.evidence))
            }
            None => self.evidence.clone(),
        }
    }
}

/// Every piece of evidence begins with a common word or a number.
fn lower_first(sentence: &str) -> String {
    let mut letters = sentence.chars();
    letters.next().map(|first| first.to_lowercase().chain(letters).collect()).unwrap_or_default()
}

impl RunLine {
    fn line(&self) -> String {
        let trust = match self.verdict {
            Verdict::Pass => "it is sound",
            Verdict::Fail => "it fails a check",
            Verdict::Inconclusive => "it could not be checked",
        };
        let pace = match (self.total_ns, self.scope.noun()) {
            (Some(time), Some(noun)) => format!(" A {noun} takes {}.", Nanos(time)),
            (Some(time), None) => format!(" Its work takes {}.", Nanos(time)),
            (None, _) => String::new(),
        };
        format!("{}: {trust}.{pace}", listed(&self.paths, 2))
    }
}

impl Explanation {
    /// Adds the headlines that no advice carries.
    pub fn with_headlines(mut self, evidence: &Evidence) -> Self {
        let has_hot_kernel = self.advice.iter().any(|advice| advice.id == "hot-kernel");
        if !evidence.counters.contents.counters.is_empty() && !has_hot_kernel && self.verdict != Verdict::Fail
        {
            self.headlines.push(evidence.counters.headline());
        }
        if !evidence.unified_memory.is_empty() {
            self.headlines.push(format!("Unified memory: {}", evidence.unified_memory.headline()));
        }
        self
    }

    pub fn trust(&self) -> String {
        let checks = counted(self.checks_run, "check");
        let trust = match self.verdict {
            Verdict::Fail => "The capture fails a check.".to_owned(),
            Verdict::Inconclusive => "No check could judge this capture.".to_owned(),
            Verdict::Pass if self.checks_warned.is_empty() => format!("The capture is sound ({checks})."),
            Verdict::Pass => format!(
                "The capture is usable ({checks}, with a warning from {}).",
                listed(&self.checks_warned, 3)
            ),
        };
        let gpus = if self.gpus == 1 { "One GPU".to_owned() } else { counted(self.gpus, "GPU") };
        match listed(&self.gpu_models, 2) {
            _ if self.gpus == 0 => trust,
            models if models.is_empty() => format!("{trust} {gpus}."),
            models => format!("{trust} {gpus}, {models}."),
        }
    }

    /// What ran, and how long it took.
    pub fn pace(&self) -> Vec<String> {
        if self.has_bad_times {
            return vec![
                "Its times cannot be trusted, so there is no budget and no advice on speed.".to_owned(),
            ];
        }
        let time = Nanos(self.total_ns.unwrap_or(0));
        let each = if self.gpus > 1 { "The mean GPU's" } else { "The GPU's" };
        let pace = match (self.basis, &self.steady) {
            (Some(Basis::Timeline), Some(step)) if self.scope != Extent::Span => {
                let mut pace = step.headline();
                if self.other_steps > 0 {
                    pace += &format!(" It also ran {} of another kind.", counted(self.other_steps, "step"));
                } else if step.kind.is_sure && step.covered_share + step.set_up_share < 0.5 {
                    pace += &format!(" These steps cover only {} of the run.", Share(step.covered_share));
                }
                Some(pace)
            }
            (Some(Basis::Timeline), steps) => {
                let mut pace = format!("{each} work spans {time}, set-up included.");
                if self.paused_ns > 0 {
                    pace += &format!(" The profiler was paused for another {}.", Nanos(self.paused_ns));
                }
                Some(match steps.as_ref().filter(|_| self.has_repeats) {
                    Some(kind) => format!(
                        "{pace} It holds {} of {} each, which may be steps or the layers of one. To explain a repeat, add --steady.",
                        counted(kind.count, "repeat"),
                        Nanos(kind.p50_ns)
                    ),
                    None => format!("{pace} No steady steps were found."),
                })
            }
            (Some(Basis::Kernels), _) if self.passes > 1 => Some(format!(
                "The kernels took {time}, summed over {}.",
                counted(self.passes, "counter pass")
            )),
            (Some(Basis::Kernels), _) => Some(format!("The kernels took {time} in all.")),
            (Some(Basis::Calls), _) => Some(format!("The API calls took {time} in all.")),
            (None, _) => {
                self.is_empty().then(|| "There are no timed kernels or API calls to explain.".to_owned())
            }
        };
        pace.into_iter().chain(self.headlines.iter().cloned()).collect()
    }

    /// The largest parts, the rest as one, and the idle time.
    fn short_budget(&self) -> Vec<BudgetRow> {
        let (idle, mut parts): (Vec<BudgetRow>, Vec<BudgetRow>) =
            self.budget.iter().cloned().partition(|row| &*row.name == IDLE);
        let shown = parts.iter().take(MOST_PARTS - 1).take_while(|row| row.share >= 0.02).count().max(1);
        if parts.len() > shown + 1 {
            let rest = parts.split_off(shown);
            parts.push(BudgetRow {
                name: "the rest".into(),
                total_ns: rest.iter().map(|row| row.total_ns).sum(),
                share: rest.iter().map(|row| row.share).sum(),
            });
        }
        parts.into_iter().chain(idle).collect()
    }

    /// What follows the first `shown` pieces of advice.
    pub fn closing(&self, shown: usize) -> Option<String> {
        let gains = self.advice.iter().take(shown).filter(|advice| advice.gain_ns.is_some()).count();
        let overlap =
            (gains > 1).then_some("The gains are upper bounds that overlap, so they do not add up.");
        let slow_steps = self.inflated_mean_ns.filter(|_| gains > 0).map(|mean_ns| {
            let noun = self.scope.noun().unwrap_or("step");
            format!(
                "Slow {noun}s raise the mean {noun} to {}. Each gain is a share of that, scaled to the usual {noun}.",
                Nanos(mean_ns)
            )
        });
        let sentences = overlap.map(str::to_owned).into_iter().chain(slow_steps);
        let sentences = Vec::from_iter(sentences.chain(self.hints.iter().cloned()));
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }

    /// What to say if no advice has a gain and the GPU is kept busy, unless a hint casts doubt on that.
    pub fn praise(&self) -> Option<&'static str> {
        const BUSY: f64 = 0.05;
        let is_busy = self.budget.iter().any(|row| &*row.name == IDLE && row.share < BUSY);
        let has_no_fault =
            self.advice.iter().all(|advice| advice.gain_ns.is_none() && advice.id == "hot-kernel");
        (is_busy && has_no_fault && self.hints.is_empty()).then_some(
            "The run is well tuned: the GPU is kept busy, and no change outside the kernels would gain 1%.",
        )
    }
}

impl Printable for Explanation {
    fn document(&self, rows: usize) -> Document {
        let mut document = Document::default();
        if !self.runs.is_empty() {
            document.finding(format!(
                "This holds {}. Explain one at a time.",
                counted(self.runs.len(), "separate run")
            ));
            for run in &self.runs {
                document.text(run.line());
                document.command(&run.command);
            }
            return document;
        }
        match self.verdict {
            Verdict::Fail => document.verdict(Tone::Bad, self.trust()),
            _ => document.finding(self.trust()),
        }
        for sentence in self.pace() {
            document.text(sentence);
        }
        if !self.has_bad_times {
            document.table(budget_table(String::new(), &self.short_budget(), usize::MAX));
        }
        if let Some(text) = self.praise() {
            document.text(text);
        }
        for (advice, number) in self.advice.iter().take(rows).zip(1..) {
            let tone = if advice.gain_ns.is_some() { Tone::Warning } else { Tone::Quiet };
            document.entry(
                tone,
                format!("{number}."),
                format!("{} {}", advice.finding(self.scope), advice.remedy),
                Vec::new(),
            );
            document.command(format!("  See: {}", advice.command));
        }
        if let Some(text) = self.closing(rows) {
            document.text(text);
        }
        if self.advice.len() > rows {
            document.text(format!("For all the advice, give --top {}.", self.advice.len()));
        }
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        vec![if self.runs.is_empty() { "advice" } else { "runs" }]
    }
}

/// What `explain --list` shows. As Markdown it is the manual's page.
#[derive(Serialize)]
pub(crate) struct RuleList {
    pub advice: &'static [&'static Rule],
}

impl Printable for RuleList {
    fn document(&self, _: usize) -> Document {
        let mut document = Document::default();
        for rule in self.advice {
            let details = vec![format!("Gain: {}", rule.gain), format!("Remedy: {}", rule.remedy)];
            document.entry(Tone::Quiet, rule.id, rule.when, details);
        }
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        vec!["advice"]
    }
}

//! `gaps` for people: the finding, then where the idle time is.

use super::{Cell, Document, Printable, Table, bar, ranks};
use crate::analysis::gaps::{Gaps, GpuGaps, Idleness};
use crate::analysis::summary::tracer_joins_operations;
use crate::base::text::{counted, listed};
use crate::base::units::{Nanos, Share};
use crate::derive::gaps::{Causes, Grouping, HostTime};
use crate::trace::gpu_label;

/// The end of a long path tells more than its start.
fn clipped_frame(frame: &str) -> String {
    const MOST_LETTERS: usize = 70;
    match frame.char_indices().rev().nth(MOST_LETTERS) {
        Some((start, _)) => format!("…{}", &frame[start..]),
        None => frame.to_owned(),
    }
}

impl Gaps {
    /// `GPU 0`, or `rank 3 GPU 0 queue 2`.
    pub fn label(&self, row: &GpuGaps) -> String {
        let owner = match (self.by, row.rank) {
            _ if self.processes == 1 => None,
            (Grouping::Device, _) => row.hostname.clone(),
            (_, rank) => rank.map(|rank| format!("rank {rank}")),
        };
        let part = |word: &str, id: Option<i64>| id.map(|id| format!("{word} {id}"));
        let parts = [
            part("pass", row.pass.filter(|_| self.processes > 1).map(i64::from)),
            owner,
            Some(gpu_label(row.gpu, row.agent_id)),
            part("queue", row.queue_id),
            part("stream", row.stream_id),
            part("launch", row.correlation_id),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn noun(&self) -> &'static str {
        match self.by {
            Grouping::Gpu | Grouping::Device => "GPU",
            Grouping::Queue => "queue",
            Grouping::Stream => "stream",
            Grouping::Launch => "launch",
        }
    }

    /// The main finding, and its main cause if that is known.
    pub fn headline(&self) -> String {
        let Idleness { idle_share, busy_ns, idle_ns, causes_ns, .. } = self.total;
        let time = Nanos(busy_ns.saturating_add(idle_ns));
        let idle = format!("{} ({})", Nanos(idle_ns), Share(idle_share));
        let idleness = match &self.gpus.unpacked[..] {
            [] if self.is_filtered => return "No GPU work matches the filters, so there are no gaps to measure. Where `rocvet summary` shows an agent and no GPU number, filter with --agent.".to_owned(),
            [] if self.by == Grouping::Launch => return "No launch dispatched more than one kernel: the capture has no graph launches.".to_owned(),
            [] => return format!("The capture has no timed kernels, so there are no gaps to measure. None ran, or the profiler did not trace them ({}).", self.profiler.for_kernels()),
            [row] if self.row_count == 1 && idle_ns == 0 => format!("{} was never idle in its {time} of work", self.label(row)),
            [row] if self.row_count == 1 => format!("{} was idle for {idle} of {time}", self.label(row)),
            _ => {
                // The same GPU appears once for each rank that used it.
                let noun = if self.by == Grouping::Gpu && self.processes > 1 { "GPU timeline" } else { self.noun() };
                format!("{} were idle for {idle} of their combined {time}", counted(self.row_count, noun))
            }
        };
        let (cause, time) = causes_ns.largest();
        let reason = match cause {
            _ if idle_ns == 0 => String::new(),
            "host" => format!(" In {} of that, the host had not launched the next kernel yet.", Nanos(time)),
            "launch" => format!(" In {} of that, the host was inside the launch call.", Nanos(time)),
            "queued" => {
                format!(" In {} of that, the next kernel was launched but had not started.", Nanos(time))
            }
            _ if self.has_api_trace => {
                format!(" For {} of that, no recorded call shows the cause.", Nanos(time))
            }
            _ => String::new(),
        };
        crate::base::text::capitalized(&format!("{idleness}.{reason}"))
    }

    /// Says so if the tracer leaves no time between queued kernels.
    pub fn touching_note(&self) -> Option<String> {
        let (touching, neighbours) = (self.total.touching_operations, self.neighbours);
        tracer_joins_operations(touching, neighbours).then(|| format!("{} of the operations start within a nanosecond of the end of the one before. This tracer puts the cost of a dispatch inside the durations, so it shows as busy time.", Share::of(touching as i64, neighbours as i64)))
    }

    /// Names the frame in which the host was late the longest, if the host matters at all.
    pub fn python_note(&self) -> Option<String> {
        let (frame, host_ns) = (self.python_frames.first()?, self.total.causes_ns.host);
        (host_ns >= self.total.idle_ns / 10).then(|| format!("The GPU waited {} for the host. In {} of that, Python was in {}. Recording stacks slows Python down, so a run without them waits less.", Nanos(host_ns), Nanos(frame.idle_ns), clipped_frame(&frame.name)))
    }

    pub fn python_table(&self, most: usize) -> Table {
        let mut table =
            Table::of("Where Python was while the host was late", &self.python_frames, most, |frame| {
                vec![
                    ("Frame", clipped_frame(&frame.name).into()),
                    ("Idle", Nanos(frame.idle_ns).into()),
                    ("Share", Share::of(frame.idle_ns, self.total.idle_ns).into()),
                    ("In module", frame.module.as_ref().map(Cell::name).into()),
                ]
            });
        table.left_out = self.python_frame_count - table.rows.len();
        table
    }

    fn notes(&self, document: &mut Document) {
        let total = &self.total;
        if self.row_count > 1
            && let Some(worst) = self
                .gpus
                .unpacked
                .iter()
                .rev()
                .max_by(|a, b| a.idleness.idle_share.total_cmp(&b.idleness.idle_share))
        {
            document.text(format!(
                "The most idle was {}, which was idle for {} of its time.",
                self.label(worst),
                Share(worst.idleness.idle_share)
            ));
        }
        if total.paused_ns > 0 {
            document.text(format!(
                "The profiler was paused for another {} of the span, which counts as neither busy nor idle.",
                Nanos(total.paused_ns)
            ));
        }
        if total.excluded_ns > total.paused_ns {
            document.text(format!(
                "Another {} of the span belongs to work that the filters left out.",
                Nanos(total.excluded_ns - total.paused_ns)
            ));
        }
        if let Some(note) = self.python_note() {
            document.text(note);
        }
        if let Some(note) = self.touching_note() {
            document.text(note);
        }
        if total.idle_ns > 0 && !self.has_api_trace {
            document.text(format!("The capture has no HIP or HSA calls, so the causes are unknown. Have the profiler trace them ({}).", self.profiler.for_calls()));
        }
        document.text(match total.communication_ns.zip(total.exposed_communication_ns) {
            Some((all, exposed)) => format!(
                "Communication ran for {}. For {} ({}) of that it was exposed, which means that no other kernel ran.",
                Nanos(all),
                Nanos(exposed),
                Share::of(exposed, all)
            ),
            None => "No communication kernel was recognised (see --communication).".to_owned(),
        });
        for note in ranks::split_in_gaps(self).into_iter().chain(ranks::shared_queues(&self.shared_queues)) {
            document.text(note);
        }
        if self.approximate {
            document.text(super::approximation_note());
        }
    }

    fn timelines(&self, most: usize) -> Table {
        let mut rows: Vec<&GpuGaps> = self.gpus.unpacked.iter().collect();
        let mut title = "Timelines";
        if self.row_count > most {
            rows.sort_by_key(|row| std::cmp::Reverse(row.idleness.idle_ns));
            title = "Timelines with the most idle time";
        }
        let whole_gpu = matches!(self.by, Grouping::Gpu | Grouping::Device) && !self.is_filtered;
        let mut table = Table::of(title, rows, most, |row| {
            let idleness = &row.idleness;
            let gap = |length| (idleness.gap_count > 0).then_some(Nanos(length)).into();
            vec![
                ("Timeline", self.label(row).into()),
                ("Ranks", (!row.ranks.is_empty()).then(|| listed(&row.ranks, 4)).into()),
                ("Span", Nanos(idleness.span_ns).into()),
                ("Busy", Nanos(idleness.busy_ns).into()),
                ("Idle", Nanos(idleness.idle_ns).into()),
                ("Idle %", Share(idleness.idle_share).into()),
                ("Gaps", idleness.gap_count.into()),
                ("Longest", gap(idleness.longest_gap_ns)),
                ("p50", gap(row.p50_gap_ns)),
                ("p99", gap(row.p99_gap_ns)),
                ("Exposed", idleness.exposed_communication_ns.map(Nanos).into()),
                ("Waiting", idleness.wait_ns.map(Nanos).into()),
                ("Before", row.before_span_ns.filter(|_| whole_gpu).map(Nanos).into()),
                ("After", row.after_span_ns.filter(|_| whole_gpu).map(Nanos).into()),
            ]
        });
        table.left_out = self.row_count - table.rows.len();
        table
    }

    fn causes(&self) -> Table {
        let Causes { host, launch, queued, unknown } = self.total.causes_ns;
        let HostTime { synchronizing, allocating, copying, other_call, untraced } = self.total.host_ns;
        let own_code = if self.python_frames.is_empty() {
            "the application's own code"
        } else {
            "the Python frames below"
        };
        let parts = [
            ("host", host, "the launch call had not begun"),
            ("├ synchronizing", synchronizing, ""),
            ("├ allocating", allocating, ""),
            ("├ copying", copying, ""),
            ("├ another call", other_call, ""),
            ("├ untraced", untraced, own_code),
            ("launch", launch, "the launch call was running"),
            ("queued", queued, "launched, but not yet started"),
            ("unknown", unknown, "no recorded call is linked to the next operation"),
        ];
        Table::of(
            "Causes",
            parts.into_iter().filter(|(_, time, _)| *time > 0 && self.has_api_trace),
            usize::MAX,
            |(cause, time, meaning)| {
                vec![
                    ("Cause", cause.into()),
                    ("Idle", Nanos(time).into()),
                    ("Share", Share::of(time, self.total.idle_ns).into()),
                    ("", meaning.into()),
                ]
            },
        )
    }

    fn histogram(&self) -> Table {
        Table::of("Gap lengths", &self.total.histogram, usize::MAX, |bucket| {
            let round = |time| Nanos(time).to_string().replace(".00 ", " ").replace(".0 ", " ");
            let length = match bucket.to_ns {
                Some(to) if bucket.from_ns == 0 => format!("under {}", round(to)),
                Some(to) => format!("{} to {}", round(bucket.from_ns), round(to)),
                None => format!("{} or more", round(bucket.from_ns)),
            };
            let share = Share::of(bucket.idle_ns, self.total.idle_ns);
            vec![
                ("Length", length.into()),
                ("Gaps", bucket.gaps.into()),
                ("Idle", Nanos(bucket.idle_ns).into()),
                ("Share", share.into()),
                ("", bar(share)),
            ]
        })
    }

    fn main_cause(&self, causes: Causes) -> Cell {
        self.has_api_trace.then(|| causes.largest().0).into()
    }

    fn transition_table(&self, most: usize) -> Table {
        let mut table =
            Table::of("Recurring transitions, by idle time", &self.transitions, most, |transition| {
                let tally = &transition.tally;
                vec![
                    ("From", Cell::name(&transition.before)),
                    ("To", Cell::name(&transition.after)),
                    ("Gaps", tally.gaps.into()),
                    ("Idle", Nanos(tally.idle_ns).into()),
                    ("Share", Share::of(tally.idle_ns, self.total.idle_ns).into()),
                    ("Mean", Nanos(tally.idle_ns / tally.gaps.max(1) as i64).into()),
                    ("Cause", self.main_cause(tally.causes_ns)),
                ]
            });
        table.left_out = self.transition_count - table.rows.len();
        table
    }

    fn longest(&self, most: usize) -> Table {
        let mut gaps: Vec<_> = self
            .gpus
            .unpacked
            .iter()
            .flat_map(|row| row.longest_gaps.iter().map(move |gap| (row, gap)))
            .collect();
        gaps.sort_by_key(|(_, gap)| std::cmp::Reverse(gap.duration_ns));
        Table::of("Longest gaps", gaps.into_iter().take(most), most, |(row, gap)| {
            vec![
                ("Timeline", (self.row_count > 1).then(|| self.label(row)).into()),
                ("From", Cell::name(&gap.before)),
                ("To", Cell::name(&gap.after)),
                ("Length", Nanos(gap.duration_ns).into()),
                ("At", Nanos(gap.start_ns - row.start_ns).into()),
                ("Cause", self.main_cause(gap.causes_ns)),
                (
                    "Python",
                    gap.python_frame
                        .as_ref()
                        .filter(|_| gap.causes_ns.largest().0 == "host")
                        .and_then(|frame| frame.name.rsplit('/').next())
                        .into(),
                ),
            ]
        })
    }
}

impl Printable for Gaps {
    fn document(&self, rows: usize) -> Document {
        let mut document = Document::default();
        document.finding(self.headline());
        if !self.gpus.unpacked.is_empty() {
            self.notes(&mut document);
        }
        for table in [
            self.timelines(rows),
            self.causes(),
            self.python_table(rows),
            self.histogram(),
            self.transition_table(rows),
            self.longest(rows),
        ] {
            document.table(table);
        }
        document
    }

    fn csv_arrays(&self) -> Vec<&'static str> {
        vec!["gpus"]
    }
}

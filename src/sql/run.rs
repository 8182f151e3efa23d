//! Runs a script on a capture, whole or a file at a time, and streams its rows.

use std::collections::BTreeSet;
use std::io;
use std::sync::mpsc;
use std::time::Duration;

use rusqlite::types::{Value, ValueRef};

use super::fault::{Cause, Fault};
use super::library::Script;
use super::parameters;
pub(crate) use super::query::Heading;
use super::query::{Query, only_database};
use super::sandbox::Environment;
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::read::sqlite::Location;
use crate::read::{Trace, Warnings};
use crate::run::{Analysis, Job};
use crate::trace::{Process, Want};

/// Where the rows go.
pub(crate) trait Sink {
    /// Called once, before the first row or else before the end. The names are distinct.
    fn begin(&mut self, headings: &[Heading]) -> io::Result<()>;
    fn row(&mut self, values: &[ValueRef]) -> io::Result<()>;
    /// Tells of a table or column that the statement needs and the whole capture lacks.
    fn lacks(&mut self, _sentence: &str) {}
    fn end(&mut self, warnings: &[String]) -> io::Result<()>;
}

pub(crate) struct Request<'a> {
    pub script: &'a Script,
    pub parameters: &'a [(String, String)],
    pub time_limit: Option<Duration>,
    /// Run it on each file of the capture, and label the rows.
    pub each: bool,
    pub most_rows: Option<usize>,
}

/// A statement with the processes of one file loaded.
struct Part {
    query: Query,
    processes: Vec<Process>,
}

struct Stream<'a> {
    request: &'a Request<'a>,
    values: Vec<Value>,
    sink: &'a mut dyn Sink,
    /// The statement's own columns, the same for every file.
    headings: Vec<Heading>,
    rows: usize,
    is_filtered: bool,
    warnings: BTreeSet<String>,
}

const LABELS: [(&str, &str); 3] = [("database", "TEXT"), ("process_id", "INTEGER"), ("rank", "INTEGER")];

impl Request<'_> {
    fn error(&self, fault: &Fault, database: Option<&std::path::Path>) -> Error {
        let database = database.filter(|_| self.each || fault.cause == Cause::Storage);
        let file = database.or(self.script.file.as_deref());
        let message = fault.explain(&self.script.sql);
        file.map_or_else(|| Error::usage(&message), |path| Error::file(path, &message))
    }

    fn compile(&self, capture: &Trace, database: Option<&Location>) -> Result<Query> {
        Query::compile(&self.script.sql, database, Environment::Hidden)?.map_err(|mut fault| {
            if fault.needs_rocpd() && database.is_none() {
                if capture.processes().all(|process| capture.database_of(process.process_id).is_none()) {
                    fault.advice += ", and this capture has none (--schema lists its tables)";
                } else if !self.each {
                    fault.advice += " (see --each)";
                }
            }
            self.error(&fault, database.map(|location| &*location.path))
        })
    }

    /// Returns the warnings. The caller ends the sink. `reading` makes the analysis that reads the
    /// statement's columns, and may add warnings of its own.
    pub fn run<A: Analysis<Output = ()>>(
        &self,
        job: &Job,
        reading: impl FnOnce(Want, &Query) -> Result<A>,
        sink: &mut dyn Sink,
    ) -> Result<Vec<String>> {
        let capture = job.capture;
        let database = if self.each {
            capture.processes().next().and_then(|first| capture.database_of(first.process_id))
        } else {
            only_database(capture)
        };
        let mut query = self.compile(capture, database.as_deref())?;
        let names = query.parameters().map_err(|fault| self.error(&fault, None))?;
        let values = parameters::values(&names, &self.script.parameters, self.parameters)?;
        let headings = query.headings.clone();
        let is_filtered = !job.settings.filter.keeps_everything();
        let mut stream =
            Stream { request: self, values, sink, headings, rows: 0, is_filtered, warnings: BTreeSet::new() };
        let reading = reading(job.if_there(query.want()) | query.need(), &query)?;
        let read = if self.each {
            self.each_file(job, &reading, |part| stream.add(part))?
        } else if capture.extent().processes == 1 && parallel::threads() > 1 {
            self.one_source(job, &reading, query, |part| stream.add(part))?
        } else {
            let mut processes = Vec::new();
            let read = job.run_beside(&reading, |facts| {
                processes.push(facts.process.clone());
                query.load(&facts).map_err(|fault| self.error(&fault, None))
            })?;
            stream.add(Part { query, processes })?;
            read.warnings
        };
        if stream.rows == 0 {
            stream.begin().map_err(Error::writing)?;
        }
        Ok(read.sentences().into_iter().chain(stream.warnings).collect())
    }

    /// A statement takes one thread, so the analysis runs beside it.
    fn one_source(
        &self,
        job: &Job,
        reading: &impl Analysis<Output = ()>,
        mut query: Query,
        consume: impl FnOnce(Part) -> Result<()>,
    ) -> Result<Warnings> {
        let mut held = Vec::new();
        let mut warnings = job.each_process(reading.want(job), |facts| {
            held.push(facts);
            Ok(())
        })?;
        let run = || {
            held.iter().try_for_each(|facts| query.load(facts)).map_err(|fault| self.error(&fault, None))?;
            consume(Part { query, processes: held.iter().map(|facts| facts.process.clone()).collect() })
        };
        let (ran, doubts) = parallel::with_background(run, || job.run_on(reading, &held))?;
        warnings.about_results.extend(ran.and(doubts)?);
        job.capture.remember(&warnings);
        Ok(warnings)
    }

    /// Loads the next file while `consume` has the last.
    fn each_file(
        &self,
        job: &Job,
        reading: &impl Analysis<Output = ()>,
        consume: impl FnMut(Part) -> Result<()>,
    ) -> Result<Warnings> {
        let capture = job.capture;
        let (sender, receiver) = mpsc::sync_channel(0);
        let load = move || {
            let send = |part| sender.send(part).map_err(|_| Error::usage("the rows are no longer wanted"));
            let mut current: Option<Part> = None;
            let finished = job.run_beside(reading, |facts| {
                current.take_if(|part| part.processes[0].path != facts.process.path).map_or(Ok(()), send)?;
                let part = match &mut current {
                    Some(part) => part,
                    None => current.insert(Part {
                        query: self
                            .compile(capture, capture.database_of(facts.process.process_id).as_deref())?,
                        processes: Vec::new(),
                    }),
                };
                part.processes.push(facts.process.clone());
                part.query.load(&facts).map_err(|fault| self.error(&fault, None))
            })?;
            current.map_or(Ok(()), send).map(|()| finished.warnings)
        };
        let (consumed, loaded) =
            parallel::with_background(|| receiver.into_iter().try_for_each(consume), load)?;
        consumed.and(loaded)
    }
}

impl Stream<'_> {
    /// Which of [`LABELS`] lead each row: none that the statement has itself, but for the file.
    fn labels(&self) -> Vec<usize> {
        let is_new =
            |label: &usize| *label == 0 || self.headings.iter().all(|own| own.name != LABELS[*label].0);
        (0..LABELS.len()).filter(|label| self.request.each && is_new(label)).collect()
    }

    /// A repeated name gets a number, since JSON keys must differ.
    fn begin(&mut self) -> io::Result<()> {
        let label = |label: usize| Heading {
            name: LABELS[label].0.into(),
            declared_type: Some(LABELS[label].1.into()),
        };
        let mut headings: Vec<Heading> =
            self.labels().into_iter().map(label).chain(self.headings.clone()).collect();
        let (own, mut seen): (BTreeSet<String>, _) =
            (headings.iter().map(|one| one.name.clone()).collect(), BTreeSet::new());
        for heading in &mut headings {
            if seen.contains(&heading.name) {
                let mut numbered = (2..).map(|number| format!("{}_{number}", heading.name));
                heading.name =
                    numbered.find(|name| !own.contains(name) && !seen.contains(name)).unwrap_or_default();
            }
            seen.insert(heading.name.clone());
        }
        self.sink.begin(&headings)
    }

    fn add(&mut self, Part { mut query, processes }: Part) -> Result<()> {
        let (request, Some(first)) = (self.request, processes.first()) else { return Ok(()) };
        if !query.headings.iter().map(|own| &own.name).eq(self.headings.iter().map(|own| &own.name)) {
            return Err(Error::file(
                &first.path,
                "gives other columns than the first file; name them instead of *",
            ));
        }
        let file = first.path.to_string_lossy();
        let id = |id: u32| if processes.len() == 1 { ValueRef::Integer(id.into()) } else { ValueRef::Null };
        let labels = [ValueRef::Text(file.as_bytes()), id(first.process_id), id(first.rank)];
        let labels: Vec<ValueRef> = self.labels().into_iter().map(|label| labels[label]).collect();
        let (values, mut written) = (self.values.clone(), Ok(()));
        let ran = query.run(&values, request.time_limit, |_, row| {
            if request.most_rows.is_some_and(|most| self.rows >= most) {
                return false;
            }
            written = if self.rows == 0 { self.begin() } else { Ok(()) }.and_then(|()| {
                if labels.is_empty() {
                    self.sink.row(row)
                } else {
                    self.sink.row(&[&labels[..], row].concat())
                }
            });
            self.rows += 1;
            written.is_ok()
        });
        written.map_err(Error::writing)?;
        let is_one_file = processes.iter().all(|process| process.path == first.path);
        ran.map_err(|fault| {
            let error = request.error(&fault, is_one_file.then_some(&*first.path));
            // The statement compiled, so the fault lies with the values that it met.
            if is_one_file && fault.cause == Cause::Statement { error.or_in(&first.path) } else { error }
        })?;
        self.warn(&query, &file);
        if let Some(hint) = query.hint_at_short_name() {
            self.warnings.insert(hint);
        }
        Ok(())
    }

    fn warn(&mut self, query: &Query, file: &str) {
        let whole = if self.request.each { file } else { "this capture" };
        let place = if self.is_filtered {
            format!("in what the filters keep of {whole}")
        } else {
            format!("in {whole}")
        };
        let absences = query
            .absences()
            .into_iter()
            .filter(|absence| !self.request.script.optional.contains(&absence.name));
        for absence in absences {
            self.warnings.insert(format!("{place}, {}", absence.sentence));
            if !self.request.each && !self.is_filtered {
                self.sink.lacks(&absence.sentence);
            }
        }
        if self.is_filtered && query.reads_rocpd() {
            self.warnings
                .insert("the filters do not apply to a rocpd file's own tables and views".to_owned());
        }
        if query.sandbox.reads_environment() {
            self.warnings.insert("the process environment can hold secrets, so it reads as NULL".to_owned());
        }
    }
}

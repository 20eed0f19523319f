//! Reading Sigma files.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::document::{Correlation, Document, Filter, Header, Rule};
use super::{invalid, yaml};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Source, Span};
use crate::load::listing::Language;
use crate::load::{SourceReader, Sources};

/// The documents of all Sigma files.
#[derive(Default)]
pub(crate) struct Collection {
    pub(super) rules: Vec<Rule>,
    pub(super) correlations: Vec<Correlation>,
    pub(super) filters: Vec<Filter>,
    pub(super) skipped: Vec<Diagnostic>,
    pub(in crate::load) sources: Sources,
    /// What stops the load, such as a folder that is not there.
    pub(in crate::load) problems: Diagnostics,
}

/// A collection while it is read.
#[derive(Default)]
struct Reading {
    collection: Collection,
    /// Folders may overlap or hold copies, and a rule fires once.
    texts: HashMap<u64, Arc<Source>>,
    hasher: foldhash::fast::RandomState,
    ids: HashMap<String, Span>,
}

impl Collection {
    /// Each path is a file, or a folder that is searched at any depth.
    pub fn read(paths: &[PathBuf], reader: SourceReader<'_>) -> Self {
        let mut reading = Reading::default();
        for path in paths {
            let problem = reading.path(path, reader).err();
            reading.collection.problems.0.extend(problem);
        }
        reading.collection
    }

    /// The names of the trackers that its correlations become.
    pub(in crate::load) fn tracker_names(&self) -> impl Iterator<Item = String> {
        self.correlations.iter().map(Correlation::tracker_name)
    }
}

impl Reading {
    fn path(&mut self, path: &Path, reader: SourceReader<'_>) -> Result<(), Diagnostic> {
        let mut has_any = false;
        if reader.provider.is_folder(path) {
            let listing = self.collection.sources.list(path, Language::Sigma, reader)?;
            self.collection.skipped.extend(listing.warnings);
            for file in &listing.files {
                let read = self.file(file, reader).map_err(|it| self.collection.skipped.push(it));
                has_any |= read != Ok(false);
            }
        } else {
            has_any = self.file(path, reader)?;
        }
        let problem =
            Code::NoEffect.error(format_args!("there is no Sigma rule in {}", path.display()));
        let help = "a rule is a .yml file with `title`, `logsource` and `detection`, and is not deprecated";
        has_any.then_some(()).ok_or_else(|| problem.help(help))
    }

    /// Tells whether the file is meant to hold any rule.
    fn file(&mut self, path: &Path, reader: SourceReader<'_>) -> Result<bool, Diagnostic> {
        let source = reader.read(path)?;
        self.collection.sources.files.push((path.to_owned(), Arc::clone(&source)));
        let first = self
            .texts
            .entry(self.hasher.hash_one(source.text()))
            .or_insert_with(|| Arc::clone(&source));
        if !Arc::ptr_eq(first, &source) && first.text() == source.text() {
            return Ok(true);
        }
        let documents = yaml::documents(&source);
        if let Some(action) = documents.iter().flatten().find_map(|it| it.get("action")) {
            let problem = invalid("`action` is no longer Sigma", &action.span);
            self.collection.skipped.push(problem.help("write each rule out in full"));
            return Ok(true);
        }
        let mut has_any = false;
        for node in documents {
            let Some(document) = node.and_then(|it| Document::read(&it)).transpose() else {
                continue;
            };
            let problem = document.and_then(|document| self.add(document)).err();
            self.collection.skipped.extend(problem);
            has_any = true;
        }
        Ok(has_any)
    }

    fn add(&mut self, document: Document) -> Result<(), Diagnostic> {
        match document {
            Document::Rule(rule) => {
                self.claim_id(&rule.header)?;
                self.collection.rules.push(rule);
            }
            Document::Correlation(correlation) => {
                self.claim_id(&correlation.header)?;
                self.collection.correlations.push(correlation);
            }
            Document::Filter(filter) => self.collection.filters.push(filter),
        }
        Ok(())
    }

    fn claim_id(&mut self, header: &Header) -> Result<(), Diagnostic> {
        let Some(id) = &header.id else { return Ok(()) };
        match self.ids.entry(id.text.clone()).or_insert_with(|| id.span.clone()) {
            first if *first == id.span => Ok(()),
            first => Err(Code::Duplicate
                .error(format_args!("another rule has the id `{}`", id.text))
                .at(&id.span)
                .help(format_args!("the first is at {first}"))),
        }
    }
}

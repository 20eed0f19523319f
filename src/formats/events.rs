//! A list of inputs, read one after another.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use jiff::tz::TimeZone;

use super::detect::ConnectionSummary;
use super::read_ahead::ReadAhead;
use super::reader::{Opener, Reader};
use super::source::{Source, Stop, Text};
use super::tail::{self, Candidate, Changes, Positions, Tail};
use super::{Batch, Format, InputError, files};
use crate::input::{Encoding, canonical};

/// The records of files, folders or streams, in order.
pub struct Events {
    /// The files and folders as they were named.
    inputs: Vec<PathBuf>,
    waiting: VecDeque<Input>,
    current: Option<Reader>,
    /// Reads the regular files, if they are followed or have saved positions.
    tail: Option<Tail>,
    opener: Opener,
    skipped: Skipped,
    files: Vec<PathBuf>,
    total_bytes: Option<u64>,
    stop: Arc<Stop>,
}

/// What was passed over on purpose.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Files with nothing that had not been read before, under any name.
    pub files: u64,
    /// The records of other files that had been read before.
    pub records: u64,
    /// Zeek's `conn-summary` files, which hold no events.
    pub summaries: u64,
}

enum Input {
    File(Candidate),
    /// The next of these files.
    ReadAhead(Arc<ReadAhead>),
    Pipe(PathBuf),
    /// Standard input, which the shell has redirected from a file.
    Redirected(Metadata),
    Stream(Arc<str>, Text),
}

impl Events {
    /// Finds files and the files under folders; `-`, or no input at all, is standard input. Nothing
    /// is read yet. Without a `format`, each input's own is detected.
    pub fn open(
        inputs: &[PathBuf],
        format: Option<Format>,
        encoding: Option<&'static Encoding>,
    ) -> Result<Self, InputError> {
        let mut events = Self::empty(format, encoding);
        for path in inputs {
            events.add_path(path)?;
        }
        if inputs.is_empty() {
            events.add_stdin();
        }
        Ok(events)
    }

    /// Like [`open`](Self::open), but the events never end: files are read as they grow, appear and
    /// rotate. An input need not exist yet, if its folder does.
    pub fn follow(
        inputs: &[PathBuf],
        format: Option<Format>,
        encoding: Option<&'static Encoding>,
    ) -> Result<Self, InputError> {
        let mut events = Self::empty(format, encoding);
        for path in inputs {
            if path == "-" || path.exists() || canonical(path).is_none() {
                events.add_path(path)?;
            }
            if events.waiting.drain(..).any(|input| !matches!(input, Input::File(_))) {
                let cause = io::Error::other("only files and folders can be followed");
                return Err(InputError::new(path.display(), cause));
            }
        }
        let tail = Some(Tail::following(inputs.to_vec()));
        Ok(Self { inputs: inputs.to_vec(), tail, total_bytes: None, ..events })
    }

    /// Reads one stream, which origins and errors call `name`.
    pub fn from_reader(
        name: &str,
        reader: impl Read + Send + 'static,
        format: Option<Format>,
        encoding: Option<&'static Encoding>,
    ) -> Self {
        let mut events = Self::empty(format, encoding);
        events.add(Input::Stream(name.into(), Box::new(reader)), None);
        events
    }

    /// Sets the zone of the times in text logs that name none. The default is UTC.
    pub fn in_zone(mut self, zone: TimeZone) -> Self {
        self.opener.zone = zone;
        self
    }

    /// What has been passed over so far.
    pub fn skipped(&self) -> Skipped {
        self.skipped
    }

    /// Every file that is read, with folders expanded.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether a file at `path` would be read by a run that follows these inputs or continues them:
    /// it lies in one of the folders, or is named like a rotation of one of the files.
    pub fn covers(&self, path: &Path) -> bool {
        let mut inputs = self.inputs.iter().filter_map(|input| canonical(input));
        canonical(path).is_some_and(|path| inputs.any(|input| tail::covers(&input, &path)))
    }

    /// The size of all inputs as stored, unless one is a stream.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total_bytes
    }

    /// A live count of the bytes read, before decompression.
    pub fn bytes_read(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.opener.bytes_read)
    }

    /// Fills `batch` with one or more records of one input, or returns false at the end. It waits
    /// only while it has no whole record. After an error, the next call reads the next input.
    pub fn fill(&mut self, batch: &mut Batch) -> Result<bool, InputError> {
        batch.clear();
        loop {
            if self.stop.is_requested() {
                self.waiting.clear();
                self.current.take_if(|reader| !reader.is_stream());
            }
            match self.fill_from_current(batch) {
                Ok(false) => {}
                Err(error) if ConnectionSummary::is(&error.cause) => {
                    self.skipped.summaries += 1;
                    continue;
                }
                outcome => return outcome,
            }
            match (self.waiting.pop_front(), &mut self.tail) {
                (None, _) => return Ok(false),
                (Some(Input::File(candidate)), Some(tail)) => tail.queue.push_back(candidate),
                (Some(input), _) => self.current = Some(self.reader(input)?),
            }
        }
    }

    /// A stop is the end of a stream. A file is left where it is.
    pub(crate) fn stop(&self) -> Arc<Stop> {
        Arc::clone(&self.stop)
    }

    /// Reads only what `positions` do not cover, and also what the named files have been rotated to.
    /// Gives the positions to which [`take_changes`](Self::take_changes) applies.
    pub(crate) fn resume(&mut self, positions: Positions) -> Positions {
        let tail = self.tail.get_or_insert_default();
        tail.resume(positions);
        let listed: HashSet<_> = self.files.iter().collect();
        for log in self.inputs.iter().filter(|input| input.is_file() || !input.exists()) {
            let rotations = tail.rotations(log).into_iter().filter(|it| !listed.contains(&it.path));
            let is_log = |input: &Input| matches!(input, Input::File(file) if file.path == *log);
            let rotations: Vec<_> = rotations.collect();
            if !rotations.is_empty()
                && let Some(at) = self.waiting.iter().position(is_log)
            {
                rotations.into_iter().rev().for_each(|it| self.waiting.insert(at, Input::File(it)));
            }
        }
        tail.positions()
    }

    /// Lets several threads unpack the compressed files, unless positions are kept in them. Call it
    /// after any [`resume`](Self::resume).
    pub(crate) fn read_ahead(&mut self) -> Arc<ReadAhead> {
        let is_untracked = self.tail.is_none();
        let path = |input: &Input| match input {
            Input::File(file) if is_untracked && ReadAhead::suits(&file.path) => {
                Some(file.path.clone())
            }
            _ => None,
        };
        let paths = self.waiting.iter().filter_map(path).collect();
        let files = Arc::new(ReadAhead::new(self.opener.clone(), paths));
        for input in self.waiting.iter_mut().filter(|input| path(input).is_some()) {
            *input = Input::ReadAhead(Arc::clone(&files));
        }
        files
    }

    /// How the positions have moved, up to the end of the last batch.
    pub(crate) fn take_changes(&mut self) -> Changes {
        self.tail.as_mut().map(Tail::take_changes).unwrap_or_default()
    }

    fn empty(format: Option<Format>, encoding: Option<&'static Encoding>) -> Self {
        Self {
            inputs: Vec::new(),
            waiting: VecDeque::new(),
            current: None,
            tail: None,
            opener: Opener { format, encoding, zone: TimeZone::UTC, bytes_read: Arc::default() },
            skipped: Skipped::default(),
            files: Vec::new(),
            total_bytes: Some(0),
            stop: Arc::default(),
        }
    }

    fn add_path(&mut self, path: &Path) -> Result<(), InputError> {
        if path == "-" {
            self.add_stdin();
            return Ok(());
        }
        if fs::metadata(path).map_err(|why| InputError::new(path.display(), why))?.is_dir() {
            files::under(path)?.into_iter().for_each(|file| self.add_file(file));
        } else {
            self.add_file(path.to_owned());
        }
        self.inputs.push(path.to_owned());
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf) {
        let size = fs::metadata(&path).map_or(Some(0), |file| file.is_file().then_some(file.len()));
        self.files.push(path.clone());
        self.add(if size.is_some() { Input::File(path.into()) } else { Input::Pipe(path) }, size);
    }

    fn add_stdin(&mut self) {
        let file =
            io::stdin().as_fd().try_clone_to_owned().and_then(|it| File::from(it).metadata());
        match file.ok().filter(Metadata::is_file) {
            Some(file) => self.add(Input::Redirected(file.clone()), Some(file.len())),
            None => self.add(Input::Stream("stdin".into(), Box::new(io::stdin())), None),
        }
    }

    fn add(&mut self, input: Input, size: Option<u64>) {
        self.total_bytes = self.total_bytes.zip(size).map(|(total, size)| total + size);
        self.waiting.push_back(input);
    }

    fn fill_from_current(&mut self, batch: &mut Batch) -> Result<bool, InputError> {
        if let Some(mut reader) = self.current.take() {
            let has_records =
                reader.fill(batch).map_err(|why| InputError::new(&batch.name, why))?;
            self.current = has_records.then_some(reader);
            return Ok(has_records);
        }
        let Self { tail, opener, skipped, stop, .. } = self;
        tail.as_mut().map_or(Ok(false), |tail| tail.fill(batch, opener, skipped, stop))
    }

    fn reader(&self, input: Input) -> Result<Reader, InputError> {
        let Self { opener, stop, .. } = self;
        let stream = |text| Source::stream(text, self.stop());
        let (name, source, file): (Arc<str>, _, _) = match input {
            Input::File(Candidate { path, .. }) => return opener.open(&path),
            Input::ReadAhead(files) => return files.take(),
            Input::Redirected(file) => {
                ("stdin".into(), opener.decode(io::stdin()).map(Source::File), Some(file))
            }
            Input::Pipe(path) => {
                let text = stop.blocking(|| opener.decode(File::open(&path)?));
                (path.to_string_lossy().into(), text.map(stream), None)
            }
            Input::Stream(name, raw) => {
                (name, stop.blocking(|| opener.decode(raw)).map(stream), None)
            }
        };
        let source = source.map_err(|cause| InputError::new(&name, cause))?;
        Ok(opener.reader(name, source, file.as_ref()))
    }
}

//! A list of inputs, read one after another.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::buffer::ReadBuffer;
use super::detect::ConnectionSummary;
use super::reader::Reader;
use super::source::{Source, Stop, Text};
use super::{Batch, Format, InputError, files};
use crate::input::{self, Encoding};

/// The records of files, folders or streams, in order.
pub struct Events {
    waiting: VecDeque<(Arc<str>, Input)>,
    current: Option<Reader>,
    format: Option<Format>,
    encoding: Option<&'static Encoding>,
    zone: TimeZone,
    skipped: Skipped,
    bytes_read: Arc<AtomicU64>,
    files: Vec<PathBuf>,
    total_bytes: Option<u64>,
    stop: Arc<Stop>,
}

/// What was passed over on purpose.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Zeek's `conn-summary` files, which hold no events.
    pub summaries: u64,
}

enum Input {
    File(PathBuf),
    /// Standard input, which the shell has redirected from a file.
    Redirected,
    Stream(Text),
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

    /// Reads one stream, which origins and errors call `name`.
    pub fn from_reader(
        name: &str,
        reader: impl Read + Send + 'static,
        format: Option<Format>,
        encoding: Option<&'static Encoding>,
    ) -> Self {
        let mut events = Self::empty(format, encoding);
        events.add_stream(name, reader);
        events
    }

    /// Sets the zone of the times in text logs that name none. The default is UTC.
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone, ..self }
    }

    /// What has been passed over so far.
    pub fn skipped(&self) -> Skipped {
        self.skipped
    }

    /// Every file that is read, with folders expanded.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The size of all inputs as stored, unless one is a stream.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total_bytes
    }

    /// A live count of the bytes read, before decompression.
    pub fn bytes_read(&self) -> Arc<AtomicU64> {
        Arc::clone(&self.bytes_read)
    }

    /// A stop is the end of a stream. A file is left where it is.
    pub(crate) fn stop(&self) -> Arc<Stop> {
        Arc::clone(&self.stop)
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
            if let Some(mut reader) = self.current.take() {
                match reader.fill(batch) {
                    Ok(true) => {
                        self.current = Some(reader);
                        return Ok(true);
                    }
                    Ok(false) => {}
                    Err(cause) if ConnectionSummary::is(&cause) => self.skipped.summaries += 1,
                    Err(cause) => return Err(InputError::new(&batch.name, cause)),
                }
            }
            let Some((name, input)) = self.waiting.pop_front() else { return Ok(false) };
            let modified = match &input {
                Input::File(path) => fs::metadata(path).ok(),
                Input::Redirected => stdin_metadata(),
                Input::Stream(_) => None,
            };
            let modified = modified
                .filter(Metadata::is_file)
                .and_then(|it| Timestamp::try_from(it.modified().ok()?).ok());
            let source = self.source(input).map_err(|cause| InputError::new(&name, cause))?;
            let buffer = ReadBuffer::new(source, self.zone.clone(), modified);
            self.current = Some(Reader::new(name, buffer, self.format));
        }
    }

    fn empty(format: Option<Format>, encoding: Option<&'static Encoding>) -> Self {
        Self {
            waiting: VecDeque::new(),
            current: None,
            format,
            encoding,
            zone: TimeZone::UTC,
            skipped: Skipped::default(),
            bytes_read: Arc::default(),
            files: Vec::new(),
            total_bytes: Some(0),
            stop: Arc::default(),
        }
    }

    fn add_path(&mut self, path: &Path) -> Result<(), InputError> {
        let metadata = || fs::metadata(path).map_err(|why| InputError::new(path.display(), why));
        if path == "-" {
            self.add_stdin();
        } else if metadata()?.is_dir() {
            files::under(path)?.into_iter().for_each(|file| self.add_file(file));
        } else {
            self.add_file(path.to_owned());
        }
        Ok(())
    }

    fn add_file(&mut self, path: PathBuf) {
        let size = fs::metadata(&path).map_or(Some(0), |file| file.is_file().then_some(file.len()));
        self.total_bytes = self.total_bytes.zip(size).map(|(total, size)| total + size);
        self.files.push(path.clone());
        self.waiting.push_back((path.to_string_lossy().into(), Input::File(path)));
    }

    /// The shell may have redirected it from a file, which then is one like any other.
    fn add_stdin(&mut self) {
        let size = stdin_metadata().filter(Metadata::is_file).map(|file| file.len());
        let Some(size) = size else { return self.add_stream("stdin", io::stdin()) };
        self.total_bytes = self.total_bytes.map(|total| total + size);
        self.waiting.push_back(("stdin".into(), Input::Redirected));
    }

    fn add_stream(&mut self, name: &str, reader: impl Read + Send + 'static) {
        self.total_bytes = None;
        self.waiting.push_back((name.into(), Input::Stream(Box::new(reader))));
    }

    fn source(&self, input: Input) -> io::Result<Source> {
        let decode =
            |reader| input::decode(Counted { reader, count: self.bytes_read() }, self.encoding);
        let text = match input {
            Input::File(path) if path.is_file() => {
                return decode(Box::new(File::open(path)?)).map(Source::File);
            }
            Input::Redirected => return decode(Box::new(io::stdin())).map(Source::File),
            Input::File(pipe) => self.stop.blocking(|| decode(Box::new(File::open(pipe)?))),
            Input::Stream(reader) => self.stop.blocking(|| decode(reader)),
        };
        Ok(Source::stream(text?, self.stop()))
    }
}

fn stdin_metadata() -> Option<Metadata> {
    io::stdin().as_fd().try_clone_to_owned().and_then(|it| File::from(it).metadata()).ok()
}

struct Counted {
    reader: Text,
    count: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

//! Opening the outputs of a run, without harm to what it reads.

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use sidereal::pipeline::formats::Events;
use sidereal::pipeline::{Output, WriteError};
use sidereal::{Diagnostic, MAX_EVENT_BYTES, printable};

use super::{Arguments, reads_stdin};

const STDOUT: &str = "standard output";

/// A regular file, by whichever name or link it is reached.
type Identity = (u64, u64);

/// Gives the outputs for events and for rejects. Nothing is emptied unless both can be written and
/// neither is one of `sources`.
pub fn open(
    arguments: &Arguments,
    sources: &[PathBuf],
) -> Result<(Output, Option<Output>), Diagnostic> {
    let mut read: Vec<_> = sources.iter().filter_map(|path| identity(fs::metadata(path))).collect();
    if reads_stdin(&arguments.inputs) {
        widen_pipe(io::stdin().as_fd());
        read.extend(identity(duplicate(io::stdin().as_fd()).and_then(|file| file.metadata())));
    }
    let events = Target::open(arguments.output.as_deref())?;
    let rejects = arguments.rejects.as_deref().map(|path| Target::open(Some(path))).transpose()?;
    for target in [&events].into_iter().chain(&rejects) {
        if target.identity.is_some_and(|identity| read.contains(&identity)) {
            let problem = format_args!("refusing to overwrite {}, which is an input", target.name);
            return Err(Diagnostic::error(problem).help("write to another file"));
        }
    }
    if events.identity.is_some()
        && rejects.as_ref().is_some_and(|it| it.identity == events.identity)
    {
        let problem = format_args!("the events and the rejects would both go to {}", events.name);
        return Err(Diagnostic::error(problem).help("without `--rejects` they share the output"));
    }
    let appends = arguments.state.is_some();
    Ok((events.start(appends)?, rejects.map(|target| target.start(appends)).transpose()?))
}

/// Opens the outputs again by their names, which a rotation has given to new files.
pub fn reopen(arguments: &Arguments) -> Result<(Output, Option<Output>), Diagnostic> {
    let open = |path: Option<&Path>| Target::open(path)?.start(true);
    let rejects = arguments.rejects.as_deref().map(|path| open(Some(path))).transpose()?;
    Ok((open(arguments.output.as_deref())?, rejects))
}

/// Refuses to write where this run, or the one that continues it, would find new events.
pub fn keep_apart(arguments: &Arguments, events: &Events) -> Result<(), Diagnostic> {
    let goes_on = arguments.follow || arguments.state.is_some();
    let written = [&arguments.output, &arguments.rejects, &arguments.state].into_iter().flatten();
    match written.filter(|path| goes_on && *path != "-").find(|path| events.covers(path)) {
        Some(path) => {
            let problem = format_args!(
                "refusing to write {}, which would be read as an input",
                path.display()
            );
            Err(Diagnostic::error(problem).help("keep the output and the state in another folder"))
        }
        None => Ok(()),
    }
}

/// Tells whether the reader of the events has left. That of the rejects may not: the events that
/// were still to come would be lost unnoticed.
pub fn is_closed_pipe(error: &WriteError, arguments: &Arguments) -> bool {
    error.cause.kind() == io::ErrorKind::BrokenPipe
        && arguments.rejects.as_ref().is_none_or(|path| path.display().to_string() != error.name)
}

struct Target {
    name: String,
    file: File,
    identity: Option<Identity>,
    /// None for what the shell has opened, and has emptied or not as the user asked.
    path: Option<PathBuf>,
}

impl Target {
    fn open(path: Option<&Path>) -> Result<Self, Diagnostic> {
        let path = path.filter(|path| *path != "-");
        let name = path.map_or(STDOUT.to_owned(), |path| path.display().to_string());
        let opened = match path {
            Some(path) => File::options().append(true).create(true).open(path),
            None => duplicate(io::stdout().as_fd()),
        };
        let file = opened.map_err(|cause| unwritable(&name, cause))?;
        Ok(Self { name, identity: identity(file.metadata()), file, path: path.map(Path::to_owned) })
    }

    fn start(self, appends: bool) -> Result<Output, Diagnostic> {
        if self.file.is_terminal() {
            return Ok(Output::new(self.name, Terminal(self.file)));
        }
        if self.identity.is_none() {
            widen_pipe(self.file.as_fd());
            return Ok(Output::new(self.name, self.file));
        }
        let prepared = match &self.path {
            Some(path) if appends => end_last_line(&self.file, path),
            Some(_) => self.file.set_len(0),
            None => Ok(()),
        };
        prepared.map_err(|cause| unwritable(&self.name, cause))?;
        Ok(Output::file(self.name, self.file))
    }
}

/// A crash may have left the start of an event, which is removed. Any other text is kept.
fn end_last_line(mut file: &File, path: &Path) -> io::Result<()> {
    let reader = File::open(path)?;
    let length = reader.metadata()?.len();
    let mut line = Vec::new();
    for size in [1, 1 << 16, 4 * MAX_EVENT_BYTES as u64].map(|size| size.min(length)) {
        line.resize(size as usize, 0);
        reader.read_exact_at(&mut line, length - size)?;
        if let Some(end) = memchr::memrchr(b'\n', &line) {
            line.drain(..=end);
            break;
        }
    }
    match serde_json::from_slice::<IgnoredAny>(&line) {
        _ if line.is_empty() => Ok(()),
        Err(error) if error.is_eof() && line.starts_with(b"{") => {
            file.set_len(length - line.len() as u64)
        }
        _ => file.write_all(b"\n"),
    }
}

/// Escapes what JSON allows but a terminal would obey.
struct Terminal(File);

impl Write for Terminal {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        for line in String::from_utf8_lossy(lines).lines() {
            // Outside a string, where alone JSON has them, these are only spacing.
            let line = line.replace(['\t', '\r'], " ");
            self.0.write_all(format!("{}\n", printable(&line)).as_bytes())?;
        }
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn unwritable(name: &str, cause: io::Error) -> Diagnostic {
    Diagnostic::error(WriteError { name: name.to_owned(), cause })
}

fn identity(file: io::Result<Metadata>) -> Option<Identity> {
    file.ok().filter(Metadata::is_file).map(|file| (file.dev(), file.ino()))
}

fn duplicate(stream: BorrowedFd<'_>) -> io::Result<File> {
    stream.try_clone_to_owned().map(File::from)
}

/// A pipe's usual 64 KiB is half a batch, so both of its ends would sleep for each one.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library cannot resize a pipe")]
fn widen_pipe(stream: BorrowedFd<'_>) {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open, and the call takes no pointer. On anything but a pipe, or
    // past the user's quota, it fails and changes nothing.
    unsafe { libc::fcntl(stream.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}

#[cfg(not(target_os = "linux"))]
fn widen_pipe(_: BorrowedFd<'_>) {}

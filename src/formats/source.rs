//! Reading text from a file or a stream, without waiting for ever while some of it is held back.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// How long one wait for a quiet stream lasts.
const WAIT: Duration = Duration::from_millis(50);

pub(super) type Text = Box<dyn Read + Send>;

/// Ends the reading from another thread.
#[derive(Debug, Default)]
pub(crate) struct Stop {
    is_requested: AtomicBool,
    is_blocked: AtomicBool,
}

impl Stop {
    pub fn request(&self) {
        self.is_requested.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.is_requested.load(Ordering::Relaxed)
    }

    /// Whether the reader is in a call that only the stream's writer can end.
    pub fn is_blocked(&self) -> bool {
        self.is_blocked.load(Ordering::Relaxed)
    }

    pub(super) fn blocking<T>(&self, call: impl FnOnce() -> T) -> T {
        self.is_blocked.store(true, Ordering::Relaxed);
        let result = call();
        self.is_blocked.store(false, Ordering::Relaxed);
        result
    }
}

/// What one read gave.
pub(super) enum Arrival {
    Bytes(usize),
    NothingYet,
    End,
    /// The input has no proper end, so its last line may be a part of one.
    Cutoff,
    /// The file has been emptied. If a copy was made first, the rest of its last record is there.
    Truncation,
}

pub(super) enum Source {
    /// A file that is followed gives `WouldBlock` at its end, and `ConnectionReset` once truncated.
    File(Text),
    Stream(Stream),
}

pub(super) struct Stream {
    text: Option<Text>,
    /// A read cannot time out, so one that must is left to a thread, which hands `text` back.
    pending: Option<Receiver<(Text, io::Result<Vec<u8>>)>>,
    was_drained: bool,
    stop: Arc<Stop>,
}

impl Source {
    pub fn stream(text: Text, stop: Arc<Stop>) -> Self {
        Self::Stream(Stream { text: Some(text), pending: None, was_drained: true, stop })
    }

    /// Reads once. `held` is the text that waits for more.
    pub fn read(&mut self, held: &[u8], room: &mut [u8]) -> io::Result<Arrival> {
        match self {
            Self::File(text) => text.read(room).map(arrival).or_else(|error| match error.kind() {
                io::ErrorKind::WouldBlock => Ok(Arrival::NothingYet),
                io::ErrorKind::ConnectionReset => Ok(Arrival::Truncation),
                _ => Err(error),
            }),
            Self::Stream(stream) => stream.read(held, room),
        }
    }
}

impl Stream {
    fn read(&mut self, held: &[u8], room: &mut [u8]) -> io::Result<Arrival> {
        let is_stopped = self.stop.is_requested();
        // A busy stream nearly always leaves half a line, which is not worth a thread.
        let may_block = held.is_empty() || !self.was_drained && !held.contains(&b'\n');
        let count = match &mut self.text {
            Some(_) if is_stopped => return Ok(Arrival::Cutoff),
            Some(text) if may_block => self.stop.blocking(|| text.read(room))?,
            _ => match self.read_briefly(room)? {
                Some(count) => count,
                None if is_stopped => return Ok(Arrival::Cutoff),
                None => return Ok(Arrival::NothingYet),
            },
        };
        self.was_drained = count < room.len();
        Ok(arrival(count))
    }

    fn read_briefly(&mut self, room: &mut [u8]) -> io::Result<Option<usize>> {
        if let Some(mut text) = self.text.take() {
            let (sender, receiver) = mpsc::channel();
            let mut bytes = vec![0; room.len()];
            thread::Builder::new().name("read".into()).spawn(move || {
                let read = text.read(&mut bytes).map(|count| bytes.truncate(count));
                sender.send((text, read.map(|()| bytes)))
            })?;
            self.pending = Some(receiver);
        }
        let pending = self.pending.as_ref().expect("a thread has the text");
        let (text, bytes) = match pending.recv_timeout(WAIT) {
            Ok(done) => done,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("a read panicked")),
        };
        self.text = Some(text);
        let bytes = bytes?;
        room[..bytes.len()].copy_from_slice(&bytes);
        Ok(Some(bytes.len()))
    }
}

fn arrival(count: usize) -> Arrival {
    if count == 0 { Arrival::End } else { Arrival::Bytes(count) }
}

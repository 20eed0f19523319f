//! Keeps a download fresh for as long as the process runs.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use super::GeoDownload;
use super::download::RETRY_AFTER;

/// Later downloads run on a thread of their own, so that they hold up no reload of rules.
#[derive(Clone)]
pub(crate) struct Refresher {
    download: GeoDownload,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Kept here as well as on disk, where it may not be writable.
    attempted: Option<Instant>,
    finished: bool,
    failure: Option<io::Error>,
}

impl Refresher {
    /// Brings the file up to date before it returns. With no usable file it always tries.
    pub fn start(download: GeoDownload) -> Self {
        let mut state = State::default();
        if download.is_due() || download.open().is_err() {
            state.attempted = Some(Instant::now());
            state.failure = download.fetch().err();
        }
        Self { download, state: Arc::new(Mutex::new(state)) }
    }

    /// Starts a download if one is due. It gives true once for each download that has ended.
    pub fn poll(&self) -> bool {
        let mut state = self.state();
        if state.attempted.is_none_or(|then| then.elapsed() > RETRY_AFTER) && self.download.is_due()
        {
            state.attempted = Some(Instant::now());
            let this = self.clone();
            thread::spawn(move || {
                let failure = this.download.fetch().err();
                let mut state = this.state();
                state.finished = true;
                state.failure = failure;
            });
        }
        std::mem::take(&mut state.finished)
    }

    /// Why the last download failed, if that has not been told yet.
    pub fn take_failure(&self) -> Option<io::Error> {
        self.state().failure.take()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

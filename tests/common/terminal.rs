//! A command on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command};

use nix::poll::{PollFd, PollFlags, poll};
use nix::pty::{Winsize, openpty};

/// Only a test that fails waits this long.
const TIMEOUT_MS: u16 = 30_000;

pub struct Terminal {
    child: Child,
    master: File,
}

impl Terminal {
    /// `kind` is the value of `TERM`.
    pub fn start(mut command: Command, kind: &str) -> Self {
        let size = Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        let slave = || pty.slave.try_clone().unwrap();
        command.env("TERM", kind).stdin(slave()).stdout(slave()).stderr(slave());
        Self { child: command.spawn().unwrap(), master: pty.master.into() }
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// What the command writes from now until `is_enough` holds for it.
    #[track_caller]
    pub fn read_until(&mut self, is_enough: impl Fn(&str) -> bool) -> String {
        let mut seen = Vec::new();
        let mut byte = [0];
        loop {
            let text = String::from_utf8_lossy(&seen).replace("\r\n", "\n");
            if is_enough(&text) {
                return text;
            }
            let ready =
                poll(&mut [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)], TIMEOUT_MS);
            let has_more = ready == Ok(1) && self.master.read_exact(&mut byte).is_ok();
            assert!(has_more, "nothing more came after {text:?}");
            seen.extend(byte);
        }
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.read_until(|seen| seen.ends_with(text))
    }

    /// Sends the signal that Ctrl-C would, if this were the command's controlling terminal.
    pub fn interrupt(&self) {
        super::signal(&self.child, "INT");
    }

    /// Ends the input, and gives the exit status.
    pub fn finish(mut self) -> Option<i32> {
        self.press("\x04");
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // It has ended already, unless the test has failed.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

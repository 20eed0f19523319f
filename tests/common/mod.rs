//! Drives the real binary in a scratch folder, offline and away from the user's data.

#![allow(dead_code, unused_imports, reason = "each test file uses a part")]

mod live;
mod terminal;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

pub use live::{Live, signal, wait_until};
use serde_json::Value;
use sidereal::{Config, Function};
use tempfile::TempDir;
pub use terminal::Terminal;

/// A path in the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Asserts that a golden file or a page of the manual holds this text. With `BLESS=1` it is
/// rewritten to hold it.
#[track_caller]
pub fn assert_recorded(path: &Path, text: &str) {
    if env::var_os("BLESS").is_some() {
        return fs::write(path, text).unwrap();
    }
    let recorded = fs::read_to_string(path).unwrap_or_default();
    let path = path.display();
    let lines = |text| str::split(text, '\n').map(Some).chain([None]);
    for (number, (was, is)) in (1..).zip(lines(&recorded).zip(lines(text))) {
        assert_eq!(was, is, "{path}:{number} is out of date; `BLESS=1 cargo test` rewrites it");
    }
}

/// Rules that call [`fragile`] on `x` for each event, and on `k` in a tracker.
pub const FRAGILE_RULES: &str = "
sensor s when true
enrich { y := FRAGILE(x) }
track seen {
  per k
  window 1m
  n := COUNT()
  emit when FRAGILE(k) and n >= 1
}";

/// A host's function that panics at the text `boom`.
pub fn fragile() -> Function {
    Function::new("FRAGILE", &["text"], "", |arguments, _| {
        assert!(arguments[0] != "boom".into(), "it went boom");
        Ok(true.into())
    })
}

/// Each event on a line.
pub fn json_lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

/// Little-endian, as Windows writes it.
pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(bytes.as_ref(), flate2::Compression::fast());
    encoder.read_to_end(&mut packed).unwrap();
    packed
}

/// A folder that is the working directory, the home and the store of the commands run in it.
pub struct Scratch(TempDir);

/// What a command did.
#[derive(Debug)]
pub struct Done {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder with `rules/conn.stellar` and `conn.jsonl`.
    pub fn with_authoring_fixture() -> Self {
        let scratch = Self::new();
        for name in ["rules/conn.stellar", "conn.jsonl"] {
            scratch.write(name, fs::read(project("tests/authoring/fixture").join(name)).unwrap());
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Copies the files of a folder in `tests/fixtures` into `folder`.
    pub fn copy_fixture(&self, name: &str, folder: &str) -> PathBuf {
        for file in fs::read_dir(project("tests/fixtures").join(name)).unwrap() {
            let file = file.unwrap();
            let name = format!("{folder}/{}", file.file_name().display());
            self.write(&name, fs::read(file.path()).unwrap());
        }
        self.path(folder)
    }

    /// For the library what [`Self::command`] is for the binary.
    pub fn config(&self) -> Config {
        let mut config = Config::default();
        config.settings.store = Some(self.path("store"));
        config.settings.offline = true;
        config
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sidereal"));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env_clear()
            .env("HOME", self.0.path())
            .env("SIDEREAL_STORE", "store")
            .env("SIDEREAL_OFFLINE", "true");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Done {
        self.pipe(arguments, "")
    }

    /// Runs a command with this standard input.
    pub fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Done {
        let mut command = self.command(arguments);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let input = input.as_ref();
        let output = std::thread::scope(|scope| {
            // A command that refuses to start reads nothing, so the write may fail.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Done {
            code: output.status.code().expect("the command was killed by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Done {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self
    }

    /// Asserts the exit status and a part of the message.
    #[track_caller]
    pub fn fails(self, code: i32, message: &str) -> Self {
        assert_eq!(self.code, code, "{}", self.stderr);
        assert!(self.stderr.contains(message), "no {message:?} in:\n{}", self.stderr);
        self
    }

    /// Each line of the output as JSON.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

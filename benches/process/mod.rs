//! Made-up traffic, a sensor for it, and the cost of one `sidereal` process.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};
use sidereal::Config;
use tempfile::TempDir;

/// Ten assignments and a dozen rules, with no table or database.
pub const SENSOR: &str = include_str!("web.stellar");

/// Noise only ever adds time, so each figure is the least of this many runs.
const RUNS: usize = 5;

const AGENT: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) \
                     Chrome/126.0.0.0 Safari/537.36";

/// Web requests of about 850 bytes, 5 ms apart, from 5,000 clients of which a few are busy.
pub fn requests(count: usize) -> impl Iterator<Item = Value> {
    let mut rng = Rng::with_seed(1);
    (0..count).map(move |position| {
        let mut word = |length| (0..length).map(|_| rng.lowercase()).collect::<String>();
        let uid = word(18);
        let page = word(40);
        let cookie = word(110);
        let client = (rng.f64().powi(3) * 5e3) as u16;
        let site = (rng.f64().powi(4) * 2e3) as u16;
        let client = format!("10.0.{}.{}", client >> 8, client & 255);
        let uri = format!("/{}.{}", &page[rng.usize(..40)..], rng.choice(["js", "html"]).unwrap());
        json!({
            "timestamp": 1_750_000_000_000 + 5 * position as u64,
            "uid": uid,
            "id.orig_h": client,
            "id.orig_p": rng.u16(1024..),
            "id.resp_h": format!("198.18.{}.{}", site >> 8, site & 255),
            "id.resp_p": rng.choice([80, 443, 8080]),
            "method": rng.choice(["GET", "GET", "GET", "POST"]),
            "host": format!("www{site}.example.com"),
            "uri": uri,
            "cookie": cookie,
            "user_agent": AGENT,
            "request_body_len": rng.u32(..2_000),
            "response_body_len": rng.u32(..2_000_000),
            "duration_ms": rng.u32(..2_100),
            "status_code": rng.choice([200, 200, 200, 304, 403, 404]),
            "original_string": format!("{client} - - [15/Jun/2025:15:06:40] GET {uri} {AGENT}"),
        })
    })
}

/// A scratch folder. It lies beside the build, since `/tmp` may be held in memory.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, contents).unwrap();
        path
    }

    /// Holds one event at a time, since a child's peak memory starts at its parent's.
    pub fn write_lines(&self, name: &str, events: impl Iterator<Item = Value>) -> PathBuf {
        let path = self.path(name);
        let mut file = BufWriter::new(File::create(&path).unwrap());
        for event in events {
            writeln!(file, "{event}").unwrap();
        }
        file.into_inner().unwrap().sync_all().unwrap();
        path
    }

    pub fn config(&self) -> Config {
        let mut config = Config::default();
        config.settings.store = Some(self.path("store"));
        config.settings.offline = true;
        config
    }

    /// A command that works in this folder, and whose output is thrown away.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sidereal"));
        command.args(arguments.split(' ')).args(["--offline", "--store", "store"]);
        command.current_dir(self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    pub fn run(&self, rules: &Path, threads: usize) -> Command {
        let mut command = self.command(&format!("run --threads {threads}"));
        command.arg("--rules").arg(rules);
        command
    }
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub elapsed: Duration,
    pub cpu: Duration,
    pub peak_bytes: usize,
}

impl Cost {
    pub fn of(command: &mut Command) -> Self {
        Self::with(command, |_| ())
    }

    /// For a command that is too slow to repeat, or changes the store.
    pub fn once(command: &mut Command) -> Self {
        let started = Instant::now();
        Self::wait(command.spawn().unwrap(), started)
    }

    /// `feed` is given the process while it runs.
    pub fn with(command: &mut Command, feed: impl Fn(&mut Child)) -> Self {
        let runs = (0..RUNS).map(|_| {
            let started = Instant::now();
            let mut child = command.spawn().unwrap();
            feed(&mut child);
            Self::wait(child, started)
        });
        let least = runs.reduce(|a, b| Self {
            elapsed: a.elapsed.min(b.elapsed),
            cpu: a.cpu.min(b.cpu),
            peak_bytes: a.peak_bytes.min(b.peak_bytes),
        });
        least.unwrap()
    }

    #[expect(unsafe_code, reason = "the standard library does not tell what a child has used")]
    pub fn wait(child: Child, started: Instant) -> Self {
        let mut status = -1;
        // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
            usage
        };
        assert_eq!(status, 0, "the run failed");
        let time = |t: libc::timeval| Duration::new(t.tv_sec as u64, t.tv_usec as u32 * 1000);
        let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
        Self {
            elapsed: started.elapsed(),
            cpu: time(usage.ru_utime) + time(usage.ru_stime),
            peak_bytes: usage.ru_maxrss as usize * unit,
        }
    }

    pub fn cpu_ns_each(self, events: usize) -> u128 {
        self.cpu.as_nanos() / events as u128
    }
}

//! `sidereal serve`: the workbench's page and its API.

mod access;
mod api;
mod editing;
mod http;
mod page;
mod state;
mod tables;

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use access::Access;
use http::{Connection, Response};
use sidereal::Diagnostic;
use state::State;

use super::options::InputOptions;
use super::outcome::show;
use super::{Options, Outcome};

const DEFAULT_PORT: u16 = 7470;
const MAX_CONNECTIONS: usize = 64;
const MAX_QUESTION_MIB: usize = 8;
const MAX_UPLOAD_MIB: usize = 256;

/// How long the answer to one request may take.
const MAX_WORK: Duration = Duration::from_secs(120);

/// As much as the main thread has, since rules are loaded here.
const STACK_BYTES: usize = 8 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Log files or folders; `-` is standard input [default: the samples]
    #[arg(long, value_name = "FILE|DIR", num_args = 1..)]
    events: Vec<PathBuf>,

    /// The address and port to listen on [default: 127.0.0.1:7470, or a free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,

    #[command(flatten)]
    reading: InputOptions,
}

struct Server {
    access: Access,
    state: State,
}

pub fn run(Arguments { events, listen, reading }: Arguments, options: &Options) -> Outcome {
    let listener = bind(listen.as_deref())?;
    let address = listener.local_addr()?;
    let access = Access::new(listen.as_deref().unwrap_or_default(), address.port())?;
    let state = State::new(options.config(), reading, &events)?;
    if !address.ip().is_loopback() {
        let warning = Diagnostic::warning("other machines can connect, and nothing is encrypted");
        show(&warning.help("whoever sees the token can change the rules; prefer an SSH tunnel"));
    }
    writeln!(io::stdout(), "{}", access.url(address))?;
    show(&"Open that address in a browser. Ctrl+C stops the workbench.");

    let server = Arc::new(Server { access, state });
    loop {
        // At the limit, new connections wait in the listener's queue.
        let has_room = Arc::strong_count(&server) <= MAX_CONNECTIONS;
        let Some((stream, _)) = has_room.then(|| listener.accept().ok()).flatten() else {
            thread::sleep(Duration::from_millis(10));
            continue;
        };
        let server = Arc::clone(&server);
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        // With no thread to spare, the connection is closed.
        _ = thread.spawn(move || server.serve(stream));
    }
}

fn bind(listen: Option<&str>) -> Result<TcpListener, Diagnostic> {
    let on_loopback = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let bound = match listen {
        Some(address) => TcpListener::bind(address),
        None => on_loopback(DEFAULT_PORT).or_else(|_| on_loopback(0)),
    };
    bound.map_err(|error| {
        Diagnostic::error(format_args!(
            "cannot listen on {}: {error}",
            listen.unwrap_or("loopback")
        ))
        .help("give `--listen` an address and a free port, such as 127.0.0.1:7470")
    })
}

impl Server {
    fn serve(&self, stream: TcpStream) {
        let local = stream.local_addr().ok().map(|address| address.ip());
        let mut connection = Connection::new(stream);
        let Some(head) = connection.read_head().transpose() else { return };
        let answered = head.and_then(|head| {
            self.access.check_site(&head, local)?;
            self.answer(&head, &mut connection)
        });
        // A client that has left needs no answer.
        _ = connection.respond(&answered.unwrap_or_else(|refusal| refusal));
    }

    fn answer(&self, head: &http::Head, connection: &mut Connection) -> Result<Response, Response> {
        let Some(call) = head.path.strip_prefix("/api/") else {
            let cookie = Some(self.access.check_page(head)?);
            require_method(head, "GET")?;
            return Ok(Response { cookie, ..page::file(&head.path) });
        };
        self.access.check_token(head)?;
        require_method(head, "POST")?;
        let limit = if call.starts_with("upload/") { MAX_UPLOAD_MIB } else { MAX_QUESTION_MIB };
        let body = connection.read_body(head, limit)?;
        let has_left = connection.watch();
        let started = Instant::now();
        let cancel = || started.elapsed() > MAX_WORK || has_left();
        let request = api::Request { state: &self.state, head, cancel: &cancel };
        panic::catch_unwind(AssertUnwindSafe(|| request.answer(call, body)))
            .map_err(|_| Response::text(500, "internal error; the server has printed the details"))
    }
}

fn require_method(head: &http::Head, method: &str) -> Result<(), Response> {
    let refusal = || Response::text(405, format_args!("the method must be {method}"));
    (head.method == method).then_some(()).ok_or_else(refusal)
}

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use crate::common::{Done, Live, Scratch, gzip};
use crate::geoip::{CITY_SENSOR, await_city};
use crate::{mmdb, one_city};

/// A user's home folder, and a server on loopback that stands in for DB-IP's.
struct Site {
    home: Scratch,
    url: String,
    server: Arc<Mutex<Server>>,
}

#[derive(Default)]
struct Server {
    /// Paths and their contents. The last for a path counts.
    files: Vec<(String, Vec<u8>)>,
    requests: Vec<String>,
}

fn edition(kind: &str, months_ago: i32) -> String {
    let day = TimeZone::UTC.to_datetime(Timestamp::now()).date() - months_ago.months();
    format!("/dbip-{kind}-lite-{}.mmdb.gz", day.strftime("%Y-%m"))
}

fn answer(mut stream: impl Read + Write, server: &Mutex<Server>) {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|request| request.split(' ').nth(1)) else { return };
    let mut server = server.lock().unwrap();
    server.requests.push(path.to_owned());
    let (status, body) = match server.files.iter().rfind(|(name, _)| name == path) {
        Some((_, body)) => ("200 OK", &body[..]),
        None => ("404 Not Found", &[][..]),
    };
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    stream.flush().unwrap();
}

impl Site {
    fn new() -> Self {
        Self::serving(None)
    }

    fn serving(tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let server = Arc::new(Mutex::new(Server::default()));
        let shared = Arc::clone(&server);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                match tls.clone().map(|config| ServerConnection::new(config).unwrap()) {
                    Some(connection) => answer(StreamOwned::new(connection, stream), &shared),
                    None => answer(stream, &shared),
                }
            }
        });
        Self { home: Scratch::new(), url, server }
    }

    /// A site that has downloaded this city.
    fn with_city(name: &str) -> Self {
        let site = Self::new();
        site.publish(edition("city", 0), gzip(one_city(name)));
        assert_eq!(site.city().0, name);
        assert_eq!(site.take_requests(), [edition("city", 0)]);
        site
    }

    fn publish(&self, path: String, contents: Vec<u8>) {
        self.server.lock().unwrap().files.push((path, contents));
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.server.lock().unwrap().requests)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.command(arguments);
        command.env("SIDEREAL_GEOIP_URL", &self.url).env_remove("SIDEREAL_OFFLINE");
        command
    }

    fn run(&self, arguments: &[&str]) -> Done {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Done { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// The city that a look-up gives, and the messages.
    fn city(&self) -> (Value, String) {
        let done = self.run(&["eval", "GEOIP('192.0.2.1')['city_name']"]);
        (done.events().pop().unwrap_or_default(), done.stderr)
    }

    fn downloads(&self) -> Vec<PathBuf> {
        let status = self.run(&["geoip", "status", "--json"]).events().remove(0);
        let city = PathBuf::from(status["databases"][0]["file"].as_str().unwrap());
        fs::read_dir(city.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    fn let_days_pass(&self, days: u64) {
        for path in self.downloads() {
            let then = SystemTime::now() - Duration::from_hours(24 * days);
            File::options().append(true).open(path).unwrap().set_modified(then).unwrap();
        }
    }
}

#[test]
fn a_download_is_kept_for_30_days() {
    let site = Site::with_city("Old");
    site.publish(edition("city", 0), gzip(one_city("New")));
    site.let_days_pass(29);
    assert_eq!(site.city(), ("Old".into(), String::new()));
    assert!(site.take_requests().is_empty());
    site.let_days_pass(31);
    assert_eq!(site.city(), ("New".into(), String::new()));
}

#[test]
fn last_months_edition_stands_in_for_one_that_is_not_out() {
    let site = Site::new();
    site.publish(edition("city", 1), gzip(one_city("Earlier")));
    assert_eq!(site.city().0, "Earlier");
    assert_eq!(site.take_requests(), [edition("city", 0), edition("city", 1)]);
}

#[test]
fn a_bad_download_leaves_the_old_file_and_is_not_retried_at_once() {
    let site = Site::with_city("Old");
    let good = gzip(one_city("New"));
    // The survey on opening reads only the first records, so this one needs the full check.
    let networks: Vec<_> = (0..=255).map(|n| format!("10.{n}.0.0/16")).collect();
    let records: Vec<_> =
        networks.iter().map(|it| (&**it, serde_json::json!({"city": it}))).collect();
    let mut damaged = mmdb::database("Test", 24, &records);
    let last = damaged.windows(7).position(|bytes| bytes == b"10.255.").unwrap();
    damaged[last - 1] = 0xff;
    for bad in [
        b"<html>Too many requests</html>".to_vec(),
        good[..good.len() - 9].to_vec(),
        gzip(b"no database"),
        gzip(mmdb::systems()),
        gzip(&damaged),
    ] {
        site.publish(edition("city", 0), bad);
        site.let_days_pass(31);
        let (city, messages) = site.city();
        assert_eq!(city, "Old");
        assert!(messages.contains("the old GeoIP city database stays in use"), "{messages}");
        assert_eq!(site.city().0, "Old");
        assert_eq!(site.take_requests().len(), 1);
        assert_eq!(site.downloads().len(), 2, "only the database and its lock are left");
    }
}

#[test]
fn nothing_is_fetched_offline_or_without_need() {
    let site = Site::new();
    site.home.write("city.mmdb", one_city("Own"));
    site.run(&["eval", "GEOIP('192.0.2.1')", "--offline"]).fails(1, "none has been downloaded");
    site.run(&["geoip", "update", "--offline"]).fails(2, "--offline");
    site.run(&["eval", "GEOIP('192.0.2.1')", "--geoip", "city.mmdb"]).succeeds();
    site.run(&["eval", "USER_AGENT_PARSE('curl/8')"]).succeeds();
    site.run(&["geoip", "status"]).succeeds();
    site.run(&["check"]).succeeds();
    site.run(&["test"]).succeeds();
    assert!(site.take_requests().is_empty());
}

#[test]
fn a_failed_first_download_does_not_stop_a_run() {
    let site = Site::new();
    site.home.write("all.stellar", CITY_SENSOR);
    site.home.write("events.jsonl", r#"{"ip":"192.0.2.1"}"#);
    let done = site.run(&["run", "events.jsonl", "--rules", "all.stellar"]).succeeds();
    assert!(done.stderr.contains("the download failed") && done.stderr.contains("404"));
    assert_eq!(done.events()[0]["sidereal.errors"][0]["at"], "city");
}

#[test]
fn update_fetches_both_kinds_for_a_run_that_is_under_way() {
    let site = Site::with_city("Old");
    site.home.write("all.stellar", CITY_SENSOR);
    site.publish(edition("city", 0), gzip(one_city("New")));
    site.publish(edition("asn", 0), gzip(mmdb::systems()));
    let mut run = Live::start(site.command(&["run", "--rules", "all.stellar"]));
    await_city(&mut run, "Old");
    let report = site.run(&["geoip", "update"]).succeeds().stdout;
    assert!(report.contains("Sidereal-Sample-ASN") && report.contains("CC BY 4.0"), "{report}");
    await_city(&mut run, "New");
    assert!(run.close().success());
}

#[test]
fn a_long_run_refreshes_its_database() {
    let site = Site::with_city("Old");
    site.home.write("all.stellar", CITY_SENSOR);
    site.publish(edition("city", 0), gzip(one_city("New")));
    let mut run = Live::start(site.command(&["run", "--rules", "all.stellar"]));
    await_city(&mut run, "Old");
    site.let_days_pass(31);
    await_city(&mut run, "New");
    assert!(run.close().success());
}

#[test]
#[cfg(target_os = "linux")]
#[allow(deprecated, reason = "it is the provider that the program uses")]
fn a_download_trusts_the_certificates_of_the_system_and_no_others() {
    let _ = rustls::crypto::ring::default_provider().install_default();
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let config = ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], own.signing_key.into());
    let site = Site::serving(Some(config.unwrap().into()));
    let certificate = site.home.write("certificate.pem", own.cert.pem());
    site.publish(edition("city", 0), gzip(one_city("Oslo")));

    site.command(&["geoip", "update"]).output().unwrap();
    assert_eq!(site.take_requests(), [""; 0]);
    site.command(&["geoip", "update"]).env("SSL_CERT_FILE", certificate).output().unwrap();
    assert_eq!(site.city().0, "Oslo");
}

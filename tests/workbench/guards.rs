//! Each guard refuses, and lets through the request that differs only in what it checks.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::common::{Scratch, project, utf16};
use crate::server::{RULES, Reply, Server};

const CALL: &str = "POST /api/overview HTTP/1.1\nHost: {host}\nAuthorization: Bearer {token}\nContent-Length: 0\n\n";

/// [`CALL`] with one more header.
fn call_with(header: &str) -> String {
    CALL.replace("\n\n", &format!("\n{header}\n\n"))
}

#[test]
fn every_request_needs_the_token() {
    let server = Server::with_web_sensor();
    let get = |target: &str, header: &str| {
        server.send(&format!("GET {target} HTTP/1.1\nHost: {{host}}\n{header}\n"), b"")
    };
    for target in ["/", "/main.js", "/?token=", "/?token={token}0", "/missing", "/api/overview"] {
        get(target, "").refuses(401, "needs the token");
    }
    let page = get("/?token={token}", "");
    assert!(page.status == 200 && page.head.contains("Policy: default-src 'none';"));
    assert_eq!(server.send(CALL, b"").status, 200);
    for wrong in ["", "{token}0", "undefined"] {
        server.send(&CALL.replace("{token}", wrong), b"").refuses(401, "needs the token");
    }

    // The cookie, which other ports of the host get too, gives the page's files and no data.
    let cookie = page.head.split("Set-Cookie: ").nth(1).unwrap().split(';').next().unwrap();
    assert!(!cookie.contains(&server.token));
    assert_eq!(get("/main.js", &format!("Cookie: a=b; {cookie}\n")).status, 200);
    let with_cookie = CALL.replace("Authorization: Bearer {token}", &format!("Cookie: {cookie}"));
    server.send(&with_cookie, b"").refuses(401, "needs the token");
    assert_ne!(server.token, Server::with_web_sensor().token);
}

#[test]
fn another_host_or_origin_is_refused() {
    let server = Server::with_web_sensor();
    for host in ["other.example", "localhost.example:80", "127.0.0.1.example", "192.0.2.1", ""] {
        server.send(&CALL.replace("{host}", host), b"").refuses(403, "Host");
    }
    server.send(&CALL.replace("Host: {host}\n", ""), b"").refuses(403, "Host");
    server.send(&call_with("Host: other.example"), b"").refuses(403, "Host");
    // Through a tunnel, the port is another.
    assert_eq!(server.send(&CALL.replace("{host}", "LocalHost:8000"), b"").status, 200);

    for origin in ["http://other.example", "http://127.0.0.1:1", "http://{host}.example", "null"] {
        server.send(&call_with(&format!("Origin: {origin}")), b"").refuses(403, "Origin");
    }
    assert_eq!(server.send(&call_with("Origin: http://{host}"), b"").status, 200);
}

#[test]
fn a_large_request_is_refused_before_it_is_read() {
    let server = Server::with_web_sensor();
    let sized = |bytes: usize| CALL.replace("Length: 0", &format!("Length: {bytes}"));
    assert_eq!(server.send(&sized(8 << 20), &vec![b' '; 8 << 20]).status, 200);
    server.send(&sized((8 << 20) + 1), b"").refuses(413, "8 MiB");
    let upload = sized((256 << 20) + 1).replace("overview", "upload/log?name=a");
    server.send(&upload, b"").refuses(413, "256 MiB");
    server.send(&call_with("Transfer-Encoding: chunked"), b"").refuses(411, "Content-Length");
    server.send(&call_with(&format!("A: {}", "a".repeat(32 << 10))), b"").refuses(431, "32 KiB");
    server.send(&call_with(&["A: a"; 100].join("\n")), b"").refuses(431, "100 headers");
}

#[test]
fn a_slow_request_is_cut_off_and_holds_up_no_other() {
    let server = Server::with_web_sensor();
    let mut slow = server.connect();
    slow.write_all(b"GET / HTTP/1.1\r\nA: ").unwrap();
    let mut drip = slow.try_clone().unwrap();
    thread::scope(|scope| {
        // Each byte comes in good time, and the head never ends.
        scope.spawn(move || {
            while drip.write_all(b"a").is_ok() {
                thread::sleep(Duration::from_millis(100));
            }
        });
        scope.spawn(|| {
            server.send(&CALL.replace("Length: 0", "Length: 9"), b"{").refuses(408, "too long")
        });
        assert_eq!(server.send(CALL, b"").status, 200);
        Reply::read(slow).refuses(408, "too long");
    });
}

#[test]
fn only_rule_files_under_the_rules_are_read_or_written() {
    let scratch = Scratch::new();
    let other = "sensor other when false\n";
    scratch.write("rules/web.stellar", RULES);
    scratch.write("outside/secret.stellar", "const SECRET := 1\n");
    scratch.write("linked/other.stellar", other);
    scratch.write("linked.stellar", "// linked\n");
    symlink(scratch.path("linked"), scratch.path("rules/folder")).unwrap();
    symlink(scratch.path("linked.stellar"), scratch.path("rules/link.stellar")).unwrap();
    let absolute = scratch.path("outside/secret.stellar").display().to_string();
    let server = Server::start(scratch, &["--rules", "rules"]);

    let outside = ["../outside/secret.stellar", "../new.stellar", &absolute];
    let linked = ["link.stellar", "folder/other.stellar", "folder/new.stellar"];
    let no_rules = ["notes.txt", ".hidden.stellar", "packaged:common.stellar", ""];
    for file in [&outside[..], &linked, &no_rules].concat() {
        server.save(file, "// changed\n").refuses(403, "not a rule file under `--rules`");
        assert!(!server.post("file", json!({"name": file}).to_string()).body.contains("SECRET"));
    }
    assert_eq!(server.read("outside/secret.stellar"), "const SECRET := 1\n");
    assert_eq!(server.read("linked/other.stellar"), other);
    assert_eq!(server.read("linked.stellar"), "// linked\n");
    for file in ["new.stellar", "linked/new.stellar", "rules/notes.txt"] {
        assert!(!server.scratch.path(file).exists());
    }

    symlink(server.scratch.path("made.stellar"), server.scratch.path("rules/dangling.stellar"))
        .unwrap();
    assert_ne!(server.save("dangling.stellar", "// changed\n").status, 200);
    assert!(!server.scratch.path("made.stellar").exists());
    fs::remove_file(server.scratch.path("rules/dangling.stellar")).unwrap();

    server.scratch.write("rules/data/rows.json", "{}");
    server.save("data/rows.json", "[]").refuses(403, "would not be loaded");
    server.save("new.stellar", "// new\n").json();
    assert_eq!(server.read("rules/new.stellar"), "// new\n");
}

#[test]
fn with_one_file_or_no_rules_nothing_else_is_written() {
    let scratch = Scratch::new();
    scratch.write("web.stellar", RULES);
    let server = Server::start(scratch, &["--rules", "web.stellar"]);
    server.save("beside.stellar", "").refuses(403, "not a rule file under");
    server.save("web.stellar", &RULES.replace("100", "5")).json();
    Server::start(Scratch::new(), &[]).save("a.stellar", "extend all").refuses(403, "--rules DIR");
}

#[test]
fn a_file_that_changed_on_disk_is_not_overwritten() {
    let server = Server::with_web_sensor();
    let version = &server.ask("file", json!({"name": "web.stellar"}))["version"];
    let theirs = RULES.replace("100", "101");
    server.scratch.write("rules/web.stellar", &theirs);
    let drafts = json!({"a.stellar": "// new", "web.stellar": RULES.replace("100", "5")});
    for versions in [json!({"web.stellar": version}), json!({})] {
        let save = json!({"drafts": drafts, "versions": versions});
        server.post("save", save.to_string()).refuses(409, "web.stellar has changed on disk");
    }
    assert_eq!(server.read("rules/web.stellar"), theirs);
    assert!(!server.scratch.path("rules/a.stellar").exists());
}

#[test]
fn rules_that_fail_to_load_are_not_saved() {
    let server = Server::with_web_sensor();
    for (text, message) in [
        (RULES.replace("> 100", ">"), "expected"),
        (RULES.replace("bytes >", "TO_LOWR(bytes) >"), "unknown function `TO_LOWR`"),
        (RULES.replace("bytes > 100", "exists(LOOKUP('none', user))"), "`none`"),
        (String::new(), "no sensor"),
    ] {
        server.save("web.stellar", &text).refuses(422, message);
    }
    server.save("twin.stellar", RULES).refuses(422, "already named `web`");
    assert_eq!(server.read("rules/web.stellar"), RULES);
    assert_eq!(server.scratch.path("rules").read_dir().unwrap().count(), 1);
}

#[test]
fn a_saved_file_keeps_its_line_ends_and_permissions() {
    let server = Server::with_web_sensor();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let path = server.scratch.write("rules/web.stellar", windows(RULES));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(server.ask("file", json!({"name": "web.stellar"}))["text"], RULES);
    server.save("web.stellar", &RULES.replace("100", "5")).json();
    assert_eq!(server.read("rules/web.stellar"), windows(&RULES.replace("100", "5")));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    // UTF-16 becomes UTF-8.
    fs::write(&path, utf16(&windows(RULES))).unwrap();
    server.save("web.stellar", RULES).json();
    assert_eq!(server.read("rules/web.stellar"), windows(RULES));
}

#[test]
fn every_file_of_the_page_is_built_in() {
    let server = Server::with_web_sensor();
    let files = project("workbench").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|it| it != "ts" && it != "json")) {
        let name = file.file_name().unwrap().display();
        let reply =
            server.send(&format!("GET /{name}?token={{token}} HTTP/1.1\nHost: {{host}}\n\n"), b"");
        assert_eq!(reply.body, fs::read_to_string(&file).unwrap(), "{name}");
    }
}

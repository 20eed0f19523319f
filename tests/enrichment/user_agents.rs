use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use sidereal::Expression;
use uaparser::{Parser, UserAgentParser};

use crate::common::{Live, Scratch};
use crate::{compile, evaluate};

type Case = HashMap<String, Option<String>>;

/// uap-core's test files, each with the prefix of our keys for what it checks.
const FILES: [(&str, &str); 8] = [
    ("tests/test_ua.yaml", ""),
    ("tests/test_os.yaml", "os."),
    ("test_resources/additional_os_tests.yaml", "os."),
    ("test_resources/firefox_user_agent_strings.yaml", ""),
    ("test_resources/opera_mini_user_agent_strings.yaml", ""),
    ("test_resources/podcasting_user_agent_strings.yaml", ""),
    ("test_resources/pgts_browser_list.yaml", ""),
    ("tests/test_device.yaml", "device."),
];

fn uap_core(file: &str) -> PathBuf {
    Path::new(env!("UAP_CORE")).join(file)
}

fn cases(file: &str) -> Vec<Case> {
    let text = std::fs::read_to_string(uap_core(file)).unwrap();
    let mut file: HashMap<String, Vec<Case>> = yaml_serde::from_str(&text).unwrap();
    file.remove("test_cases").filter(|cases| !cases.is_empty()).unwrap()
}

fn parse(text: &str) -> Value {
    static PARSE: LazyLock<Expression> =
        LazyLock::new(|| compile("USER_AGENT_PARSE(text)", &[]).unwrap());
    evaluate(&PARSE, json!({"text": text})).unwrap()
}

/// Here `+` and `%20` stand for spaces in such an agent. uap-core takes them as they are.
fn is_encoded(text: &str) -> bool {
    !text.trim().contains(' ') && text.contains(['+', '%'])
}

fn version<'a>(parts: impl IntoIterator<Item = Option<&'a str>>) -> Option<String> {
    let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
    (!parts.is_empty()).then(|| parts.join("."))
}

fn pass(files: &[(&str, &str)]) {
    for (file, prefix) in files {
        let parts =
            &["major", "minor", "patch", "patch_minor"][..3 + usize::from(*prefix == "os.")];
        for case in cases(file) {
            let field = |name: &str| case.get(name)?.as_deref();
            let text = field("user_agent_string").unwrap();
            let wanted = json!([field("family"), version(parts.iter().map(|part| field(part)))]);
            let parsed = parse(text);
            let got = ["name", "version"].map(|key| &parsed[format!("{prefix}{key}")]);
            assert!(
                json!(got) == wanted || is_encoded(text),
                "{file}: {text}: {got:?} for {wanted}"
            );
        }
    }
}

#[test]
fn uap_cores_cases_of_clients_and_systems_pass() {
    pass(&FILES[..6]);
}

#[test]
#[ignore = "slow, so only CI runs it: cargo test --test enrichment -- --ignored"]
fn uap_cores_long_lists_pass() {
    pass(&FILES[6..]);
}

/// Agents are also cut and spliced, which reaches patterns that the cases' own order hides.
#[test]
#[ignore = "slow, so only CI runs it: cargo test --test enrichment -- --ignored"]
fn results_are_those_of_uaparser() {
    let theirs = UserAgentParser::from_yaml(uap_core("regexes.yaml").to_str().unwrap()).unwrap();
    let all = FILES.iter().flat_map(|(file, _)| cases(file));
    let mut agents: Vec<_> = all.filter_map(|mut case| case.remove("user_agent_string")?).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let real = agents.len();
    for _ in 0..real {
        let [head, tail] = [(); 2].map(|()| &agents[rng.usize(..real)]);
        let mut cut = |text: &str| text.floor_char_boundary(rng.usize(..=text.len()));
        agents.push(format!("{}{}", &head[..cut(head)], &tail[cut(tail)..]));
    }

    let mut differing = Vec::new();
    for text in &agents {
        let uaparser::Client { user_agent: client, os, device } = theirs.parse(text);
        let wanted = json!([
            client.family,
            version([&client.major, &client.minor, &client.patch].map(Option::as_deref)),
            os.family,
            version([&os.major, &os.minor, &os.patch, &os.patch_minor].map(Option::as_deref)),
            device.family,
        ]);
        let ours = parse(text);
        let got = json!(
            ["name", "version", "os.name", "os.version", "device.name"].map(|key| &ours[key])
        );
        if got != wanted && !is_encoded(text) {
            differing.push(format!("{text}\n  ours   {got}\n  theirs {wanted}"));
        }
    }
    assert!(
        differing.is_empty(),
        "{} of {}:\n{}",
        differing.len(),
        agents.len(),
        differing.join("\n")
    );
}

#[test]
fn devices_have_a_name_and_a_type() {
    let chrome = "AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0";
    for (text, name, kind) in [
        (&*format!("Mozilla/5.0 (X11; Linux x86_64) {chrome} Safari/537.36"), "Other", "Desktop"),
        (
            &format!("Mozilla/5.0 (Linux; Android 14; Pixel 8) {chrome} Mobile Safari/537.36"),
            "Pixel 8",
            "Phone",
        ),
        (
            &format!("Mozilla/5.0 (Linux; Android 13; SM-T870 Build/TP1A) {chrome} Safari/537.36"),
            "Samsung SM-T870",
            "Tablet",
        ),
        (
            "Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X) Version/17.5 Mobile/15E148",
            "iPad",
            "Tablet",
        ),
        ("Mozilla/5.0 (compatible; Googlebot/2.1)", "Spider", "Robot"),
        ("Mozilla/5.0 (PlayStation 4 3.11) AppleWebKit/537.73", "PlayStation 4", "Other"),
        ("curl/8.5.0", "Other", "Other"),
    ] {
        let parsed = parse(text);
        assert_eq!([&parsed["device.name"], &parsed["device.type"]], [name, kind], "{text}");
    }
}

/// uap-core looks for a robot's name in the first 100 characters only.
#[test]
fn bounds_in_the_patterns_hold() {
    let after = |characters| parse(&format!("{} Googlebot/2.1", "x".repeat(characters)));
    assert_eq!([&after(90)["device.name"], &after(110)["device.name"]], ["Spider", "Other"]);
}

#[test]
fn only_the_first_1024_bytes_are_read() {
    let after = |bytes: usize| parse(&format!("{} Firefox/128.0", "é".repeat(bytes / 2)));
    assert_eq!(after(1010)["version"], "128.0");
    assert_eq!(after(1024)["name"], "Other");
    assert_eq!(after(1 << 20)["name"], "Other");
}

fn patterns(family: &str) -> String {
    let client = format!("- regex: '(Kite)/(\\d+)\\.(\\d+)'\n  family_replacement: '{family}'");
    format!("user_agent_parsers:\n{client}\nos_parsers: []\ndevice_parsers: []\n")
}

#[test]
fn a_newer_file_of_patterns_is_used_by_tests_and_runs_and_is_reloaded() {
    let scratch = Scratch::new();
    scratch.write("regexes.yaml", patterns("Kite Browser"));
    let rules = "sensor web when true\nenrich { agent := USER_AGENT_PARSE(ua) }\n\
        test \"t\" {\n given {'ua': 'Kite/7.1'}\n expect agent.name == 'Kite Browser'\n}";
    scratch.write("web.stellar", rules);
    let with = |command| [command, "--rules", "web.stellar", "--user-agents", "regexes.yaml"];
    scratch.run(&with("test")).succeeds();
    scratch.run(&with("test")[..3]).fails(1, "");

    let mut live = Live::start(scratch.command(&with("run")));
    let event = r#"{"ua":"Kite/7.1"}"#;
    assert_eq!(live.ask(event)["agent.version"], "7.1");
    scratch.write("regexes.yaml", patterns("Renamed"));
    live.ask_until(event, "agent.name", "Renamed");

    scratch.write("regexes.yaml", "<html>");
    scratch.run(&with("run")).fails(2, "cannot use the user-agent patterns regexes.yaml");
}

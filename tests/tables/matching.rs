//! `LOOKUP`, `INDICATOR` and Metron's functions, on a table from a file and on a stored one alike.

use serde_json::{Value, json};

use crate::Scratch;

const TABLE: &str = "key,name
192.0.2.0/24,wide
192.0.2.128/25,narrow
192.0.2.200,host
2001:DB8::/32,six
198.51.100.1:8443,socket
[2001:db9::1]:443,socket six
Bad.Example,domain
deep.bad.example,subdomain
co.uk,suffix
github.io,private suffix
c2.example:8080,service
https://good.example/Payload,url
other.example/x.exe,bare url
443,number
http://root.example,root
https://slash.example/,root with slash
http://198.51.100.2:4567/bin.sh,url with port
Bücher.example,unicode
xn--e1afmkfd.xn--p1ai,punycode
https://straße.example/ü,unicode url
münchen.example:8080,unicode service
公司.cn,unicode suffix
";

/// Checks the name of the row that each call finds.
#[track_caller]
fn check(function: &str, cases: &[(&str, Option<&str>)]) {
    let calls: Vec<_> = cases
        .iter()
        .map(|(arguments, _)| format!("{function}('t', {arguments})['name']"))
        .collect();
    for declaration in ["", "table t from \"t.csv\""] {
        let scratch = Scratch::new();
        scratch.write("t.csv", TABLE);
        if declaration.is_empty() {
            scratch.run(&["table", "load", "t", "t.csv"]).succeeds();
        }
        scratch.write(
            "s.stellar",
            format!("sensor s\n{declaration}\nenrich {{ x := [{}] }}", calls.join(", ")),
        );
        let output = scratch
            .pipe(&["run", "--rules", "s.stellar", "--sensor", "s"], "{}\n")
            .succeeds()
            .events();
        for (position, (arguments, wanted)) in cases.iter().enumerate() {
            assert_eq!(output[0]["x"][position], json!(wanted), "{function} of {arguments}");
        }
    }
}

#[test]
fn lookup_finds_the_key_or_the_longest_network() {
    check(
        "LOOKUP",
        &[
            ("'192.0.2.1'", Some("wide")),
            ("'192.0.2.129'", Some("narrow")),
            ("'192.0.2.200'", Some("host")),
            ("'::ffff:c000:2c8'", Some("host")),
            ("'192.0.2.192/26'", Some("narrow")),
            ("'192.0.0.0/16'", None),
            ("'192.0.3.1'", None),
            ("'2001:0db8:0::9'", Some("six")),
            ("'198.51.100.1'", None),
            ("'Bad.Example'", Some("domain")),
            ("'bad.example'", None),
            ("'www.Bad.Example'", None),
            ("443", Some("number")),
            ("443.0", Some("number")),
            ("missing", None),
            ("''", None),
        ],
    );
}

#[test]
fn indicator_covers_parents_urls_and_ports() {
    check(
        "INDICATOR",
        &[
            ("'BAD.example.'", Some("domain")),
            ("'a.b.bad.example'", Some("domain")),
            ("'a.deep.bad.example'", Some("subdomain")),
            ("'notbad.example'", None),
            ("'bad.example.org'", None),
            ("'shop.co.uk'", None),
            ("'kim.github.io'", None),
            ("'https://user:pw@www.bad.example:8/a?b'", Some("domain")),
            ("'https://bad.example@good.example/'", None),
            ("'https://good.example/bad.example'", None),
            ("'https://good.example/payload'", Some("url")),
            ("'http://other.example/x.exe'", Some("bare url")),
            ("'http://[2001:db8::5]:80/'", Some("six")),
            ("'bad.example:81'", Some("domain")),
            ("'192.0.2.200:81'", Some("host")),
            ("'198.51.100.1'", None),
            ("'198.51.100.1', 443", None),
            ("'198.51.100.1', '8443'", Some("socket")),
            ("'::ffff:198.51.100.1', 8443", Some("socket")),
            ("'https://[2001:db9::1]/'", Some("socket six")),
            ("'www.c2.example:8080'", Some("service")),
            ("'c2.example'", None),
            ("' 192.0.2.1 '", Some("wide")),
            ("[{'a': 1}, '192.0.2.1']", Some("wide")),
            ("'192.0.2.1', '-'", Some("wide")),
            ("'192.0.2.1', missing", Some("wide")),
            ("['good.example', null, '192.0.2.1', 'bad.example']", Some("wide")),
            ("missing", None),
        ],
    );
}

#[test]
fn a_url_matches_as_sensors_and_feeds_spell_it() {
    check(
        "INDICATOR",
        &[
            ("'http://root.example/'", Some("root")),
            ("'http://root.example:80/#top'", Some("root")),
            ("'http://root.example/a'", None),
            ("'http://root.example:81/'", None),
            ("'https://slash.example'", Some("root with slash")),
            ("'https://good.example:443/Payload#a', 443", Some("url")),
            ("'https://good.example/Payload/x'", None),
            ("'http://198.51.100.2/bin.sh', 4567", Some("url with port")),
            ("'http://198.51.100.2/bin.sh', 80", None),
            ("'http://198.51.100.2:81/bin.sh', 4567", None),
            ("'http://c2.example/', 8080", Some("service")),
        ],
    );
}

#[test]
fn a_url_matches_as_a_browser_sees_it() {
    let scratch = Scratch::new();
    let listed = "http://a.example/a b/%7Ekim/%C3%BC\nhttps://kim@b.example./x/./y/?id=1#top\n\
                  c.example:81/%2523\n192.0.2.7\nhttp://d.example/\nhttps://d.example/\n";
    scratch.load("f", listed, &[]).succeeds();
    for (url, wanted) in [
        ("http://a.example/a%20b/~kim/ü", true),
        ("HTTPS://u:p@A.example.:443/x/../a%20b//./%7ekim/%c3%9c/?any=1#top", true),
        ("a.example/a b/~kim/ü", true),
        (r"http://%61.example\a b\~kim\ü", true),
        ("http://a.example/a b/~kim", false),
        ("http://a.example:81/a b/~kim/ü", false),
        ("http://b.example/x/y?id=1", true),
        ("http://b.example/x/y?id=2", false),
        ("http://b.example/x/y", false),
        ("http://c.example:81/%23", true),
        ("http://c.example:81/#", true),
        ("http://c.example:81/", false),
        ("http://0xc0000207/x", true),
        ("http://d.example?a", true),
        ("d.example", false),
    ] {
        assert_eq!(scratch.hits(&[url]), [wanted], "{url}");
    }
    for url in ["http://d.example/", "https://d.example/"] {
        assert_eq!(scratch.indicator(url), url);
        assert_eq!(scratch.eval(&format!("LOOKUP('t', '{url}')['feed']")), "f");
    }
    assert_eq!(scratch.eval("LOOKUP('t', 'd.example/')"), Value::Null);
    scratch.run(&["table", "ignore", "t", "d.example/"]).succeeds();
    assert_eq!(scratch.hits(&["https://d.example/?a"]), [false]);
}

#[test]
fn an_odd_label_does_not_hide_the_listed_parent() {
    check(
        "INDICATOR",
        &[
            ("'YWJj+/8=.bad.example'", Some("domain")),
            ("'/.a.b/c?.bad.example.'", Some("domain")),
            ("'a.b/c.bad.example'", Some("domain")),
            ("'a@b.bad.example'", Some("domain")),
            ("'a b.bad.example'", Some("domain")),
            ("'good.example/www.bad.example'", None),
            ("'http://intranet/www.bad.example'", None),
        ],
    );
}

#[test]
fn only_an_explicit_wildcard_matches_under_a_public_suffix() {
    let scratch = Scratch::new();
    scratch.load("f", "*.duckdns.org\n*.tk\n||ddns.net^\ngithub.io\n", &[]).succeeds();
    assert_eq!(scratch.indicator("https://a.b.DuckDNS.org/"), "*.duckdns.org");
    let asked = ["a.tk", "a.ddns.net", "a.github.io", "notduckdns.org"];
    assert_eq!(scratch.hits(&asked), [true, true, false, false]);
}

#[test]
fn eval_sees_the_tables_of_the_rules() {
    let scratch = Scratch::new();
    scratch.write("rules/t.csv", TABLE);
    for name in ["a", "b"] {
        scratch.write(
            &format!("rules/{name}.stellar"),
            format!("sensor {name}\ntable t from 't.csv'"),
        );
    }
    let done = scratch.run(&["eval", "LOOKUP('t', '192.0.2.1')['name']", "--rules", "rules"]);
    assert_eq!(done.succeeds().events(), ["wide"]);
}

#[test]
fn a_feed_may_be_piped_in_and_a_defanged_key_asked_for() {
    let scratch = Scratch::new();
    let done = scratch.pipe(&["table", "load", "t", "-"], "bad.example\n").succeeds();
    assert_eq!(done.stdout, "t: loaded 1 row as the feed stdin; 1 added, 0 removed\n");
    let done = scratch.run(&["table", "get", "t", "hxxp://www.bad[.]example/a"]).succeeds();
    assert_eq!(done.events()[0]["indicator"], "bad.example");
}

#[test]
fn an_internationalised_domain_matches_in_either_form() {
    check(
        "INDICATOR",
        &[
            ("'xn--bcher-kva.example'", Some("unicode")),
            ("'https://www.XN--bcher-kva.example./'", Some("unicode")),
            ("'bu\u{308}cher.example'", Some("unicode")),
            ("'bucher.example'", None),
            ("'ПРИМЕР.рф'", Some("punycode")),
            ("'www。пример。рф。'", Some("punycode")),
            ("'\u{308}.пример.рф:80'", Some("punycode")),
            ("'https://xn--strae-oqa.example/ü'", Some("unicode url")),
            ("'https://strasse.example/ü'", None),
            ("'xn--mnchen-3ya.example', 8080", Some("unicode service")),
            ("'shop.xn--55qx5d.cn'", None),
            ("'shop.公司.cn'", None),
            (&format!("'{}пример。рф'", "я。".repeat(500)), Some("punycode")),
        ],
    );
    let scratch = Scratch::new();
    scratch.load("f", "bücher.example\n", &[]).succeeds();
    scratch.run(&["table", "ignore", "t", "xn--bcher-kva.example"]).succeeds();
    assert_eq!(scratch.indicator("bücher.example"), Value::Null);
}

#[test]
fn a_long_url_is_matched_whole() {
    let scratch = Scratch::new();
    let url = format!("https://a.example/{}", "x".repeat(20_000));
    scratch.load("f", format!("{url}1\n"), &[]).succeeds();
    assert_eq!(scratch.indicator(&format!("{url}1")), format!("{url}1"));
    assert_eq!(scratch.indicator(&format!("{url}2")), Value::Null);
}

#[test]
fn metrons_functions_take_any_table_name() {
    let scratch = Scratch::new();
    scratch.load("f.json", r#"{"192.0.2.0/24": {}, "a": {"n": 1}}"#, &[]).succeeds();
    let calls = "[ENRICHMENT_EXISTS('t', '192.0.2.1', 'threatintel', 't'), ENRICHMENT_GET('t', 'b'), \
                 ENRICHMENT_GET(kind, 'a'), ENRICHMENT_GET(other, 'a'), ENRICHMENT_EXISTS(missing, 'a')]";
    let done =
        scratch.run(&["eval", calls, "--event", r#"{"kind": "t", "other": "u"}"#]).succeeds();
    assert_eq!(done.events(), [json!([true, {}, {"n": 1}, {}, false])]);
}

#[test]
fn an_unknown_table_stops_the_start_unless_it_is_optional() {
    let scratch = Scratch::new();
    scratch.write("f", "a.example\n");
    scratch.run(&["table", "load", "threat", "f"]).succeeds();
    let run = |declaration: &str, call: &str| {
        scratch.write(
            "s.stellar",
            format!("sensor s\n{declaration}\nenrich {{ x := [{call}, {call}] }}"),
        );
        scratch.pipe(&["run", "--rules", "s.stellar", "--sensor", "s"], "{}\n{}\n")
    };
    run("", "LOOKUP('thraet', a)")
        .fails(2, "the store at store has no table `thraet`")
        .fails(2, "did you mean `threat`?");
    run("table assets from \"f\"", "LOOKUP('asets', a)").fails(2, "did you mean `assets`?");
    run("table u from \"gone.csv\"", "LOOKUP('u', a)").fails(2, "cannot read");
    scratch.write("empty.csv", "ip,owner\n");
    for (declaration, call) in [
        ("table u optional", "INDICATOR('u', a)"),
        ("table u from \"empty.csv\"", "LOOKUP('u', a)"),
        ("", "ENRICHMENT_GET('u', a)"),
    ] {
        assert_eq!(
            run(declaration, call).succeeds().stderr.matches("the table `u` is empty").count(),
            1
        );
    }
}

#[test]
fn indicator_finds_the_host_that_url_to_host_gives() {
    let scratch = Scratch::new();
    scratch.load("hosts.txt", "evil.example\nbank.example\n", &[]).succeeds();
    for (url, host) in [
        (r"http://evil.example\@bank.example/", "evil.example"),
        (r"ftp://evil.example\@bank.example/", "evil.example"),
        (r"smb://domain.example\kim@evil.example/share", "evil.example"),
        (" http://evil.example/ ", "evil.example"),
        ("soap.beep://evil.example/a", "evil.example"),
        ("http://evil.example:080/", "evil.example"),
        ("http://evil.example?@bank.example", "evil.example"),
    ] {
        assert_eq!(scratch.eval(&format!("URL_TO_HOST(r'{url}')")), host, "{url}");
        assert_eq!(scratch.indicator(url), host, "{url}");
    }
}

#[test]
fn a_listed_host_may_have_combining_marks() {
    let scratch = Scratch::new();
    scratch
        .load("f", "ioc,n\na.example,1\nbu\u{308}cher.example,2\nपरीक्षा.example,3\n", &[])
        .succeeds();
    assert_eq!(scratch.hits(&["www.bücher.example", "xn--11b5bs3a9aj6g.example"]), [true; 2]);
}

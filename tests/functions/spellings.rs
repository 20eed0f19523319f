//! Values as logs and exports really write them.

use serde_json::json;

use crate::builtins::evaluate;
use crate::lists::check;

#[test]
fn an_address_may_have_a_port_brackets_or_spaces() {
    let private = "[IS_PRIVATE_IP(ip), IN_SUBNET(ip, '10.0.0.5', 'fe80::1')]";
    for ip in [
        "10.0.0.5:49153",
        " 10.0.0.5\t",
        "\u{a0}10.0.0.5:80 ",
        "::ffff:10.0.0.5:49153",
        "[::ffff:10.0.0.5]:80",
        "[fe80::1]",
        "[fe80::1%eth0]:443",
        " fe80::1 ",
        "fe80::1:49153",
    ] {
        check(&json!({"ip": ip}), &[(private, json!([true, true]))]);
    }
    for ip in ["10.0.0.5:70000", "10.0.0.5:x", "10.0.0.5.example:80", "10.0.0.5 80", "[10.0.0.5"] {
        check(&json!({"ip": ip}), &[(private, json!([false, false]))]);
    }
    check(
        &json!({"ip": "192.0.2.7:55220"}),
        &[
            ("[GEOIP(ip).country_iso_code, GEO_GET(ip, ['country'])]", json!(["NL", "NL"])),
            ("ASN_GET(ip).autonomous_system_number", json!(64496)),
            (
                "COMMUNITY_ID(ip, ip, 1, 2, 6) == COMMUNITY_ID('192.0.2.7', '192.0.2.7', 1, 2, 6)",
                json!(true),
            ),
        ],
    );
}

#[test]
fn a_whole_float_is_the_key_of_its_integer() {
    for port in [json!(3389.0), json!("3389.0"), json!(3389)] {
        check(
            &json!({"port": port}),
            &[
                ("[{3389: 'rdp'}[port], MAP_GET(port, {3389: 'rdp'})]", json!(["rdp", "rdp"])),
                ("[port in {3389: 0}, MAP_EXISTS(port, {3389: 0})]", json!([true, true])),
            ],
        );
    }
    check(
        &json!({"versions": {"1.0": "old", "1": "other"}}),
        &[
            ("[{3389.0: 1}, MAP_PUT(3389.0, 1, null)]", json!([{"3389": 1}, {"3389": 1}])),
            ("MULTISET_INIT([22, 22.0])", json!({"22": 2})),
            ("[versions[1.0], versions['1.0'], versions[1.5]]", json!(["old", "old", null])),
        ],
    );
}

#[test]
fn a_user_agent_may_have_plus_or_percent_20_for_spaces() {
    let parsed = |agent: &str| evaluate("USER_AGENT_PARSE(ua)", &json!({"ua": agent}).to_string());
    for agent in [
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/120.0.0.0 Safari/537.36",
        "Mozilla/5.0 (iPhone; CPU iPhone OS 17_1 like Mac OS X) Version/17.1 Mobile/15E148 Safari/604.1",
    ] {
        assert!(parsed(agent).unwrap()["os.version"].is_string());
        for space in ["+", "%20", "%2520"] {
            assert_eq!(parsed(&agent.replace(' ', space)), parsed(agent), "{space} in {agent}");
        }
        let escaped = agent.replace(' ', "%20").replace('/', "%2F").replace(';', "%3B");
        assert_eq!(parsed(&escaped), parsed(agent));
    }
}

#[test]
fn decode_reads_a_character_set_and_still_takes_metrons_flag() {
    check(
        &json!({}),
        &[
            ("DECODE('aQBlAHgAIADpAA==', 'BASE64', 'utf-16')", json!("iex é")),
            ("DECODE('00690065', 'HEX', 'UTF-16BE')", json!("ie")),
            (
                "MAP([true, 'false', null], flag -> DECODE('aWV4', 'BASE64', flag))",
                json!(["iex", "iex", "iex"]),
            ),
        ],
    );
}

use serde_json::{Value, json};

use crate::{compile, evaluate};

fn id(arguments: &str) -> Result<Value, String> {
    evaluate(&compile(&format!("COMMUNITY_ID({arguments})"), &[]).unwrap(), json!({}))
}

/// The IDs are those that Corelight's `communityid` package for Python gives.
#[test]
fn ids_are_those_of_the_reference() {
    for (arguments, wanted) in [
        ("'192.0.2.1', '198.51.100.2', 50000, 443, 6, 0", "1:uglEJY8PHgBOd0m7c2HWc5+NHsk="),
        ("'192.0.2.1', '198.51.100.2', 50000, 443, 6, 1", "1:t2cr9FhlZploxpYnXqGXpUz/fIo="),
        ("'192.0.2.1', '198.51.100.2', 50000, 443, 6, 65535", "1:fqIbV0X4N92Yj8IP13x7ml2HVbU="),
        ("'198.51.100.2', '192.0.2.1', 53, 50000, 17, 0", "1:mPABzT/Kalnjm1gLEmMzs5abT8o="),
        ("'192.0.2.1', '198.51.100.2', 2905, 2905, 132, 0", "1:M4Tts/cFCsvbdt6UsEKDbQTAzJc="),
        ("'192.0.2.1', '198.51.100.2', 0, 0, 6, 0", "1:UHQ6q5YrWsyMIWvn728GQUe+NkQ="),
        ("'192.0.2.1', '192.0.2.1', 2, 1, 17, 0", "1:7kLB9VqSC1M8Qm3I2peCHyW1GEE="),
        ("'2001:db8::2', '2001:db8::1', 50000, 443, 6, 0", "1:UFel+zfGDXB/GhABjlRQUzVNUI8="),
        ("'198.51.100.2', '192.0.2.1', 8, 0, 1, 0", "1:8JyFqLkdooVivb8m5tJTO3w7LrE="),
        ("'198.51.100.2', '192.0.2.1', 3, 1, 1, 0", "1:+QvxJ6fbf3rHTzgQjGoVVgH7bzc="),
        ("'192.0.2.1', '198.51.100.2', 3, 1, 1, 0", "1:8fEJv/4SFu8uxl8CTWRkv8PLKl8="),
        ("'2001:db8::2', '2001:db8::1', 135, 0, 58, 0", "1:piFQJmm/6+NlvVh+iLYDZMGiCm8="),
        ("'2001:db8::2', '2001:db8::1', 1, 4, 58, 0", "1:qxd1LeYGiZWewhdgFCEH4g39f1w="),
        ("'198.51.100.2', '192.0.2.1', null, null, 47, 0", "1:47kxwwIY7XJ9+eeEbwekTIL2aqA="),
        ("'2001:db8::2', '2001:db8::1', null, null, 50, 0", "1:JIAyWiD7dl1e74CJAdetAUPF/To="),
    ] {
        assert_eq!(id(arguments), Ok(json!(wanted)), "{arguments}");
    }
}

#[test]
fn other_views_and_spellings_of_a_flow_give_the_same_id() {
    let v4 = "'192.0.2.1', '192.0.2.2'";
    let v6 = "'2001:db8::1', '2001:db8::2'";
    let v4_back = "'192.0.2.2', '192.0.2.1'";
    let v6_back = "'2001:db8::2', '2001:db8::1'";
    for [(ends, rest), (other_ends, other_rest)] in [
        [(v4, "1, 2, 6"), (v4_back, "2, 1, 6")],
        [(v4, "1, 2, 6"), (v4, "'1', 2.0, 'TcP', null")],
        [(v4, "1, 2, 6"), ("'::ffff:192.0.2.1', '192.0.2.2'", "1, 2, '006'")],
        [(v4, "8, 0, 'icmp'"), (v4_back, "0, 0, 1")],
        [(v6, "128, 0, 'icmp'"), (v6_back, "129, 0, 'IPv6-ICMP'")],
        [(v6, "128, 0, 58"), (v6, "128, 129, 'icmpv6'")],
        [(v4, "null, null, 47"), (v4_back, "1, '-', 'gre'")],
        [(v4, "0, 0, 89"), (v4, "0, 0, 'OSPFIGP'")],
        [(v4, "0, 0, 113"), (v4, "0, 0, 'pgm'")],
    ] {
        let wanted = id(&format!("{ends}, {rest}")).unwrap();
        assert!(wanted.is_string(), "{rest}");
        assert_eq!(id(&format!("{other_ends}, {other_rest}")), Ok(wanted), "{other_rest}");
    }
}

#[test]
fn a_missing_part_gives_null() {
    for arguments in [
        "null, '192.0.2.2', 1, 2, 6",
        "'192.0.2.1', '-', 1, 2, 6",
        "'192.0.2.1', '192.0.2.2', '-', 2, 6",
        "'192.0.2.1', '192.0.2.2', 1, 2, ''",
    ] {
        assert_eq!(id(arguments), Ok(Value::Null), "{arguments}");
    }
}

#[test]
fn a_wrong_part_is_an_error() {
    for (arguments, message) in [
        ("'192.0.2.1', '2001:db8::1', 1, 2, 6", "IPv4 and the other IPv6"),
        ("'192.0.2.1', '192.0.2.2', -1, 2, 6", "a port from 0 to 65535"),
        ("'192.0.2.1', '192.0.2.2', 1, 2, 256", "an IP protocol"),
        ("'192.0.2.1', '192.0.2.2', 1, 2, 6, 65536", "a seed"),
    ] {
        assert!(id(arguments).unwrap_err().contains(message), "{arguments}");
    }
}

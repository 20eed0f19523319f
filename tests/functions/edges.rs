//! The functions on collections, numbers, dates, hashes and sketches, at their edges and limits.

use serde_json::json;

use crate::builtins;

/// Each expression sees `many`, the numbers from 0 to 19,999.
fn evaluate(source: &str) -> Result<serde_json::Value, String> {
    let count = if source.contains("many") { 20_000 } else { 0 };
    builtins::evaluate(source, &json!({"many": (0..count).collect::<Vec<_>>()}).to_string())
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (source, want) in cases {
        assert_eq!(evaluate(source), Ok(serde_json::from_str(want).unwrap()), "{source}");
    }
}

#[test]
fn mixed_values_are_put_in_one_order() {
    check(&[
        ("SORT(['10', null, 9.5, '9'])", r#"["9", 9.5, "10", null]"#),
        ("SORT(['10', '9'])", r#"["10", "9"]"#),
        ("SORT([NaN, 2, 1])[0]", "1"),
        ("SORT(['bb', 'a', 'cc', 'd'], s -> LENGTH(s))", r#"["a", "d", "bb", "cc"]"#),
        ("MAX(['10', '9', 1])", r#""10""#),
        ("SORT(many, n -> n * 7919 % 20000)[1] * 7919 % 20000", "1"),
    ]);
}

#[test]
fn sets_stay_sets() {
    check(&[
        ("SET_ADD(SET_INIT([1, 2]), '2')", "[1, 2]"),
        ("SET_ADD(SET_INIT([1, 2]), 3) == SET_INIT([3, 2, 1])", "true"),
        ("UNIQUE([1, 1]) == [1]", "true"),
    ]);
}

#[test]
fn rounding_follows_the_digits_as_written() {
    check(&[
        ("MAP([2.675, 1.004, -1.005, 1e300], x -> ROUND(x, 2))", "[2.68, 1.0, -1.0, 1e300]"),
        ("ROUND(0.49999999999999994)", "0.0"),
        ("[ROUND(1.5, 9999), ROUND(1.5, -9999)]", "[1.5, 0.0]"),
        ("[TO_FLOAT(0.1), TO_FLOAT(1e300)]", "[0.1, null]"),
    ]);
}

#[test]
fn dates_at_the_edges_of_the_calendar_and_of_summer_time() {
    let at = |text: &str, pattern: &str, zone: &str| {
        let millis = format!("TO_EPOCH_TIMESTAMP('{text}', '{pattern}', '{zone}')");
        evaluate(&format!("DATE_FORMAT('yyyy-MM-dd HH:mm', {millis})")).unwrap()
    };
    assert_eq!(at("9999-12-31 23:59", "yyyy-MM-dd HH:mm", "UTC"), "9999-12-31 23:59");
    assert_eq!(at("2024-03-10 02:30", "y-M-d H:m", "America/New_York"), "2024-03-10 07:30");
    assert_eq!(at("2024-11-03 01:30", "y-M-d H:m", "America/New_York"), "2024-11-03 06:30");
    assert_eq!(at("2024-01-01 08:00 CST", "y-M-d H:m z", "Asia/Shanghai"), "2024-01-01 00:00");
    assert_eq!(at("2024-01-01 08:00 CST", "y-M-d H:m z", "UTC"), "2024-01-01 14:00");
    assert_eq!(at("2024-01-01 05:30+05:30", "y-M-d H:mX", "UTC"), "2024-01-01 00:00");
    assert_eq!(at("2024-08-15", "YYYY-MM-dd", "CEST"), "2024-08-14 22:00");
    check(&[
        ("[YEAR(253402300799999), YEAR(1e19)]", "[9999, null]"),
        ("DATE_FORMAT('z zzzz', 1720000000000, 'Asia/Dubai')", r#""GST Gulf Standard Time""#),
        ("DATE_FORMAT('z', 0, 'Asia/Singapore')", r#""GMT+07:30""#),
        ("DATE_FORMAT('XXX', 'Asia/Tokyo')", r#""+09:00""#),
        ("MAP(['Asia/Tokyo'], zone -> DATE_FORMAT('XXX', zone))", "[null]"),
    ]);
}

#[test]
fn hash_options_change_the_digest() {
    let text = "'Dear customer, your mailbox quota has been exceeded. Sign in within 24 hours at the \
        portal below to keep receiving messages, or the account will be closed.'";
    let tlsh = |options: &str| format!("HASH({text}, 'TLSH', {options})");
    let long = tlsh("{'bucketSize': 256, 'checksumBytes': 3}");
    check(&[
        ("HASH('a', 'MD5', {'charset': 'UTF-16LE'}) == HASH('a\\u0000', 'MD5')", "true"),
        ("HASH('é', 'MD5', {'charset': 'US-ASCII'}) == HASH('?', 'MD5')", "true"),
        (&format!("[LENGTH({long}), TLSH_DIST({long}, FORMAT('T1%s', {long}))]"), "[138, 0]"),
        (&tlsh("{'force': false}"), "null"),
        // Drawn with Java's own `Random` and `BitSet`.
        (&format!("{}['tlsh_bin_40']", tlsh("{'hashes': [16, 40]}")), r#""40281a454871""#),
    ]);
}

#[test]
fn sketches_keep_their_promises_at_size() {
    let filter = "REDUCE(many, (filter, n) -> BLOOM_ADD(filter, n), BLOOM_INIT(20000, 0.01))";
    let hits = |filter: &str, shift: i64| {
        let found = format!("LENGTH(FILTER(many, n -> BLOOM_EXISTS(filter, n + {shift})))");
        evaluate(&format!("MAP([{filter}], filter -> {found})[0]")).unwrap().as_i64().unwrap()
    };
    assert_eq!(hits(&format!("BLOOM_MERGE([BLOOM_INIT(20000), {filter}])"), 0), 20_000);
    assert!((100..300).contains(&hits("BLOOM_ADD(BLOOM_INIT(20000), many)", 20_000)));
    check(&[
        ("ABS(HLLP_CARDINALITY(HLLP_ADD(null, many, many)) - 20000) < 500", "true"),
        ("ABS(SUM(SAMPLE_GET(SAMPLE_ADD(null, many))) / 1024 - 10000) < 600", "true"),
        ("STATS_PERCENTILE(REDUCE(many, (s, n) -> STATS_ADD(s, n), null), 50)", "9999.5"),
        ("STATS_MIN(REDUCE(many, (s, n) -> STATS_ADD(s, n), STATS_INIT(10)))", "19990.0"),
        ("STATS_SD(STATS_ADD(null, 0.1, 0.1, 0.1))", "0.0"),
    ]);
}

#[test]
fn adding_to_a_sketch_leaves_the_original_alone() {
    check(&[
        (
            "MAP([BLOOM_ADD(null, many)], f -> [BLOOM_ADD(f, 'a'), BLOOM_EXISTS(f, 'a')][1])",
            "[false]",
        ),
        ("MAP([HLLP_INIT()], e -> [HLLP_ADD(e, 1), HLLP_CARDINALITY(e)][1])", "[0]"),
        ("MAP([STATS_INIT()], s -> [STATS_ADD(s, 1), STATS_COUNT(s)][1])", "[0.0]"),
    ]);
}

#[test]
fn what_is_past_a_limit_is_refused() {
    for (source, message) in [
        ("GEOHASH_MAX_DIST(MAP(many, n -> GEOHASH_FROM_LATLONG(n / 1000.0, 0)))", "2048"),
        ("STATS_MERGE(MAP([STATS_ADD(null, many)], s -> MAP(many, n -> s))[0])", "2097152"),
        ("SAMPLE_ADD(SAMPLE_INIT(99999), MAP(many, n -> [[n]]))", "16 MiB"),
        ("SAMPLE_ADD(null, [[SAMPLE_INIT()]])", "a sample cannot"),
        ("BLOOM_INIT(9223372036854775807, 1e-300)", "16 MiB"),
        ("ENCODE(FILL_LEFT('', 'a', 2100000), 'BINARY')", "16 MiB"),
        ("DATE_FORMAT(JOIN(MAP(many, n -> 'd'), '-'), 0)", "1024"),
        ("HASH('a', 'TLSH', {'hashes': 1025})", "1024"),
        ("HASH('a', 'TLSH', {'hashes': many})", "64"),
    ] {
        let error = evaluate(source).unwrap_err();
        assert!(error.contains(message), "{source}: {error}");
    }
}

#[test]
fn adding_to_a_large_bloom_filter_does_not_copy_it_each_time() {
    // Copying it even for every 64th value would take 1 GiB, which is more than an event has.
    let one_by_one = "REDUCE(many, (f, n) -> BLOOM_ADD(f, n), BLOOM_INIT(3000000))";
    let in_lists = "REDUCE(FILTER(many, n -> n < 1000), (f, n) -> BLOOM_ADD(f, \
        MAP(SPLIT(FILL_LEFT('', ',', 99), ','), x -> n)), BLOOM_INIT(3000000))";
    for filter in [one_by_one, in_lists] {
        let answers = format!("MAP([{filter}], f -> MAP([0, 999, -1], n -> BLOOM_EXISTS(f, n)))");
        check(&[(&answers, "[[true, true, false]]")]);
    }
}

#[test]
fn a_bloom_filter_keeps_every_value_and_an_earlier_one_gains_none() {
    let filter = "REDUCE(many, (f, n) -> BLOOM_ADD(f, n), BLOOM_INIT(30000, 0.000001))";
    let answers = "[ALL(many, n -> BLOOM_EXISTS(f, n)), BLOOM_EXISTS(BLOOM_ADD(f, 'x'), 'x'), \
        BLOOM_EXISTS(f, 'x'), BLOOM_EXISTS(BLOOM_MERGE([BLOOM_INIT(30000, 0.000001), f]), 19999)]";
    check(&[(&format!("MAP([{filter}], f -> {answers})"), "[[true, true, false, true]]")]);
}

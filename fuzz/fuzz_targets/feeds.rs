//! The readers of feeds, and matching against what they read.

#![no_main]

const RULES: &[u8] = b"sensor s
table t from 'feed'
enrich {
  found := [LOOKUP('t', ip), INDICATOR('t', [t, ip, ip6, url], n)]
}";

libfuzzer_sys::fuzz_target!(|feed: &[u8]| {
    sidereal_fuzz::write("feed", feed);
    sidereal_fuzz::load_and_run("sensor.stellar", RULES);
});

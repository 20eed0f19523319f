//! Every built-in against its declaration.

use std::collections::HashSet;

use sidereal::{Example, Function};

use crate::builtins::{compile, evaluate, functions, same};

#[test]
fn every_example_gives_its_result() {
    let wrong = |Example { source, result }: &Example| {
        let got = evaluate(source, "{}");
        let right = match (&got, result) {
            (Ok(got), Ok(want)) => same(got, &serde_json::from_str(want).unwrap(), 1e-9),
            (Err(error), Err(part)) => error.contains(part),
            _ => false,
        };
        (!right).then(|| format!("{source}\n    got {got:?}, wanted {result:?}"))
    };
    let failures: Vec<_> = functions().flat_map(Function::examples).filter_map(wrong).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn no_name_is_declared_twice() {
    let mut names = HashSet::new();
    for function in functions() {
        assert!(names.insert(function.name()), "{function:?} is declared twice");
    }
}

#[test]
fn each_of_stellars_functions_is_built_or_refused_with_its_reason() {
    let (mut built, mut refused) = (0, 0);
    for line in include_str!("../conformance/functions.tsv").lines().skip(1) {
        let (name, verdict) = line.split_once('\t').unwrap();
        if let Some(reason) = verdict.strip_prefix("refuse: ") {
            let error = compile(&format!("false and {name}()")).unwrap_err();
            assert!(error.contains(reason), "{name}: {error}");
            refused += 1;
        } else {
            assert!(functions().any(|function| function.name() == name), "{name} is missing");
            built += 1;
        }
    }
    assert_eq!((built, refused), (144, 64));
}

#[test]
fn the_functions_beyond_stellars_exist() {
    let added = "ALL ANY COALESCE COMMUNITY_ID CONTAINS_ANY GEOIP HOUR INDICATOR IS_PRIVATE_IP \
        LOOKUP MAP_KEYS MAP_VALUES REGEXP_SEARCH REQUIRED SORT SUM TO_JSON TO_TIMESTAMP UNIQUE \
        URL_DECODE URL_TO_QUERY USER_AGENT_PARSE WILDCARD_MATCH";
    for name in added.split(' ') {
        assert!(functions().any(|function| function.name() == name), "{name} is missing");
    }
}

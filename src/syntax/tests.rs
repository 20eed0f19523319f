use super::*;

fn parse(text: &str) -> Result<ast::Expr, String> {
    with_deep_stack(|| parse_expression(&Source::new("test", text)))
        .map_err(|problems| problems.0[0].message.clone())
}

const NESTINGS: [(&str, &str); 12] = [
    ("(", ")"),
    ("[", "]"),
    ("{'k': ", "}"),
    ("F(", ")"),
    ("not(", ")"),
    ("not ", ""),
    ("-", ""),
    ("", "[0]"),
    ("a and (", ")"),
    ("if a then ", " else b"),
    ("a ? ", " : b"),
    ("match { a => ", " }"),
];

fn nested((open, close): (&str, &str), depth: usize, core: &str) -> String {
    [open.repeat(depth), core.to_owned(), close.repeat(depth)].concat()
}

#[test]
fn nesting_stops_at_the_limit() {
    for nesting in NESTINGS {
        assert_eq!(parse(&nested(nesting, MAX_DEPTH, "x")).err(), None, "{nesting:?}");
        for depth in [MAX_DEPTH + 1, 5_000] {
            let message = parse(&nested(nesting, depth, "x")).unwrap_err();
            assert!(message.contains("limit of 256"), "{nesting:?}: {message}");
        }
    }
}

#[test]
fn a_mistake_deep_inside_causes_no_backtracking() {
    let more = [("if a then b else c + (", ")"), ("F(x -> ", ")"), ("F((", "))"), ("x[", "]")];
    for nesting in NESTINGS.into_iter().chain(more) {
        assert!(parse(&nested(nesting, 60, "x y")).is_err(), "{nesting:?}");
    }
}

#[test]
fn long_chains_are_flat() {
    let width = |text: String| parse(&text).unwrap().children().len();
    assert_eq!(width(["a"; 10_000].join(" or ")), 10_000);
    assert_eq!(width(format!("[{}]", "1,".repeat(100_000))), 100_000);
    assert_eq!(width("if a then 1 else b ? 2 : ".repeat(1_000) + "3"), 4_001);
}

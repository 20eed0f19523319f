use fastrand::Rng;

use super::*;
use crate::value::Arena;

const LETTERS: [char; 6] = ['a', 'a', 'b', '\0', ' ', 'é'];

fn word(rng: &mut Rng, lengths: std::ops::Range<usize>) -> String {
    (0..rng.usize(lengths)).map(|_| rng.choice(LETTERS).unwrap()).collect()
}

fn pieces(rng: &mut Rng) -> Vec<Piece> {
    let piece = |rng: &mut Rng| match rng.u8(..10) {
        0 | 1 => Piece::Star,
        2 => Piece::AnyChar,
        3 => Piece::OneOf(&['b', 'é']),
        _ => Piece::Char(rng.choice(LETTERS).unwrap()),
    };
    (0..rng.usize(..9)).map(|_| piece(rng)).collect()
}

fn matches_naively(pieces: &[Piece], text: &[char]) -> bool {
    match (pieces, text) {
        ([], _) => text.is_empty(),
        ([Piece::Star, rest @ ..], _) => {
            (0..=text.len()).any(|skipped| matches_naively(rest, &text[skipped..]))
        }
        (_, []) => false,
        ([piece, rest @ ..], [first, others @ ..]) => {
            let fits = match piece {
                Piece::Char(character) => character == first,
                Piece::OneOf(choices) => choices.contains(first),
                _ => true,
            };
            fits && matches_naively(rest, others)
        }
    }
}

#[test]
fn a_set_of_any_size_agrees_with_backtracking() {
    let mut rng = Rng::with_seed(1);
    let mut answers = [0, 0];
    for count in (0..14).cycle().take(1500) {
        let patterns: Vec<_> = (0..count).map(|_| pieces(&mut rng)).collect();
        let set = GlobSet::new(patterns.iter().map(|pieces| Glob::new(pieces.iter().copied())));
        for _ in 0..10 {
            let text = word(&mut rng, 0..12);
            let characters = Vec::from_iter(text.chars());
            let expected = patterns.iter().any(|pieces| matches_naively(pieces, &characters));
            assert_eq!(set.is_match(&text), expected, "{patterns:?} on {text:?}");
            answers[usize::from(expected)] += 1;
        }
    }
    assert!(answers.iter().all(|count| *count > 3000), "{answers:?}");
}

#[test]
fn every_literal_is_found_wherever_it_stands() {
    let mut rng = Rng::with_seed(2);
    let anchors = [Anchor::Whole, Anchor::Start, Anchor::End, Anchor::Anywhere, Anchor::Anywhere];
    for round in 0..200 {
        let shortest = round % 25;
        let literal = |_| (rng.choice(anchors).unwrap(), word(&mut rng, shortest..shortest + 12));
        let literals: Vec<_> = (0..[3, 40, 400][round % 3]).map(literal).collect();
        let set = LiteralSet::new(literals.iter().map(|(anchor, text)| (*anchor, &**text)));
        for _ in 0..30 {
            let [before, after] = [(); 2].map(|()| word(&mut rng, 0..20).repeat(rng.usize(..2)));
            let text = format!("{before}{}{after}", rng.choice(&literals).unwrap().1);
            let typed = if rng.bool() { text.to_uppercase() } else { text.clone() };
            let mut found = vec![false; literals.len()];
            _ = set.for_each(&typed, &mut |position| {
                found[position] = true;
                Continue(())
            });
            let expected = literals.iter().map(|(anchor, literal)| match anchor {
                Anchor::Whole => text == *literal,
                Anchor::Start => text.starts_with(literal),
                Anchor::End => text.ends_with(literal),
                Anchor::Anywhere => text.contains(literal),
            });
            assert_eq!(found, Vec::from_iter(expected), "{text:?}");
        }
    }
}

#[test]
fn a_trie_node_may_have_more_children_than_one_comparison_takes() {
    let literals: Vec<String> = (' '..='~').map(String::from).collect();
    let set = LiteralSet::new(literals.iter().map(|text| (Anchor::Start, &**text)));
    for (position, text) in literals.iter().enumerate() {
        let is_it = &mut |found| if found == position { Break(()) } else { Continue(()) };
        assert!(set.for_each(text, is_it).is_break(), "{text}");
    }
}

#[test]
fn folding_joins_the_cases_of_a_letter_and_leaves_ascii_to_ascii() {
    let arena = Arena::default();
    for (text, expected) in [
        ("C:\\Windows®", "c:\\windows®"),
        ("ΟΔΟΣ οδος", "οδοσ οδοσ"),
        ("®ÄẞßЖ", "®äßßж"),
        ("ſ\u{212a}İı", "ſ\u{212a}İı"),
    ] {
        assert_eq!(fold_case(text, &arena), Ok(expected));
        assert_eq!(folded(text), expected);
    }
}

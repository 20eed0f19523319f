//! Text that every match must hold. Most texts lack it, and finding that out is far cheaper than
//! matching. Literals are in small ASCII letters, and stand for either case.

use super::tree::{Node, few_members};
use crate::value::Needle;

/// The most literals that are made by multiplying out choices, and that a [`Prefilter`] takes.
const MAX_VARIANTS: usize = 8;

/// A larger set is not worth a literal for each member.
const MAX_MEMBERS: usize = 3;

/// Longer literals rule out no more, and cost more to compare.
const MAX_LENGTH: usize = 32;

/// Literals of which any text that `tree` matches in holds at least one.
pub(super) fn required(tree: &Node) -> Option<Vec<String>> {
    let mut literals = Facts::of(tree).best()?;
    for literal in &mut literals {
        literal.truncate(literal.floor_char_boundary(MAX_LENGTH));
    }
    literals.sort_unstable();
    literals.dedup();
    Some(literals)
}

#[derive(Default)]
struct Facts {
    /// What the node matches is one of these.
    exact: Option<Vec<String>>,
    /// The text holds one of these.
    held: Option<Vec<String>>,
}

impl Facts {
    fn of(node: &Node) -> Self {
        let nothing = || Some(vec![String::new()]);
        match node {
            Node::Set(set) => {
                let members = few_members(set, MAX_MEMBERS);
                Self {
                    exact: members.map(|all| all.into_iter().map(String::from).collect()),
                    held: None,
                }
            }
            Node::Sequence(nodes) => Self::of_sequence(nodes),
            Node::Choice(nodes) => Self::of_choice(nodes),
            Node::Group(_, body) | Node::Atomic(body) => Self::of(body),
            Node::Repeat { min: 0, .. } | Node::Backreference { .. } => Self::default(),
            Node::Repeat { body, .. } => Self { exact: None, held: Self::of(body).best() },
            Node::Anchor(_) | Node::Look { negated: true, .. } => {
                Self { exact: nothing(), held: None }
            }
            Node::Look { body, .. } => Self { exact: nothing(), held: Self::of(body).best() },
        }
    }

    fn of_sequence(nodes: &[Node]) -> Self {
        let mut run = vec![String::new()];
        let mut unbroken = true;
        let mut held = None;
        for node in nodes {
            let facts = Self::of(node);
            held = better(held, facts.held);
            match facts.exact {
                Some(next) if next.len() == 1 => run.iter_mut().for_each(|text| *text += &next[0]),
                Some(next) if run.len() * next.len() <= MAX_VARIANTS => {
                    let joined = next.iter().flat_map(|b| run.iter().map(move |a| a.clone() + b));
                    let joined = joined.collect();
                    held = better(held, Some(std::mem::replace(&mut run, joined)));
                }
                next => {
                    let next = next.unwrap_or_else(|| vec![String::new()]);
                    held = better(held, Some(std::mem::replace(&mut run, next)));
                    unbroken = false;
                }
            }
        }
        Self { exact: unbroken.then(|| run.clone()), held: better(held, Some(run)) }
    }

    fn of_choice(nodes: &[Node]) -> Self {
        let branches: Vec<_> = nodes.iter().map(Self::of).collect();
        let exact: Option<Vec<_>> = branches.iter().map(|facts| facts.exact.clone()).collect();
        let held: Option<Vec<_>> = branches.into_iter().map(Self::best).collect();
        let exact = exact.map(|all| all.concat()).filter(|all| all.len() <= MAX_VARIANTS);
        Self { exact, held: held.map(|all| all.concat()) }
    }

    fn best(self) -> Option<Vec<String>> {
        better(self.held, self.exact)
    }
}

/// Long literals are rare in text, and few are quick to look for. An empty one rules out nothing.
fn better(a: Option<Vec<String>>, b: Option<Vec<String>>) -> Option<Vec<String>> {
    let worth = |literals: &Vec<String>| {
        let shortest = literals.iter().map(String::len).min().filter(|length| *length > 0)?;
        Some((2 * shortest.min(8) as i64 - 3 * i64::from(literals.len().ilog2()), shortest))
    };
    let rated = [b, a].into_iter().flatten().filter_map(|set| Some((worth(&set)?, set)));
    rated.max_by_key(|(worth, _)| *worth).map(|(_, set)| set)
}

/// A search for a few literals. Fields are short, and on those the libraries' searchers for
/// several literals in either case take longer to start than this takes in all. Gain: 18%.
pub(super) struct Prefilter(Vec<Needle<true>>);

impl Prefilter {
    pub fn new(literals: &[String]) -> Option<Self> {
        (literals.len() <= MAX_VARIANTS).then(|| Self(literals.iter().map(Needle::new).collect()))
    }

    #[inline]
    pub fn passes(&self, text: &str) -> bool {
        self.0.iter().any(|literal| literal.is_in(text))
    }
}

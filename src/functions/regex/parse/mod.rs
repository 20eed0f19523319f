//! Reading the syntax of Java 17's patterns, which no crate shares: the same text often means
//! something else to them.

mod escape;
mod set;

use regex_syntax::hir::ClassUnicode;

use self::escape::Escape;
use super::classes;
use super::tree::{Anchor, Case, LINE_TERMINATORS, Node, complement, set_of};
use crate::value::{Error, Result, fail};

const MAX_DEPTH: usize = 64;

/// The most characters, groups and ranges of characters in a pattern, with its repeats written
/// out. This bounds the time and memory of all that is built from it.
pub(super) const MAX_SIZE: usize = 100_000;

pub(super) struct Parsed {
    pub tree: Node,
    /// The name of each group, if it has one. Group 0 is the whole match.
    pub groups: Vec<Option<String>>,
}

pub(super) fn too_large() -> Error {
    Error::new(format_args!("it is larger than the limit of {MAX_SIZE} elements"))
}

pub(super) fn java(pattern: &str) -> Result<Parsed> {
    if pattern.len() > MAX_SIZE {
        return Err(too_large());
    }
    let pattern = escape::unquote(pattern);
    let mut parser =
        Parser { rest: &pattern, flags: Flags::default(), groups: vec![None], depth: 0, work: 0 };
    let tree = parser.choice()?;
    if !parser.rest.is_empty() {
        fail!("a `)` closes no group");
    }
    Ok(Parsed { tree, groups: parser.groups })
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    unicode_case: bool,
    unicode_classes: bool,
    multiline: bool,
    dot_all: bool,
    unix_lines: bool,
    comments: bool,
}

impl Flags {
    fn case(self) -> Case {
        match (self.ignore_case, self.unicode_case) {
            (false, _) => Case::Exact,
            (true, false) => Case::IgnoreAscii,
            (true, true) => Case::IgnoreUnicode,
        }
    }
}

struct Parser<'p> {
    rest: &'p str,
    flags: Flags,
    groups: Vec<Option<String>>,
    depth: usize,
    /// Spent on sets, where a few characters can stand for large tables.
    work: usize,
}

impl<'p> Parser<'p> {
    fn choice(&mut self) -> Result<Node> {
        let mut branches = vec![self.sequence()?];
        while self.eat("|") {
            branches.push(self.sequence()?);
        }
        Ok(only_or(branches, Node::Choice))
    }

    fn sequence(&mut self) -> Result<Node> {
        let mut nodes = Vec::new();
        while self.peek().is_some_and(|next| next != '|' && next != ')') {
            if let Some(atom) = self.atom()? {
                nodes.push(self.repeated(atom)?);
            }
        }
        Ok(only_or(nodes, Node::Sequence))
    }

    /// `None` for a group that only sets flags.
    fn atom(&mut self) -> Result<Option<Node>> {
        let Flags { multiline, dot_all, unix_lines: unix, .. } = self.flags;
        // Java reads a count that follows nothing, as in `a{2}{3}`, as a repeat of empty text.
        if self.rest.starts_with('{') {
            return Ok(Some(Node::Sequence(Vec::new())));
        }
        Ok(Some(match self.take("it ends too early")? {
            '(' => return self.nested(Self::group),
            '[' => Node::Set(self.nested(Self::set)?),
            '.' if dot_all => Node::Set(complement(ClassUnicode::empty())),
            '.' if unix => Node::Set(complement(set_of(&['\n']))),
            '.' => Node::Set(complement(set_of(&LINE_TERMINATORS))),
            '^' if multiline => Node::Anchor(Anchor::LineStart { unix }),
            '^' => Node::Anchor(Anchor::Start),
            '$' if multiline => Node::Anchor(Anchor::LineEnd { unix }),
            '$' => Node::Anchor(Anchor::LastLineEnd { unix }),
            '\\' => match self.escape()? {
                Escape::Character(character) => Node::Set(self.range(character, character)?),
                Escape::Set(members) => Node::Set(members),
                Escape::Other(node) => node,
            },
            '*' => fail!("a `*` has nothing to repeat; any text is `.*`"),
            mark @ ('+' | '?') => fail!("a `{mark}` has nothing to repeat"),
            character => Node::Set(self.range(character, character)?),
        }))
    }

    fn repeated(&mut self, atom: Node) -> Result<Node> {
        let (min, max) = match () {
            () if self.eat("*") => (0, None),
            () if self.eat("+") => (1, None),
            () if self.eat("?") => (0, Some(1)),
            () if self.eat("{") => self.counts()?,
            () => return Ok(atom),
        };
        let greedy = !self.eat("?");
        let repeat = |body: Node| Node::Repeat { body: body.into(), min, max, greedy };
        Ok(match atom {
            _ if !greedy || !self.eat("+") => repeat(atom),
            Node::Set(_) => Node::Atomic(repeat(atom).into()),
            // A possessive repeat does not reconsider an earlier round either.
            _ => Node::Atomic(repeat(Node::Atomic(atom.into())).into()),
        })
    }

    fn counts(&mut self) -> Result<(usize, Option<usize>)> {
        let min = self.count();
        let max = if self.eat(",") { self.count() } else { min };
        match min {
            Some(min) if max.is_some_and(|max| max < min) => {
                fail!("a repeat's counts run backwards")
            }
            Some(min) if self.eat("}") => Ok((min, max)),
            _ => fail!(r"a `{{` starts no count such as `{{2,5}}`; a brace is `\{{`"),
        }
    }

    fn count(&mut self) -> Option<usize> {
        self.peek();
        let digits = self.take_while(|digit| digit.is_ascii_digit());
        (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
    }

    fn group(&mut self) -> Result<Option<Node>> {
        let outer = self.flags;
        let look = |body: Node, behind, negated| Node::Look { body: body.into(), behind, negated };
        let node = match () {
            () if !self.eat("?") => self.capture(None)?,
            () if self.eat("=") => look(self.choice()?, false, false),
            () if self.eat("!") => look(self.choice()?, false, true),
            () if self.eat("<=") => look(self.choice()?, true, false),
            () if self.eat("<!") => look(self.choice()?, true, true),
            () if self.eat(">") => Node::Atomic(self.choice()?.into()),
            () if self.eat("<") => {
                let name = self.name()?;
                if self.group_named(name).is_some() {
                    fail!("two groups are named `{name}`");
                }
                self.capture(Some(name.to_owned()))?
            }
            () if self.set_flags()? == ')' => return Ok(None),
            () => self.choice()?,
        };
        self.flags = outer;
        if !self.eat(")") {
            fail!("a `(` is never closed");
        }
        Ok(Some(node))
    }

    fn capture(&mut self, name: Option<String>) -> Result<Node> {
        let number = self.groups.len();
        self.groups.push(name);
        Ok(Node::Group(number, self.choice()?.into()))
    }

    /// Reads a group's name and the `>` after it.
    fn name(&mut self) -> Result<&'p str> {
        let name = self.take_while(|next| next.is_ascii_alphanumeric() || next == '_');
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) || !self.eat(">") {
            fail!("a group's name is a letter and then letters or digits, between `<` and `>`");
        }
        self.spend(self.groups.len())?;
        Ok(name)
    }

    fn group_named(&self, name: &str) -> Option<usize> {
        self.groups.iter().position(|known| known.as_deref() == Some(name))
    }

    /// Reads flags up to a `:` or a `)`, and gives that.
    fn set_flags(&mut self) -> Result<char> {
        let mut on = true;
        loop {
            match self.take("a `(` is never closed")? {
                end @ (':' | ')') => return Ok(end),
                '-' if on => on = false,
                'i' => self.flags.ignore_case = on,
                'u' => self.flags.unicode_case = on,
                'U' => (self.flags.unicode_classes, self.flags.unicode_case) = (on, on),
                'm' => self.flags.multiline = on,
                's' => self.flags.dot_all = on,
                'd' => self.flags.unix_lines = on,
                'x' => self.flags.comments = on,
                other => fail!("`{other}` is not a flag; a named group is `(?<name>...)`"),
            }
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            fail!("it nests deeper than the limit of {MAX_DEPTH}");
        }
        self.depth += 1;
        let inner = read(self);
        self.depth -= 1;
        inner
    }

    fn range(&mut self, first: char, last: char) -> Result<ClassUnicode> {
        let case = self.flags.case();
        if case == Case::IgnoreUnicode {
            self.spend((last as usize - first as usize) / 8)?;
        }
        Ok(classes::range(first, last, case))
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work > 10 * MAX_SIZE { Err(too_large()) } else { Ok(()) }
    }

    /// The next character, past any spaces and comments that the `x` flag allows.
    fn peek(&mut self) -> Option<char> {
        while self.flags.comments {
            self.take_while(|next| matches!(next, ' ' | '\t'..='\r'));
            if !self.rest.starts_with('#') {
                break;
            }
            self.take_while(|next| !LINE_TERMINATORS.contains(&next));
        }
        self.rest.chars().next()
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.peek();
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, missing: &str) -> Result<char> {
        let next = self.rest.chars().next().ok_or_else(|| Error::new(missing))?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'p str {
        let end = self.rest.find(|next| !wanted(next)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }
}

fn only_or(nodes: Vec<Node>, join: fn(Vec<Node>) -> Node) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(join, |[only]| only)
}

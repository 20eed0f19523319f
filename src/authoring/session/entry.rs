//! What kind of entry was typed, and whether it is complete.

use crate::authoring::typing::{is_stray_quote, opens};
use crate::syntax::{self, Production, tokens};

/// Tells whether an entry goes on in the next line. It reads each line once.
#[derive(Clone, Debug, Default)]
pub struct Continuation {
    read: usize,
    brackets: isize,
    /// Outside all brackets, each `if` that has no `else` yet.
    branches: isize,
    ends_in_operator: bool,
}

impl Continuation {
    /// `text` is the whole entry so far, and so starts with what was given before. What can no
    /// longer become valid does not go on, so that its error shows at once.
    pub fn goes_on(&mut self, text: &str) -> bool {
        for token in tokens(text, self.read) {
            match token.text {
                "/*" => return true,
                _ if is_stray_quote(&token) => return false,
                "(" | "[" | "{" => self.brackets += 1,
                ")" | "]" | "}" if self.brackets == 0 => return false,
                ")" | "]" | "}" => self.brackets -= 1,
                _ if self.brackets > 0 => {}
                _ => self.branches += isize::from(token.is("if")) - isize::from(token.is("else")),
            }
            self.read = token.range.end;
            self.ends_in_operator = token.continues();
        }
        self.brackets > 0 || self.branches > 0 || self.ends_in_operator
    }
}

/// Whether `text` starts like a line of a rule file.
pub(super) fn starts_item(text: &str) -> bool {
    let mut tokens = tokens(text, 0);
    tokens.next().is_some_and(|first| opens(&first, tokens.next().as_ref(), syntax::item_words()))
}

/// For `name := value` or `let name := value`: the name, and where the value starts.
pub(super) fn assignment(text: &str) -> Option<(&str, usize)> {
    let start: Vec<_> = tokens(text, 0).take(3).collect();
    let skipped = usize::from(start.first()?.text == "let" && !start.get(1)?.is(":="));
    let [name, sign, ..] = &start[skipped..] else { return None };
    (name.rule == Production::name && sign.is(":="))
        .then(|| (name.text.trim_matches('`'), sign.range.end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_goes_on_only_while_it_can_still_become_valid() {
        for text in ["f(1,", "alert \"a\" {\n\n when x", "1 +", "x :=", "if a then b", "1 /* why"] {
            assert!(Continuation::default().goes_on(text), "{text}");
        }
        for text in ["", "'(' // [", "f('a)", "a) + (", "if a then b\nelse c", "[1,\n2]"] {
            assert!(!Continuation::default().goes_on(text), "{text}");
        }
    }

    #[test]
    fn a_block_word_is_a_field_before_an_operator() {
        assert!(starts_item("time ts") && starts_item("enrich {") && starts_item("alert \"a"));
        assert!(!starts_item("time > ") && !starts_item("alert.id") && !starts_item("test in"));
    }
}

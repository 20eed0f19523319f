//! Saying in plain words why an expression does not parse.

use super::excerpt::Failure;
use super::expression::too_deep;
use super::tokens::{Token, tokens};
use super::words::{self, CLAUSES, ITEMS};
use super::{Excerpt, Production};
use crate::diagnostic::{Code, Diagnostic};

/// What was read before the parser stopped, and what it stopped at.
struct Context<'t> {
    before: Vec<Token<'t>>,
    /// `None` at the end of the text.
    found: Option<Token<'t>>,
    /// Where the last thing that was read ends.
    end: usize,
}

/// A token that waits for a partner, such as a bracket or an `if`.
struct Open<'s> {
    token: &'s Token<'s>,
    /// What has to come after the value that is being read.
    wants: &'static str,
    /// In braces, what comes between a key and its value.
    separator: &'static str,
}

impl Excerpt<'_> {
    /// Explains the failure of the expression that starts at `start`.
    pub(super) fn explain(&self, start: usize, failure: Failure) -> Diagnostic {
        let Failure::At(at) = failure else { return too_deep(&self.span(start..start)) };
        let mut rest = tokens(self.text, start).peekable();
        let before: Vec<_> =
            std::iter::from_fn(|| rest.next_if(|token| token.range.end <= at)).collect();
        let end = before.last().map_or(start, |token| token.range.end);
        let context = Context { before, found: rest.next(), end };
        self.typo(&context.before, context.found.as_ref()).unwrap_or_else(|| {
            match context.before.last().is_some_and(Token::ends_value) {
                true => self.after_value(&context),
                false => self.missing_value(&context),
            }
        })
    }

    /// "expected ...", at what was found instead if that is on the same line.
    fn expected(&self, what: &str, context: &Context) -> Diagnostic {
        match context.found.as_ref().filter(|found| !found.starts_line(self.text)) {
            Some(found) => Code::Syntax
                .error(format_args!("expected {what}, found {}", found.described()))
                .at(&self.span(found.range.clone())),
            None => Code::Syntax
                .error(format_args!("expected {what}"))
                .at(&self.span(context.end..context.end)),
        }
    }

    fn missing_value(&self, context: &Context) -> Diagnostic {
        let Some(found) = context.found.as_ref() else { return self.expected_value(context) };
        let previous = context.before.last();
        let next = tokens(self.text, found.range.end).next();
        let is_operator = |token: &Token| {
            token.rule == Production::symbol && token.continues() && !"([{-!".contains(token.text)
        };
        if found.is_keyword() && next.as_ref().is_none_or(|next| is_operator(next) || next.is(")"))
        {
            self.reserved(found)
        } else if found.is("exists") {
            self.refuse(found, "`exists` needs brackets").help("write `exists(field)`")
        } else if found.is("match") {
            self.refuse(found, "`match` needs braces")
                .help("write `match { condition => result, default => result }`")
        } else if found.is("?") && previous.is_some_and(|previous| previous.is("?")) {
            self.refuse(found, "`??` is not an operator").help("write `COALESCE(value, fallback)`")
        } else if previous.is_none() && matches!(found.text, ":" | "=") {
            self.expected_value(context).help(format_args!("remove the `{}`", found.text))
        } else if let [.., keyword] = &context.before[..]
            && (keyword.is("if") || keyword.is("not") || found.is(":="))
            && keyword.is_keyword()
            && is_operator(found)
        {
            self.reserved(keyword)
        } else {
            self.expected_value(context)
        }
    }

    fn expected_value(&self, context: &Context) -> Diagnostic {
        let what = match context.before.last() {
            Some(previous) => format!("a value after {}", previous.described()),
            None => "a value".to_owned(),
        };
        self.expected(&what, context)
    }

    fn after_value(&self, context: &Context) -> Diagnostic {
        // The word that opens the next line was taken for the value that this one lacks.
        if let [earlier @ .., last] = &context.before[..]
            && last.starts_line(self.text)
            && earlier.last().is_none_or(Token::continues)
            && let Some(found) = &context.found
            && (found.is(":=") || is_block_word(last) && !found.starts_line(self.text))
        {
            return self.unfinished_before(last);
        }
        let open = innermost_open(&context.before);
        let found = context.found.as_ref();
        if let Some(problem) = found.and_then(|found| self.foreign_operator(found, open.is_none()))
        {
            return problem;
        }
        let Some(Open { token, wants, .. }) = open else {
            return match found {
                Some(found) if matches!(found.text, ")" | "]" | "}") => {
                    self.refuse(found, &format!("this `{}` closes nothing", found.text))
                }
                _ => self.expected("an operator", context).help(
                    "join two values with an operator such as `==` or `and`, and put text in quotes",
                ),
            };
        };
        let has_left = found.is_none_or(|found| {
            matches!(found.text, ")" | "]" | "}")
                || found.starts_line(self.text) && self.heads_clause(found)
        });
        match wants {
            "then" | "else" => self
                .expected(&format!("`{wants}`"), context)
                .help("write `if condition then value else value`"),
            ":" | "=>" => {
                let problem = self.expected(&format!("`{wants}`"), context);
                let is_glued =
                    |token: &&Token| token.rule == Production::name && token.text.contains(':');
                match context.before.iter().rfind(is_glued).filter(|_| wants == ":") {
                    Some(name) => problem.help(format_args!(
                        "`{}` is one name; put a space after its `:` to make it two",
                        name.text
                    )),
                    None => problem,
                }
            }
            _ if has_left => self
                .refuse(token, &format!("this `{}` is never closed", token.text))
                .help(format_args!("add the missing `{wants}`")),
            ")" if found.is_some_and(|found| found.is(",")) => self
                .refuse(token, "these brackets can hold only one value")
                .help("write a list in square brackets, as `[1, 2]`"),
            _ => self.expected(&format!("`,` or `{wants}`"), context),
        }
    }

    fn heads_clause(&self, token: &Token) -> bool {
        let assigns =
            || tokens(self.text, token.range.end).next().is_some_and(|next| next.is(":="));
        is_block_word(token) || token.rule == Production::name && assigns()
    }

    pub(super) fn unfinished_before(&self, word: &Token) -> Diagnostic {
        let end = tokens(&self.text[..word.range.start], 0).last().map_or(0, |last| last.range.end);
        Code::Syntax
            .error("expected a value")
            .at(&self.span(end..end))
            .help(format_args!("finish this line, since {} starts a new one", word.described()))
    }

    pub(super) fn reserved(&self, keyword: &Token) -> Diagnostic {
        self.refuse(keyword, &format!("`{}` is a keyword", keyword.text))
            .help("to use it as the name of a field, put it in backticks")
            .replace_with(format_args!("`{}`", keyword.text))
    }

    pub(super) fn refuse(&self, token: &Token, message: &str) -> Diagnostic {
        Code::Syntax.error(message).at(&self.span(token.range.clone()))
    }

    /// The complaint about something that stands where an operator could, and is none.
    fn foreign_operator(&self, found: &Token, is_outermost: bool) -> Option<Diagnostic> {
        let lowercase = found.text.to_ascii_lowercase();
        let help = match lowercase.as_str() {
            "=" | ":=" => "compare with `==`",
            "<>" => "write `!=`",
            "=>" if is_outermost => "write `>=`",
            "=>" => "write `>=` to compare, or `->` for a lambda",
            "->" => "a lambda can only be the argument of a function such as MAP",
            "&" => "write `and`",
            "|" => "write `or`",
            "," if is_outermost => {
                "start each clause on a line of its own with no comma, and write a list as `[1, 2]`"
            }
            "^" => "there is no power operator",
            "." => "to read a key, write `.key` with no space around the dot",
            "[" if !found.starts_line(self.text) => {
                "to pick an item, remove the space before `[`; to test a list, write `in [...]`"
            }
            "not" | "!" => "write `!=` or `not in`",
            "and" | "or" | "in" if found.rule == Production::name => "write it in lower case",
            "is" => "compare with `==`, or test a field with `exists(field)`",
            "contains" => "write `'part' in text`",
            "like" => "write `WILDCARD_MATCH(text, pattern)`",
            "matches" | "~" => "write `REGEXP_MATCH(text, pattern)`",
            "startswith" => "write `STARTS_WITH(text, prefix)`",
            "endswith" => "write `ENDS_WITH(text, suffix)`",
            _ if is_outermost && self.heads_clause(found) && !self.is_metron => {
                let problem = self.refuse(found, &format!("`{}` must start a line", found.text));
                return Some(problem.help("put a line break before it"));
            }
            _ => return None,
        };
        let problem =
            self.refuse(found, &format!("{} is not an operator", found.described())).help(help);
        Some(match lowercase.as_str() {
            "=" | ":=" => problem.replace_with("=="),
            "<>" => problem.replace_with("!="),
            "=>" if is_outermost => problem.replace_with(">="),
            "&" => problem.replace_with("&&"),
            "|" => problem.replace_with("||"),
            "and" | "or" | "in" => problem.replace_with(lowercase),
            _ => problem,
        })
    }
}

fn is_block_word(token: &Token) -> bool {
    words::find(CLAUSES, token.text).or(words::find(ITEMS, token.text)).is_some()
}

fn innermost_open<'s>(tokens: &'s [Token<'s>]) -> Option<Open<'s>> {
    let mut stack: Vec<Open> = Vec::new();
    let mut after_match = false;
    for token in tokens {
        let open = |wants| Open { token, wants, separator: wants };
        let separator = if after_match { "=>" } else { ":" };
        after_match = token.is("match");
        match stack.last_mut() {
            _ if token.is("(") => stack.push(open(")")),
            _ if token.is("[") => stack.push(open("]")),
            _ if token.is("{") => stack.push(open(separator)),
            _ if token.is("?") => stack.push(open(":")),
            _ if token.is("if") => stack.push(open("then")),
            Some(top) if token.is("then") => top.wants = "else",
            Some(top) if top.token.is("{") && token.is(top.separator) => top.wants = "}",
            Some(top) if top.token.is("{") && token.is(",") => top.wants = top.separator,
            Some(top) if token.is(top.wants) || token.is("}") => drop(stack.pop()),
            _ => {}
        }
    }
    stack.pop()
}

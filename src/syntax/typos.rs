//! Slips of spelling and habits from other languages, which read the same wherever they stand.

use super::tokens::{Token, tokens};
use super::{Excerpt, Production};
use crate::diagnostic::{Code, Diagnostic};

impl Excerpt<'_> {
    /// A slip that explains why the parser read `before` and stopped at `found`.
    pub(super) fn typo(&self, before: &[Token], found: Option<&Token>) -> Option<Diagnostic> {
        let runs_on = |token: &&Token| token.rule == Production::text && token.text.contains('\n');
        if let Some(text) = before.iter().chain(found).find(runs_on) {
            return Some(self.unclosed_text(text));
        }
        let found = found?;
        let touching = before.last().filter(|previous| previous.range.end == found.range.start);
        match touching {
            Some(text) if text.rule == Production::text && found.rule != Production::symbol => {
                Some(self.refuse(text, "this text ends sooner than it seems to").help(
                    match text.text[1..].contains(&format!("\\{}", &text.text[..1])) {
                        true => ESCAPED_QUOTE,
                        false => {
                            "put a backslash before a quote inside text, or use the other kind"
                        }
                    },
                ))
            }
            Some(previous) if found.is("=") && matches!(previous.text, "==" | "!=") => Some(
                self.refuse(found, "there is one `=` too many")
                    .help(format_args!("write `{}`", previous.text))
                    .replace_with(""),
            ),
            Some(hyphen) if hyphen.is("-") && found.is_keyword() => {
                self.hyphenated(before.iter().nth_back(1)?.range.start)
            }
            _ => self.stray(found),
        }
    }

    /// A slip in the first line of text, up to any `:=` or `{`.
    pub(super) fn typo_in_head(&self) -> Option<Diagnostic> {
        let line = self.text.lines().next()?;
        let head: Vec<Token> = tokens(line, 0)
            .take_while(|token| !token.is(":=") && !token.is("{"))
            .take(20)
            .collect();
        let target = match &head[..] {
            [first, second, ..] if matches!(first.text, "let" | "const") => second,
            _ => head.first()?,
        };
        let target_end = line[target.range.start..].find([' ', '=', ':']).unwrap_or(0);
        let after_target = line[target.range.start + target_end..].trim_start();
        if let Some(sign) = head.iter().find(|token| token.is("="))
            && (after_target.starts_with('=') || target.text == "def")
            && !matches!(
                target.text,
                "window" | "repeat" | "learn" | "comment" | "covers" | "sensor" | "aggregate"
            )
        {
            return Some(
                self.refuse(sign, "`=` does not assign").help("write `:=`").replace_with(":="),
            );
        }
        let name = target.range.start..target.range.start + target_end;
        if after_target.starts_with(":=") && line[name.clone()].contains('-') {
            let problem = Code::Syntax.error("a name with a hyphen needs backticks");
            let help = format!("write `{}` with the backticks", &line[name.clone()]);
            let quoted = format!("`{}`", &line[name.clone()]);
            return Some(problem.at(&self.span(name)).help(help).replace_with(quoted));
        }
        head.iter()
            .filter(|token| token.rule == Production::symbol)
            .find_map(|token| self.stray(token))
    }

    /// The complaint about a token that is right nowhere.
    fn stray(&self, token: &Token) -> Option<Diagnostic> {
        let first = token.text.chars().next()?;
        if token.rule == Production::word && first.is_ascii_digit() {
            let help = match token.text.matches('.').count() {
                2.. => "put an address or a version in quotes",
                _ => "a number takes no unit; put text in quotes, and a field's name in backticks",
            };
            let message = format!("{} is not a number", token.described());
            return Some(self.refuse(token, &message).help(help));
        }
        let (message, help) = match first {
            _ if token.rule != Production::symbol => return None,
            '\'' | '"' => return Some(self.unclosed_text(token)),
            '`' => ("this name is never closed", "end it with a backtick on the same line"),
            '/' if token.is("/*") => ("this comment is never closed", "end it with `*/`"),
            '‘' | '’' | '“' | '”' | '„' | '´' => {
                ("this is a curly quote", "use straight quotes: ' or \"")
            }
            '–' | '—' | '−' => ("this is a dash", "use a plain `-`"),
            '#' => ("`#` does not start a comment", "start a comment with `//`"),
            ';' => ("a line does not end with `;`", "remove it, and start a new line"),
            '\\' => ("a backslash means nothing outside quotes", "a line can go on without one"),
            _ if first.is_ascii_graphic() => return None,
            _ => {
                let message = format!("the character U+{:04X} cannot stand here", u32::from(first));
                let help = "retype it; text pasted from a document can hold invisible characters";
                return Some(self.refuse(token, &message).help(help));
            }
        };
        let problem = self.refuse(token, message).help(help);
        Some(match first {
            '–' | '—' | '−' => problem.replace_with('-'),
            '#' => problem.replace_with("//"),
            ';' | '\\' => problem.replace_with(""),
            _ => problem,
        })
    }

    fn unclosed_text(&self, opening: &Token) -> Diagnostic {
        let start = opening.range.start + usize::from(opening.text.starts_with('r'));
        let line = self.text[start..].lines().next().unwrap_or_default();
        let quote = &line[..1];
        let problem =
            Code::Syntax.error("this text is not closed").at(&self.span(start..start + 1));
        match line.contains(&format!("\\{quote}")) {
            true => problem.help(ESCAPED_QUOTE),
            false => problem.help(format_args!("end it with {quote}")),
        }
    }

    /// The complaint about a name such as `c-useragent`, if one starts at `start`.
    pub(super) fn hyphenated(&self, start: usize) -> Option<Diagnostic> {
        let rest = &self.text[start..];
        let in_name = |c: char| c.is_alphanumeric() || "_.:@$".contains(c);
        let second = rest.trim_start_matches(in_name).strip_prefix('-')?;
        if !second.starts_with(char::is_alphabetic) {
            return None;
        }
        // The end of `total-LENGTH(list)` can only be a call.
        if second.trim_start_matches(in_name).starts_with('(') {
            return None;
        }
        let after = second.trim_start_matches(|c| in_name(c) || c == '-');
        let name = rest[..rest.len() - after.len()].trim_end_matches(':');
        let problem =
            Code::Ambiguous.error(format_args!("`{name}` could be one name or a subtraction"));
        Some(problem.at(&self.span(start..start + name.len())).help(format_args!(
            "write a name in backticks, as `{name}`, or a subtraction with spaces, as {}",
            name.replace('-', " - ")
        )))
    }
}

const ESCAPED_QUOTE: &str =
    "a backslash hides the quote after it; double the backslash, or write raw text as r'...'";

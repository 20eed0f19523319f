//! Lists with an entry on each line: plain, with comments, or in the syntax of some program.

mod adblock;
mod line;
mod style;
mod zone;

use line::{Form, Line, LineReader, split_comment, unquoted};
use style::Style;
pub(super) use style::is_annotated;

use super::buffer::{FeedBuffer, is_comment};
use super::columns::is_same_name;
use super::extract::mentions_indicator;
use super::indicator::{is_indicator, needs_no_extraction};
use super::{Sink, Stop};

/// What is left of a list of indicators that has none today.
const HEADINGS: [&str; 6] = ["indicator", "ip", "domain", "host", "url", "hash"];

/// What a server says in plain text in place of a feed.
const ERROR_WORDS: [&str; 12] = [
    "error",
    "not found",
    "unauthorized",
    "forbidden",
    "denied",
    "invalid ",
    "unavailable",
    "bad gateway",
    "timed out",
    "too many requests",
    "limit exceeded",
    "try again",
];

pub(super) fn read(
    mut buffer: FeedBuffer<'_>,
    head: &str,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let sample = style::sample(head);
    let key = sink.options.key.as_deref();
    let style = style::style(head, &sample, key.is_some());
    let mut reader = style::reader(head, &sample);
    let mut headings = match style {
        Style::Indicators { headings } => headings,
        Style::Syntax => 0,
        Style::Texts => headings_of_texts(&sample, key)?,
    };
    let is_rule = |line: &&str| matches!(LineReader::default().read(line), Line::Lists { form, .. } if form <= Form::Rule);
    if style == Style::Syntax && is_error_message(&sample) && !sample.iter().any(is_rule) {
        return Err(Stop::error_message(sample[0]));
    }
    sink.expects_indicators = style != Style::Texts;
    // The first line of a list of text that has an indicator in it, and how many do.
    let mut unmatched = None;
    while let Some(length) = buffer.next_line()? {
        let line = buffer.text()[..length].trim();
        let number = buffer.line;
        if is_comment(line) || headings > 0 {
            headings -= usize::from(!is_comment(line));
        } else if style == Style::Texts {
            // In text, `;` and `#1` are as likely to be part of the key.
            let (text, comment) = line.split_once(" # ").unwrap_or((line, ""));
            let text = unquoted(text.trim_end());
            if key.is_none() && hides_indicator(text) {
                unmatched.get_or_insert((number, 0)).1 += 1;
            }
            sink.entry(number, &[text], comment.trim_start())?;
        } else if style != Style::Syntax && needs_no_extraction(line) {
            sink.entry(number, &[line], "")?;
        } else {
            put(reader.read(line), style, number, line, sink)?;
        }
        buffer.consume(length);
    }
    if let Some((first, count)) = unmatched {
        sink.warn(
            first,
            format_args!(
                "most lines are plain text, so each is a key as a whole, and the indicator in this \
                 one will not match ({count} such in all); `--key 1` says that this is meant"
            ),
        );
    }
    Ok(())
}

fn hides_indicator(text: &str) -> bool {
    let is_pattern =
        || (text.contains(['*', '^']) || text.contains("\\.")) && mentions_indicator(text);
    !needs_no_extraction(text)
        && (matches!(LineReader::default().read(text), Line::Lists { .. }) || is_pattern())
        && !is_indicator(text)
}

fn put(
    line: Line<'_>,
    style: Style,
    number: usize,
    text: &str,
    sink: &mut Sink<'_>,
) -> Result<(), Stop> {
    let (entry, comment) = split_comment(text);
    let entry = unquoted(entry);
    match line {
        // Among bare indicators it is more likely a sentence, such as where the list is from.
        Line::Lists { form: Form::Words, .. } if style != Style::Syntax => {
            sink.skip(number, "it does not start with an indicator");
        }
        Line::Lists { keys, comment, .. } => sink.entry(number, &keys, comment)?,
        Line::Allows { keys, has_subdomains } => sink.allow(&keys, has_subdomains)?,
        Line::Pattern => sink.skip_as_unmatchable(number, entry),
        Line::Other => sink.report.left_out += 1,
        // One word may be an indicator of another kind, such as a file's name or a mutex.
        Line::Text if style != Style::Syntax && !entry.contains([' ', '\t']) => {
            sink.entry(number, &[entry], comment)?;
        }
        Line::Text if style != Style::Syntax => {
            sink.skip(number, "it does not start with an indicator");
        }
        Line::Text if mentions_indicator(entry) => sink.skip_as_unmatchable(number, entry),
        Line::Text => sink.report.left_out += 1,
    }
    Ok(())
}

/// Nothing but the name of the key tells a heading from other text.
fn headings_of_texts(sample: &[&str], key: Option<&str>) -> Result<usize, Stop> {
    let position = |name| sample.iter().position(|line| is_same_name(unquoted(line), name));
    match (key, sample) {
        (None, [first, ..]) if is_error_message(sample) => Err(Stop::error_message(first)),
        (None, [_]) => Ok(usize::from(HEADINGS.iter().any(|name| position(name).is_some()))),
        (None | Some("1"), _) | (_, []) => Ok(0),
        (Some(key), [first, ..]) => position(key).map(|heading| heading + 1).ok_or_else(|| {
            Stop::Invalid(format!(
                "it has no column `{key}`; its one column starts with `{first:.80}`"
            ))
        }),
    }
}

fn is_error_message(sample: &[&str]) -> bool {
    let text = sample.join(" ").to_lowercase();
    sample.len() <= 5 && ERROR_WORDS.iter().any(|words| text.contains(words))
}

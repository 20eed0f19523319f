//! Telling from a list's first lines what kind of list it is.

use std::collections::HashMap;
use std::net::IpAddr;

use super::HEADINGS;
use super::line::{Form, Line, LineReader, first_word, hosts_entry, split_comment};
use crate::tables::feed::buffer::{entries, lines};
use crate::tables::feed::columns::SAMPLE_ROWS;
use crate::tables::feed::indicator::{is_indicator, is_placeholder, is_url};
use crate::tables::feed::range::{address, are_ranges};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Lines start with an indicator, below so many lines of headings.
    Indicators { headings: usize },
    /// The configuration of some program, of which not every line lists something.
    Syntax,
    /// Each whole line is a key, such as a user's name or a user agent.
    Texts,
}

pub(super) fn sample(head: &str) -> Vec<&str> {
    entries(head).take(SAMPLE_ROWS).collect()
}

fn most<T>(items: &[T], test: impl Fn(&T) -> bool) -> bool {
    items.iter().filter(|item| test(item)).count() * 2 > items.len()
}

/// Tells whether what looks like a second column is a comment, a blocked name or a rule's options.
pub(in crate::tables::feed) fn is_annotated(head: &str, has_key: bool) -> bool {
    let sample = sample(head);
    let sinkhole = repeated_target(&sample).filter(|_| !has_key);
    let is_entry = |line: &&str| {
        let (entry, _) = split_comment(line);
        is_blocking(entry, sinkhole) || (is_indicator(entry) && !entry.contains(DELIMITERS))
    };
    let mut reader = LineReader::default();
    let mut is_rule = |line: &&str| {
        let first_cell = line.split(DELIMITERS).next().unwrap_or(line);
        reader.read_rule(line).is_some()
            || matches!(
                reader.read(first_cell),
                Line::Lists { form: Form::Rule | Form::Command, .. } | Line::Allows { .. }
            )
    };
    let rules: Vec<_> = sample.iter().map(&mut is_rule).collect();
    let Some(first) = sample.first() else { return false };
    is_entry(first) && most(&sample, is_entry)
        || !has_key && (rules[0] || !first.contains(DELIMITERS)) && most(&rules, |is| *is)
        || is_adblock(head)
}

fn is_adblock(head: &str) -> bool {
    lines(head).next().is_some_and(|first| first.starts_with("[Adblock"))
}

/// Tells whether a line of a hosts file sends names nowhere, or to this address.
fn is_blocking(entry: &str, sinkhole: Option<IpAddr>) -> bool {
    hosts_entry(entry).is_some_and(|(target, names)| {
        !names.contains(['\t', ',', ';'])
            && (target.is_unspecified() || target.is_loopback() || Some(target) == sinkhole)
    })
}

/// The address that most lines send a host to, which is then a sinkhole and no threat.
fn repeated_target(sample: &[&str]) -> Option<IpAddr> {
    let entries = sample.iter().filter_map(|line| hosts_entry(split_comment(line).0));
    let targets = entries.filter(|(_, names)| is_indicator(first_word(names).0));
    let targets: Vec<_> = targets.map(|(target, _)| target).collect();
    commonest(&targets).filter(|(_, count)| *count > 1 && count * 2 >= targets.len()).map(|it| it.0)
}

fn commonest<T: Copy + Ord + std::hash::Hash>(items: &[T]) -> Option<(T, usize)> {
    let mut counts = HashMap::<T, usize>::new();
    items.iter().for_each(|item| *counts.entry(*item).or_default() += 1);
    counts.into_iter().max_by_key(|(item, count)| (*count, *item))
}

pub(super) fn reader(head: &str, sample: &[&str]) -> LineReader {
    let entries: Vec<_> = sample.iter().map(|line| first_word(split_comment(line).0)).collect();
    let pairs =
        entries.iter().filter_map(|(word, rest)| address(word).zip(address(first_word(rest).0)));
    let is_range_heading = |line: &str| {
        let line = line.to_lowercase();
        [["start", "end"], ["first", "last"]].iter().any(|[start, end]| {
            let (first, rest) = first_word(line.trim_start_matches(['#', ' ']));
            first.contains(start) && first_word(rest).0.contains(end)
        })
    };
    let is_named_so = lines(head).take(SAMPLE_ROWS).any(is_range_heading);
    let urls: Vec<_> = entries.iter().filter(|(word, _)| is_url(word)).collect();
    let sinkhole = repeated_target(sample);
    let blocks = |line: &&str| is_blocking(split_comment(line).0, sinkhole);
    // A hosts file starts with the machine's own names, at several addresses.
    let has_plain_name = |line: &&str| hosts_entry(line).is_some_and(|(_, it)| !it.contains('.'));
    let others: Vec<_> = sample.iter().copied().filter(|line| !has_plain_name(line)).collect();
    let starts_like_one = sample.first().is_some_and(blocks);
    LineReader {
        is_hosts_file: most(sample, blocks) || starts_like_one && most(&others, blocks),
        joins_pairs: are_ranges(&pairs.collect::<Vec<_>>(), is_named_so),
        has_remarks_on_urls: urls.len() > 1 && most(&urls, |(_, rest)| !rest.is_empty()),
        ..LineReader::default()
    }
}

/// A list with a key that the user has named has no commands: its lines are taken as they are.
pub(super) fn style(head: &str, sample: &[&str], has_key: bool) -> Style {
    let mut reader = reader(head, sample);
    let forms: Vec<_> = (sample.iter())
        .map(|line| match reader.read(line) {
            Line::Lists { form, .. } => Some(form),
            Line::Allows { .. } if line.starts_with("@@") || line.contains("CNAME") => {
                Some(Form::Rule)
            }
            Line::Allows { .. } => Some(Form::Words),
            Line::Pattern | Line::Other if !line.starts_with('!') => Some(Form::Rule),
            _ => None,
        })
        .collect();
    let count = |form| forms.iter().filter(|other| **other == Some(form)).count();
    let worded = sample.iter().zip(&forms).filter(|(_, form)| **form >= Some(Form::Command));
    let keywords: Vec<_> = worded.map(|(line, _)| first_word(line).0).collect();
    let is_repeated = commonest(&keywords).is_some_and(|(_, n)| n > 1 && n * 2 >= keywords.len());
    let commands = match (has_key, is_repeated) {
        (true, _) => 0,
        (_, true) => keywords.len(),
        (_, false) => count(Form::Command),
    };
    let in_syntax = count(Form::Rule) + commands;
    // Tor's list of exits has an address on one line in four.
    if in_syntax * 4 >= sample.len() && in_syntax >= count(Form::Bare).max(1) || is_adblock(head) {
        return Style::Syntax;
    }
    let least_certain = if has_key { Form::Rule } else { Form::Command };
    let lists = |form: &Option<Form>| form.is_some_and(|form| form <= least_certain);
    let Some(first) = forms.iter().take(5).position(lists) else { return Style::Texts };
    let below = sample.iter().zip(&forms).skip(first);
    let below: Vec<_> = below.filter(|(line, _)| !is_placeholder(line)).map(|it| *it.1).collect();
    let above = &sample[..first];
    // Without that sign, `kim` above `raj@a.example` is as much an entry.
    let are_titles = || above.iter().all(|line| line.contains(' ') || names_a_column(line));
    if most(&below, lists) && (first < below.len() || first <= below.len() + 1 && are_titles()) {
        Style::Indicators { headings: above.iter().take_while(|line| is_heading(line)).count() }
    } else {
        Style::Texts
    }
}

fn names_a_column(line: &str) -> bool {
    let line = line.to_lowercase();
    HEADINGS.iter().chain(&["ioc", "addr", "value"]).any(|name| line.contains(name))
}

/// Above a list of indicators, words are a title or a column's name. Anything else is an entry.
fn is_heading(line: &str) -> bool {
    line.contains(' ') || !line.contains(['.', '/', '\\'])
}

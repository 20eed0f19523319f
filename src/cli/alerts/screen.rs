//! The rows for a person, fitted to the terminal.

use std::env;
use std::io::{self, Write};

use anstyle::Style;
use console::{Alignment, Term, measure_text_width, pad_str, truncate_str};
use indicatif::HumanCount;
use sidereal::authoring::{AlertRow, AlertTable, Grouping};
use sidereal::printable;

use crate::cli::style::{self, BOLD, CYAN, DIM, PLAIN, RED, YELLOW, paint};

const GAP: &str = "  ";
const MISSING: &str = "-";

/// A narrower terminal is taken to be this wide.
const MIN_WIDTH: usize = 40;
/// In a narrower terminal, times have no year and no seconds.
const FULL_TIME_WIDTH: usize = 90;
/// One long name does not widen its column past this.
const MAX_NAME_WIDTH: usize = 48;
/// With less room beside the other columns, the last goes under them, unless it fits in most rows.
const AMPLE_DETAIL_WIDTH: usize = 80;
const MIN_DETAIL_WIDTH: usize = 16;
const DETAIL_INDENT: usize = 4;
const MAX_DETAIL_LINES: usize = 3;
/// The most members that a row lists.
const LISTED: usize = 10;

/// The width to fit, if there is one. A pipe gets whole lines, so that `grep` finds all of them.
pub fn width() -> Option<usize> {
    let asked = env::var("COLUMNS").ok().and_then(|it| it.parse().ok()).filter(|it| *it > 0);
    let measured = || Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
    asked.or_else(measured).map(|width| width.max(MIN_WIDTH))
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Time,
    ShortTime,
    Score,
    Count,
    Entity,
    Rule,
}

impl Column {
    fn title(self) -> &'static str {
        match self {
            Self::Time | Self::ShortTime => "TIME (UTC)",
            Self::Score => "SCORE",
            Self::Count => "COUNT",
            Self::Entity => "ENTITY",
            Self::Rule => "RULE",
        }
    }

    fn text(self, row: &AlertRow) -> String {
        let time = |format| row.first.map(|time| time.strftime(format).to_string());
        let text = match self {
            Self::Time => time("%Y-%m-%d %H:%M:%S"),
            Self::ShortTime => time("%m-%d %H:%M"),
            Self::Score => row.score.map(style::score),
            Self::Count => Some(HumanCount(row.count).to_string()),
            Self::Entity => row.entity.clone(),
            Self::Rule => Some(row.rule.name.clone()),
        };
        printable(text.as_deref().unwrap_or(MISSING)).into_owned()
    }

    fn style(self, row: &AlertRow) -> Style {
        match self {
            Self::Time | Self::ShortTime => DIM,
            Self::Count => PLAIN,
            Self::Entity => CYAN,
            Self::Score | Self::Rule => match row.score.unwrap_or(0.0) {
                90.0.. => RED.bold(),
                70.0.. => RED,
                40.0.. => YELLOW,
                _ => PLAIN,
            },
        }
    }

    fn is_name(self) -> bool {
        matches!(self, Self::Entity | Self::Rule)
    }
}

struct Layout {
    grouping: Grouping,
    columns: Vec<(Column, usize)>,
    /// Where the last column starts, and how wide it is. It holds the reason or the members.
    detail_start: usize,
    detail_width: Option<usize>,
    is_detail_below: bool,
}

pub fn write(out: &mut dyn Write, table: &AlertTable, width: Option<usize>) -> io::Result<()> {
    let rows = table.rows();
    if rows.is_empty() {
        return Ok(());
    }
    let layout = Layout::new(&rows, table.grouping(), width);
    layout.write_titles(out)?;
    rows.iter().try_for_each(|row| layout.write_row(out, row))
}

impl Layout {
    fn new(rows: &[&AlertRow], grouping: Grouping, width: Option<usize>) -> Self {
        let is_narrow = width.is_some_and(|width| width < FULL_TIME_WIDTH);
        let time = if is_narrow { Column::ShortTime } else { Column::Time };
        let columns = [time, Column::Score, Column::Count, Column::Entity, Column::Rule];
        let columns = columns.into_iter().filter(|column| match column {
            Column::Entity => grouping != Grouping::Rule,
            Column::Rule => grouping != Grouping::Entity,
            _ => true,
        });
        let mut columns = Vec::from_iter(columns.map(|column| {
            let widths = rows.iter().map(|row| measure_text_width(&column.text(row)));
            (column, widths.fold(column.title().len(), usize::max).min(MAX_NAME_WIDTH))
        }));
        let used = |columns: &[(Column, usize)]| -> usize {
            columns.iter().map(|(_, width)| width + GAP.len()).sum()
        };
        while width.is_some_and(|width| used(&columns) > width + GAP.len()) {
            let names = columns.iter_mut().filter(|(it, width)| it.is_name() && *width > 1);
            let Some((_, widest)) = names.max_by_key(|(_, width)| *width) else { break };
            *widest -= 1;
        }
        let is_detail_below = width.is_some_and(|width| {
            let room = width.saturating_sub(used(&columns));
            let overflows =
                |row: &&&AlertRow| measure_text_width(&detail(row, grouping, None)) > room;
            let many_overflow = || rows.iter().filter(overflows).count() > rows.len() / 4;
            room < MIN_DETAIL_WIDTH || room < AMPLE_DETAIL_WIDTH && many_overflow()
        });
        let detail_start = if is_detail_below { DETAIL_INDENT } else { used(&columns) };
        let detail_width = width.map(|width| width - detail_start);
        Self { grouping, columns, detail_start, detail_width, is_detail_below }
    }

    fn write_titles(&self, out: &mut dyn Write) -> io::Result<()> {
        let detail = match self.grouping {
            Grouping::Entity => "RULES",
            Grouping::Rule => "ENTITIES",
            Grouping::RuleAndEntity | Grouping::Reason => "REASON",
        };
        let beside = Some(detail).filter(|_| !self.is_detail_below);
        self.write_cells(out, |column| (BOLD, column.title().to_owned()), beside.is_some())?;
        writeln!(out, "{}", paint(BOLD, beside.unwrap_or_default()))
    }

    fn write_row(&self, out: &mut dyn Write, row: &AlertRow) -> io::Result<()> {
        let detail = detail(row, self.grouping, self.detail_width);
        let width = self.detail_width.unwrap_or(usize::MAX);
        // However long the reason is, the author is named.
        let credit = credit(row).filter(|credit| detail.ends_with(credit));
        let credit = credit.map(|credit| format!(" {}", truncate_str(&credit, width - 2, "…")));
        let mut lines =
            wrap(&detail, width, &format!("…{}", credit.unwrap_or_default())).into_iter();
        let beside = if self.is_detail_below { None } else { lines.next() };
        self.write_cells(out, |column| (column.style(row), column.text(row)), beside.is_some())?;
        writeln!(out, "{}", beside.unwrap_or_default())?;
        lines.try_for_each(|line| writeln!(out, "{:1$}{line}", "", self.detail_start))
    }

    /// No spaces follow the last cell, unless the line `goes_on`.
    fn write_cells(
        &self,
        out: &mut dyn Write,
        cell: impl Fn(Column) -> (Style, String),
        goes_on: bool,
    ) -> io::Result<()> {
        for (position, (column, width)) in self.columns.iter().enumerate() {
            let (style, mut text) = cell(*column);
            if self.detail_width.is_some() {
                text = shorten(*column, &text, *width);
            }
            let is_number = matches!(column, Column::Score | Column::Count);
            let side = if is_number { Alignment::Right } else { Alignment::Left };
            match goes_on || position + 1 < self.columns.len() {
                true => write!(out, "{}{GAP}", paint(style, pad_str(&text, *width, side, None)))?,
                false => write!(out, "{}", paint(style, text))?,
            }
        }
        Ok(())
    }
}

/// The printable text of the last column, for lines of this width.
fn detail(row: &AlertRow, grouping: Grouping, width: Option<usize>) -> String {
    let text = if matches!(grouping, Grouping::Entity | Grouping::Rule) {
        member_list(row, LISTED, width.map(|width| width * (MAX_DETAIL_LINES - 1)))
    } else {
        Vec::from_iter(row.rule.reason.clone().into_iter().chain(credit(row))).join(" ")
    };
    printable(&text).into_owned()
}

fn credit(row: &AlertRow) -> Option<String> {
    row.rule.author.as_ref().map(|author| format!("(rule by {})", printable(author)))
}

/// Such as `a (12), b and 3 more`, with at least one name however little `room` there is.
pub fn member_list(row: &AlertRow, most: usize, room: Option<usize>) -> String {
    let members = row.members();
    let mut listed = Vec::new();
    let mut used = 0;
    for (name, member) in members.iter().take(most) {
        let count = (member.count > 1).then(|| format!(" ({})", HumanCount(member.count)));
        let text = format!("{name}{}", count.unwrap_or_default());
        used += measure_text_width(&printable(&text)) + ", ".len();
        if room.is_some_and(|room| used > room) && !listed.is_empty() {
            break;
        }
        listed.push(text);
    }
    let over = if row.has_more_members { "over " } else { "" };
    match members.len() - listed.len() {
        0 => listed.join(", "),
        rest => format!("{} and {over}{} more", listed.join(", "), HumanCount(rest as u64)),
    }
}

/// An entity loses its middle, since those that start alike, such as ARNs, differ at the end.
fn shorten(column: Column, text: &str, width: usize) -> String {
    if column != Column::Entity || measure_text_width(text) <= width {
        return truncate_str(text, width, "…").into_owned();
    }
    let head = truncate_str(text, width / 3, "");
    let backwards: String = text.chars().rev().collect();
    let tail = truncate_str(&backwards, width - 1 - measure_text_width(&head), "");
    head.chars().chain(['…']).chain(tail.chars().rev()).collect()
}

/// Breaks at spaces where it can, and puts `tail` in place of what does not fit on the last line.
fn wrap(mut text: &str, width: usize, tail: &str) -> Vec<String> {
    let mut lines = Vec::new();
    while lines.len() + 1 < MAX_DETAIL_LINES && measure_text_width(text) > width {
        let fitting = truncate_str(text, width, "").len();
        let space = text[..text.ceil_char_boundary(fitting + 1)].rfind(' ');
        let (line, rest) = text.split_at(space.filter(|at| *at > fitting / 2).unwrap_or(fitting));
        lines.push(line.to_owned());
        text = rest.trim_start();
    }
    lines.extend((!text.is_empty()).then(|| truncate_str(text, width, tail).into_owned()));
    lines
}

//! The lines of a batch that are not its events: rejections and findings.

use std::fmt::Display;
use std::ops::Range;

use super::ordered_lock::Ticket;
use super::output::Lines;
use super::{Summary, write_rejection};
use crate::engine::{Evaluation, Tracked};

/// Which of them are written, and where.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub alerts_only: bool,
    pub has_rejects_output: bool,
}

impl Selection {
    /// An event whose rules failed was not fully checked, so it is kept with the alerts.
    #[inline]
    pub fn keeps(self, evaluation: &Evaluation<'_>) -> bool {
        !self.alerts_only || evaluation.outcome().needs_review()
    }
}

/// The record that a line follows, and where that ends among the events.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub record: usize,
    pub offset: usize,
}

pub(super) struct Insertions<'a> {
    selection: Selection,
    batch: Ticket,
    summary: &'a mut Summary,
    lines: &'a mut Lines,
    text: Vec<u8>,
    /// Where each line goes, and where it lies in `text`.
    places: Vec<(Place, Range<usize>)>,
}

impl<'a> Insertions<'a> {
    pub fn new(
        selection: Selection,
        batch: Ticket,
        summary: &'a mut Summary,
        lines: &'a mut Lines,
    ) -> Self {
        Self { selection, batch, summary, lines, text: Vec::new(), places: Vec::new() }
    }

    pub fn reject(&mut self, at: Place, reason: impl Display, origin: impl Display, raw: &[u8]) {
        self.summary.reject(self.batch, || format!("{origin}: {reason}"));
        match self.selection.has_rejects_output {
            true => write_rejection(&mut self.lines.rejects, reason, origin, raw),
            false => self.add(at, |out| write_rejection(out, reason, origin, raw)),
        }
    }

    pub fn add_tracked(&mut self, at: Place, tracked: Tracked<'_, '_>) {
        match tracked {
            Tracked::Finding(finding) if self.selection.keeps(finding) => {
                self.add(at, |out| {
                    out.extend_from_slice(finding.json().as_bytes());
                    out.push(b'\n');
                });
            }
            Tracked::Rejected(part, reason) => {
                self.reject(at, reason, format_args!("tracker {}", part.name), b"");
            }
            Tracked::Finding(_) | Tracked::Failed(..) => {}
        }
    }

    fn add(&mut self, at: Place, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        write(&mut self.text);
        self.places.push((at, start..self.text.len()));
    }

    /// Puts them between the events. It works from the end, so that each byte moves once.
    pub fn apply(mut self) {
        self.places.sort_by_key(|(at, _)| at.record);
        let out = &mut self.lines.events;
        let mut unmoved = out.len();
        let mut room = self.text.len();
        out.resize(unmoved + room, 0);
        for (Place { offset: at, .. }, line) in self.places.into_iter().rev() {
            out.copy_within(at..unmoved, at + room);
            unmoved = at;
            room -= line.len();
            out[at + room..][..line.len()].copy_from_slice(&self.text[line]);
        }
    }
}

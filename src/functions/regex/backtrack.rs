//! The backtracker, which counts every step towards its limit.
//!
//! When a regular pattern uses up its steps, it starts again and remembers each choice that it has
//! tried at each position. No choice is then tried twice, so the time is linear in the text.

use std::cell::RefCell;
use std::ops::Range;

use super::program::{CharSet, Inner, Instruction, Next, Program};
use super::tree::Case;

/// With 16 bytes each, this is 256 MiB.
const MAX_PENDING: usize = 1 << 24;

/// In bits, so 256 MiB.
const MAX_REMEMBERED: usize = 1 << 31;

/// Linear time is still long for a large pattern on a large text. This is a few seconds.
const MAX_REMEMBERING_STEPS: isize = 1 << 30;

/// A longer stack is given back after use.
const RETAINED: usize = 4096;

const UNSET: u32 = u32::MAX;

/// The search ran out of steps or of memory, so its result is unknown.
#[derive(Debug)]
pub(super) struct Exhausted;

type Outcome<T> = Result<T, Exhausted>;

/// What to do when the way ahead fails. Text is far shorter than 4 GiB.
#[derive(Clone, Copy)]
enum Pending {
    Resume {
        instruction: u32,
        at: u32,
    },
    /// Ends the run at `instruction` before `at`, but not before `least`.
    GiveBack {
        instruction: u32,
        least: u32,
        at: u32,
    },
    Restore {
        slot: u32,
        value: u32,
    },
}

#[derive(Default)]
struct Scratch {
    pending: Vec<Pending>,
    slots: Vec<u32>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = const { RefCell::new(Scratch { pending: Vec::new(), slots: Vec::new() }) };
}

/// Searches of one text.
pub(super) struct Matcher<'m, 't> {
    program: &'m Program,
    text: &'t str,
    scratch: &'m mut Scratch,
    steps_left: isize,
    /// A bit for each position and choice; empty until [`Self::remember`].
    tried: Vec<u64>,
    search_start: usize,
}

impl<'t> Matcher<'_, 't> {
    #[inline]
    pub fn with<T>(
        program: &Program,
        text: &'t str,
        steps: usize,
        search: impl FnOnce(&mut Matcher<'_, 't>) -> T,
    ) -> T {
        SCRATCH.with_borrow_mut(|scratch| {
            let steps_left = steps as isize;
            let found = search(&mut Matcher {
                program,
                text,
                scratch,
                steps_left,
                tried: Vec::new(),
                search_start: 0,
            });
            if scratch.pending.capacity() > RETAINED {
                *scratch = Scratch::default();
            }
            found
        })
    }

    /// Trades memory for a far higher limit on steps. That is sound for regular patterns only.
    pub fn remember(&mut self) -> Outcome<()> {
        let bits = self.program.forks.saturating_mul(self.text.len() + 1);
        if bits > MAX_REMEMBERED || !self.tried.is_empty() {
            return Err(Exhausted);
        }
        self.tried = vec![0; bits / 64 + 1];
        self.steps_left = MAX_REMEMBERING_STEPS;
        Ok(())
    }

    /// The steps taken, of the `allowed` ones and of any that [`Self::remember`] added.
    #[inline]
    pub fn steps_taken(&self, allowed: usize) -> usize {
        let added = if self.tried.is_empty() { 0 } else { MAX_REMEMBERING_STEPS };
        (allowed as isize + added - self.steps_left) as usize
    }

    /// The first match that starts within `starts`.
    #[inline]
    pub fn find(&mut self, starts: Range<usize>) -> Outcome<Option<Range<usize>>> {
        self.scratch.pending.clear();
        self.scratch.slots.clear();
        self.scratch.slots.resize(self.program.slots, UNSET);
        self.steps_left -= self.program.slots as isize / 16;
        for start in starts {
            if self.program.first.admits(self.text, start)
                && let Some(end) = self.run(0, start, None)?
            {
                self.search_start = end;
                self.forget(end);
                return Ok(Some(start..end));
            }
        }
        Ok(None)
    }

    /// The text of a group, from 1, in the last match.
    #[inline]
    pub fn group(&self, number: usize) -> Option<&'t str> {
        let [start, end] = *self.scratch.slots.as_chunks().0.get(number)?;
        self.text.get(start as usize..end as usize)
    }

    /// Runs from `instruction` to a `Match`, which with `must_end` counts only at that position.
    fn run(
        &mut self,
        mut instruction: usize,
        mut at: usize,
        must_end: Option<usize>,
    ) -> Outcome<Option<usize>> {
        let text = self.text;
        let base = self.scratch.pending.len();
        loop {
            self.steps_left -= 1;
            let current = instruction;
            instruction += 1;
            let reached = match &self.program.instructions[current] {
                Instruction::Text { bytes, ignore_case } => self.literal(bytes, *ignore_case, at),
                Instruction::One(set) => set.step(text, at),
                Instruction::Run { set, min, max, then, fork } => {
                    match self.scan(set, *min, *max, *fork, at) {
                        Some((least, end)) => self.end_run(current, then, least, end)?,
                        None => None,
                    }
                }
                Instruction::Fork { fork, .. } if self.was_tried(*fork, at) => None,
                Instruction::Fork { first, second, next, .. } => {
                    let may_first = next[0].admits(text, at);
                    let may_second = next[1].admits(text, at);
                    if may_first && may_second {
                        self.push(Pending::Resume { instruction: *second as u32, at: at as u32 })?;
                    }
                    instruction = if may_first { *first } else { *second };
                    (may_first || may_second).then_some(at)
                }
                Instruction::Jump(to) => {
                    instruction = *to;
                    Some(at)
                }
                Instruction::Save(slot) => {
                    let value = std::mem::replace(&mut self.scratch.slots[*slot], at as u32);
                    self.push(Pending::Restore { slot: *slot as u32, value })?;
                    Some(at)
                }
                Instruction::LeaveIfEmpty { slot, to } => {
                    if self.scratch.slots[*slot] == at as u32 {
                        instruction = *to;
                    }
                    Some(at)
                }
                Instruction::Anchor(anchor) => {
                    anchor.holds(text, at, self.search_start).then_some(at)
                }
                Instruction::Backreference { group, case } => self.again(*group, *case, at),
                Instruction::Inner { kind, after } => {
                    instruction = *after;
                    self.inner(*kind, current + 1, at)?
                }
                Instruction::Match if must_end.is_none_or(|end| end == at) => return Ok(Some(at)),
                Instruction::Match => None,
            };
            if self.steps_left < 0 {
                return Err(Exhausted);
            }
            match reached {
                Some(reached) => at = reached,
                None => match self.retreat(base)? {
                    Some(resumed) => (instruction, at) = resumed,
                    None => return Ok(None),
                },
            }
        }
    }

    /// Undoes work back to the latest open choice, and gives its instruction and position.
    #[inline(always)]
    fn retreat(&mut self, base: usize) -> Outcome<Option<(usize, usize)>> {
        while self.scratch.pending.len() > base {
            match self.scratch.pending.pop().expect("it is longer than `base`") {
                Pending::Restore { slot, value } => self.scratch.slots[slot as usize] = value,
                Pending::Resume { instruction, at } => {
                    return Ok(Some((instruction as usize, at as usize)));
                }
                Pending::GiveBack { instruction, least, at } => {
                    let run = instruction as usize;
                    let Instruction::Run { then, .. } = &self.program.instructions[run] else {
                        unreachable!("only a run gives back");
                    };
                    if let Some(end) = self.end_run(run, then, least as usize, at as usize - 1)? {
                        return Ok(Some((run + 1, end)));
                    }
                }
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn push(&mut self, pending: Pending) -> Outcome<()> {
        if self.scratch.pending.len() == MAX_PENDING {
            return Err(Exhausted);
        }
        self.scratch.pending.push(pending);
        Ok(())
    }

    #[inline(always)]
    fn literal(&mut self, bytes: &[u8], ignore_case: bool, at: usize) -> Option<usize> {
        let found = self.text.as_bytes().get(at..at + bytes.len())?;
        let fold = |byte: &u8| if ignore_case { byte.to_ascii_lowercase() } else { *byte };
        let equal = found.iter().zip(bytes).take_while(|(a, b)| fold(a) == **b).count();
        self.steps_left -= equal as isize;
        (equal == bytes.len()).then_some(at + equal)
    }

    /// The earliest and the latest position at which a run from `start` can end.
    #[inline(always)]
    fn scan(
        &mut self,
        set: &CharSet,
        min: usize,
        max: usize,
        fork: usize,
        start: usize,
    ) -> Option<(usize, usize)> {
        let text = self.text;
        let (least, count) = take(set, text, start, min);
        self.steps_left -= count as isize;
        let end = match max {
            _ if count < min => return None,
            usize::MAX if self.tried.is_empty() => take_all(set, text, least),
            _ => self.scan_slowly(set, max - min, max == usize::MAX, fork, least)?,
        };
        self.steps_left -= (end - least) as isize;
        Some((least, end))
    }

    fn scan_slowly(
        &mut self,
        set: &CharSet,
        most: usize,
        endless: bool,
        fork: usize,
        least: usize,
    ) -> Option<usize> {
        if self.was_tried(fork, least) {
            return None;
        }
        if !endless {
            return Some(take(set, self.text, least, most).0);
        }
        // An earlier run that got to a position has taken on every end from there.
        let mut end = least;
        while let Some(next) = set.step(self.text, end).filter(|next| !self.was_tried(fork, *next))
        {
            end = next;
        }
        Some(end)
    }

    /// Ends a run as late as `then` allows, and keeps the earlier ends for later.
    #[inline(always)]
    fn end_run(
        &mut self,
        run: usize,
        then: &Next,
        least: usize,
        most: usize,
    ) -> Outcome<Option<usize>> {
        let end = (least..most + 1).rfind(|end| then.admits(self.text, *end));
        if let Some(end) = end.filter(|end| *end > least) {
            self.push(Pending::GiveBack {
                instruction: run as u32,
                least: least as u32,
                at: end as u32,
            })?;
        }
        Ok(end)
    }

    /// Also notes that it now has been.
    #[inline(always)]
    fn was_tried(&mut self, fork: usize, at: usize) -> bool {
        let bit = at * self.program.forks + fork;
        let Some(word) = self.tried.get_mut(bit / 64) else { return false };
        std::mem::replace(word, *word | 1 << (bit % 64)) >> (bit % 64) & 1 != 0
    }

    /// All that was tried beyond the end of a match has failed, and would again. What was tried
    /// right at its end may not have.
    #[inline(always)]
    fn forget(&mut self, at: usize) {
        if !self.tried.is_empty() {
            for bit in at * self.program.forks..(at + 1) * self.program.forks {
                self.tried[bit / 64] &= !(1 << (bit % 64));
            }
        }
    }

    /// Matches the text of a group again.
    fn again(&mut self, group: usize, case: Case, at: usize) -> Option<usize> {
        let mut rest = self.text[at..].chars();
        for wanted in self.group(group)?.chars() {
            self.steps_left -= 1;
            rest.next().filter(|found| match case {
                Case::Exact => *found == wanted,
                Case::IgnoreAscii => found.eq_ignore_ascii_case(&wanted),
                Case::IgnoreUnicode => found.to_lowercase().eq(wanted.to_lowercase()),
            })?;
        }
        Some(self.text.len() - rest.as_str().len())
    }

    fn inner(&mut self, kind: Inner, body: usize, at: usize) -> Outcome<Option<usize>> {
        let base = self.scratch.pending.len();
        let end = match kind {
            Inner::Behind { lengths, .. } => self.behind(body, lengths, at)?,
            _ => self.run(body, at, None)?,
        };
        // Its open choices are dropped, while its groups stay until a retreat undoes them.
        let is_choice = |pending: &mut Pending| !matches!(pending, Pending::Restore { .. });
        self.scratch.pending.extract_if(base.., is_choice).for_each(drop);
        Ok(match kind {
            Inner::Atomic => end,
            Inner::Ahead { negated } | Inner::Behind { negated, .. } => {
                (end.is_some() != negated).then_some(at)
            }
        })
    }

    fn behind(
        &mut self,
        body: usize,
        (fewest, most): (usize, usize),
        at: usize,
    ) -> Outcome<Option<usize>> {
        let earlier = self.text[..at].char_indices().rev().map(|(start, _)| start);
        self.steps_left -= fewest.min(at) as isize;
        for start in [at].into_iter().chain(earlier).take(most.saturating_add(1)).skip(fewest) {
            if let Some(end) = self.run(body, start, Some(at))? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }
}

/// The end of up to `most` members in a row, and their number.
#[inline(always)]
fn take(set: &CharSet, text: &str, mut at: usize, most: usize) -> (usize, usize) {
    for count in 0..most {
        match set.step(text, at) {
            Some(next) => at = next,
            None => return (at, count),
        }
    }
    (at, most)
}

/// The end of all the members in a row.
#[inline(always)]
fn take_all(set: &CharSet, text: &str, mut at: usize) -> usize {
    let bytes = text.as_bytes();
    let is_sure = |byte: &u8| set.bytes[usize::from(*byte)];
    loop {
        let chunks = bytes[at..].as_chunks::<4>().0.iter();
        at += 4 * chunks.take_while(|chunk| chunk.iter().all(is_sure)).count();
        at += bytes[at..].iter().take_while(|byte| is_sure(byte)).count();
        match set.step(text, at) {
            Some(next) => at = next,
            None => return at,
        }
    }
}

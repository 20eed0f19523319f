//! The memory in which one event's values live, and its budget of work.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use bumpalo::Bump;
use elsa::FrozenVec;

use super::{Error, MAX_BYTES, Result, fail};

/// All that one event may allocate. It has room to decode the largest event.
const MAX_ARENA_BYTES: usize = 768 << 20;

/// The steps that one event may take inside lambdas, the only loops that the language has, and in
/// patterns that backtrack.
const STEP_BUDGET: usize = 10_000_000;

/// A `const` is computed only once, so it may take more than an event.
const CONSTANT_STEP_BUDGET: usize = 5 * STEP_BUDGET;
const MAX_CONSTANT_BYTES: usize = 2 * MAX_ARENA_BYTES;

/// More than this is given back after an event, so that one large event leaves no mark.
const RETAINED_BYTES: usize = 1 << 20;

/// Holds computed values until it is reset, which frees them all at once.
#[derive(Default)]
pub struct Arena {
    bump: Bump,
    scratch: Cell<String>,
    kept: FrozenVec<Arc<dyn Any + Send + Sync>>,
    kept_bytes: Cell<usize>,
    steps: Cell<usize>,
    is_for_constant: bool,
    is_unlimited: Cell<bool>,
}

impl Arena {
    /// Frees every value and keeps the buffers.
    #[inline]
    pub fn reset(&mut self) {
        if self.bump.allocated_bytes() > RETAINED_BYTES {
            *self = Self::default();
        }
        self.bump.reset();
        self.kept.as_mut().clear();
        self.kept_bytes.set(0);
        self.steps.set(0);
        self.is_for_constant = false;
        self.is_unlimited.set(false);
    }

    /// Copies text into the arena.
    #[inline]
    pub fn text(&self, text: &str) -> Result<&str> {
        Ok(self.text_mut(text)?)
    }

    /// Copies text into the arena, to be changed in place.
    #[inline]
    pub(crate) fn text_mut(&self, text: &str) -> Result<&mut str> {
        if text.len() > MAX_BYTES {
            return Err(too_large());
        }
        self.check_room()?;
        Ok(self.bump.alloc_str(text))
    }

    /// Builds text piece by piece.
    #[inline]
    pub(crate) fn write_text(
        &self,
        write: impl FnOnce(&mut TextBuffer) -> Result<()>,
    ) -> Result<&str> {
        let mut buffer = TextBuffer(self.scratch.take());
        buffer.0.clear();
        let text = write(&mut buffer).and_then(|()| self.text(&buffer.0));
        self.scratch.set(buffer.0);
        text
    }

    /// Writes anything printable as text: `arena.display(format_args!(..))`.
    pub fn display(&self, shown: impl fmt::Display) -> Result<&str> {
        self.write_text(|buffer| buffer.display(shown))
    }

    /// Holds a shared object until the reset, so that values can borrow from it.
    pub(crate) fn keep<T: Any + Send + Sync>(&self, object: Arc<T>) -> &T {
        let kept: &dyn Any = self.kept.push_get(object);
        kept.downcast_ref().expect("it was just put in as a T")
    }

    /// Counts memory that lies outside the arena but lives as long.
    pub(crate) fn charge(&self, bytes: usize) -> Result<()> {
        self.kept_bytes.set(self.kept_bytes.get() + bytes);
        self.check_room()
    }

    /// Counts work whose amount the event decides.
    #[inline]
    pub(crate) fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get() + steps);
        if self.steps.get() > STEP_BUDGET {
            return self.check_steps();
        }
        Ok(())
    }

    #[cold]
    fn check_steps(&self) -> Result<()> {
        let (spender, budget) = self.limit(STEP_BUDGET, CONSTANT_STEP_BUDGET);
        if self.steps.get() > budget {
            fail!("{spender} used up its budget of {budget} steps");
        }
        Ok(())
    }

    /// Applies the limits of a `const`, until the next reset.
    pub(crate) fn use_for_constant(&mut self) {
        self.is_for_constant = true;
    }

    fn limit(&self, for_event: usize, for_constant: usize) -> (&str, usize) {
        if self.is_for_constant { ("it", for_constant) } else { ("the event", for_event) }
    }

    /// Lifts the limit on memory, for what must be written however much the event has used.
    #[inline]
    pub(crate) fn set_unlimited(&self, is_unlimited: bool) {
        self.is_unlimited.set(is_unlimited);
    }

    /// For the engine's own scratch data, whose size the program bounds.
    #[inline]
    pub(crate) fn bump(&self) -> &Bump {
        &self.bump
    }

    #[inline]
    pub(crate) fn check_room(&self) -> Result<()> {
        let used = self.bump.allocated_bytes() + self.kept_bytes.get();
        if used > MAX_ARENA_BYTES { self.check_bytes(used) } else { Ok(()) }
    }

    #[cold]
    fn check_bytes(&self, used: usize) -> Result<()> {
        let (spender, most) = self.limit(MAX_ARENA_BYTES, MAX_CONSTANT_BYTES);
        if used > most && !self.is_unlimited.get() {
            fail!("{spender} used up its {} MiB of memory", most >> 20);
        }
        Ok(())
    }
}

impl fmt::Debug for Arena {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arena").finish_non_exhaustive()
    }
}

#[cold]
pub(super) fn too_large() -> Error {
    Error::new(format_args!("the value is larger than the limit of {} MiB", MAX_BYTES >> 20))
}

/// Text under construction, which refuses to outgrow the limit on values.
#[derive(Debug)]
pub struct TextBuffer(String);

impl TextBuffer {
    /// Appends text.
    #[inline]
    pub fn push(&mut self, text: &str) -> Result<()> {
        if self.0.len() + text.len() > MAX_BYTES {
            return Err(too_large());
        }
        self.0.push_str(text);
        Ok(())
    }

    /// Appends a character `count` times.
    pub fn repeat(&mut self, character: char, count: usize) -> Result<()> {
        if count.saturating_mul(character.len_utf8()) > MAX_BYTES - self.0.len() {
            return Err(too_large());
        }
        self.0.extend(std::iter::repeat_n(character, count));
        Ok(())
    }

    /// Appends anything printable.
    pub fn display(&mut self, shown: impl fmt::Display) -> Result<()> {
        fmt::Write::write_fmt(self, format_args!("{shown}")).map_err(|_| too_large())
    }
}

impl fmt::Write for TextBuffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text).map_err(|_| fmt::Error)
    }
}

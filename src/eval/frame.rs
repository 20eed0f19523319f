//! The state of a program while it runs on one event.

use std::cell::{Cell, OnceCell};

use super::layout::Origin;
use super::{Layout, SlotId, Trace};
use crate::event::{FieldId, View};
use crate::resources::Reader;
use crate::value::{Arena, Result, Value, fail};

type Place<'a> = Cell<Option<Value<'a>>>;

/// How many sparse slots get their places together.
const PAGE: usize = 16;

/// Gives the fields of an event that does not keep them all under their own names.
pub(crate) trait FieldSource<'a> {
    fn get(&'a self, field: FieldId, frame: &'a Frame<'a>) -> Result<Value<'a>>;
}

/// The slots of one run of a program, and all that the run can reach.
pub(crate) struct Frame<'a> {
    pub arena: &'a Arena,
    pub event: &'a View<'a>,
    pub resources: &'a Reader,
    /// Where a program that was compiled with tracing records its steps.
    pub trace: Option<&'a Trace>,
    source: Cell<Option<&'a dyn FieldSource<'a>>>,
    layout: &'a Layout,
    slots: &'a [Place<'a>],
    pages: OnceCell<&'a [OnceCell<&'a [Place<'a>; PAGE]>]>,
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn new(
        layout: &'a Layout,
        event: &'a View<'a>,
        resources: &'a Reader,
        arena: &'a Arena,
    ) -> Self {
        let slots =
            Cell::from_mut(arena.bump().alloc_slice_copy(layout.blank())).as_slice_of_cells();
        // These cost less in one tight loop than one by one when they are first read.
        if layout.has_dense_fields() {
            event.decode_plain(|field| slots.get(layout.slot_of(field)?.index()));
        }
        Self {
            arena,
            event,
            resources,
            trace: None,
            source: Cell::new(None),
            layout,
            slots,
            pages: OnceCell::new(),
        }
    }

    #[inline(always)]
    fn place(&self, slot: SlotId) -> &'a Place<'a> {
        self.slots.get(slot.index()).unwrap_or_else(|| self.sparse_place(slot.sparse_index()))
    }

    #[cold]
    #[inline(never)]
    fn sparse_place(&self, index: usize) -> &'a Place<'a> {
        let page = self.pages.get().and_then(|pages| pages.get(index / PAGE)?.get());
        page.map_or_else(|| self.first_in_page(index), |page| &page[index % PAGE])
    }

    #[inline(never)]
    fn first_in_page(&self, index: usize) -> &'a Place<'a> {
        let bump = self.arena.bump();
        let count = || self.layout.sparse_count().div_ceil(PAGE);
        let pages = *self.pages.get_or_init(|| bump.alloc_slice_fill_default(count()));
        let page = *pages[index / PAGE].get_or_init(|| bump.alloc_with(Default::default));
        &page[index % PAGE]
    }

    #[inline(always)]
    pub fn read(&'a self, slot: SlotId) -> Result<Value<'a>> {
        let cell = self.place(slot);
        loop {
            match cell.get() {
                Some(value) => return Ok(value),
                None => {
                    std::hint::cold_path();
                    self.fill(slot)?;
                }
            }
        }
    }

    /// What the slot holds so far: nothing if its statement failed, or if it is yet to be filled.
    #[inline(always)]
    pub fn assigned(&self, slot: SlotId) -> Option<Value<'a>> {
        self.place(slot).get()
    }

    #[inline(always)]
    pub fn set(&self, slot: SlotId, value: Value<'a>) {
        self.place(slot).set(Some(value));
    }

    /// From here on, a field that has no value yet is asked of `source`.
    pub fn read_fields_from(&self, source: &'a dyn FieldSource<'a>) {
        self.source.set(Some(source));
    }

    /// Takes back the value that a field had when the frame was made.
    #[inline]
    pub fn forget(&self, field: FieldId) {
        self.layout.slot_of(field).into_iter().for_each(|slot| self.place(slot).set(None));
    }

    #[inline(never)]
    fn fill(&'a self, slot: SlotId) -> Result<()> {
        match self.layout.origin(slot) {
            Origin::Field(field) => {
                let value = match self.source.get() {
                    Some(source) => source.get(*field, self),
                    None => self.event.get(*field, self.arena),
                };
                value.map(|value| self.set(slot, value))
            }
            Origin::Derived(value) => value.assign(slot, self),
            // A statement that failed left its slot empty, and a failure is never taken for null.
            Origin::Assigned(name) => fail!("it reads `{name}`, which failed"),
            Origin::Local => unreachable!("a call sets its parameters first"),
        }
    }
}

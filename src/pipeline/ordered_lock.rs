//! Handing a value from thread to thread in the order of the batches.

use std::sync::{Condvar, Mutex};

/// A batch's place in the input, counted from 0.
pub(crate) type Ticket = u64;

/// Waiting threads are spread over this many condition variables, so that a turn wakes only its own.
const WAKEUPS: usize = 32;

/// Lends a value to the holder of each ticket in turn. Every ticket must pass.
pub(crate) struct OrderedLock<T> {
    inner: Mutex<Inner<T>>,
    wakeups: [Condvar; WAKEUPS],
}

struct Inner<T> {
    turn: Ticket,
    waiting: usize,
    value: T,
}

impl<T> OrderedLock<T> {
    pub fn new(value: T) -> Self {
        Self {
            inner: Mutex::new(Inner { turn: 0, waiting: 0, value }),
            wakeups: Default::default(),
        }
    }

    pub fn in_turn<R>(&self, ticket: Ticket, work: impl FnOnce(&mut T) -> R) -> R {
        let mut inner = self.inner.lock().unwrap();
        inner.waiting += 1;
        inner = self.wakeup(ticket).wait_while(inner, |inner| inner.turn != ticket).unwrap();
        inner.waiting -= 1;
        let result = work(&mut inner.value);
        inner.turn += 1;
        // Notifying is a system call even when nobody waits.
        if inner.waiting > 0 {
            drop(inner);
            self.wakeup(ticket + 1).notify_all();
        }
        result
    }

    /// A turn that passes even if its holder panics, so that no other waits for ever.
    pub fn reserve(&self, ticket: Ticket) -> Reservation<'_, T> {
        Reservation { lock: self, ticket: Some(ticket) }
    }

    fn wakeup(&self, ticket: Ticket) -> &Condvar {
        &self.wakeups[ticket as usize % WAKEUPS]
    }
}

pub(crate) struct Reservation<'l, T> {
    lock: &'l OrderedLock<T>,
    ticket: Option<Ticket>,
}

impl<T> Reservation<'_, T> {
    pub fn take(mut self, work: impl FnOnce(&mut T)) {
        self.ticket.take().map(|ticket| self.lock.in_turn(ticket, work)).unwrap_or_default()
    }
}

impl<T> Drop for Reservation<'_, T> {
    fn drop(&mut self) {
        self.ticket.into_iter().for_each(|ticket| self.lock.in_turn(ticket, |_| ()));
    }
}

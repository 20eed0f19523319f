//! Handing a value from thread to thread in the order of the batches.

use std::sync::{Condvar, Mutex};

/// A batch's place in the input, counted from 0.
pub(crate) type Ticket = u64;

/// Waiting threads are spread over this many bells, so that a turn wakes only its own.
const BELLS: usize = 32;

/// Lends a value to the holder of each ticket in turn. Every ticket must pass.
pub(crate) struct Turnstile<T> {
    gate: Mutex<Gate<T>>,
    bells: [Condvar; BELLS],
}

struct Gate<T> {
    turn: Ticket,
    waiting: usize,
    value: T,
}

impl<T> Turnstile<T> {
    pub fn new(value: T) -> Self {
        Self { gate: Mutex::new(Gate { turn: 0, waiting: 0, value }), bells: Default::default() }
    }

    pub fn pass<R>(&self, ticket: Ticket, work: impl FnOnce(&mut T) -> R) -> R {
        let mut gate = self.gate.lock().unwrap();
        gate.waiting += 1;
        gate = self.bell(ticket).wait_while(gate, |gate| gate.turn != ticket).unwrap();
        gate.waiting -= 1;
        let result = work(&mut gate.value);
        gate.turn += 1;
        // Ringing is a system call even when nobody waits.
        if gate.waiting > 0 {
            drop(gate);
            self.bell(ticket + 1).notify_all();
        }
        result
    }

    fn bell(&self, ticket: Ticket) -> &Condvar {
        &self.bells[ticket as usize % BELLS]
    }
}

//! Keeps the pictures in flight within a bound on memory, however large they turn out to be.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::host::memory;
use crate::{Control, Result};

const MOST_BYTES: usize = 2 << 30;
/// A 4K frame of any eight-bit format.
const KEPT_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Ledger {
    bytes: usize,
    /// Claims are served in the order that they came, so that a large one is not starved.
    next_ticket: u64,
    waiting: VecDeque<u64>,
}

pub(super) struct Budget {
    total: usize,
    ledger: Mutex<Ledger>,
    changed: Condvar,
}

/// Given back when dropped.
pub(super) struct Share<'a> {
    budget: &'a Budget,
    bytes: usize,
}

impl Budget {
    /// Less where the system would not give twice as much, so that pictures which fit alone never
    /// run out of memory together.
    pub fn new() -> Self {
        let mut totals = (0..16).map(|halvings| MOST_BYTES >> halvings);
        let total = totals.find(|&total| memory::check_room(total.saturating_mul(2)).is_ok()).unwrap_or(1);
        Self { total, ledger: Mutex::default(), changed: Condvar::new() }
    }

    /// Waits until `bytes` are free. A claim larger than the whole budget runs alone.
    pub fn claim(&self, bytes: usize, control: &Control) -> Result<Share<'_>> {
        let (bytes, mut ledger) = (bytes.min(self.total), self.ledger());
        let ticket = ledger.next_ticket;
        ledger.next_ticket += 1;
        ledger.waiting.push_back(ticket);
        while (ledger.waiting[0] != ticket || ledger.bytes + bytes > self.total) && !control.is_cancelled() {
            ledger =
                self.changed.wait_timeout(ledger, Control::GLANCE).unwrap_or_else(PoisonError::into_inner).0;
        }
        ledger.waiting.retain(|&other| other != ticket);
        self.changed.notify_all();
        control.check()?;
        ledger.bytes += bytes;
        Ok(Share { budget: self, bytes })
    }

    /// Frees a thread's buffer if it is too large to keep outside the budget.
    pub fn trim(&self, buffer: &mut Vec<u8>) {
        if buffer.capacity() > KEPT_BYTES.min(self.total / 64) {
            *buffer = Vec::new();
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Share<'_> {
    pub fn shrink_to(&mut self, bytes: usize) {
        let freed = self.bytes.saturating_sub(bytes);
        self.bytes -= freed;
        self.budget.ledger().bytes -= freed;
        self.budget.changed.notify_all();
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    #[test]
    fn shares_never_pass_the_budget_and_an_oversized_one_still_runs() {
        let (budget, held) = (Budget::new(), AtomicUsize::new(0));
        std::thread::scope(|scope| {
            for seed in 0..8 {
                let (budget, held) = (&budget, &held);
                scope.spawn(move || {
                    let mut random = fastrand::Rng::with_seed(seed);
                    for _ in 0..50 {
                        let share =
                            budget.claim(random.usize(..budget.total / 4 * 5), &Control::default()).unwrap();
                        assert!(held.fetch_add(share.bytes, SeqCst) + share.bytes <= budget.total);
                        std::thread::yield_now();
                        held.fetch_sub(share.bytes, SeqCst);
                    }
                });
            }
        });
    }
}

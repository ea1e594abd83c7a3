//! Keeps the pictures in flight within a bound on memory, however large they turn out to be.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

const TOTAL_BYTES: usize = 2 << 30;
/// A 4K frame of any eight-bit format.
const KEPT_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Ledger {
    bytes: usize,
    /// Pictures that are decoded and wait for their share.
    waiting: usize,
}

#[derive(Default)]
pub(super) struct Budget {
    ledger: Mutex<Ledger>,
    changed: Condvar,
}

/// Given back when dropped.
pub(super) struct Share<'a> {
    budget: &'a Budget,
    bytes: usize,
}

impl Budget {
    /// No further picture is decoded while another waits for memory.
    pub fn wait_for_room(&self) -> Share<'_> {
        drop(self.wait_while(self.ledger(), |ledger| ledger.waiting > 0));
        Share { budget: self, bytes: 0 }
    }

    /// Frees a thread's buffer if it is too large to keep outside the budget.
    pub fn trim(&self, buffer: &mut Vec<u8>) {
        if buffer.capacity() > KEPT_BYTES {
            *buffer = Vec::new();
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while<'a>(
        &self,
        ledger: MutexGuard<'a, Ledger>,
        condition: impl FnMut(&mut Ledger) -> bool,
    ) -> MutexGuard<'a, Ledger> {
        self.changed.wait_while(ledger, condition).unwrap_or_else(PoisonError::into_inner)
    }
}

impl Share<'_> {
    /// A picture larger than the whole budget runs alone.
    pub fn grow_to(&mut self, bytes: usize) {
        self.bytes = bytes.min(TOTAL_BYTES);
        let mut ledger = self.budget.ledger();
        ledger.waiting += 1;
        ledger = self.budget.wait_while(ledger, |ledger| ledger.bytes > TOTAL_BYTES - self.bytes);
        ledger.waiting -= 1;
        ledger.bytes += self.bytes;
        self.budget.changed.notify_all();
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.ledger().bytes -= self.bytes;
        self.budget.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn shares_never_pass_the_budget_and_an_oversized_one_still_runs() {
        let (budget, held) = (Budget::default(), AtomicUsize::new(0));
        std::thread::scope(|scope| {
            for seed in 0..8 {
                let (budget, held) = (&budget, &held);
                scope.spawn(move || {
                    let mut random = fastrand::Rng::with_seed(seed);
                    for _ in 0..50 {
                        let mut share = budget.wait_for_room();
                        share.grow_to(random.usize(..TOTAL_BYTES / 4 * 5));
                        assert!(held.fetch_add(share.bytes, SeqCst) + share.bytes <= TOTAL_BYTES);
                        std::thread::yield_now();
                        held.fetch_sub(share.bytes, SeqCst);
                    }
                });
            }
        });
    }
}

//! Keeps a GPU busy between trials. Left idle, it slows its clock fivefold and takes long to recover.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use crate::Result;

pub(super) struct Pacer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    /// Held by whoever has work on the device.
    turn: Mutex<()>,
    /// A mutex is not fair: without this the pacer would take it again at once.
    is_wanted: AtomicBool,
    is_stopped: AtomicBool,
}

impl Pacer {
    pub fn start(mut run: impl FnMut() -> Result<()> + Send + 'static) -> Self {
        let shared = Arc::new(Shared::default());
        let own = shared.clone();
        let thread = std::thread::spawn(move || {
            while !own.is_stopped.load(Ordering::Relaxed) {
                if own.is_wanted.load(Ordering::Relaxed) {
                    std::thread::yield_now();
                    continue;
                }
                let _turn = own.turn.lock();
                if run().is_err() {
                    return; // The next trial will meet the same failure, and report it.
                }
            }
        });
        Self { shared, thread: Some(thread) }
    }

    /// The device is the caller's until the result is dropped.
    pub fn pause(&self) -> MutexGuard<'_, ()> {
        self.shared.is_wanted.store(true, Ordering::Relaxed);
        let turn = self.shared.turn.lock().unwrap_or_else(PoisonError::into_inner);
        self.shared.is_wanted.store(false, Ordering::Relaxed);
        turn
    }
}

impl Drop for Pacer {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Ordering::Relaxed);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

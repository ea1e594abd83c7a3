//! Many jobs at once.
//!
//! Each thread takes a picture from decoding to encoding, and holds its device only for the moment
//! that the network needs. With several threads, all three steps overlap.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use super::budget::Budget;
use super::{Job, Outcome};
use crate::host::lock;
use crate::{Control, Device, Error, Result};

type OnFinish = Box<dyn FnOnce(Result<Outcome>) + Send>;

/// Runs jobs in the order that they are added, several at a time, within a bound on host memory.
/// Dropping it cancels what is left.
pub struct Queue {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    budget: Budget,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<(Job, OnFinish)>,
    /// By the number of the thread that has the job.
    running: HashMap<usize, (Control, Device)>,
    started: usize,
    is_paused: bool,
    is_closed: bool,
}

impl State {
    fn controls(&self) -> impl Iterator<Item = &Control> {
        self.waiting
            .iter()
            .map(|(job, _)| &job.control)
            .chain(self.running.values().map(|(control, _)| control))
    }

    /// Puts first the upscaler whose device has the least to do. Equals take turns.
    fn start(&mut self, thread: usize, job: &mut Job) {
        let count = job.upscalers.len();
        let load = |&index: &usize| {
            self.running.values().filter(|(_, device)| device.is(&job.upscalers[index].device)).count()
        };
        let least_busy = (0..count).map(|index| (index + self.started) % count).min_by_key(load);
        job.upscalers.rotate_left(least_busy.unwrap_or(0));
        self.running.insert(thread, (job.control.clone(), job.upscaler().device.clone()));
        self.started += 1;
    }
}

impl Shared {
    fn wait_until(&self, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.changed
            .wait_while(lock(&self.state), |state| !holds(state))
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, thread: usize) {
        let mut band = Vec::new();
        loop {
            let mut state = self.wait_until(|state| state.is_closed || !state.waiting.is_empty());
            let Some((mut job, on_finish)) = state.waiting.pop_front() else { return };
            state.start(thread, &mut job);
            drop(state);
            // A panic has been printed. It must not leave others waiting for this job.
            let outcome = catch_unwind(AssertUnwindSafe(|| job.run_within(&self.budget, &mut band)))
                .unwrap_or_else(|_| Err(Error::file(&job.input, "it met a fault in vkupscale")));
            let _ = catch_unwind(AssertUnwindSafe(|| on_finish(outcome)));
            lock(&self.state).running.remove(&thread);
            self.changed.notify_all();
        }
    }
}

impl Queue {
    /// One that works on up to `at_once` jobs at a time.
    pub fn new(at_once: usize) -> Self {
        let shared =
            Arc::new(Shared { state: Mutex::default(), changed: Condvar::new(), budget: Budget::new() });
        let spawn = |thread| {
            let shared = shared.clone();
            std::thread::spawn(move || shared.serve(thread))
        };
        Self { threads: (0..at_once.max(1)).map(spawn).collect(), shared }
    }

    /// `on_finish` is called once, on one of the queue's threads, even if the job is cancelled.
    pub fn add(&self, job: Job, on_finish: impl FnOnce(Result<Outcome>) + Send + 'static) {
        let mut state = lock(&self.shared.state);
        if state.is_paused {
            job.control.set_paused(true);
        }
        state.waiting.push_back((job, Box::new(on_finish)));
        self.shared.changed.notify_all();
    }

    /// For every job that it has, and any that is added.
    pub fn set_paused(&self, is_paused: bool) {
        let mut state = lock(&self.shared.state);
        state.is_paused = is_paused;
        state.controls().for_each(|control| control.set_paused(is_paused));
    }

    /// Cancels every job that it has now.
    pub fn cancel(&self) {
        lock(&self.shared.state).controls().for_each(Control::cancel);
    }

    /// Returns when every job has finished.
    pub fn wait(&self) {
        drop(self.shared.wait_until(|state| state.waiting.is_empty() && state.running.is_empty()));
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.cancel();
        lock(&self.shared.state).is_closed = true;
        self.shared.changed.notify_all();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

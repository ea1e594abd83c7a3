//! How other threads report to the window.

use std::sync::mpsc::{Receiver, Sender, channel};

/// Each letter wakes the window.
pub(super) struct Mailbox<T> {
    outbox: Outbox<T>,
    letters: Receiver<T>,
}

pub(super) struct Outbox<T>(Sender<T>, egui::Context);

impl<T: Send + 'static> Mailbox<T> {
    pub fn new(context: &egui::Context) -> Self {
        let (sender, letters) = channel();
        Self { outbox: Outbox(sender, context.clone()), letters }
    }

    pub fn outbox(&self) -> Outbox<T> {
        Outbox(self.outbox.0.clone(), self.outbox.1.clone())
    }

    /// Runs `errand` on a thread of its own, and posts what it returns.
    pub fn spawn(&self, errand: impl FnOnce() -> T + Send + 'static) {
        let outbox = self.outbox();
        std::thread::spawn(move || outbox.post(errand()));
    }

    pub fn take(&self) -> Option<T> {
        self.letters.try_recv().ok()
    }
}

impl<T> Outbox<T> {
    /// Returns whether anyone is left to read it.
    pub fn post(&self, letter: T) -> bool {
        self.0.send(letter).map(|()| self.1.request_repaint()).is_ok()
    }
}

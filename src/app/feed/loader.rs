//! Reads the picture on show, and reads it again whenever it changes.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use notify::{EventKind, RecursiveMode, Watcher};

use crate::app::mailbox::Mailbox;
use crate::picture::read_for_display;
use crate::{Frame, Result};

/// How long a changing file must be left alone before it is read.
const SETTLING_TIME: Duration = Duration::from_millis(120);

enum Event {
    Load(PathBuf),
    Changed(Vec<PathBuf>),
    Stop,
}

pub(super) struct Loader {
    orders: Sender<Event>,
    pub loaded: Mailbox<(PathBuf, Result<Frame>)>,
}

impl Loader {
    pub fn start(max_pixels: u64, context: &egui::Context) -> Self {
        let ((orders, inbox), loaded) = (channel(), Mailbox::new(context));
        let outbox = loaded.outbox();
        let changes = orders.clone();
        std::thread::spawn(move || {
            // Without a watcher, files merely do not reload.
            let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if let Ok(notify::Event {
                    kind: EventKind::Create(_) | EventKind::Modify(_), paths, ..
                }) = event
                {
                    let _ = changes.send(Event::Changed(paths));
                }
            })
            .ok();
            let mut current = PathBuf::new();
            while let Some(path) = next_to_load(&inbox, &current) {
                // Editors save by replacing a file, which only a watch on its folder sees.
                if let (Some(watcher), Some(folder)) = (&mut watcher, path.parent()) {
                    let _ = current.parent().map(|folder| watcher.unwatch(folder));
                    let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
                }
                current = path;
                outbox.post((current.clone(), read_for_display(&current, max_pixels)));
            }
        });
        Self { orders, loaded }
    }

    pub fn load(&self, path: &Path) {
        let _ = self.orders.send(Event::Load(path.into()));
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        let _ = self.orders.send(Event::Stop);
    }
}

/// Waits for work, and skips to the latest when several orders have piled up.
fn next_to_load(inbox: &Receiver<Event>, current: &Path) -> Option<PathBuf> {
    let (mut next, mut patience) = (None, Duration::MAX);
    while let Ok(order) = inbox.recv_timeout(patience) {
        match order {
            Event::Load(path) => (next, patience) = (Some(path), Duration::ZERO),
            Event::Changed(paths) if paths.iter().any(|path| path.file_name() == current.file_name()) => {
                (next, patience) = (next.or(Some(current.into())), SETTLING_TIME);
            }
            Event::Changed(_) => {}
            Event::Stop => return None,
        }
    }
    next
}

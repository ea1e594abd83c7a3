//! Reads the picture on show, and reads it again whenever it changes.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use notify::{EventKind, RecursiveMode, Watcher};

use crate::app::mailbox::Mailbox;
use crate::picture::{Page, read_for_display};
use crate::{Crop, Rect, Result, Size};

/// How long a changing file must be left alone before it is read.
const SETTLING_TIME: Duration = Duration::from_millis(120);

/// A page or a frame of a file, and the part of it to keep.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Wanted {
    pub path: PathBuf,
    pub index: usize,
    pub crop: Option<Crop>,
}

impl Wanted {
    /// A crop that does not fit is left for the job to refuse.
    fn read(&self, max_pixels: u64) -> Result<Page> {
        let mut page = read_for_display(&self.path, self.index, max_pixels)?;
        if let Some(Crop::Area([width, height, x, y])) = self.crop
            && let Ok(part) = page.frame.cropped(Rect { x, y, size: Size::new(width, height) })
        {
            page.frame = part;
        }
        Ok(page)
    }
}

enum Event {
    Load(Wanted),
    Changed(Vec<PathBuf>),
    Stop,
}

pub(super) struct Loader {
    orders: Sender<Event>,
    pub loaded: Mailbox<(Wanted, Result<Page>)>,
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
            let mut current = Wanted::default();
            while let Some(next) = next_to_load(&inbox, &current) {
                // Editors save by replacing a file, which only a watch on its folder sees.
                if let (Some(watcher), Some(folder)) = (&mut watcher, next.path.parent()) {
                    let _ = current.path.parent().map(|folder| watcher.unwatch(folder));
                    let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
                }
                current = next;
                outbox.post((current.clone(), current.read(max_pixels)));
            }
        });
        Self { orders, loaded }
    }

    pub fn load(&self, wanted: Wanted) {
        let _ = self.orders.send(Event::Load(wanted));
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        let _ = self.orders.send(Event::Stop);
    }
}

/// Waits for work, and skips to the latest when several orders have piled up.
fn next_to_load(inbox: &Receiver<Event>, current: &Wanted) -> Option<Wanted> {
    let (mut next, mut patience) = (None, Duration::MAX);
    while let Ok(order) = inbox.recv_timeout(patience) {
        match order {
            Event::Load(wanted) => (next, patience) = (Some(wanted), Duration::ZERO),
            Event::Changed(paths)
                if paths.iter().any(|path| path.file_name() == current.path.file_name()) =>
            {
                (next, patience) = (next.or(Some(current.clone())), SETTLING_TIME);
            }
            Event::Changed(_) => {}
            Event::Stop => return None,
        }
    }
    next
}

//! What plays when no file is given: the bundled samples as small JPEGs, drifting.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Instant;

use crate::picture::Scenery;
use crate::{Image, Size};

/// Each frame is made on a thread of its own while the one before is upscaled, as a video's are.
pub(super) struct Demo(Receiver<Arc<Image>>);

impl Demo {
    pub fn start(size: Size) -> Self {
        let (outbox, frames) = sync_channel(0);
        std::thread::spawn(move || {
            let (scenery, start) = (Scenery::new(size), Instant::now());
            while outbox.send(Arc::new(scenery.frame(start.elapsed().as_secs_f64()).into())).is_ok() {}
        });
        Self(frames)
    }

    pub fn frame(&self) -> Arc<Image> {
        self.0.recv().expect("the thread outlives its receiver")
    }
}

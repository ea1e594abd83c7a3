//! What plays when no file is given: the bundled samples as small JPEGs, drifting.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Instant;

use crate::image::samples;
use crate::image::tile::{Border, Patch};
use crate::image::{Frame, PixelFormat, Size};
use crate::{Image, Rect};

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

struct Scenery {
    /// Two by two samples, which repeat.
    sheet: Frame,
    size: Size,
}

impl Scenery {
    fn new(size: Size) -> Self {
        let samples = [samples::GUITAR, samples::CIRCUIT].map(samples::as_thumbnail);
        let side = samples[0].width();
        // Wider than a frame, so that most of a frame's row is one copy.
        let mut sheet = Frame::blank(
            Size::new((size.width + 2 * side).next_multiple_of(2 * side), 2 * side),
            PixelFormat::RGB8,
        );
        let width = sheet.width();
        for (index, pixel) in (0..).zip(sheet.data_mut().chunks_exact_mut(3)) {
            let (x, y) = (index % width, index / width);
            pixel.copy_from_slice(samples[((x / side + y / side) % 2) as usize].pixel(x % side, y % side));
        }
        Self { sheet, size }
    }

    fn frame(&self, seconds: f64) -> Frame {
        let period = f64::from(self.sheet.height());
        let (x, y) = (30.0 * seconds, 180.0 + 60.0 * (seconds / 4.0).sin());
        let tile = Rect { x: (x % period) as u32, y: y as u32, size: self.size };
        let mut frame = Frame::blank(self.size, PixelFormat::RGB8);
        Patch { picture: self.sheet.plane(), area: tile.into(), border: Border::WRAP }
            .copy_to(frame.data_mut(), 3 * self.size.width as usize);
        frame
    }
}

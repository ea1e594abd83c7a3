//! The eight ways to flip and turn a picture.

use rayon::prelude::*;

use crate::Result;
use crate::host::memory;
use crate::image::{Frame, Rows, Size};

/// Each output pixel is found by swapping its coordinates, and then mirroring them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Turn {
    swap: bool,
    mirror_x: bool,
    mirror_y: bool,
}

impl Turn {
    pub const NONE: Self = Self { swap: false, mirror_x: false, mirror_y: false };

    /// The turn that makes a picture with this EXIF orientation upright.
    pub fn of_exif(orientation: u32) -> Option<Self> {
        let (mirror_x, mirror_y) =
            (matches!(orientation, 2 | 3 | 7 | 8), matches!(orientation, 3 | 4 | 6 | 7));
        (1..=8).contains(&orientation).then_some(Self { swap: orientation >= 5, mirror_x, mirror_y })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=8).filter_map(Self::of_exif)
    }

    pub fn swaps_axes(self) -> bool {
        self.swap
    }

    pub fn inverse(self) -> Self {
        if self.swap { Self { swap: true, mirror_x: self.mirror_y, mirror_y: self.mirror_x } } else { self }
    }

    /// Where a pixel of the turned picture lies in the original, which has `size`.
    fn source(self, x: u32, y: u32, Size { width, height }: Size) -> (u32, u32) {
        let (x, y) = if self.swap { (y, x) } else { (x, y) };
        (if self.mirror_x { width - 1 - x } else { x }, if self.mirror_y { height - 1 - y } else { y })
    }

    pub fn apply(self, frame: &Frame) -> Result<Frame> {
        let size = frame.size();
        memory::check_room(frame.data().len())?;
        Ok(frame.remapped(if self.swap { size.transposed() } else { size }, |x, y| self.source(x, y, size)))
    }
}

/// The mean of a picture's eight turns. The result holds each sum's eighth, so only the remainders
/// take further memory.
pub(crate) struct Mean<'a> {
    eighths: &'a mut Frame,
    remainders: Vec<u8>,
}

impl<'a> Mean<'a> {
    pub fn new(result: &'a mut Frame) -> Result<Self> {
        let remainders = memory::zeroed(result.size().area() * result.format().channel_count())?;
        result.data_mut().fill(0);
        Ok(Self { eighths: result, remainders })
    }

    pub fn add(&mut self, turn: Turn, turned: &mut dyn Rows) -> Result<()> {
        let (size, format, row_bytes) = (turned.size(), turned.format(), self.eighths.row_bytes());
        let (width, channels, depth) = (self.eighths.width(), format.channel_count(), format.depth);
        let mut top = 0;
        while let Some(band) = turned.next_band()? {
            let held = top..top + (band.len() / format.bytes() / size.width as usize) as u32;
            let rows = self.eighths.data_mut().par_chunks_exact_mut(row_bytes);
            rows.zip(self.remainders.par_chunks_exact_mut(width as usize * channels)).enumerate().for_each(
                |(y, (eighths, remainders))| {
                    let places = (0..width).map(|x| (x as usize, turn.inverse().source(x, y as u32, size)));
                    for (x, (from_x, from_y)) in places.filter(|(_, from)| held.contains(&from.1)) {
                        let from = (from_y - top) as usize * size.width as usize + from_x as usize;
                        for (to, from) in (x * channels..).zip(from * channels..).take(channels) {
                            let sum = u32::from(remainders[to]) + u32::from(depth.level(band, from));
                            depth.set_level(eighths, to, depth.level(eighths, to) + (sum / 8) as u16);
                            remainders[to] = (sum % 8) as u8;
                        }
                    }
                },
            );
            top = held.end;
        }
        Ok(())
    }

    /// To the nearest level, and ties to the even one.
    pub fn round(self) {
        let depth = self.eighths.format().depth;
        let samples = self.eighths.data_mut().par_chunks_exact_mut(depth.bytes());
        samples.zip(self.remainders).with_min_len(1 << 16).for_each(|(sample, remainder)| {
            let level = depth.level(sample, 0);
            depth.set_level(sample, 0, level + u16::from(u16::from(remainder) + level % 2 > 4));
        });
    }
}

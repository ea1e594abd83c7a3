//! The eight ways to flip and turn a picture.

use rayon::prelude::*;

use super::{Depth, Frame, Plane, PlaneMut, Rows, Size};
use crate::Result;
use crate::host::memory;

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
        let mirror_x = matches!(orientation, 2 | 3 | 7 | 8);
        let mirror_y = matches!(orientation, 3 | 4 | 6 | 7);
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

    /// Where a point goes, with each coordinate as a share of its side.
    pub fn of_point(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let (x, y) = (if self.mirror_x { 1.0 - x } else { x }, if self.mirror_y { 1.0 - y } else { y });
        if self.swap { [y, x] } else { [x, y] }
    }

    pub fn apply(self, picture: Plane) -> Result<Frame> {
        let size = picture.size;
        let mut turned = Frame::try_blank(if self.swap { size.transposed() } else { size }, picture.format)?;
        picture.remap(&mut turned.plane_mut(), |x, y| self.source(x, y, size));
        Ok(turned)
    }
}

/// The mean of a picture's eight turns. The result holds each sum's eighth, so only the remainders
/// take further memory.
pub(crate) struct Mean<'a, 'b> {
    eighths: &'a mut PlaneMut<'b>,
    remainders: Vec<u8>,
}

impl<'a, 'b> Mean<'a, 'b> {
    pub fn new(result: &'a mut PlaneMut<'b>) -> Result<Self> {
        let remainders = memory::zeroed(result.size.area() * result.format.channel_count())?;
        result.par_rows().for_each(|row| row.fill(0));
        Ok(Self { eighths: result, remainders })
    }

    /// Each row of the eighths, with its remainders.
    fn rows(&mut self) -> impl IndexedParallelIterator<Item = (&mut [u8], &mut [u8])> {
        let samples = self.eighths.size.width as usize * self.eighths.format.channel_count();
        self.eighths.par_rows().zip(self.remainders.par_chunks_exact_mut(samples))
    }

    pub fn add(&mut self, turn: Turn, turned: &mut dyn Rows) -> Result<()> {
        let (size, format) = (turned.size(), turned.format());
        let (width, channels, depth) = (self.eighths.size.width, format.channel_count(), format.depth);
        let mut top = 0;
        while let Some(band) = turned.next_band()? {
            let held = top..top + (band.len() / format.bytes() / size.width as usize) as u32;
            self.rows().enumerate().for_each(|(y, (eighths, remainders))| {
                let places = (0..width).map(|x| (x as usize, turn.inverse().source(x, y as u32, size)));
                for (x, (from_x, from_y)) in places.filter(|(_, from)| held.contains(&from.1)) {
                    let from = (from_y - top) as usize * size.width as usize + from_x as usize;
                    for (to, from) in (x * channels..).zip(from * channels..).take(channels) {
                        let sum = f32::from(remainders[to]) + depth.value(band, from);
                        remainders[to] = if depth == Depth::Float { 0 } else { (sum as u32 % 8) as u8 };
                        let carried = (sum - f32::from(remainders[to])) / 8.0;
                        depth.set_value(eighths, to, depth.value(eighths, to) + carried);
                    }
                }
            });
            top = held.end;
        }
        Ok(())
    }

    /// To the nearest level, and ties to the even one.
    pub fn round(mut self) {
        let depth = self.eighths.format.depth;
        self.rows().for_each(|(row, remainders)| {
            for (index, &remainder) in remainders.iter().enumerate().filter(|(_, remainder)| **remainder >= 4)
            {
                let level = depth.level(row, index);
                depth.set_level(row, index, level + u16::from(u16::from(remainder) + level % 2 > 4));
            }
        });
    }
}

//! The eight ways to flip and turn a picture.

use crate::frame::{Frame, Size};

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

    pub fn apply(self, frame: &Frame) -> Frame {
        let Size { width, height } = frame.size();
        frame.remapped(if self.swap { Size::new(height, width) } else { frame.size() }, |x, y| {
            let (x, y) = if self.swap { (y, x) } else { (x, y) };
            (if self.mirror_x { width - 1 - x } else { x }, if self.mirror_y { height - 1 - y } else { y })
        })
    }
}

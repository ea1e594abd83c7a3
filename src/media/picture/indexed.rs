//! Pictures whose pixels are numbers in a palette.

use crate::{Channels, Depth, Frame, PixelFormat, Size};

/// Games recolour a sprite by its numbers, so these matter even where two stand for one colour.
pub(crate) struct Indexed {
    /// An eight-bit grey picture of the numbers.
    pub indices: Frame,
    pub(super) palette: Vec<[u8; 4]>,
}

impl Indexed {
    /// `colours` has three bytes for each entry. Entries past the end of `alphas` are opaque.
    pub(super) fn new(size: Size, indices: Vec<u8>, colours: &[u8], alphas: &[u8]) -> Option<Self> {
        let alphas = alphas.iter().copied().chain(std::iter::repeat(u8::MAX));
        let entry = |(&[red, green, blue], alpha): (&[u8; 3], u8)| [red, green, blue, alpha];
        let entries = colours.as_chunks().0.iter().zip(alphas).map(entry);
        let palette = Vec::from_iter(entries.take(256));
        let indices =
            Frame::new(size.width, size.height, PixelFormat::new(Channels::Grey, Depth::Eight), indices)
                .ok()?;
        let is_whole = indices.data().iter().all(|&index| usize::from(index) < palette.len());
        is_whole.then_some(Self { indices, palette })
    }

    pub(super) fn colours(&self) -> Vec<[u8; 3]> {
        self.palette.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect()
    }
}

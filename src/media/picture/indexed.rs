//! Pictures whose pixels are numbers in a palette.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::image::cutout::levels;
use crate::{Channels, Depth, Frame, PixelFormat, Result, Size};

/// The eye notices a difference in red, green, blue and alpha by about these weights.
const WEIGHTS: [u32; 4] = [3, 6, 1, 10];

/// Games recolour a sprite by its numbers, so these matter even where two stand for one colour.
#[derive(Clone)]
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

    /// Makes a palette of a picture's own colours, if there are at most 256.
    pub fn of_colours(picture: &Frame) -> Option<Self> {
        let (mut places, mut palette, format) = (HashMap::new(), Vec::new(), picture.format());
        let index = |pixel| {
            let colour = levels(format.unpack(pixel));
            let place = places.entry(colour).or_insert_with(|| {
                palette.push(colour);
                palette.len() - 1
            });
            u8::try_from(*place).ok()
        };
        let indices = picture.data().chunks_exact(format.bytes()).map(index).collect::<Option<_>>()?;
        let grey = PixelFormat::new(Channels::Grey, Depth::Eight);
        Some(Self { indices: Frame::new(picture.width(), picture.height(), grey, indices).ok()?, palette })
    }

    /// Gives each pixel of an enlargement of this picture the nearest entry, and that entry's colour. Entries that
    /// this picture does not use may mean something to a game, so they are not used.
    pub fn snap(&self, result: &mut Frame, key: Option<[u8; 3]>) -> Result<Self> {
        let (format, size, mut is_used) = (result.format(), result.size(), [false; 256]);
        self.indices.data().iter().for_each(|&index| is_used[usize::from(index)] = true);
        let used = Vec::from_iter((0..=u8::MAX).filter(|&index| is_used[usize::from(index)]));
        let kind = |colour: [u8; 4]| (colour[3] == 0, key.is_some_and(|key| colour[..3] == key));
        let mut indices = Frame::try_blank(size, self.indices.format())?;
        let pixels = result.data_mut().par_chunks_exact_mut(format.bytes()).zip(indices.data_mut());
        pixels.enumerate().with_min_len(1 << 10).for_each(|(at, (pixel, index))| {
            let wanted = levels(format.unpack(pixel));
            let distance = |&index: &u8| {
                let entry = self.palette[usize::from(index)];
                let squares = (0..4).map(|channel| {
                    WEIGHTS[channel] * u32::from(entry[channel].abs_diff(wanted[channel])).pow(2)
                });
                (kind(entry) != kind(wanted), if wanted[3] == 0 { 0 } else { squares.sum::<u32>() })
            };
            // Of two entries with one colour, the first that is met wins, and so the neighbours come first.
            let around = self.indices.around(at, size).map(|(x, y)| self.indices.pixel(x, y)[0]);
            *index =
                around.into_iter().chain(used.iter().copied()).min_by_key(distance).expect("there are four");
            format.pack(self.palette[usize::from(*index)].map(|level| f32::from(level) / 255.0), pixel);
        });
        Ok(Self { indices, palette: self.palette.clone() })
    }

    /// Writes a GIF, whose palette may have one clear entry and must otherwise be solid.
    pub(super) fn write_gif(&self, output: impl std::io::Write) -> Result<(), super::Cause> {
        let (width, height) = (self.indices.width().try_into()?, self.indices.height().try_into()?);
        let transparent = self.palette.iter().position(|colour| colour[3] == 0).map(|index| index as u8);
        let mut encoder = gif::Encoder::new(output, width, height, self.colours().as_flattened())?;
        encoder.write_frame(&gif::Frame {
            width,
            height,
            transparent,
            buffer: self.indices.data().into(),
            ..Default::default()
        })?;
        Ok(encoder.into_inner().map(drop)?)
    }

    pub(super) fn colours(&self) -> Vec<[u8; 3]> {
        self.palette.iter().map(|&[red, green, blue, _]| [red, green, blue]).collect()
    }
}

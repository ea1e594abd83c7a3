//! Sprites whose pixels are either there or not: by alpha of one bit, or by a colour that stands for none.

use rayon::prelude::*;

use super::{Channels, Frame, PixelFormat};
use crate::Result;

pub(crate) fn levels(rgba: [f32; 4]) -> [u8; 4] {
    rgba.map(|value| (value * 255.0).round() as u8)
}

pub(crate) struct Cutout<'a> {
    source: &'a Frame,
    key: Option<[u8; 3]>,
    has_one_bit: bool,
}

impl<'a> Cutout<'a> {
    pub fn of(source: &'a Frame, key: Option<[u8; 3]>) -> Self {
        let format = source.format();
        let has_one_bit = source
            .data()
            .chunks_exact(format.bytes())
            .all(|pixel| [0.0, 1.0].contains(&format.unpack(pixel)[3]));
        Self { source, key, has_one_bit }
    }

    fn is_key(&self, rgba: [f32; 4]) -> bool {
        self.key.is_some_and(|key| levels(rgba)[..3] == key)
    }

    /// Returns the picture with real transparency in the place of its key.
    pub fn opened(&self) -> Result<Frame> {
        let (format, mut opened) = (self.source.format(), self.source.clone());
        if self.source.data().chunks_exact(format.bytes()).any(|pixel| self.is_key(format.unpack(pixel))) {
            let channels = if format.has_colour() { Channels::Rgba } else { Channels::GreyAlpha };
            opened = opened.converted(PixelFormat { channels, ..format })?;
            opened.change_each(|rgba| if self.is_key(rgba) { [0.0; 4] } else { rgba });
        }
        Ok(opened)
    }

    /// Gives the enlarged picture a hard outline and its key again. The model decides only along the outline, so
    /// its ringing makes no holes or specks.
    pub fn closed(&self, mut result: Frame) -> Result<Frame> {
        let (own, format, size) = (self.source.format(), result.format(), result.size());
        result.data_mut().par_chunks_exact_mut(format.bytes()).enumerate().with_min_len(1 << 12).for_each(
            |(index, pixel)| {
                let around =
                    self.source.around(index, size).map(|(x, y)| own.unpack(self.source.pixel(x, y)));
                let (is_gap, mut rgba) =
                    (|near: &&[f32; 4]| near[3] == 0.0 || self.is_key(**near), format.unpack(pixel));
                let is_in_gap = around.iter().all(|near| is_gap(&near)) || rgba[3] < 0.5;
                match around.iter().find(is_gap).filter(|_| is_in_gap) {
                    Some(&gap) if self.is_key(gap) => return format.pack(gap, pixel),
                    gap if self.has_one_bit => rgba[3] = f32::from(gap.is_none()),
                    _ => {}
                }
                if self.is_key(rgba) {
                    let step = if rgba[0] < 0.5 { 1.0 } else { -1.0 };
                    rgba[0] = (f32::from(levels(rgba)[0]) + step) / 255.0;
                }
                format.pack(rgba, pixel);
            },
        );
        result.converted(own)
    }
}

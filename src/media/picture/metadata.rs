//! What a file says about its pixels.

use super::colour::ColourSpace;
use super::exif::Exif;
use crate::image::turn::Turn;
use crate::image::{PixelFormat, Size};

pub(super) const INCHES_A_METRE: f64 = 1.0 / 0.0254;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Density {
    pub across_and_down: [f64; 2],
    /// Pixels an inch. Otherwise the two only give the shape of a pixel.
    pub is_per_inch: bool,
}

impl Density {
    pub fn new(across_and_down: [f64; 2], is_per_inch: bool) -> Option<Self> {
        let [across, down] = across_and_down;
        let is_sound = across_and_down.iter().all(|value| value.is_finite() && *value > 0.0);
        (is_sound && (is_per_inch || across != down)).then_some(Self { across_and_down, is_per_inch })
    }

    pub fn per_inch(across_and_down: [f64; 2]) -> Option<Self> {
        Self::new(across_and_down, true)
    }

    /// In pixels a metre, if it has a unit.
    pub fn metric(self) -> [u32; 2] {
        self.across_and_down
            .map(|value| (value * if self.is_per_inch { INCHES_A_METRE } else { 1.0 }).round() as u32)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Metadata {
    pub(super) colour: ColourSpace,
    pub(super) exif: Option<Exif>,
    pub(super) density: Option<Density>,
}

impl Metadata {
    /// Resolves what a freshly decoded file says twice, or wrongly.
    pub(super) fn settle(&mut self, pixels: PixelFormat) {
        self.colour.drop_unless_for(pixels);
        self.density = self.density.or_else(|| self.exif.as_ref()?.density());
    }

    /// The turn that makes the pixels upright. From here on the metadata describes the turned ones.
    pub(super) fn take_orientation(&mut self, elsewhere: impl FnOnce() -> Option<Turn>) -> Option<Turn> {
        let turn = self
            .exif
            .as_ref()
            .and_then(Exif::orientation)
            .or_else(elsewhere)
            .filter(|&turn| turn != Turn::NONE)?;
        self.exif.iter_mut().for_each(Exif::make_upright);
        if turn.swaps_axes() {
            self.density.iter_mut().for_each(|density| density.across_and_down.reverse());
        }
        Some(turn)
    }

    /// For the same picture at another size. It prints as large as before.
    pub fn resized(mut self, from: Size, to: Size) -> Self {
        if let Some(Density { across_and_down: [across, down], is_per_inch: true }) = &mut self.density {
            *across *= f64::from(to.width) / f64::from(from.width);
            *down *= f64::from(to.height) / f64::from(from.height);
        }
        self.exif.iter_mut().for_each(|exif| exif.set_size(to, self.density));
        self
    }
}

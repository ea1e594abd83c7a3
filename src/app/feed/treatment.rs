//! The choices that change a picture or a clip's frames before they are upscaled.

use crate::{Crop, Deinterlace, Interpolation, JobOptions, OutputSize};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Treatment {
    deinterlace: Deinterlace,
    pub crop: Option<Crop>,
    interpolate: Option<Interpolation>,
    /// A clip is cut to the shape of a size that it is to fill.
    filled: Option<OutputSize>,
}

impl Treatment {
    pub fn of(&JobOptions { deinterlace, crop, interpolate, size, .. }: &JobOptions) -> Self {
        let filled = size.filter(|size| matches!(size, OutputSize::Fill(..) | OutputSize::FillPrint(..)));
        Self { deinterlace, crop, interpolate, filled }
    }

    pub fn uncut(self) -> Self {
        Self { crop: None, filled: None, ..self }
    }

    pub fn options(self, max_pixels: u64) -> JobOptions {
        let mut options = JobOptions::default();
        (options.deinterlace, options.crop, options.size) = (self.deinterlace, self.crop, self.filled);
        (options.interpolate, options.max_pixels) = (self.interpolate, max_pixels);
        options
    }
}

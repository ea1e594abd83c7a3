//! One file in, one file out.

use std::path::Path;

use super::budget::Budget;
use super::{Devices, Item, Target};
use crate::codec::{self, Encoder, Encoding, Picture};
use crate::frame::Size;
use crate::model::Family;
use crate::{Error, Result, Variant};

/// What is the same for every picture of a run.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub family: Family,
    pub target: Target,
    pub quality: u8,
    pub strip: bool,
    pub max_pixels: u64,
}

pub(crate) struct Converted {
    pub size: Size,
    pub device: String,
    pub variant: Option<Variant>,
    pub notices: Vec<String>,
}

/// One thread's place in a run.
pub(super) struct Converter<'a> {
    pub recipe: &'a Recipe,
    pub devices: &'a Devices,
    pub device: usize,
    pub budget: &'a Budget,
    /// Kept between pictures, because the system hands out fresh memory slowly.
    pub band: Vec<u8>,
}

impl Converter<'_> {
    pub fn convert(&mut self, item: &Item, progress: &dyn Fn(f64)) -> Result<Converted> {
        let Recipe { ref family, target, quality, strip, max_pixels } = *self.recipe;
        let mut share = self.budget.wait_for_room();
        let Picture { frame, metadata } = codec::read(&item.input, max_pixels)?;
        let (from, format) = (frame.size(), frame.format());
        let size = target.size(from);
        item.format.check_size(size, format).map_err(|cause| Error::file(&item.output, cause))?;
        let passes = family.passes(
            (f64::from(size.width) / f64::from(from.width)).max(size.height as f64 / from.height as f64).min(
                match target {
                    // Rounding a side up must not call for a larger model.
                    Target::Scale(factor) => factor,
                    _ => f64::INFINITY,
                },
            ),
        );
        let largest =
            passes.iter().fold(from, |size, model| size.scaled(model.scale())).area().max(size.area());
        if largest as u64 > max_pixels {
            let cause = format!(
                "a result of {size} takes {largest} pixels, over the limit of {max_pixels}; --max-pixels raises that"
            );
            return Err(Error::file(&item.input, cause));
        }
        share.grow_to(frame.data().len() + largest.saturating_mul(format.bytes()).min(usize::MAX / 4) * 2);

        let enlarger = self.devices.get(self.device)?;
        let variant = passes.last().map(|model| enlarger.variant(model, format)).transpose()?.flatten();
        if let Some(folder) = item.output.parent().filter(|folder| *folder != Path::new("")) {
            std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
        }
        let encoder = Encoder::new(
            Encoding { format: item.format, quality, strip },
            format,
            metadata.resized(from, size),
        );
        let written = enlarger
            .enlarge(frame, &passes, size, &mut self.band, progress)
            .and_then(|mut rows| encoder.write(&item.output, &mut *rows));
        self.budget.trim(&mut self.band);
        written.map_err(|error| error.concerning(&item.input))?;
        Ok(Converted { size, device: enlarger.device_name.clone(), variant, notices: encoder.notices })
    }
}

//! One file in, one file out.

use super::budget::Budget;
use super::medium::Medium;
use super::{Devices, Event, Item, OutputSize, video};
use crate::image::{Frame, PixelFormat, Size};
use crate::media::picture::{self, Animation, Format, Picture, PictureEncoder, PictureSettings};
use crate::model::ModelSet;

use crate::{Error, Model, Result, Variant};

/// What is the same for every picture of a run.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub family: ModelSet,
    pub target: OutputSize,
    pub quality: u8,
    pub strip: bool,
    pub max_pixels: u64,
    pub reading: crate::media::video::Reading,
    pub encoding: crate::media::video::EncoderSettings,
}

impl Recipe {
    /// The result's size, the passes that lead to it, and the most pixels on the way.
    pub(super) fn steps(&self, item: &Item, from: Size) -> Result<(Size, Vec<Model>, usize)> {
        let (size, passes) = (self.target.size(from), self.family.passes(self.target.factor(from)));
        let largest =
            passes.iter().fold(from, |size, model| size.scaled(model.scale())).area().max(size.area());
        if largest as u64 > self.max_pixels {
            let cause = format!(
                "a result of {size} takes {largest} pixels, over the limit of {}; --max-pixels raises that",
                self.max_pixels
            );
            return Err(Error::file(&item.input, cause));
        }
        Ok((size, passes, largest))
    }
}

pub(crate) struct Converted {
    pub size: Size,
    pub device: String,
    pub variant: Option<Variant>,
    pub notices: Vec<String>,
    /// `None` for a still picture.
    pub frames: Option<u64>,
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
    pub fn convert(&mut self, item: &Item, report: &dyn Fn(Event)) -> Result<Converted> {
        let progress = |share| report(Event::Progress(share));
        let converted = match item.medium {
            Medium::Picture(format) => self.picture(item, format, &progress),
            Medium::Animation(format) => self.animation(item, format, &progress),
            Medium::Video(container) => {
                // A video fills the device and the cores by itself.
                let _share = self.budget.claim(usize::MAX);
                let reported = std::cell::Cell::new(0.0);
                video::convert(item, container, self.recipe, self.devices, &|done| {
                    report(Event::Frame);
                    let done = done.unwrap_or(0.0).clamp(reported.get(), 1.0);
                    progress(done - reported.replace(done));
                })
            }
        };
        converted.map_err(|error| error.concerning(&item.input))
    }

    /// Checks that the result can be made and stored.
    fn admit(
        &self,
        item: &Item,
        format: Format,
        from: Size,
        pixels: PixelFormat,
    ) -> Result<(Size, Vec<Model>)> {
        format
            .check_size(self.recipe.target.size(from), pixels)
            .map_err(|cause| Error::file(&item.output.path, cause))?;
        self.recipe.steps(item, from).map(|(size, passes, _)| (size, passes))
    }

    /// The most that a picture holds at once, from its file to its result's.
    fn bytes_needed(&self, item: &Item, format: Format, from: Size, pixels: PixelFormat) -> usize {
        let Ok((size, _, largest)) = self.recipe.steps(item, from) else { return 0 };
        let file = std::fs::metadata(&item.input).map_or(0, |file| file.len() as usize);
        // A turned copy of the input, or its inks; and beside a result, what a mean or a resample needs.
        let results = if self.devices.average_turns() || largest != size.area() { 2 } else { 1 };
        let held = from.area().saturating_mul(3).saturating_add(largest.saturating_mul(results));
        held.saturating_mul(pixels.bytes())
            .saturating_add(file)
            .saturating_add(format.encoder_bytes(size, pixels))
    }

    fn picture(&mut self, item: &Item, format: Format, progress: &dyn Fn(f64)) -> Result<Converted> {
        let Recipe { quality, strip, max_pixels, .. } = *self.recipe;
        // The claim comes before the decoding, so it assumes the widest pixels until it knows.
        let stated = Format::of_file(&item.input).zip(picture::stated_size(&item.input));
        let guess =
            stated.map_or(0, |(own, size)| self.bytes_needed(item, format, size, own.widest_pixels()));
        let mut share = self.budget.claim(guess);
        let Picture { frame, metadata, mut notices } = picture::read(&item.input, max_pixels)?;
        let (from, pixels) = (frame.size(), frame.format());
        let (size, passes) = self.admit(item, format, from, pixels)?;
        share.shrink_to(self.bytes_needed(item, format, from, pixels));

        let enlarger = self.devices.get(self.device)?;
        let variant = enlarger.variant(&passes, pixels)?;
        item.output.prepare()?;
        let encoder = PictureEncoder::new(
            PictureSettings { format, quality, strip },
            pixels,
            metadata.resized(from, size),
        );
        let written = enlarger
            .enlarge(frame, &passes, size, &mut self.band, progress)
            .and_then(|mut rows| encoder.write(&item.output, &mut *rows));
        self.budget.trim(&mut self.band);
        written?;
        notices.extend(encoder.notices);
        Ok(Converted { size, device: enlarger.device_name.clone(), variant, notices, frames: None })
    }

    fn animation(&mut self, item: &Item, format: Format, progress: &dyn Fn(f64)) -> Result<Converted> {
        let animation = Animation::read(&item.input, self.recipe.max_pixels)?;
        let (size, passes) = self.admit(item, format, animation.size, PixelFormat::RGBA8)?;
        let bytes = self.bytes_needed(item, format, animation.size, PixelFormat::RGBA8);
        let _share = self.budget.claim(bytes);
        crate::host::memory::check_room(bytes)?;

        let (enlarger, frames) = (self.devices.get(self.device)?, animation.delays.len() as u64);
        let variant = enlarger.variant(&passes, PixelFormat::RGBA8)?;
        item.output.prepare()?;
        let progress = |share: f64| progress(share / frames as f64);
        animation.write(&item.input, &item.output, format, size, |frame| {
            let (mut band, mut pixels) = (Vec::new(), Vec::new());
            let mut rows = enlarger.enlarge(frame, &passes, size, &mut band, &progress)?;
            while let Some(rows) = rows.next_band()? {
                pixels.extend_from_slice(rows);
            }
            Frame::new(size.width, size.height, PixelFormat::RGBA8, pixels)
        })?;
        Ok(Converted {
            size,
            device: enlarger.device_name.clone(),
            variant,
            notices: Vec::new(),
            frames: Some(frames),
        })
    }
}

//! A job whose input is a picture or an animation.

use super::budget::Budget;
use super::{Job, JobOptions, Outcome};
use crate::host::memory;
use crate::image::{Frame, PixelFormat, Size};
use crate::media::picture::{self, Animation, Format, Picture, PictureEncoder, PictureSettings};
use crate::{Error, Model, Result};

impl Job {
    /// Checks that the result can be made and stored.
    fn admit(&self, format: Format, from: Size, pixels: PixelFormat) -> Result<(Size, Vec<Model>)> {
        format
            .check_size(self.output_size().size(from), pixels)
            .map_err(|cause| Error::file(&self.output.path, cause))?;
        self.steps(from).map(|(size, passes, _)| (size, passes))
    }

    /// The most that a picture holds at once, from its file to its result's.
    fn bytes_needed(&self, format: Format, from: Size, pixels: PixelFormat) -> usize {
        let Ok((size, _, largest)) = self.steps(from) else { return 0 };
        let file = std::fs::metadata(&self.input).map_or(0, |file| file.len() as usize);
        // A turned copy of the input, or its inks; and beside a result, what a mean or a resample needs.
        let results = if self.upscaler().options.average_turns || largest != size.area() { 2 } else { 1 };
        let held = from.area().saturating_mul(3).saturating_add(largest.saturating_mul(results));
        held.saturating_mul(pixels.bytes())
            .saturating_add(file)
            .saturating_add(format.encoder_bytes(size, pixels))
    }

    pub(super) fn picture(&self, format: Format, budget: &Budget, band: &mut Vec<u8>) -> Result<Outcome> {
        let JobOptions { quality, strip, max_pixels, .. } = *self.options;
        // The claim comes before the decoding, so it assumes the widest pixels until it knows.
        let stated = Format::of_file(&self.input).zip(picture::stated_size(&self.input));
        let guess = stated.map_or(0, |(own, size)| self.bytes_needed(format, size, own.widest_pixels()));
        let mut share = budget.claim(guess, &self.control)?;
        let Picture { frame, metadata, mut notices } = picture::read(&self.input, max_pixels)?;
        let (from, pixels) = (frame.size(), frame.format());
        let (size, passes) = self.admit(format, from, pixels)?;
        share.shrink_to(self.bytes_needed(format, from, pixels));

        let variant = self.upscaler().variant(&passes, pixels.depth)?;
        self.output.prepare()?;
        let settings = PictureSettings { format, quality: quality.clamp(1, 100), strip };
        let encoder = PictureEncoder::new(settings, pixels, metadata.resized(from, size));
        encoder
            .write(&self.output, &mut *self.upscaler().rows(&passes, frame, size, band, &self.control)?)?;
        notices.extend(encoder.notices);
        Ok(Outcome { notices, ..self.outcome(size, variant) })
    }

    pub(super) fn animation(&self, format: Format, budget: &Budget) -> Result<Outcome> {
        const PIXELS: PixelFormat = PixelFormat::RGBA8;
        let animation = Animation::read(&self.input, self.options.max_pixels)?;
        let (size, passes) = self.admit(format, animation.size, PIXELS)?;
        let bytes = self.bytes_needed(format, animation.size, PIXELS);
        let _share = budget.claim(bytes, &self.control)?;
        memory::check_room(bytes)?;

        let variant = self.upscaler().variant(&passes, PIXELS.depth)?;
        self.output.prepare()?;
        let (frames, mut done) = (animation.delays.len() as f64, 0.0);
        animation.write(&self.input, &self.output, format, size, |frame| {
            let (mut result, control) =
                (Frame::try_blank(size, PIXELS)?, self.control.part(done / frames, (done + 1.0) / frames));
            done += 1.0;
            self.upscaler()
                .run_passes(&passes, frame.plane(), &mut result.plane_mut(), &control)
                .map(|()| result)
        })?;
        Ok(Outcome { frames: Some(frames as u64), ..self.outcome(size, variant) })
    }
}

//! The steps from a picture to one of any size: passes, their turns, and a last resample.

use super::{Compiled, Output, Upscaler};
use crate::host::memory;
use crate::image::bleed::bleed;
use crate::image::turn::{Mean, Turn};
use crate::image::{Channels, Frame, PixelFormat, Plane, PlaneMut, Rect, Rows, Size, resample};
use crate::model::Resampler;
use crate::{Alpha, Control, Error, Model, Options, Result};

impl Upscaler {
    /// Runs `passes` one after another, resamples if they miss `result`'s size, and weakens the effect.
    pub(crate) fn run_passes(
        &self,
        passes: &[Model],
        picture: Plane,
        result: &mut PlaneMut,
        control: &Control,
    ) -> Result<()> {
        let Options { edge, strength, .. } = self.options;
        if !(0.0..=1.0).contains(&strength) {
            return Err(Error::Usage(format!("a strength must be from 0 to 1, not {strength}")));
        }
        if self.separates(picture.format) {
            return self.run_channels(passes, picture, result, control);
        }
        self.enlarge(passes, picture, result, control)?;
        if strength < 1.0 {
            let bled = bleed(picture, edge)?;
            resample::blend(bled.as_ref().map_or(picture, Frame::plane), strength, result, edge, control)?;
        }
        Ok(())
    }

    fn separates(&self, format: PixelFormat) -> bool {
        self.options.alpha == Alpha::Separate && format.channel_count() > 1 && format.coding.is_none()
    }

    fn run_channels(
        &self,
        passes: &[Model],
        picture: Plane,
        result: &mut PlaneMut,
        control: &Control,
    ) -> Result<()> {
        let mut grey = Frame::try_blank(result.size, PixelFormat::new(Channels::Grey, picture.format.depth))?;
        let channels = picture.format.channel_count();
        for channel in 0..channels {
            let [start, end] = [channel, channel + 1].map(|done| done as f64 / channels as f64);
            self.run_passes(
                passes,
                picture.channel(channel)?.plane(),
                &mut grey.plane_mut(),
                &control.part(start, end),
            )?;
            result.set_channel(channel, grey.plane());
        }
        Ok(())
    }

    fn enlarge(
        &self,
        passes: &[Model],
        picture: Plane,
        result: &mut PlaneMut,
        control: &Control,
    ) -> Result<()> {
        if passes.is_empty() && self.models.resampler == Some(Resampler::Nearest) {
            resample::nearest(picture, result);
            return control.check().map(|()| control.report(1.0));
        }
        let (edge, bled) = (self.options.edge, bleed(picture, self.options.edge)?);
        let picture = bled.as_ref().map_or(picture, Frame::plane);
        let Some((model, later)) = passes.split_first() else {
            return resample::resize(picture, result, edge, control).map(|()| control.report(1.0));
        };
        let size = picture.size.scaled(model.scale());
        if later.is_empty() && size == result.size {
            return self.one_pass(model, picture, result, control);
        }
        // The last pass has many times the pixels of all the others.
        let share = if later.is_empty() { 0.95 } else { 0.1 };
        let mut larger = Frame::try_blank(size, picture.format)?;
        self.one_pass(model, picture, &mut larger.plane_mut(), &control.part(0.0, share))?;
        drop(bled);
        self.enlarge(later, larger.plane(), result, &control.part(share, 1.0))
    }

    /// The result of `passes` at their own size.
    pub(super) fn through(&self, passes: &[Model], picture: Plane, control: &Control) -> Result<Frame> {
        let size = passes.iter().fold(picture.size, |size, model| size.scaled(model.scale()));
        let mut result = Frame::try_blank(size, picture.format)?;
        self.run_passes(passes, picture, &mut result.plane_mut(), control).map(|()| result)
    }

    fn one_pass(
        &self,
        model: &Model,
        picture: Plane,
        result: &mut PlaneMut,
        control: &Control,
    ) -> Result<()> {
        if !self.options.average_turns {
            return self.with_compiled(model, picture.format.depth, |compiled| {
                self.pass(compiled, picture).fill(result, control).map(drop)
            });
        }
        let (mut mean, mut band) = (Mean::new(result)?, Vec::new());
        for (index, turn) in (0..).map(f64::from).zip(Turn::all()) {
            let (frame, control) = (turn.apply(picture)?, control.part(index / 8.0, (index + 1.0) / 8.0));
            mean.add(
                turn,
                &mut Bands { upscaler: self, model: model.clone(), frame, done: 0, band: &mut band, control },
            )?;
        }
        mean.round();
        Ok(())
    }

    /// Like [`Self::run_passes`], but where it can, it leaves the last pass to run as its rows are
    /// asked for, a band at a time, in `band`.
    pub(crate) fn rows<'a>(
        &'a self,
        passes: &[Model],
        mut frame: Frame,
        size: Size,
        band: &'a mut Vec<u8>,
        control: &Control,
    ) -> Result<Box<dyn Rows + 'a>> {
        let is_exact = passes.iter().fold(frame.size(), |size, model| size.scaled(model.scale())) == size;
        let is_plain =
            !self.options.average_turns && self.options.strength == 1.0 && !self.separates(frame.format());
        let Some((last, earlier)) = passes.split_last().filter(|_| is_exact && is_plain) else {
            let mut result = Frame::try_blank(size, frame.format())?;
            self.run_passes(passes, frame.plane(), &mut result.plane_mut(), control)?;
            return Ok(Box::new(result.into_rows()));
        };
        if !earlier.is_empty() {
            frame = self.through(earlier, frame.plane(), &control.silent())?;
        }
        let frame = bleed(frame.plane(), self.options.edge)?.unwrap_or(frame);
        Ok(Box::new(Bands {
            upscaler: self,
            model: last.clone(),
            frame,
            done: 0,
            band,
            control: control.clone(),
        }))
    }
}

/// A pass whose result is never in memory all at once.
struct Bands<'a> {
    upscaler: &'a Upscaler,
    model: Model,
    frame: Frame,
    /// Input rows.
    done: u32,
    band: &'a mut Vec<u8>,
    control: Control,
}

impl Rows for Bands<'_> {
    fn size(&self) -> Size {
        self.frame.size().scaled(self.model.scale())
    }

    fn format(&self) -> PixelFormat {
        self.frame.format()
    }

    fn next_band(&mut self) -> Result<Option<&mut [u8]>> {
        if self.done == self.frame.height() {
            return self.control.check().map(|()| None);
        }
        let (upscaler, model) = (self.upscaler, self.model.clone());
        self.done +=
            upscaler.with_compiled(&model, self.format().depth, |compiled| self.fill_band(compiled))?;
        Ok(Some(self.band))
    }
}

impl Bands<'_> {
    /// Returns how many input rows it took.
    fn fill_band(&mut self, compiled: &Compiled) -> Result<u32> {
        let (Size { width, height }, format, top) = (self.frame.size(), self.format(), self.done);
        let pass = self.upscaler.pass(compiled, self.frame.plane());
        let rows = pass.tile(self.frame.size(), false)?.height.min(height - top);
        let region = Rect { x: 0, y: top, size: Size::new(width, rows) };
        let large = region.size.scaled(self.model.scale());
        memory::resize(self.band, large.area() * format.bytes())?;
        let mut band = PlaneMut::new(
            large.width,
            large.height,
            format,
            large.width as usize * format.bytes(),
            self.band,
        )?;
        let [start, end] = [top, top + rows].map(|rows| f64::from(rows) / f64::from(height));
        pass.run(region, Output::Host(&mut band), &self.control.part(start, end)).map(|_| rows)
    }
}

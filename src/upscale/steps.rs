//! The steps from a picture to its result: passes, a resample, and the blend that weakens the effect.
//!
//! They are written once, for frames on the host and on a GPU. Each step is asked for a part of its result, and
//! asks the step before for what that needs, so a preview has the pixels of the whole result.

use std::cell::Cell;

use super::bands::Bands;
use super::{Compiled, Upscaler};
use crate::gpu::{DeviceFrame, DeviceFrames, Source, Target, Timing};
use crate::image::Area;
use crate::image::bleed::{self, bleed};
use crate::image::resample::{Blend, Resampler, Resampling};
use crate::image::turn::{Mean, Turn};
use crate::{Alpha, Channels, Control, Edge, Frame, PixelFormat, Plane, PlaneMut, Result, Size};

/// Pixels that a step has made.
pub(super) enum Pixels {
    Host(Frame),
    Device(DeviceFrame),
}

impl Pixels {
    pub fn source(&self) -> Source<'_> {
        match self {
            Self::Host(frame) => Source::Host(frame.plane()),
            Self::Device(frame) => frame.whole(),
        }
    }

    pub fn target(&mut self) -> Target<'_> {
        match self {
            Self::Host(frame) => Target::Host(frame.plane_mut()),
            Self::Device(frame) => Target::Device(frame),
        }
    }
}

/// One picture's way along a route.
pub(super) struct Steps<'a> {
    pub upscaler: &'a Upscaler,
    pub passes: &'a [Compiled],
    /// The network that makes the picture first, if that lies between two frames.
    pub interpolator: Option<Compiled>,
    pub resampler: Resampler,
    /// Without these, the frames between the steps are on the host.
    pub frames: Option<DeviceFrames>,
    /// Whether statistics may be taken from near the wanted part, which is quicker and not exact.
    pub is_rough: bool,
    /// The passes' time so far, by the device's clock.
    pub timing: Cell<Option<Timing>>,
}

pub(super) fn scaled_by(passes: &[Compiled], size: Size) -> Size {
    passes.iter().fold(size, |size, pass| size.scaled(pass.model().scale()))
}

impl Steps<'_> {
    pub fn blank(&self, size: Size, format: PixelFormat) -> Result<Pixels> {
        match &self.frames {
            Some(frames) => frames.blank(size, format).map(Pixels::Device),
            None => Frame::try_blank(size, format).map(Pixels::Host),
        }
    }

    pub fn resample(
        &self,
        source: Source,
        resampling: Resampling,
        target: &mut Target,
        control: &Control,
    ) -> Result<()> {
        match (source, target, &self.frames) {
            (Source::Host(plane), Target::Host(result), _) => resampling.apply(plane, result, control),
            (_, Target::Device(result), Some(frames)) => frames.resample(source, &resampling, result),
            _ => unreachable!("pixels come down only at the end of a route"),
        }
    }

    /// Whether the result is one pass's as it stands, so that the pass can move the pixels itself.
    pub fn is_one_pass(&self, from: Size, to: Size) -> bool {
        self.passes.len() == 1 && scaled_by(self.passes, from) == to && self.blends_nothing()
    }

    fn blends_nothing(&self) -> bool {
        (self.upscaler.options.strength, self.upscaler.options.denoise) == (1.0, 1.0)
    }

    /// Fills `target` with the `wanted` part of a result of `size`.
    pub fn make(
        &self,
        passes: &[Compiled],
        picture: Source,
        size: Size,
        wanted: Area,
        target: &mut Target,
        control: &Control,
    ) -> Result<()> {
        let options = &self.upscaler.options;
        if let (Source::Host(plane), Target::Host(result)) = (picture, &mut *target)
            && options.alpha == Alpha::Separate
            && plane.format.channel_count() > 1
            && plane.format.coding.is_none()
        {
            return self.make_channels(passes, plane, size, wanted, result, control);
        }
        if self.blends_nothing() {
            return self.enlarge(passes, picture, size, wanted, target, control);
        }
        // The blend reads the picture again, and it should cross the bus only once.
        let uploaded = match (picture, &self.frames) {
            (Source::Host(plane), Some(frames)) if wanted == size.into() => Some(frames.upload(plane)?),
            _ => None,
        };
        let picture = uploaded.as_ref().map_or(picture, DeviceFrame::whole);
        let enlarge = if options.denoise < 1.0 && !passes.is_empty() {
            Self::enlarge_with_noise
        } else {
            Self::enlarge
        };
        enlarge(self, passes, picture, size, wanted, target, control)?;
        if options.strength == 1.0 {
            return Ok(());
        }
        let plain =
            Resampling::between(Resampler::Bicubic, [picture.size(), size], options.edge).making(wanted);
        let blend = Resampling { blend: Some(Blend::keeping(options.strength)), ..plain };
        self.resample_from(&[], picture, blend, target, &control.silent())
    }

    fn make_channels(
        &self,
        passes: &[Compiled],
        picture: Plane,
        size: Size,
        wanted: Area,
        result: &mut PlaneMut,
        control: &Control,
    ) -> Result<()> {
        let mut grey = Frame::try_blank(result.size, PixelFormat::new(Channels::Grey, picture.format.depth))?;
        let channels = picture.format.channel_count();
        for channel in 0..channels {
            let [start, end] = [channel, channel + 1].map(|done| done as f64 / channels as f64);
            let (own, control) = (picture.channel(channel)?, control.part(start, end));
            let target = &mut Target::Host(grey.plane_mut());
            self.make(passes, Source::Host(own.plane()), size, wanted, target, &control)?;
            result.set_channel(channel, grey.plane());
        }
        Ok(())
    }

    /// Does the same as [`Self::make`], at full strength.
    pub fn enlarge(
        &self,
        passes: &[Compiled],
        picture: Source,
        size: Size,
        wanted: Area,
        target: &mut Target,
        control: &Control,
    ) -> Result<()> {
        let own = scaled_by(passes, picture.size());
        let is_whole_pixels =
            |last: &Compiled| wanted.divided(last.model().scale()).scaled(last.model().scale()) == wanted;
        let Some((last, earlier)) =
            passes.split_last().filter(|(last, _)| own == size && is_whole_pixels(last))
        else {
            let resampling = Resampling::between(self.resampler, [own, size], self.upscaler.options.edge);
            return self.resample_from(passes, picture, resampling.making(wanted), target, control);
        };
        let (graph, region) = (&last.model().graph, wanted.divided(last.model().scale()));
        let needs_all = wanted == size.into() || graph.sees_whole_picture() && !self.is_rough;
        let needed = self.margined(earlier, picture, |all, bleeding| {
            if needs_all { all } else { graph.surroundings(region.grown(bleeding)) }
        });
        // The last pass has many times the pixels of all the others.
        let share = if earlier.is_empty() { 0.0 } else { 0.1 };
        self.with_part(earlier, picture, needed, true, &control.part(0.0, share), |part| {
            self.pass(last, part, region.relative_to(needed), target, &control.part(share, 1.0))
        })
    }

    /// Resamples the result of `passes`.
    fn resample_from(
        &self,
        passes: &[Compiled],
        picture: Source,
        resampling: Resampling,
        target: &mut Target,
        control: &Control,
    ) -> Result<()> {
        let scale = passes.last().map_or(1, |last| last.model().scale());
        let needed = self.margined(passes, picture, |_, bleeding| {
            resampling.needed().grown(bleeding).divided(scale).scaled(scale)
        });
        // Repeating pixels mixes no colours, so those under clear pixels may stay.
        let bleeds = self.resampler == Resampler::Bicubic || !resampling.repeats_pixels();
        self.with_part(passes, picture, needed, bleeds, &control.part(0.0, 0.95), |part| {
            self.resample(part, resampling.reading_from(needed.corner()), target, control)
        })?;
        control.report(1.0);
        Ok(())
    }

    /// Returns the part of the result of `passes` that a step needs. `needed` is given all of that
    /// result, and how far colours bleed in it.
    fn margined(&self, passes: &[Compiled], picture: Source, needed: impl FnOnce(Area, i64) -> Area) -> Area {
        let all = Area::from(scaled_by(passes, picture.size()));
        let bleeding = if picture.format().has_alpha() { bleed::REACH as i64 } else { 0 };
        if self.upscaler.options.edge == Edge::Wrap { all } else { needed(all, bleeding).within(all) }
    }

    /// Calls `work` with `part` of the result of `passes`. If it `bleeds`, clear pixels get their neighbours' colours first.
    pub fn with_part(
        &self,
        passes: &[Compiled],
        picture: Source,
        part: Area,
        bleeds: bool,
        control: &Control,
        work: impl FnOnce(Source) -> Result<()>,
    ) -> Result<()> {
        let mut made = (!passes.is_empty()).then(|| self.blank(part.size(), picture.format())).transpose()?;
        if let Some(made) = &mut made {
            let size = scaled_by(passes, picture.size());
            self.enlarge(passes, picture, size, part, &mut made.target(), control)?;
        }
        let part = made.as_ref().map_or_else(|| picture.part(part.rect()), Pixels::source);
        match part {
            Source::Host(plane) if bleeds && let Some(bled) = bleed(plane, self.upscaler.options.edge)? => {
                work(Source::Host(bled.plane()))
            }
            _ => work(part),
        }
    }

    fn pass(
        &self,
        compiled: &Compiled,
        picture: Source,
        region: Area,
        target: &mut Target,
        control: &Control,
    ) -> Result<()> {
        if let (Source::Host(plane), Target::Host(result)) = (picture, &mut *target)
            && self.upscaler.options.average_turns
            && region == plane.size.into()
        {
            let (mut mean, mut band) = (Mean::new(result)?, Vec::new());
            for (index, turn) in (0..).map(f64::from).zip(Turn::all()) {
                let (frame, control) = (turn.apply(plane)?, control.part(index / 8.0, (index + 1.0) / 8.0));
                mean.add(turn, &mut Bands::new(self.upscaler, compiled.model(), frame, &mut band, control))?;
            }
            mean.round();
            return Ok(());
        }
        let timing = self.upscaler.pass(&**compiled, picture).run(region.rect(), target, control)?;
        let mut total = self.timing.get();
        Timing::add_to(&mut total, timing);
        self.timing.set(total);
        Ok(())
    }
}

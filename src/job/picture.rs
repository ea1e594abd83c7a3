//! A job whose input is a picture or an animation.

use super::budget::{Budget, Share};
use super::{Job, JobOptions, Outcome, OutputSize, Route, Texture};
use crate::host::memory;
use crate::image::resample::{Resampler, resized};
use crate::image::stillness::Stillness;
use crate::media::output::Sink;
use crate::media::picture::{
    self, Animation, Format, Indexed, Metadata, Picture, PictureEncoder, PictureSettings, SeriesWriter,
};
use crate::{Advice, Alpha, Error, Frame, Message, PixelFormat, Result, Size};

impl Job {
    /// The size to make of a picture whose pixels are `aspect` times as wide as they are high. They become
    /// square where the size is a box or a sheet, and where the result will not state their shape.
    pub(super) fn picture_size(&self, format: Format, from: Size, aspect: f64) -> OutputSize {
        let (wanted, options) = (self.target, &self.options);
        let loses_shape = options.dpi.is_some() || options.strip || !format.holds_density();
        if aspect == 1.0 || !(loses_shape || wanted.is_box()) {
            return wanted;
        }
        let Size { width, height } = wanted
            .size_for([f64::from(from.width) * aspect.max(1.0), f64::from(from.height) / aspect.min(1.0)]);
        OutputSize::Exactly(width, height)
    }

    /// Checks that the result can be made and stored.
    fn admit(&self, format: Format, from: Size, pixels: PixelFormat, aspect: f64) -> Result<Route> {
        let wanted = self.picture_size(format, from, aspect);
        format
            .check_size(self.target.kept(wanted.size(from)).size, pixels)
            .map_err(|cause| Error::file(&self.output.path, cause))?;
        self.route(&self.upscaler().models, from, wanted)
    }

    /// The most that a picture holds at once, from its file to its result's.
    fn bytes_needed(&self, format: Format, from: Size, pixels: PixelFormat, route: &Route) -> usize {
        let (size, most_pixels) = (route.to, route.largest(from).area());
        let file = std::fs::metadata(&self.input).map_or(0, |file| file.len() as usize);
        // A turned copy of the input, or its inks; and beside a result, what a mean or a resample needs.
        let results = if self.upscaler().options.average_turns
            || self.upscaler().options.denoise < 1.0
            || self.options.keeps_values()
            || most_pixels != self.target.kept(size).size.area()
        {
            2
        } else {
            1
        };
        let held = from.area().saturating_mul(3).saturating_add(most_pixels.saturating_mul(results));
        held.saturating_mul(pixels.bytes())
            .saturating_add(self.upscaler().host_bytes(&route.passes, from))
            .saturating_add(file)
            .saturating_add(format.encoder_bytes(size, pixels))
    }

    /// The claim comes before the decoding, so it assumes the worst of what a header has `stated`.
    pub(super) fn claim<'a>(
        &self,
        budget: &'a Budget,
        stated: Option<(Format, Size)>,
        format: Format,
    ) -> Result<Share<'a>> {
        let guess = stated.and_then(|(own, size)| {
            let route = self.admit(format, size, own.widest_pixels(), 1.0).ok()?;
            Some(self.bytes_needed(format, size, own.widest_pixels(), &route))
        });
        budget.claim(guess.unwrap_or(0), &self.control)
    }

    pub(super) fn picture_settings(&self, format: Format) -> PictureSettings {
        let JobOptions { quality, strip, dpi, dds, .. } = *self.options;
        let (is_normal_map, keeps_values) =
            (self.options.texture == Some(Texture::Normal), self.options.keeps_values());
        let has_separate_channels = is_normal_map || self.upscaler().options.alpha == Alpha::Separate;
        let quality = quality.map(|quality| quality.clamp(1, 100));
        PictureSettings {
            format,
            quality,
            strip,
            dpi,
            has_separate_channels,
            is_normal_map,
            keeps_values,
            dds,
        }
    }

    /// `to` is the size before any overhang is cut off.
    fn metadata_of_result(&self, metadata: Metadata, from: Size, to: Size) -> Metadata {
        let (mut metadata, kept) = (metadata.resized(from, to, self.options.dpi), self.target.kept(to));
        if kept.size == to {
            return metadata;
        }
        metadata.crop(to, kept);
        metadata.resized(kept.size, kept.size, self.options.dpi)
    }

    fn without_overhang(&self, enlarged: Frame) -> Result<Frame> {
        let kept = self.target.kept(enlarged.size());
        if kept.size == enlarged.size() { Ok(enlarged) } else { enlarged.cropped(kept) }
    }

    fn encoder(
        &self,
        format: Format,
        pixels: PixelFormat,
        metadata: Metadata,
        [from, to]: [Size; 2],
        was_lossy: bool,
    ) -> PictureEncoder {
        let metadata = self.metadata_of_result(metadata, from, to);
        let mut encoder = PictureEncoder::new(self.picture_settings(format), pixels, metadata);
        encoder.notices.extend(encoder.texture_notice(self.target.kept(to).size).map(Message::from));
        let is_lossy = format.usual_quality().or(self.options.quality).is_some() && format.has_quality();
        encoder.notices.extend(
            (is_lossy && self.options.key.is_some())
                .then(|| message!("{format} does not keep the key colour exact")),
        );
        if was_lossy && format == Format::Webp && self.options.quality.is_none() {
            encoder.notices.push(message!("it was stored without loss").advising(Advice::SetQuality));
        }
        encoder
    }

    pub(super) fn picture_file(
        &self,
        format: Format,
        budget: &Budget,
        band: &mut Vec<u8>,
    ) -> Result<Outcome> {
        let share =
            self.claim(budget, Format::of_file(&self.input).zip(picture::stated_size(&self.input)), format)?;
        let picture = self.cropped(picture::read(&self.input, self.options.max_pixels)?)?;
        self.picture(picture, format, share, band, Sink::File(&self.output))
    }

    pub(super) fn picture(
        &self,
        mut picture: Picture,
        format: Format,
        mut share: Share,
        band: &mut Vec<u8>,
        sink: Sink,
    ) -> Result<Outcome> {
        if picture.metadata.has_separate_channels() && self.upscaler().options.alpha != Alpha::Separate {
            let mut job = self.clone();
            job.upscalers[0].options.alpha = Alpha::Separate;
            return job.picture(picture, format, share, band, sink);
        }
        let JobOptions { grey, keep_palette, texture, key, .. } = *self.options;
        if grey {
            picture = picture.into_grey()?;
        }
        let adds_no_colours = self.upscaler().models.only_repeats_pixels()
            && self.upscaler().options.is_plain()
            && texture.is_none();
        let by_colours = || Indexed::of_colours(&picture.frame).filter(|_| picture.has_palette);
        let indexed = picture
            .indexed
            .clone()
            .filter(|_| adds_no_colours || keep_palette)
            .or_else(|| keep_palette.then(by_colours)?);
        let keeps_colours = adds_no_colours || indexed.is_some() || texture.is_some();
        let Picture { frame, metadata, is_lossy, mut notices, .. } =
            if keeps_colours { picture } else { picture.with_grey_palette_as_grey()? };
        let (from, pixels) = (frame.size(), frame.format());
        let route = self.admit(format, from, pixels, metadata.pixel_aspect())?;
        share.shrink_to(self.bytes_needed(format, from, pixels, &route));

        let outcome = self.outcome(&route, pixels.depth)?;
        let mut encoder = self.encoder(format, pixels, metadata, [from, route.to], is_lossy);
        let (is_indexed, Size { width, height }) =
            (indexed.as_ref().is_some_and(|own| encoder.takes_indexed(own)), self.target.kept(route.to).size);
        notices.extend(match indexed {
            None if keep_palette => Some(message!("it has no palette to keep")),
            Some(_) if keep_palette && !is_indexed => {
                Some(message!("it has only its palette's colours, but as {format} it is not indexed"))
            }
            _ => None,
        });
        sink.fill(|output| match indexed {
            Some(mut indexed) if adds_no_colours && is_indexed => {
                indexed.indices =
                    self.without_overhang(resized(&indexed.indices, route.to, Resampler::Nearest)?)?;
                encoder.encode_indexed(&indexed, output)
            }
            _ if self.options.keeps_values() || Size::new(width, height) != route.to => {
                let mut result = self.enlarged(&route, &frame, 0, &self.control)?;
                let Some(mut indexed) =
                    indexed.map(|own| own.snap(&mut result, key)).transpose()?.filter(|_| is_indexed)
                else {
                    return encoder.encode(&mut self.without_overhang(result)?.into_rows(), output);
                };
                indexed.indices = self.without_overhang(indexed.indices)?;
                encoder.encode_indexed(&indexed, output)
            }
            _ => encoder.encode(&mut *self.upscaler().rows(&route, frame, band, &self.control)?, output),
        })?;
        Ok(Outcome { width, height, notices: [notices, encoder.notices].concat(), ..outcome })
    }

    pub(super) fn animation_file(&self, format: Format, budget: &Budget) -> Result<Outcome> {
        let bytes = std::fs::read(&self.input).map_err(|error| Error::file(&self.input, error))?;
        self.animation(&bytes, format, budget, Sink::File(&self.output))
    }

    pub(super) fn animation(
        &self,
        bytes: &[u8],
        format: Format,
        budget: &Budget,
        sink: Sink,
    ) -> Result<Outcome> {
        self.each_frame(bytes, format, budget, |animation, Route { from, to, .. }, enlarge| {
            let (outline, size) = (animation.outline, self.target.kept(*to).size);
            let encoder = self.encoder(
                format,
                outline.pixels,
                animation.metadata.clone(),
                [*from, *to],
                outline.is_lossy,
            );
            sink.fill(|output| encoder.encode_animation(animation, size, enlarge, output))
                .map(|()| encoder.notices)
        })
    }

    /// Writes an animation's frames as numbered pictures.
    pub(super) fn animation_frames(&self, format: Format, budget: &Budget) -> Result<Outcome> {
        let bytes = std::fs::read(&self.input).map_err(|error| Error::file(&self.input, error))?;
        self.each_frame(&bytes, format, budget, |mut animation, Route { from, to, .. }, enlarge| {
            let (outline, settings) = (animation.outline, self.picture_settings(format));
            let (metadata, size) =
                (self.metadata_of_result(animation.metadata.clone(), *from, *to), self.target.kept(*to).size);
            let mut writer = SeriesWriter::create(&self.output, settings, size, outline.pixels, metadata)?;
            (0..outline.frames).try_for_each(|_| writer.write(enlarge(animation.next_frame()?.0)?))?;
            Ok(writer.finish())
        })
    }

    /// `write` is given the route and the way to a finished frame, and returns notices.
    fn each_frame(
        &self,
        bytes: &[u8],
        format: Format,
        budget: &Budget,
        write: impl FnOnce(Animation, &Route, &mut dyn FnMut(Frame) -> Result<Frame>) -> Result<Vec<Message>>,
    ) -> Result<Outcome> {
        let mut animation = Animation::open(&self.input, bytes, self.options.max_pixels)?;
        let (outline, part) = (animation.outline, self.animation_crop(bytes)?);
        if part.size != outline.size {
            animation.metadata.crop(outline.size, part);
        }
        let to_grey = self.options.grey.then(|| animation.metadata.make_grey(outline.pixels));
        let route = self.admit(format, part.size, outline.pixels, animation.metadata.pixel_aspect())?;
        let last_frame = (outline.size.area() + route.to.area()) * outline.pixels.bytes();
        let needed =
            self.bytes_needed(format, outline.size, outline.pixels, &route).saturating_add(last_frame);
        let _share = budget.claim(needed, &self.control)?;
        memory::check_room(needed)?;

        let outcome = self.outcome(&route, outline.pixels.depth)?;
        let (frames, mut done) = (f64::from(outline.frames), 0.0);
        let (mut stillness, edge) = (Stillness::default(), self.upscaler().options.edge);
        let mut enlarge = |frame: Frame| {
            let control = self.control.part(done / frames, (done + 1.0) / frames);
            done += 1.0;
            let mut frame = frame.cropped(part)?;
            if let Some(to_grey) = &to_grey {
                frame = to_grey(frame)?;
            }
            let mut result = self.enlarged(&route, &frame, done as u64, &control)?;
            if let Some(indexed) = self.options.keep_palette.then(|| Indexed::of_colours(&frame)).flatten() {
                indexed.snap(&mut result, self.options.key)?;
            }
            // Shrinking gathers each pixel from further away than stillness is looked for.
            let is_enlarged = route.to.width >= frame.width() && route.to.height >= frame.height();
            if is_enlarged && self.upscaler().options.grain == 0.0 {
                result = stillness.steadied(frame, result, edge);
            }
            self.without_overhang(result)?.converted(outline.pixels)
        };
        let notices = write(animation, &route, &mut enlarge)?;
        let Size { width, height } = self.target.kept(route.to).size;
        Ok(Outcome { width, height, frames: Some(outline.frames.into()), notices, ..outcome })
    }
}

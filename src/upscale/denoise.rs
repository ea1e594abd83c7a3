//! Gives a result back some of the noise that its model removed.
//!
//! Shrunk again, the result differs from the input by what was removed. That is enlarged and added, so the
//! detail that is finer than the input's pixels stays, and edges stay sharp.

use super::Compiled;
use super::steps::Steps;
use crate::gpu::{Source, Target};
use crate::image::Area;
use crate::image::resample::{Blend, Resampler, Resampling};
use crate::image::tile::Border;
use crate::{Control, Edge, Result, Size};

impl Steps<'_> {
    /// Does the same as [`Self::enlarge`], and then puts the noise back.
    pub fn enlarge_with_noise(
        &self,
        passes: &[Compiled],
        picture: Source,
        size: Size,
        wanted: Area,
        target: &mut Target,
        control: &Control,
    ) -> Result<()> {
        let (options, format, quiet) = (&self.upscaler.options, picture.format(), &control.silent());
        let [up, down] = [[picture.size(), size], [size, picture.size()]]
            .map(|sizes| Resampling::between(Resampler::Bicubic, sizes, options.edge));
        let read = |resampling: Resampling, all: Size| {
            if options.edge == Edge::Wrap { all.into() } else { resampling.needed().within(all.into()) }
        };
        let small = read(up.making(wanted), picture.size());
        let large = read(down.making(small), size).around(wanted);
        let mut clean = self.blank(large.size(), format)?;
        self.enlarge(passes, picture, size, large, &mut clean.target(), control)?;

        // The difference is stored about grey, since pixels have no sign.
        let (grey, share) = (format.depth.round(format.depth.full_scale() / 2.0), 1.0 - options.denoise);
        let adding = |resampling, new, offset| Resampling {
            blend: Some(Blend { old: 1.0, new, offset, spares_alpha: true }),
            ..resampling
        };
        let copy = |size| Resampling::copy(size, Border::CLAMP);
        let mut removed = self.blank(small.size(), format)?;
        self.with_part(&[], picture, picture.size().into(), true, quiet, |input| {
            self.resample(input, copy(picture.size()).making(small), &mut removed.target(), quiet)
        })?;
        let shrinking = adding(down.making(small).reading_from(large.corner()), -1.0, grey);
        self.resample(clean.source(), shrinking, &mut removed.target(), quiet)?;
        self.resample(clean.source(), copy(size).making(wanted).reading_from(large.corner()), target, quiet)?;
        self.resample(
            removed.source(),
            adding(up.making(wanted).reading_from(small.corner()), share, -share * grey),
            target,
            quiet,
        )
    }
}

//! Frames of video, plane by plane where the model allows.

use super::Upscaler;
use crate::host::lock;
use crate::image::planar::PlanarFormat;
use crate::image::resample::{self, Grid};
use crate::image::{Channels, Frame, PixelFormat, Plane, PlaneMut, Size};
use crate::model::{Resampler, filters};
use crate::{Control, Edge, Error, Model, Result, Variant};

/// A chroma filter's scale, and the bits of its anchors.
pub(super) type FilterKey = (u32, [[u64; 2]; 2]);

impl Upscaler {
    /// Like [`Self::run`], for a frame of video: Y, Cb and Cr, each a grey plane.
    pub fn run_planar(
        &self,
        format: PlanarFormat,
        input: [Plane; 3],
        mut output: [PlaneMut; 3],
        control: &Control,
    ) -> Result<()> {
        let grey = PixelFormat::new(Channels::Grey, format.layout.depth);
        for planes in [
            input.map(|plane| (plane.size, plane.format)),
            output.each_ref().map(|plane| (plane.size, plane.format)),
        ] {
            let sizes: Vec<Size> = format.layout.grids(planes[0].0).into_iter().map(Grid::size).collect();
            if !planes.into_iter().eq(sizes.iter().map(|&size| (size, grey))) {
                return Err(Error::Usage(format!(
                    "the planes must be {}, {} and {} in {grey:?}",
                    sizes[0], sizes[1], sizes[2]
                )));
            }
        }
        self.run_planes(
            &self.passes_between(input[0].size, output[0].size),
            [format; 2],
            &input,
            &mut output,
            control,
        )
    }

    pub(crate) fn run_planes(
        &self,
        passes: &[Model],
        [from, to]: [PlanarFormat; 2],
        input: &[Plane],
        output: &mut [PlaneMut],
        control: &Control,
    ) -> Result<()> {
        if input.len() > 1 && passes.iter().any(|model| model.graph.is_rgb()) {
            let joined = from.join(input, control)?;
            let large = if self.models.resampler == Some(Resampler::Nearest) {
                let mut large = Frame::try_blank(output[0].size, joined.format())?;
                self.run_passes(passes, joined.plane(), &mut large.plane_mut(), control).map(|()| large)?
            } else {
                self.through(passes, joined.plane(), control)?
            };
            return to.split(&large, output, control);
        }
        self.run_passes(passes, input[0], &mut output[0], control)?;
        let grids = from.layout.grids(input[0].size).into_iter().zip(to.layout.grids(output[0].size));
        let mut chroma = input.iter().zip(output).zip(grids).skip(1);
        chroma.try_for_each(|((&plane, result), grids)| {
            self.resample(plane, grids.into(), result, &control.silent())
        })
    }

    /// On the device, where one whole factor does it; in fp32 whichever variant the network has.
    fn resample(
        &self,
        plane: Plane,
        [small, large]: [Grid; 2],
        result: &mut PlaneMut,
        control: &Control,
    ) -> Result<()> {
        if self.models.resampler == Some(Resampler::Nearest) {
            return self.run_passes(&[], plane, result, control);
        }
        let scale = large.picture.width / small.picture.width;
        let is_whole = (1..=8).contains(&scale)
            && large.picture == small.picture.scaled(scale)
            && small.steps == large.steps
            && large.size() == small.size().scaled(scale);
        if !is_whole {
            return resample::regrid(plane, [small, large], Edge::Clamp, result, control);
        }
        let filter = self.chroma_filter(scale, small.anchors, large.anchors);
        self.device.surviving_a_loss(|| {
            let compile = |variant| self.compiled(&filter, variant, plane.format.depth);
            // With no GPU, or one that fails at it, the usual fallbacks serve.
            let compiled = compile(Some(Variant::Packed)).or_else(|_| compile(None))?;
            self.pass(&compiled, plane).fill(result, control).map(drop)
        })
    }

    fn chroma_filter(&self, scale: u32, from: [f64; 2], to: [f64; 2]) -> Model {
        let key = (scale, [from, to].map(|anchors| anchors.map(f64::to_bits)));
        let mut known = lock(&self.cache.chroma_filters);
        known.entry(key).or_insert_with(|| filters::sited_bicubic(scale, from, to)).clone()
    }
}

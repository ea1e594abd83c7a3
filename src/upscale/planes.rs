//! Takes all the planes of a picture or a frame of video along a route. On a GPU each goes up once and comes down once.

use std::sync::Arc;

use super::steps::{Pixels, Steps, scaled_by};
use super::{Moment, Upscaler};
use crate::gpu::{DeviceFrames, Source, Target};
use crate::image::Area;
use crate::image::grain::Grain;
use crate::image::resample::{Resampler, Resampling};
use crate::{Alpha, Control, Error, Model, PixelFormat, PlanarFormat, Plane, PlaneMut, Result, Route, Size};

/// Shrinking further than this would take a GPU's invocations too many steps.
const MOST_SHRINKING: f64 = 16.0;

/// The formats of a frame of video and of its result. A picture has none.
pub(crate) type Planar = Option<[PlanarFormat; 2]>;

impl Upscaler {
    /// Fills `output` with the planes of the result.
    pub(crate) fn run_planes(
        &self,
        route: &Route,
        planar: Planar,
        input: &[Plane],
        moment: &Moment<Vec<Plane>>,
        output: &mut [PlaneMut],
        control: &Control,
    ) -> Result<()> {
        let (input, towards) = match &moment.towards {
            Some((next, 1.0)) => (&next[..], None),
            towards => (input, towards.as_ref()),
        };
        self.with_steps(route, planar, input[0].format, towards.is_some(), |steps| {
            let between = towards.zip(steps.interpolator.as_ref()).map(|((next, share), network)| {
                steps.interpolate(network, planar, [input, next], *share, &control.silent())
            });
            let between = between.transpose()?;
            let input: &Vec<Source> = &match &between {
                Some(planes) => planes.iter().map(Pixels::source).collect(),
                None => input.iter().copied().map(Source::Host).collect(),
            };
            let is_direct = steps.is_one_pass(route.from, route.to) && !steps.joins(input);
            let mut results = Vec::new();
            for (index, plane) in output.iter().enumerate() {
                let frames = steps.frames.as_ref().filter(|_| index > 0 || !is_direct);
                results.push(frames.map(|frames| frames.blank(plane.size, plane.format)).transpose()?);
            }
            let targets = output.iter_mut().zip(&results).map(|(plane, result)| {
                result.as_ref().map_or(Target::Host(plane.reborrow()), Target::Device)
            });
            let targets = &mut Vec::from_iter(targets);
            steps.make_planes(planar, input, route.to, route.to.into(), targets, control)?;
            let downloads = results
                .iter()
                .zip(&mut *output)
                .filter_map(|(result, plane)| Some((result.as_ref()?, plane.reborrow())));
            steps.frames.as_ref().map_or(Ok(()), |frames| frames.finish(downloads))
        })?;
        self.add_grain(&mut output[0], [0, 0], planar.map(|formats| formats[1]), moment.seed);
        Ok(())
    }

    /// Adds the grain to the first plane of a part of a result, which starts at `corner`.
    pub(super) fn add_grain(
        &self,
        part: &mut PlaneMut,
        corner: [i64; 2],
        planar: Option<PlanarFormat>,
        seed: u64,
    ) {
        if self.options.grain > 0.0 {
            Grain { levels: self.options.grain, seed, coding: planar.map(|format| format.coding) }
                .add(part, corner.map(|at| at as usize));
        }
    }

    /// Compiles the route's models, and decides where its frames live. `work` may be called again, and must then start afresh.
    pub(super) fn with_steps<T>(
        &self,
        route: &Route,
        planar: Planar,
        format: PixelFormat,
        interpolates: bool,
        mut work: impl FnMut(&mut Steps) -> Result<T>,
    ) -> Result<T> {
        let options = &self.options;
        options.check()?;
        self.device.surviving_a_loss(|| {
            let passes = route.passes.iter().map(|model| self.compiled(model, format.depth));
            let passes = &passes.collect::<Result<Vec<_>>>()?;
            let interpolator = interpolates
                .then(|| self.compiled(Model::interpolator(route.from), format.depth))
                .transpose()?;
            let timing = Default::default();
            let resampler = route.resampler();
            let mut steps = Steps {
                upscaler: self,
                passes,
                interpolator,
                resampler,
                frames: None,
                is_rough: false,
                timing,
            };
            // Only the host turns pictures, takes their channels apart, and bleeds colours between steps.
            let needs_host = options.average_turns
                || options.alpha == Alpha::Separate && planar.is_none()
                || format.has_alpha() && (interpolates || !steps.is_one_pass(route.from, route.to))
                || options.denoise < 1.0 && route.to.largest_ratio_to(route.from) > MOST_SHRINKING
                || route.from.scaled(route.scale()).largest_ratio_to(route.to) > MOST_SHRINKING;
            let runs_on = |gpu| {
                passes
                    .iter()
                    .chain(&steps.interpolator)
                    .all(|pass| pass.gpu().is_some_and(|own| Arc::ptr_eq(own.0, gpu)))
            };
            let gpu = self.device.gpu()?.filter(|&gpu| !needs_host && runs_on(gpu));
            // Each frame must leave room for the others in flight, and for the networks' tiles.
            steps.frames = gpu.map(|gpu| DeviceFrames::new(gpu, 16));
            match work(&mut steps) {
                Err(Error::DeviceMemory(_)) if steps.frames.take().is_some() => work(&mut steps),
                outcome => outcome,
            }
        })
    }
}

impl Steps<'_> {
    /// Whether a model needs the colours of `planes` as one picture.
    fn joins(&self, planes: &[Source]) -> bool {
        planes.len() > 1 && self.passes.iter().any(|pass| pass.model().graph.is_rgb())
    }

    pub fn join(&self, format: PlanarFormat, planes: &[Source], control: &Control) -> Result<Pixels> {
        let mut joined = self.blank(planes[0].size(), format.joined())?;
        for (&plane, joining) in planes.iter().zip(format.joining(planes[0].size())) {
            self.resample(plane, joining, &mut joined.target(), control)?;
        }
        Ok(joined)
    }

    /// Fills `targets` with the `wanted` part of each plane of a result of `size`. That part must start on a chroma sample.
    pub fn make_planes(
        &self,
        planar: Planar,
        sources: &[Source],
        size: Size,
        wanted: Area,
        targets: &mut [Target],
        control: &Control,
    ) -> Result<()> {
        let Some([from, to]) = planar.filter(|_| sources.len() > 1) else {
            return self.make(self.passes, sources[0], size, wanted, &mut targets[0], control);
        };
        let (grids, quiet) = (to.layout.grids(size), &control.silent());
        if self.joins(sources) {
            let joined = self.join(from, sources, quiet)?;
            // Splitting resamples as well, unless pixels are to be repeated.
            let repeats = self.resampler == Resampler::Nearest;
            let own = if repeats { size } else { scaled_by(self.passes, sources[0].size()) };
            let planes = to.splitting([own, size]).zip(&grids);
            let splitting = Vec::from_iter(planes.map(|(plane, grid)| plane.making(grid.samples_in(wanted))));
            let needed = splitting.iter().map(Resampling::needed).fold(Area::default(), Area::around);
            let needed = needed.within(own.into());
            let mut large = self.blank(needed.size(), from.joined())?;
            self.make(self.passes, joined.source(), own, needed, &mut large.target(), control)?;
            let mut planes = splitting.into_iter().zip(targets);
            return planes.try_for_each(|(plane, target)| {
                self.resample(large.source(), plane.reading_from(needed.corner()), target, quiet)
            });
        }
        self.make(self.passes, sources[0], size, wanted, &mut targets[0], control)?;
        for (index, (small, large)) in
            from.layout.grids(sources[0].size()).into_iter().zip(grids).enumerate().skip(1)
        {
            let (source, wanted, target) = (sources[index], large.samples_in(wanted), &mut targets[index]);
            if self.resampler == Resampler::Nearest {
                self.make(&[], source, large.size(), wanted, target, quiet)?;
                continue;
            }
            // At a whole factor chroma is not rounded between the axes, just as a picture's is not.
            let rounds_between =
                large.picture != small.picture.scaled(large.picture.width / small.picture.width);
            let plain = Resampling::new(Resampler::Bicubic, [small, large], self.upscaler.options.edge);
            self.resample(source, Resampling { rounds_between, ..plain.making(wanted) }, target, quiet)?;
        }
        Ok(())
    }
}

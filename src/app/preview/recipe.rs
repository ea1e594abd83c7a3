//! How one side of the comparison is made, and making a part of it in host memory.

use crate::image::{Area, Frame, PixelFormat, Rect, Size};
use crate::model::{Resampler, filters};
use crate::{Control, Model, ModelSet, OutputSize, Result, Upscaler, Variant};

/// What a bicubic resample sees.
const RESAMPLING_MARGIN: u32 = 2;

/// All that an upscaler for a recipe depends on.
pub(crate) type Key = (Vec<u64>, Option<Resampler>, Option<Variant>);

#[derive(Clone)]
pub(crate) struct Recipe {
    pub models: ModelSet,
    pub passes: Vec<Model>,
    pub variant: Option<Variant>,
    pub strength: f32,
    /// The whole picture's, and its result's.
    pub sizes: [Size; 2],
}

impl Recipe {
    /// What a job would do.
    pub fn new(models: &ModelSet, from: Size, target: OutputSize) -> Self {
        let models = models.clone();
        let passes = models.passes(target.factor(from));
        Self { models, passes, variant: None, strength: 1.0, sizes: [from, target.size(from)] }
    }

    pub fn name(&self) -> String {
        self.models.name_of(&self.passes)
    }

    pub fn key(&self) -> Key {
        (self.passes.iter().map(|model| model.fingerprint).collect(), self.models.resampler, self.variant)
    }

    pub fn differs_only_in_strength(&self, other: &Self) -> bool {
        (self.key(), self.sizes) == (other.key(), other.sizes)
    }

    /// Result pixels for each input pixel, downwards.
    pub fn factor(&self) -> f32 {
        self.sizes[1].height as f32 / self.sizes[0].height as f32
    }

    /// Of the result of a part that has `size`.
    pub fn scaled(&self, size: Size) -> Size {
        let [from, to] = self.sizes;
        let side = |length: u32, from: u32, to: u32| {
            (f64::from(length) * f64::from(to) / f64::from(from)).round() as u32
        };
        Size::new(
            side(size.width, from.width, to.width).max(1),
            side(size.height, from.height, to.height).max(1),
        )
    }

    /// Of any picture on the way from a part that has `size`.
    pub fn largest(&self, size: Size) -> Size {
        let passed = self.passes.iter().fold(size, |size, model| size.scaled(model.scale()));
        std::cmp::max_by_key(passed, self.scaled(size), |size| size.area())
    }

    /// The one network that shows it, if nothing else is needed.
    pub fn lone_pass(&self) -> Option<Model> {
        let [from, to] = self.sizes;
        let scale = to.height / from.height;
        match (&self.passes[..], self.models.resampler) {
            _ if self.strength < 1.0 || from.scaled(scale) != to => None,
            ([model], _) if model.scale() == scale => Some(model.clone()),
            // The window draws pixels as blocks anyway.
            ([], Some(Resampler::Nearest)) => Some(filters::identity()),
            ([], Some(Resampler::Bicubic)) if (2..=4).contains(&scale) => Some(filters::bicubic(scale)),
            _ => None,
        }
    }

    /// All of the picture that the result of `region` depends on.
    fn surroundings(&self, region: Rect) -> Area {
        let (mut margin, mut period, mut scale) = (RESAMPLING_MARGIN, 1, 1);
        for model in &self.passes {
            margin += model.graph.halo().div_ceil(scale);
            // A network with strides gives other pixels if its input starts off their grid.
            period = num_integer::lcm(period, model.graph.period);
            scale = scale.saturating_mul(model.scale());
        }
        Area::from(region).grown(margin.into()).divided(period).scaled(period)
    }

    /// The result of `region` of `frame`.
    pub fn make(&self, upscaler: &Upscaler, frame: &Frame, region: Rect, control: &Control) -> Result<Frame> {
        let around = self.surroundings(region).within(Rect::whole(frame.size()).into());
        let [x, y] = around.corner().map(|at| at as u32);
        let part = frame.plane().part(Rect { x, y, size: around.size() });

        let mut result = Frame::try_blank(self.scaled(around.size()), frame.format())?;
        let mut upscaler = upscaler.clone();
        upscaler.options.strength = self.strength;
        upscaler.run_passes(&self.passes, part, &mut result.plane_mut(), control)?;

        let size = self.scaled(region.size).min(result.size());
        let skipped = |before: u32, of: u32, into: u32, kept: u32| {
            ((f64::from(before) * f64::from(into) / f64::from(of)).round() as u32).min(into - kept)
        };
        let x = skipped(region.x - x, part.size.width, result.width(), size.width);
        let y = skipped(region.y - y, part.size.height, result.height(), size.height);
        for_display(result.plane().part(Rect { x, y, size }).to_frame()?)
    }
}

pub(crate) fn for_display(frame: Frame) -> Result<Frame> {
    if frame.format().coding.is_some() { frame.recoded(None) } else { frame }.converted(PixelFormat::RGBA8)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::noise;
    use crate::{Device, DeviceChoice, Options};

    #[test]
    fn a_part_is_that_part_of_the_whole() {
        let frame = noise(Size::new(90, 80), PixelFormat::RGB8, 1);
        for (name, scale, strength) in [
            ("fast", 3.0, 0.5),
            ("restore", 3.0, 1.0),
            ("fast", 8.0, 1.0),
            ("nearest", 5.0, 1.0),
            ("photo", 4.0, 0.9),
        ] {
            let models = ModelSet::built_in(name).unwrap();
            let recipe = Recipe { strength, ..Recipe::new(&models, frame.size(), OutputSize::Scale(scale)) };
            let upscaler = Upscaler::on(
                &Device::on_demand(DeviceChoice::Cpu),
                models,
                Options { strength, ..Options::default() },
            );
            let mut whole = Frame::blank(recipe.sizes[1], frame.format());
            upscaler.run(frame.plane(), whole.plane_mut(), &Control::default()).unwrap();

            let region = Rect { x: 61, y: 3, size: Size::new(11, 30) };
            let expected =
                for_display(whole.plane().part(region.scaled(scale as u32)).to_frame().unwrap()).unwrap();
            let part = recipe.make(&upscaler, &frame, region, &Control::default()).unwrap();
            assert!(part.max_difference(&expected) <= 1, "{name} at {scale}");
        }
    }
}

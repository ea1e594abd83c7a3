//! Chooses the passes that take a picture to a given size.

use super::set::FAST;
use super::{Model, ModelSet};
use crate::image::resample::Resampler;
use crate::{OutputSize, Size};

/// The way from a picture of one size to its result: some passes of models, and then a resample if they miss.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Route {
    /// The set that the passes are from.
    pub models: ModelSet,
    /// The models that run, one after another.
    pub passes: Vec<Model>,
    /// The picture's size.
    pub from: Size,
    /// The result's size.
    pub to: Size,
}

impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        (&self.passes, self.resampler(), self.from, self.to)
            == (&other.passes, other.resampler(), other.from, other.to)
    }
}

impl Route {
    /// Returns what users call it: `A,B` for a chain, and the resampler's name if no model runs.
    pub fn name(&self) -> String {
        let mut names = Vec::from_iter(self.passes.iter().map(Model::name));
        names.extend(self.models.resampler.map(|_| self.models.models()[0].name()));
        names.dedup();
        if names.is_empty() { "bicubic".into() } else { names.join(",") }
    }

    /// Returns how many times wider and taller the passes make a picture.
    pub fn scale(&self) -> u32 {
        self.passes.iter().map(Model::scale).fold(1, u32::saturating_mul)
    }

    /// Returns the size of the largest picture on the way from a part of the input that has `size`.
    pub fn largest(&self, size: Size) -> Size {
        let side = |length: u32, from: u32, to: u32| {
            (u64::from(length) * u64::from(to)).div_ceil(from.max(1).into()) as u32
        };
        let (from, to) = (self.from, self.to);
        let result =
            Size::new(side(size.width, from.width, to.width), side(size.height, from.height, to.height));
        std::cmp::max_by_key(size.scaled(self.scale()), result, |size| size.area())
    }

    pub(crate) fn resampler(&self) -> Resampler {
        self.models.resampler.unwrap_or_default()
    }
}

impl ModelSet {
    /// Returns the fewest passes that take a picture of size `from` to `wanted`.
    pub fn route(&self, from: Size, wanted: OutputSize) -> Route {
        Route { models: self.clone(), passes: self.passes(wanted.factor(from)), from, to: wanted.size(from) }
    }

    /// Every link of a chain runs, and so does a model that only cleans, whatever the size.
    fn passes(&self, factor: f64) -> Vec<Model> {
        if self.resampler.is_some() {
            return self.earlier().to_vec();
        }
        let must_run = !self.earlier().is_empty() || self.nearest(f64::INFINITY).scale() == 1;
        let left = factor / f64::from(self.earlier_scale());
        [self.earlier().to_vec(), self.own_passes(if must_run { left.max(1.0) } else { left })].concat()
    }

    /// The fewest passes that enlarge by at least `factor`, overshooting as little as they can.
    fn own_passes(&self, factor: f64) -> Vec<Model> {
        let largest = f64::from(self.nearest(f64::INFINITY).scale());
        if factor < 1.0 {
            return Vec::new();
        }
        if factor <= largest || largest == 1.0 {
            return vec![self.nearest(factor).clone()];
        }
        if self.is_followed_by_fast {
            return [vec![self.nearest(factor).clone()], FAST.own_passes(factor / largest)].concat();
        }
        let starting_with = |first: &Model| {
            [vec![first.clone()], self.own_passes(factor / f64::from(first.scale()))].concat()
        };
        // Only the last few passes are worth choosing, which keeps the search small.
        let all = self.models();
        let firsts = if factor > largest.powi(3) { &all[all.len() - 1..] } else { all };
        let options = firsts.iter().filter(|model| model.scale() > 1).map(starting_with);
        let product = |product: u64, model: &Model| product.saturating_mul(model.scale().into());
        options.min_by_key(|passes| (passes.len(), passes.iter().fold(1, product))).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::filters::bicubic;

    #[test]
    fn passes_are_few_and_overshoot_little() {
        let scales = |own: &[u32], factor| {
            let family = ModelSet::of(own.iter().map(|&scale| bicubic(scale)).collect());
            family.passes(factor).iter().map(Model::scale).collect::<Vec<_>>()
        };
        for (factor, expected) in [
            (0.5, &[][..]),
            (1.0, &[2]),
            (1.5, &[2]),
            (2.5, &[3]),
            (4.0, &[4]),
            (5.0, &[2, 3]),
            (9.0, &[3, 3]),
        ] {
            assert_eq!(scales(&[2, 3, 4], factor), expected, "{factor}");
        }
        assert_eq!(scales(&[3], 10.0), [3, 3, 3]);
        assert_eq!([0.5, 2.0].map(|factor| scales(&[1], factor)), [[1], [1]]);
    }

    #[test]
    fn beyond_four_times_the_default_leaves_the_rest_to_fast() {
        let auto = ModelSet::built_in("auto").unwrap();
        for (factor, expected) in
            [(2.5, "natural3"), (4.0, "natural4"), (5.0, "natural4 fast2"), (20.0, "natural4 fast2 fast3")]
        {
            let passes =
                auto.passes(factor).into_iter().map(|model| format!("{}{}", model.name(), model.scale()));
            assert_eq!(Vec::from_iter(passes).join(" "), expected);
        }
    }
}

//! The models that one name stands for.

use std::sync::LazyLock;

use super::{Model, filters};
use crate::image::resample::Resampler;

const DEFAULT_SCALE: u32 = 3;
const TEXTURE_SCALE: u32 = 4;

/// These leave a picture so clean and sharp that `fast` does as well with it as they would.
const FOLLOWED_BY_FAST: [&str; 2] = ["natural", "steady"];

pub(super) static FAST: LazyLock<ModelSet> = LazyLock::new(|| ModelSet::bundled("fast"));
static STEADY: LazyLock<ModelSet> = LazyLock::new(|| ModelSet::bundled("steady"));
static VIDEO: LazyLock<ModelSet> = LazyLock::new(|| ModelSet::bundled("video"));

/// One model at each of its scales, so that each size can be reached by the nearest; and perhaps
/// other models that a picture goes through first.
#[derive(Clone, Debug)]
pub struct ModelSet {
    first: Vec<Model>,
    scales: Vec<Model>,
    /// If set, it does the work of `scales`, at any size and with no network.
    pub(crate) resampler: Option<Resampler>,
    /// Whether `fast` makes the passes beyond the largest scale.
    pub(super) is_followed_by_fast: bool,
    /// Whether other models stand in for these, for video and for a named variant.
    pub(crate) is_automatic: bool,
}

impl From<Model> for ModelSet {
    fn from(model: Model) -> Self {
        Self::of(vec![model])
    }
}

impl ModelSet {
    pub(super) fn of(scales: Vec<Model>) -> Self {
        Self { first: Vec::new(), scales, resampler: None, is_followed_by_fast: false, is_automatic: false }
    }

    fn bundled(name: &str) -> Self {
        Self {
            is_followed_by_fast: FOLLOWED_BY_FAST.contains(&name),
            ..Self::of(Model::bundled_where(|own| own == name))
        }
    }

    /// Returns the set that one of [`Self::PURPOSES`] names.
    pub fn built_in(name: &str) -> Option<Self> {
        let resampling = |resampler, filter: fn(u32) -> Model| Self {
            resampler: Some(resampler),
            ..Self::of((2..=4).map(filter).collect())
        };
        Some(match name {
            "auto" => Self { is_automatic: true, ..Self::bundled("natural") },
            "nearest" => resampling(Resampler::Nearest, filters::nearest),
            "bicubic" => resampling(Resampler::Bicubic, filters::bicubic),
            _ => Self::bundled(name),
        })
        .filter(|set| !set.scales.is_empty())
    }

    /// This at its smallest scale, and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self { first: [&self.first, &self.scales[..1], &next.first].concat(), is_automatic: false, ..next }
    }

    /// The models for a video, best first. Any but the first is for a job that was begun with it.
    pub fn for_video(&self, has_gpu: bool) -> Vec<&Self> {
        match (self.is_automatic, has_gpu) {
            (false, _) => vec![self],
            (true, true) => vec![&STEADY, &VIDEO, &FAST],
            (true, false) => vec![&VIDEO, &STEADY, &FAST],
        }
    }

    /// What `auto` gives way to where it cannot run: every variant takes `fast`, and its passes are the smallest.
    pub fn plainest(&self) -> &Self {
        if self.is_automatic { &FAST } else { self }
    }

    /// Tells sets apart in the records of results. It changes when any of their weights do.
    pub(crate) fn fingerprint(&self, is_for_video: bool) -> String {
        let sets = if is_for_video { self.for_video(true) } else { vec![self] };
        let models = sets.into_iter().flat_map(|set| set.first.iter().chain(&set.scales));
        let bytes = Vec::from_iter(models.flat_map(|model| model.fingerprint.to_le_bytes()));
        format!("{:032x}", twox_hash::XxHash3_128::oneshot(&bytes))
    }

    /// Returns the models of a chain's last link, from the smallest scale. There is always at least one.
    pub fn models(&self) -> &[Model] {
        &self.scales
    }

    /// Returns the models of a chain that come before its last link.
    pub fn earlier(&self) -> &[Model] {
        &self.first
    }

    /// Returns what users call it, which for a chain is `A,B`.
    pub fn name(&self) -> String {
        Vec::from_iter(self.first.iter().chain(&self.scales[..1]).map(Model::name)).join(",")
    }

    /// Whether any network runs, and not only a resampler.
    pub fn has_network(&self) -> bool {
        self.resampler.is_none() || !self.first.is_empty()
    }

    pub(crate) fn only_repeats_pixels(&self) -> bool {
        self.resampler == Some(Resampler::Nearest) && self.first.is_empty()
    }

    pub(super) fn earlier_scale(&self) -> u32 {
        self.first.iter().map(Model::scale).fold(1, u32::saturating_mul)
    }

    /// The scale when none is asked for: 3 if there is a choice, or else the model's own.
    pub fn default_scale(&self) -> u32 {
        let last = if self.scales.len() > 1 { DEFAULT_SCALE } else { self.scales[0].scale() };
        self.earlier_scale().saturating_mul(last)
    }

    /// The same for a DDS texture, whose sides should stay powers of two.
    pub fn texture_scale(&self) -> u32 {
        if self.scales.len() > 1 {
            self.earlier_scale().saturating_mul(TEXTURE_SCALE)
        } else {
            self.default_scale()
        }
    }

    /// The model with the nearest scale at or above `factor`, or else the largest.
    pub fn nearest(&self, factor: f64) -> &Model {
        self.scales
            .iter()
            .find(|model| f64::from(model.scale()) >= factor)
            .unwrap_or(&self.scales[self.scales.len() - 1])
    }
}

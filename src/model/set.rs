//! The models that one name stands for, and which of them reach a given size.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::{Model, bundled, catalogue, filters, folders};
use crate::{Error, Result};

const DEFAULT_SCALE: u32 = 3;
/// Any other built-in name yields to a file of that name in the model folder, which may be older.
const RESERVED_NAMES: [&str; 3] = ["fast", "quality", "restore"];

/// These leave a picture so clean and sharp that `fast` does as well with it as they would.
const FOLLOWED_BY_FAST: [&str; 2] = ["natural", "steady"];

static FAST: LazyLock<ModelSet> = LazyLock::new(|| ModelSet::bundled("fast"));
static STEADY: LazyLock<ModelSet> = LazyLock::new(|| ModelSet::bundled("steady"));
static VIDEO: LazyLock<ModelSet> = LazyLock::new(|| ModelSet::bundled("video"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resampler {
    Nearest,
    Bicubic,
}

/// One model at each of its scales, so that each size can be reached by the nearest; and perhaps
/// other models that a picture goes through first.
#[derive(Clone, Debug)]
pub struct ModelSet {
    first: Vec<Model>,
    scales: Vec<Model>,
    /// If set, it does the work of `scales`, at any size and with no network.
    pub(crate) resampler: Option<Resampler>,
    /// Whether `fast` makes the passes beyond the largest scale.
    is_followed_by_fast: bool,
    /// Whether other models stand in for these, for video and for a named variant.
    pub(crate) is_automatic: bool,
}

/// Something that [`ModelSet::find`] would find.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelInfo {
    /// What to call it.
    pub name: String,
    /// `None` if it is built in.
    pub file: Option<PathBuf>,
    /// What it is for, if it is built in.
    pub purpose: Option<&'static str>,
}

impl From<Model> for ModelSet {
    fn from(model: Model) -> Self {
        Self::of(vec![model])
    }
}

/// The models in `folder` that are called `name`, with or without a scale or an extension.
fn load_named(name: &Path, folder: &Path) -> Result<Vec<Model>> {
    let is_meant = |path: &&PathBuf| {
        let stem = path.file_stem().unwrap_or_default();
        let unscaled = stem
            .to_str()
            .and_then(|stem| stem.rsplit_once("-x"))
            .filter(|parts| parts.1.parse::<u32>().is_ok());
        stem == name
            || path.file_name() == Some(name.as_os_str())
            || unscaled.is_some_and(|parts| name == parts.0)
    };
    Model::files_in(folder).unwrap_or_default().iter().filter(is_meant).map(Model::load).collect()
}

impl ModelSet {
    fn of(scales: Vec<Model>) -> Self {
        Self { first: Vec::new(), scales, resampler: None, is_followed_by_fast: false, is_automatic: false }
    }

    fn bundled(name: &str) -> Self {
        Self {
            is_followed_by_fast: FOLLOWED_BY_FAST.contains(&name),
            ..Self::of(Model::bundled_where(|own| own == name))
        }
    }

    pub(crate) fn built_in(name: &str) -> Option<Self> {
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

    /// `name` is a bundled model's, a file's path, or `NAME` or `NAME-xSCALE` in `folder`, among the
    /// downloaded models, or among an installed Upscayl's. `A,B` is model A and then model B.
    ///
    /// `nearest` and `bicubic` use no network. `auto` is `natural`, except that a job on a video gets `steady`
    /// on a GPU and `video` on the CPU, and that a named variant gets `fast`.
    pub fn find(name: impl AsRef<Path>, folder: impl AsRef<Path>) -> Result<Self> {
        let (name, folder) = (name.as_ref(), folder.as_ref());
        let mut scales = Vec::new();
        if let Some(built_in) = name.to_str().and_then(Self::built_in) {
            if RESERVED_NAMES.iter().all(|reserved| name != *reserved) {
                scales = load_named(name, folder)?;
            }
            if scales.is_empty() {
                return Ok(built_in);
            }
        }
        let chain = name.to_str().and_then(|name| name.rsplit_once(',')).filter(|_| !name.is_file());
        if scales.is_empty() && chain.is_none() && (name.is_file() || name.components().count() > 1) {
            scales.push(Model::load(name)?);
        }
        for folder in [folder.into()].into_iter().chain(folders::all()) {
            if scales.is_empty() {
                scales = load_named(name, &folder)?;
            }
        }
        if let Some((earlier, last)) = chain.filter(|_| scales.is_empty()) {
            return Ok(Self::find(earlier, folder)?.then(Self::find(last, folder)?));
        }
        if scales.is_empty() {
            let cause = if catalogue::listings()?.iter().any(|listing| name == Path::new(&listing.id)) {
                format!("it has not been downloaded; `vkupscale models --get {}` does that", name.display())
            } else {
                format!(
                    "no such file, bundled model, or model in {}; see `vkupscale models`",
                    folder.display()
                )
            };
            return Err(Error::file(name, cause));
        }
        scales.sort_by_key(Model::scale);
        scales.dedup_by_key(|model| model.scale()); // The same network may be there in two formats.
        Ok(Self::of(scales))
    }

    /// The built-in names, and then the files in `folder` and the other places. None is read.
    pub fn list(folder: impl AsRef<Path>) -> Vec<ModelInfo> {
        let built_in = bundled::PURPOSES.map(|(name, purpose)| ModelInfo {
            name: name.into(),
            file: None,
            purpose: Some(purpose),
        });
        let folder = folder.as_ref();
        let places = [folder.into()].into_iter().chain(folders::all().filter(|other| other != folder));
        let files = places.flat_map(|place| Model::files_in(&place).unwrap_or_default()).map(|file| {
            let name = file.file_stem().unwrap_or_default().display().to_string();
            ModelInfo { name, file: Some(file), purpose: None }
        });
        built_in.into_iter().chain(files).collect()
    }

    /// This at its smallest scale, and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self { first: [&self.first, &self.scales[..1], &next.first].concat(), is_automatic: false, ..next }
    }

    /// The models for a video, best first. Any but the first is for a job that was begun with it.
    pub(crate) fn for_video(&self, has_gpu: bool) -> Vec<&Self> {
        match (self.is_automatic, has_gpu) {
            (false, _) => vec![self],
            (true, true) => vec![&STEADY, &VIDEO, &FAST],
            (true, false) => vec![&VIDEO, &STEADY, &FAST],
        }
    }

    /// What `auto` gives way to where it cannot run: every variant takes `fast`, and its passes are the smallest.
    pub(crate) fn plainest(&self) -> &Self {
        if self.is_automatic { &FAST } else { self }
    }

    /// Tells sets apart in the records of results. It changes when any of their weights do.
    pub(crate) fn fingerprint(&self, is_for_video: bool) -> String {
        let sets = if is_for_video { self.for_video(true) } else { vec![self] };
        let models = sets.into_iter().flat_map(|set| set.first.iter().chain(&set.scales));
        let bytes = Vec::from_iter(models.flat_map(|model| model.fingerprint.to_le_bytes()));
        format!("{:032x}", twox_hash::XxHash3_128::oneshot(&bytes))
    }

    /// Those of a chain's last link, from the smallest scale. Never empty.
    pub fn models(&self) -> &[Model] {
        &self.scales
    }

    /// Those that come before it.
    pub(crate) fn earlier(&self) -> &[Model] {
        &self.first
    }

    pub(crate) fn has_network(&self) -> bool {
        self.resampler.is_none() || !self.first.is_empty()
    }

    pub(crate) fn only_repeats_pixels(&self) -> bool {
        self.resampler == Some(Resampler::Nearest) && self.first.is_empty()
    }

    fn earlier_scale(&self) -> u32 {
        self.first.iter().map(Model::scale).fold(1, u32::saturating_mul)
    }

    /// The scale when none is asked for: 3 if there is a choice, or else the model's own.
    pub fn default_scale(&self) -> u32 {
        self.earlier_scale().saturating_mul(if self.scales.len() > 1 {
            DEFAULT_SCALE
        } else {
            self.scales[0].scale()
        })
    }

    /// Every link of a chain runs, and so does a model that only cleans, whatever the size.
    pub(crate) fn passes(&self, factor: f64) -> Vec<Model> {
        if self.resampler.is_some() {
            return self.first.clone();
        }
        let must_run = !self.first.is_empty() || self.nearest(f64::INFINITY).scale() == 1;
        let left = factor / f64::from(self.earlier_scale());
        [self.first.clone(), self.own_passes(if must_run { left.max(1.0) } else { left })].concat()
    }

    /// What users call `passes`: `A,B` for a chain, and the resampler's name if there are none.
    pub(crate) fn name_of(&self, passes: &[Model]) -> String {
        let mut names = Vec::from_iter(passes.iter().map(Model::name));
        names.extend(self.resampler.map(|_| self.scales[0].name()));
        names.dedup();
        if names.is_empty() { "bicubic".into() } else { names.join(",") }
    }

    /// The model with the nearest scale at or above `factor`, or else the largest.
    pub(crate) fn nearest(&self, factor: f64) -> &Model {
        self.scales
            .iter()
            .find(|model| f64::from(model.scale()) >= factor)
            .unwrap_or(&self.scales[self.scales.len() - 1])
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
        let firsts =
            if factor > largest.powi(3) { &self.scales[self.scales.len() - 1..] } else { &self.scales[..] };
        let options = firsts.iter().filter(|model| model.scale() > 1).map(starting_with);
        options
            .min_by_key(|passes| {
                (
                    passes.len(),
                    passes.iter().fold(1u64, |product, model| product.saturating_mul(model.scale().into())),
                )
            })
            .unwrap_or_default()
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

//! The models that one name stands for, and which of them reach a given size.

use std::path::Path;

use super::Model;
use crate::{Error, Result};

const DEFAULT_SCALE: u32 = 3;

/// One model at each of its scales, so that each size can be reached by the nearest.
#[derive(Clone, Debug)]
pub struct ModelSet(Vec<Model>);

impl From<Model> for ModelSet {
    fn from(model: Model) -> Self {
        Self(vec![model])
    }
}

impl ModelSet {
    /// `name` is a bundled model's, a file's path, or `NAME` or `NAME-xSCALE` in `folder`.
    pub fn find(name: impl AsRef<Path>, folder: impl AsRef<Path>) -> Result<Self> {
        let (name, folder) = (name.as_ref(), folder.as_ref());
        let mut models: Vec<Model> = Model::bundled_where(|own| name == own).collect();
        if models.is_empty() && (name.is_file() || name.components().count() > 1) {
            models.push(Model::load(name)?);
        }
        if models.is_empty() {
            let is_meant = |path: &&std::path::PathBuf| {
                let stem = path.file_stem().unwrap_or_default();
                let unscaled = stem
                    .to_str()
                    .and_then(|stem| stem.rsplit_once("-x"))
                    .filter(|parts| parts.1.parse::<u32>().is_ok());
                stem == name
                    || path.file_name() == Some(name.as_os_str())
                    || unscaled.is_some_and(|parts| name == parts.0)
            };
            models = Model::files_in(folder)
                .unwrap_or_default()
                .iter()
                .filter(is_meant)
                .map(Model::load)
                .collect::<Result<_>>()?;
        }
        if models.is_empty() {
            return Err(Error::file(
                name,
                format!(
                    "no such file, bundled model, or model in {}; see `vkupscale models`",
                    folder.display()
                ),
            ));
        }
        models.sort_by_key(Model::scale);
        models.dedup_by_key(|model| model.scale()); // The same network may be there in two formats.
        Ok(Self(models))
    }

    /// From the smallest scale. Never empty.
    pub fn models(&self) -> &[Model] {
        &self.0
    }

    /// The scale when none is asked for: 3 if there is a choice, or else the model's own.
    pub(crate) fn default_scale(&self) -> u32 {
        if self.0.len() > 1 { DEFAULT_SCALE } else { self.0[0].scale() }
    }

    /// The model with the nearest scale at or above `factor`, or else the largest.
    pub(crate) fn nearest(&self, factor: f64) -> &Model {
        self.0.iter().find(|model| f64::from(model.scale()) >= factor).unwrap_or(&self.0[self.0.len() - 1])
    }

    /// The fewest passes that enlarge by at least `factor`, overshooting as little as they can.
    pub(crate) fn passes(&self, factor: f64) -> Vec<Model> {
        let largest = f64::from(self.nearest(f64::INFINITY).scale());
        if factor < 1.0 {
            return Vec::new();
        }
        if factor <= largest || largest == 1.0 {
            return vec![self.nearest(factor).clone()];
        }
        let starting_with =
            |first: &Model| [vec![first.clone()], self.passes(factor / f64::from(first.scale()))].concat();
        // Only the last few passes are worth choosing, which keeps the search small.
        let firsts = if factor > largest.powi(3) { &self.0[self.0.len() - 1..] } else { &self.0[..] };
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
            let family = ModelSet(own.iter().map(|&scale| bicubic(scale)).collect());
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
        assert_eq!(scales(&[1], 2.0), [1]);
    }
}

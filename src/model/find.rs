//! Finds the models that a name stands for, in the program and in the user's folders.

use std::path::{Path, PathBuf};

use super::{Model, ModelSet, catalogue, folders};
use crate::{Advice, Error, Result};

/// Any other built-in name yields to a file of that name in the model folder, which may be older.
const RESERVED_NAMES: [&str; 3] = ["fast", "quality", "restore"];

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
            let cause = if catalogue::entries()?.iter().any(|listing| name == Path::new(&listing.id)) {
                message!("it has not been downloaded").advising(Advice::Download(name.display().to_string()))
            } else {
                message!("no such file, bundled model, or model in {}", folder.display())
                    .advising(Advice::ListModels)
            };
            return Err(Error::file(name, cause));
        }
        scales.sort_by_key(Model::scale);
        scales.dedup_by_key(|model| model.scale()); // The same network may be there in two formats.
        Ok(Self::of(scales))
    }

    /// The built-in names, and then the files in `folder` and the other places. None is read.
    pub fn list(folder: impl AsRef<Path>) -> Vec<ModelInfo> {
        let info =
            |(name, purpose): (&str, _)| ModelInfo { name: name.into(), file: None, purpose: Some(purpose) };
        let built_in = Self::PURPOSES.map(info);
        let folder = folder.as_ref();
        let places = [folder.into()].into_iter().chain(folders::all().filter(|other| other != folder));
        let files = places.flat_map(|place| Model::files_in(&place).unwrap_or_default()).map(|file| {
            let name = file.file_stem().unwrap_or_default().display().to_string();
            ModelInfo { name, file: Some(file), purpose: None }
        });
        built_in.into_iter().chain(files).collect()
    }
}

//! Other people's models that can be downloaded by name.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::{Error, Result};

/// Names a file of the same form to use in place of the built-in one, such as a mirror's.
const OVERRIDE: &str = "VKUPSCALE_CATALOGUE";

#[derive(Clone, Serialize)]
pub struct CatalogueEntry {
    pub id: String,
    pub family: String,
    pub scale: u32,
    pub licence: String,
    pub author: String,
    pub tags: Vec<String>,
    pub bytes: u64,
    pub sha256: String,
    pub url: String,
}

impl CatalogueEntry {
    fn parse(line: &str) -> Option<Self> {
        let [id, family, scale, licence, author, tags, bytes, sha256, url] =
            Vec::from_iter(line.split('\t').map(String::from)).try_into().ok()?;
        // It becomes a file's name.
        let is_plain = id.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        let (scale, bytes, tags) =
            (scale.parse().ok()?, bytes.parse().ok()?, tags.split(' ').map(String::from).collect());
        is_plain.then_some(Self { id, family, scale, licence, author, tags, bytes, sha256, url })
    }

    /// Where it is kept in `folder`.
    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(&self.id).with_extension(Path::new(&self.url).extension().unwrap_or_default())
    }
}

pub fn entries() -> Result<Vec<CatalogueEntry>> {
    let path = std::env::var_os(OVERRIDE).map(PathBuf::from);
    let text = match &path {
        Some(path) => std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?,
        None => include_str!("catalogue.tsv").into(),
    };
    let invalid = |number: usize| {
        Error::file(
            path.as_deref().unwrap_or("the catalogue".as_ref()),
            format!("line {number} is not a valid listing"),
        )
    };
    (1..)
        .zip(text.lines())
        .skip(1)
        .map(|(number, line)| CatalogueEntry::parse(line).ok_or_else(|| invalid(number)))
        .collect()
}

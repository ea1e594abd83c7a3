//! Other people's models that can be downloaded by name.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::{Error, Result};

/// Names a file of the same form to use in place of the built-in one, such as a mirror's.
const OVERRIDE: &str = "VKUPSCALE_CATALOGUE";

/// A model that can be downloaded.
#[derive(Clone, Serialize)]
pub struct CatalogueEntry {
    /// The name that it is found by.
    pub id: String,
    /// Its architecture.
    pub family: String,
    /// How many times wider and taller it makes a picture.
    pub scale: u32,
    /// Its licence.
    pub licence: String,
    /// Who trained it.
    pub author: String,
    /// What it is for.
    pub tags: Vec<String>,
    /// The length of its file.
    pub bytes: u64,
    /// Its file's checksum, in hexadecimal.
    pub sha256: String,
    /// Where its file lies.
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

    /// Returns the file that it is kept as in `folder`.
    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(&self.id).with_extension(Path::new(&self.url).extension().unwrap_or_default())
    }
}

/// Lists the catalogue.
pub fn entries() -> Result<Vec<CatalogueEntry>> {
    let path = std::env::var_os(OVERRIDE).map(PathBuf::from);
    let text = match &path {
        Some(path) => std::fs::read_to_string(path).map_err(|error| Error::file(path, error))?,
        None => include_str!("catalogue.tsv").into(),
    };
    let name = path.as_deref().unwrap_or("the catalogue".as_ref());
    let invalid = |number: usize| Error::file(name, format!("line {number} is not a valid listing"));
    let lines = (1..).zip(text.lines()).skip(1);
    lines.map(|(number, line)| CatalogueEntry::parse(line).ok_or_else(|| invalid(number))).collect()
}

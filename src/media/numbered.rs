//! Names such as `frame%04d.png`, which stand for a series of pictures.

use std::path::{Path, PathBuf};

use super::picture::Format;
use crate::{Error, Result};

pub(crate) struct Pattern {
    path: PathBuf,
    before: String,
    /// The fewest that a number is written with.
    digits: usize,
    after: String,
}

impl Pattern {
    /// `None` if a file has this very name.
    pub fn of(path: &Path) -> Option<Self> {
        let name = Format::of_name(path).and(path.file_name()).filter(|_| !path.exists())?.to_str()?;
        let (before, rest) = name.rsplit_once('%')?;
        let (width, after) = rest.split_once('d')?;
        let digits = if width.is_empty() { 0 } else { width.parse::<u8>().ok()?.into() };
        // `50%discount.png` is only a name.
        let numbered = Self { path: path.into(), before: before.into(), digits, after: after.into() };
        (!after.starts_with(char::is_alphabetic)).then_some(numbered)
    }

    pub fn name(&self, number: u64) -> PathBuf {
        let Self { before, digits, after, .. } = self;
        self.path.with_file_name(format!("{before}{number:0digits$}{after}"))
    }

    /// Those that exist, which is at least one, in the order of their numbers.
    pub fn files(&self) -> Result<Vec<(u64, PathBuf)>> {
        let numbered = |path: PathBuf| {
            let digits = path.file_name()?.to_str()?.strip_prefix(&self.before)?.strip_suffix(&self.after)?;
            let number = digits.parse().ok()?;
            Some((number, self.name(number))).filter(|(_, name)| name.file_name() == path.file_name())
        };
        let all = crate::host::files_in(&self.path.with_file_name("."), |_| true)?;
        let mut files = Vec::from_iter(all.into_iter().filter_map(numbered));
        files.sort();
        if files.is_empty() {
            return Err(Error::file(
                &self.path,
                format!("no file has a name such as {}", self.name(1).display()),
            ));
        }
        Ok(files)
    }
}

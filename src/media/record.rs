//! What a result was made from, kept with the result so that a later run can tell whether it is done.
//!
//! It is an extended attribute of the file, or on Windows an alternate data stream. So it takes its name
//! together with the file, moves with it, and goes when that is deleted. Where the file system has neither,
//! it is a hidden file beside the result.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::content::Content;
use super::output::RECORD_PREFIX;
use super::readers::Readers;

const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub input: Content,
    /// The models and settings, by name. A setting at its default is left out, so that a new one outdates no record.
    pub settings: Map<String, Value>,
    /// Whether the result's name came from a template, and so does not show that it is one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_custom_name: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    version: u32,
    #[serde(flatten)]
    pub origin: Origin,
    pub result: Content,
}

impl Record {
    /// `None` if `result` has no record that this release can read.
    pub fn of(result: &Path) -> Option<Self> {
        let stored =
            attribute::read(result).or_else(|| std::fs::read(beside(&result.canonicalize().ok()?)).ok())?;
        serde_json::from_slice(&stored).ok().filter(|record: &Self| record.version == VERSION)
    }

    /// Gives a record to `finished`, which is about to be renamed to `target`.
    pub(super) fn attach(
        origin: &Origin,
        finished: &Path,
        target: &Path,
        readers: Readers,
    ) -> io::Result<()> {
        let result = Content::of_result(finished).map_err(io::Error::other)?;
        let record = serde_json::to_vec(&Self { version: VERSION, origin: origin.clone(), result })?;
        attribute::write(finished, &record).or_else(|_| {
            let file = beside(target);
            let _ = std::fs::remove_file(&file);
            readers.create_file(&file)?.write_all(&record)
        })
    }
}

/// The result's own name may leave no room for more letters, so a checksum stands for it.
fn beside(result: &Path) -> PathBuf {
    let name = result.file_name().unwrap_or_default().as_encoded_bytes();
    result.with_file_name(format!("{RECORD_PREFIX}{:032x}", twox_hash::XxHash3_128::oneshot(name)))
}

#[cfg(unix)]
mod attribute {
    use std::io;
    use std::path::Path;

    const NAME: &str = "user.vkupscale";

    pub fn read(file: &Path) -> Option<Vec<u8>> {
        xattr::get_deref(file, NAME).ok()?
    }

    pub fn write(file: &Path, record: &[u8]) -> io::Result<()> {
        xattr::set(file, NAME, record)
    }
}

#[cfg(not(unix))]
mod attribute {
    use std::ffi::OsString;
    use std::fs::{self, File};
    use std::io;
    use std::path::Path;

    fn stream(file: &Path) -> OsString {
        [file.as_os_str(), "vkupscale".as_ref()].join(":".as_ref())
    }

    pub fn read(file: &Path) -> Option<Vec<u8>> {
        fs::read(stream(file)).ok()
    }

    /// Writing a stream changes its file's date, which is put back.
    pub fn write(file: &Path, record: &[u8]) -> io::Result<()> {
        let modified = fs::metadata(file)?.modified()?;
        fs::write(stream(file), record)?;
        // Wine takes the colon for part of a name, and makes a second file that would stay behind.
        if !same_file::is_same_file(stream(file), file).unwrap_or(false) {
            return fs::remove_file(stream(file)).and(Err(io::ErrorKind::Unsupported.into()));
        }
        File::options().write(true).open(file)?.set_modified(modified)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::media::content::Coverage;

    #[test]
    fn a_record_that_no_attribute_can_hold_lies_beside_its_result() {
        let folder = tempfile::tempdir().unwrap();
        let result = folder.path().join("result.png");
        std::fs::write(&result, "pixels").unwrap();
        let input = Content::of_inputs(&[], Coverage::Whole, &Default::default()).unwrap();
        // Linux takes at most 64 KiB in an attribute.
        let settings = Map::from_iter([("long".into(), "x".repeat(1 << 17).into())]);
        Record::attach(
            &Origin { input, settings: settings.clone(), has_custom_name: false },
            &result,
            &result,
            Readers::Owner,
        )
        .unwrap();
        let record = Record::of(&result).unwrap();
        assert!(record.origin.settings == settings && record.result.is_in_result(&result).unwrap());
    }
}

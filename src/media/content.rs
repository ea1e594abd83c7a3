//! Knows files by what they hold, whatever their names and dates.

use std::fs::{File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::host::cache::hash;
use crate::{Control, Error, Result};

const PIECE_BYTES: u64 = 1 << 20;
/// How many pieces are read of a file that is only sampled.
const SAMPLES: u64 = 256;
/// Smaller files are quick to read, and can be rewritten within one tick of the file system's clock.
const FEWEST_BYTES_TO_TRUST_DATES: u64 = 1 << 20;

/// How much of a file goes into its digest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Whole,
    /// Pieces from all over a large file, so that a short excerpt need not wait for a whole film to be read.
    Sampled,
}

/// The content of one file or of several, as stored records state it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Content {
    /// XXH3-128 of each file's length and bytes, in hexadecimal.
    pub digest: String,
    /// A hash of the files' lengths and dates. While it holds, they need not be read again.
    stamp: Option<u64>,
}

impl Content {
    pub fn of_inputs(files: &[PathBuf], coverage: Coverage, control: &Control) -> Result<Self> {
        Ok(Self { stamp: stamp(files, true), digest: digest(files, coverage, control)? })
    }

    /// For a file that is about to be renamed, which changes its status time.
    pub fn of_result(file: &Path) -> Result<Self> {
        let files = [file.into()];
        Ok(Self {
            stamp: stamp(&files, false),
            digest: digest(&files, Coverage::Whole, &Control::default())?,
        })
    }

    pub fn is_in_inputs(&self, files: &[PathBuf], coverage: Coverage) -> Result<bool> {
        self.is_in(files, coverage, true)
    }

    pub fn is_in_result(&self, file: &Path) -> Result<bool> {
        self.is_in(&[file.into()], Coverage::Whole, false)
    }

    fn is_in(&self, files: &[PathBuf], coverage: Coverage, heeds_status: bool) -> Result<bool> {
        let is_untouched = self.stamp.is_some() && self.stamp == stamp(files, heeds_status);
        Ok(is_untouched || self.digest == digest(files, coverage, &Control::default())?)
    }
}

/// Editors may put a file's modification time back, but they cannot set its status time.
fn stamp(files: &[PathBuf], heeds_status: bool) -> Option<u64> {
    let stamp = |file: &PathBuf| {
        let about =
            std::fs::metadata(file).ok().filter(|about| about.len() >= FEWEST_BYTES_TO_TRUST_DATES)?;
        let status =
            if heeds_status { Some((file_id::get_file_id(file).ok()?, status_time(&about)?)) } else { None };
        Some((about.len(), about.modified().ok()?, status))
    };
    files.iter().map(stamp).collect::<Option<Vec<_>>>().map(hash)
}

#[cfg(unix)]
fn status_time(about: &Metadata) -> Option<[i64; 2]> {
    use std::os::unix::fs::MetadataExt;
    Some([about.ctime(), about.ctime_nsec()])
}

#[cfg(not(unix))]
fn status_time(_: &Metadata) -> Option<[i64; 2]> {
    None
}

fn digest(files: &[PathBuf], coverage: Coverage, control: &Control) -> Result<String> {
    let (mut hasher, mut piece) = (XxHash3_128::new(), Vec::new());
    for path in files {
        let fail = |error| Error::file(path, error);
        let mut file = File::open(path).map_err(fail)?;
        let length = file.metadata().map_err(fail)?.len();
        hasher.write(&length.to_le_bytes());
        let stride =
            if coverage == Coverage::Sampled { (length / SAMPLES).max(PIECE_BYTES) } else { PIECE_BYTES };
        for start in (0..length).step_by(stride as usize) {
            control.checkpoint()?;
            piece.clear();
            piece.reserve(PIECE_BYTES.min(length) as usize);
            file.seek(SeekFrom::Start(start))
                .and_then(|_| (&file).take(PIECE_BYTES).read_to_end(&mut piece))
                .map_err(fail)?;
            hasher.write(&piece);
        }
    }
    Ok(format!("{:032x}", hasher.finish_128()))
}

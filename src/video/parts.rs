//! A job's finished segments, in a hidden folder beside its output, so that it can carry on later.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::store;

const LIST: &str = "segments.json";
const LOCK: &str = "lock";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Segment {
    pub file: String,
    pub bytes: u64,
    pub frames: u64,
    /// The times of its first and last frames.
    pub times: [i64; 2],
}

#[derive(Default, Serialize, Deserialize)]
struct List {
    /// All that decides what the segments hold.
    job: String,
    segments: Vec<Segment>,
}

pub(super) struct Parts {
    pub folder: PathBuf,
    list: List,
    lock: Option<File>,
}

impl Parts {
    /// Keeps what an earlier run of the same `job` finished, and nothing else. `None` is never the same.
    pub fn open(output: &Path, job: Option<String>) -> io::Result<Self> {
        let name = output.file_name().unwrap_or_default().as_encoded_bytes();
        let checksum =
            name.iter().fold(0u64, |sum, &byte| sum.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte));
        let folder = output.with_file_name(format!("{}{checksum:016x}", store::SEGMENTS_PREFIX));
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join(LOCK))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::other("another vkupscale is writing it"));
        }
        let stored =
            fs::read(folder.join(LIST)).ok().and_then(|bytes| serde_json::from_slice::<List>(&bytes).ok());
        let mut segments = stored.filter(|list| Some(&list.job) == job.as_ref()).unwrap_or_default().segments;
        let is_whole = |segment: &&Segment| {
            fs::metadata(folder.join(&segment.file)).is_ok_and(|file| file.len() == segment.bytes)
        };
        segments.truncate(segments.iter().take_while(is_whole).count());
        for entry in fs::read_dir(&folder)?.flatten() {
            let name = entry.file_name();
            if name != LOCK
                && (name != LIST || segments.is_empty())
                && segments.iter().all(|segment| name != *segment.file)
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(Self { folder, list: List { job: job.unwrap_or_default(), segments }, lock: Some(lock) })
    }

    pub fn segments(&self) -> &[Segment] {
        &self.list.segments
    }

    /// A name that no child of a killed run can still be writing to.
    pub fn fresh_name(&self, purpose: &str) -> String {
        format!("{purpose}-{}-{}", self.list.segments.len(), std::process::id())
    }

    /// Takes the file's length from the file.
    pub fn add(&mut self, segment: Segment) -> io::Result<()> {
        let file = File::options().write(true).open(self.folder.join(&segment.file))?;
        file.sync_data()?;
        self.list.segments.push(Segment { bytes: file.metadata()?.len(), ..segment });
        store::write_whole(&self.folder.join(LIST), serde_json::json!(self.list).to_string().as_bytes())
    }

    /// Lets the folder go when this is dropped.
    pub fn discard(&mut self) {
        self.list.segments.clear();
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        if self.list.segments.is_empty() || self.list.job.is_empty() {
            self.lock.take(); // Windows cannot delete an open file.
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

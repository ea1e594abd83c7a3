//! A job's finished segments, in a hidden folder beside its output, so that it can carry on later.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::media::output;

pub(super) const LIST: &str = "segments.json";
const LOCK: &str = "lock";
const VERSION: u32 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Segment {
    pub file: String,
    pub crc32: u32,
    /// Which of the input's frames it holds.
    pub frames: Range<u64>,
    /// The times of its first and last frames.
    pub times: [i64; 2],
}

#[derive(Serialize, Deserialize)]
struct List {
    version: u32,
    /// All that decides what the segments hold.
    job: String,
    /// In order, perhaps with gaps.
    finished: Vec<Segment>,
}

pub(super) struct Parts {
    pub folder: PathBuf,
    list: List,
    lock: Option<File>,
    /// Whether the folder outlives this.
    is_kept: bool,
    names_given: std::cell::Cell<u64>,
}

pub(super) fn checksum(file: &Path) -> io::Result<u32> {
    let (mut file, mut sum) =
        (BufReader::with_capacity(1 << 18, File::open(file)?), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        let length = bytes.len();
        sum.update(bytes);
        file.consume(length);
    }
    Ok(sum.finalize())
}

pub(super) fn folder_for(output: &Path) -> PathBuf {
    let name = output.file_name().unwrap_or_default().as_encoded_bytes();
    let checksum = name.iter().fold(0u64, |sum, &byte| sum.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte));
    output.with_file_name(format!("{}{checksum:016x}", output::SEGMENTS_PREFIX))
}

/// From a list of any version.
pub(super) fn stored_job(folder: &Path) -> Option<String> {
    let list: serde_json::Value = serde_json::from_slice(&fs::read(folder.join(LIST)).ok()?).ok()?;
    list["job"].as_str().map(String::from)
}

impl Parts {
    /// Takes the folder for this process, and leaves what it holds as it is.
    pub fn lock(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join(LOCK))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::other("another vkupscale is writing it"));
        }
        let list = List { version: VERSION, job: String::new(), finished: Vec::new() };
        Ok(Self {
            is_kept: folder.join(LIST).exists(),
            folder,
            list,
            lock: Some(lock),
            names_given: 0.into(),
        })
    }

    /// What an earlier run of the same `job` finished, if its list is of this version.
    pub fn stored(&self, job: &str) -> Option<Vec<Segment>> {
        let list: List = serde_json::from_slice(&fs::read(self.folder.join(LIST)).ok()?).ok()?;
        (list.version == VERSION && list.job == job).then_some(list.finished)
    }

    /// Keeps `finished`, and deletes all else. With no `job`, nothing outlives this run.
    pub fn begin(&mut self, job: Option<String>, finished: Vec<Segment>) -> io::Result<()> {
        (self.list.job, self.list.finished) = (job.unwrap_or_default(), finished);
        self.is_kept = !self.list.finished.is_empty();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let name = entry.file_name();
            if name != LOCK
                && (name != LIST || !self.is_kept)
                && self.segments().iter().all(|segment| name != *segment.file)
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }

    pub fn segments(&self) -> &[Segment] {
        &self.list.finished
    }

    /// Of a video's first `frames`, those that no segment holds. Damaged segments are forgotten.
    pub fn missing(&mut self, frames: u64) -> Vec<Range<u64>> {
        let is_whole = |segment: &Segment| {
            checksum(&self.folder.join(&segment.file)).is_ok_and(|sum| sum == segment.crc32)
        };
        self.list.finished.retain(|segment| segment.frames.end <= frames && is_whole(segment));
        let starts = [0].into_iter().chain(self.segments().iter().map(|segment| segment.frames.end));
        let ends = self.segments().iter().map(|segment| segment.frames.start).chain([frames]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
    }

    /// A name that no child of a killed run can still be writing to.
    pub fn fresh_name(&self, purpose: &str) -> String {
        loop {
            let serial = self.names_given.replace(self.names_given.get() + 1);
            let name = format!("{purpose}-{}-{}-{serial}", self.segments().len(), std::process::id());
            if !self.folder.join(&name).exists() {
                return name;
            }
        }
    }

    /// Takes the file's checksum from the file.
    pub fn add(&mut self, segment: Segment) -> io::Result<()> {
        let file = self.folder.join(&segment.file);
        File::options().write(true).open(&file)?.sync_data()?;
        self.insert(Segment { crc32: checksum(&file)?, ..segment })
    }

    /// Takes a segment's file from `folder`, unless that is gone or some of its frames are here already.
    pub fn adopt(&mut self, folder: &Path, segment: Segment) -> io::Result<()> {
        let overlaps =
            |own: &Segment| own.frames.start < segment.frames.end && segment.frames.start < own.frames.end;
        let theirs = folder.join(Path::new(&segment.file).file_name().unwrap_or_default());
        if self.segments().iter().any(overlaps) || !theirs.is_file() {
            return Ok(());
        }
        let file = self.fresh_name("segment");
        fs::rename(theirs, self.folder.join(&file))?;
        self.insert(Segment { file, ..segment })
    }

    fn insert(&mut self, segment: Segment) -> io::Result<()> {
        let place = self.segments().partition_point(|other| other.frames.start < segment.frames.start);
        self.list.finished.insert(place, segment);
        self.is_kept = !self.list.job.is_empty();
        output::write_whole(&self.folder.join(LIST), serde_json::json!(self.list).to_string().as_bytes())
    }

    /// Lets the folder go when this is dropped.
    pub fn discard(&mut self) {
        self.is_kept = false;
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        if !self.is_kept {
            self.lock.take(); // Windows cannot delete an open file.
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

//! A job's finished segments, in a hidden folder beside its output, so that it can carry on later.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::key::{Key, is_stored_as};
use crate::media::destination::Destination;
use crate::media::output;
use crate::media::readers::Readers;

/// The list of the job that is under way. Those of other jobs wait as `segments-1.json` and so on.
const LIST: &str = "segments.json";
const LOCK: &str = "lock";
const VERSION: u32 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Segment {
    pub file: String,
    pub crc32: u32,
    /// Which of the input's frames it holds.
    pub frames: Range<u64>,
    /// The times of its first and last frames.
    pub times: [i64; 2],
}

/// A list of segments of any version, as it was found.
pub(super) struct StoredList {
    path: PathBuf,
    pub json: Value,
}

impl StoredList {
    /// Its segments, if it is of this version and has `key`.
    pub fn segments_of(&self, key: &Key) -> Option<Vec<Segment>> {
        let is_same = self.json["version"] == VERSION && is_stored_as(key, &self.json["key"]);
        is_same.then(|| Vec::deserialize(&self.json["finished"]).ok())?
    }

    fn files(&self) -> impl Iterator<Item = &str> {
        let segments =
            ["finished", "segments"].into_iter().filter_map(|name| self.json[name].as_array()).flatten();
        segments.filter_map(|segment| segment["file"].as_str())
    }
}

pub(super) struct Parts {
    pub folder: PathBuf,
    /// Without a key, no later run can use the segments.
    key: Option<Key>,
    /// In order, perhaps with gaps.
    finished: Vec<Segment>,
    readers: Readers,
    lock: Option<File>,
    is_discarded: bool,
    names_given: std::cell::Cell<u64>,
}

pub(super) fn checksum(file: &Path) -> io::Result<u32> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(file)?);
    let mut sum = crc32fast::Hasher::new();
    while let bytes @ [_, ..] = file.fill_buf()? {
        let length = bytes.len();
        sum.update(bytes);
        file.consume(length);
    }
    Ok(sum.finalize())
}

/// `track` is the index of a further video track.
pub(super) fn folder_for(output: &Path, track: Option<usize>) -> PathBuf {
    let name = output.file_name().unwrap_or_default().as_encoded_bytes();
    let checksum = name.iter().fold(0u64, |sum, &byte| sum.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte));
    let track = track.map_or(String::new(), |index| format!("-track{index}"));
    output.with_file_name(format!("{}{checksum:016x}{track}", output::SEGMENTS_PREFIX))
}

pub(super) fn lists_in(folder: &Path) -> Vec<StoredList> {
    let paths = crate::host::files_in(folder, |path| path.extension().is_some_and(|own| own == "json"));
    let read =
        |path: PathBuf| Some(StoredList { json: serde_json::from_slice(&fs::read(&path).ok()?).ok()?, path });
    paths.unwrap_or_default().into_iter().filter_map(read).collect()
}

impl Parts {
    /// Takes the folder for this process, and leaves what it holds as it is.
    pub fn lock(folder: PathBuf, readers: Readers) -> io::Result<Self> {
        readers.create_folder(&folder)?;
        readers.restrict(&folder);
        let lock_path = folder.join(LOCK);
        let lock = readers.create_file(&lock_path).or_else(|_| File::create(&lock_path))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::other("another vkupscale is writing it"));
        }
        let (key, finished, names_given) = Default::default();
        Ok(Self { folder, key, finished, readers, lock: Some(lock), is_discarded: false, names_given })
    }

    /// Starts the job of `key`, with the segments of `resumed` if an earlier run left any. Other jobs' lists
    /// are set aside with their segments, and the rest is deleted. Returns whether there are such lists.
    pub fn begin(
        &mut self,
        key: Option<Key>,
        resumed: Option<(StoredList, Vec<Segment>)>,
    ) -> io::Result<bool> {
        let (own_list, finished) = resumed.map(|(list, segments)| (list.path, segments)).unzip();
        (self.key, self.finished) = (key, finished.unwrap_or_default());
        let (list, mut others) = (self.folder.join(LIST), lists_in(&self.folder));
        others.retain(|other| Some(&other.path) != own_list.as_ref());
        if let Some(other) = others.iter_mut().find(|other| other.path == list) {
            let mut names = (1..).map(|number| self.folder.join(format!("segments-{number}.json")));
            other.path = names.find(|name| !name.exists()).expect("there is no end of them");
            fs::rename(&list, &other.path)?;
        }
        let mut kept = HashSet::from([self.folder.join(LOCK)]);
        if !self.finished.is_empty() {
            self.save()?;
            kept.insert(list);
        }
        let segments = others
            .iter()
            .flat_map(StoredList::files)
            .chain(self.finished.iter().map(|segment| &*segment.file));
        kept.extend(
            segments.map(|file| self.folder.join(file)).chain(others.iter().map(|other| other.path.clone())),
        );
        for path in fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()) {
            if kept.contains(&path) { self.readers.restrict(&path) } else { drop(fs::remove_file(path)) }
        }
        Ok(!others.is_empty())
    }

    pub fn segments(&self) -> &[Segment] {
        &self.finished
    }

    /// Of a video's first `frames`, those that no segment holds. Damaged segments are forgotten.
    pub fn missing(&mut self, frames: u64) -> Vec<Range<u64>> {
        let is_whole = |segment: &Segment| {
            checksum(&self.folder.join(&segment.file)).is_ok_and(|sum| sum == segment.crc32)
        };
        self.finished.retain(|segment| segment.frames.end <= frames && is_whole(segment));
        let starts = [0].into_iter().chain(self.segments().iter().map(|segment| segment.frames.end));
        let ends = self.segments().iter().map(|segment| segment.frames.start).chain([frames]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
    }

    /// Makes an empty file that has the result's readers, which it keeps when ffmpeg writes over it.
    /// No child of a killed run can still be writing to its name.
    pub fn fresh_file(&self, purpose: &str) -> io::Result<PathBuf> {
        loop {
            let serial = self.names_given.replace(self.names_given.get() + 1);
            let name = format!("{purpose}-{}-{}-{serial}", self.segments().len(), std::process::id());
            let path = self.folder.join(name);
            match self.readers.create_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => return made.map(|_| path),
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
        let file = self.fresh_file("segment")?;
        fs::rename(theirs, &file)?;
        self.readers.restrict(&file);
        self.insert(Segment { file: name_of(&file), ..segment })
    }

    fn insert(&mut self, segment: Segment) -> io::Result<()> {
        let place = self.segments().partition_point(|other| other.frames.start < segment.frames.start);
        self.finished.insert(place, segment);
        self.save()
    }

    fn save(&self) -> io::Result<()> {
        let Some(key) = &self.key else { return Ok(()) };
        let mut destination = Destination::from(&*self.folder.join(LIST));
        destination.input_readers = self.readers;
        output::write_whole(
            destination,
            json!({"version": VERSION, "key": key, "finished": self.finished}).to_string().as_bytes(),
        )
    }

    /// Lets the folder go when this is dropped, with the segments of any other jobs.
    pub fn discard(&mut self) {
        self.is_discarded = true;
    }
}

/// How a list names a file in its folder.
pub(super) fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Drop for Parts {
    fn drop(&mut self) {
        if self.is_discarded || lists_in(&self.folder).is_empty() {
            self.lock.take(); // Windows cannot delete an open file.
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

//! One video's frames, shared between machines. Each share's segments wait in a folder of their own.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::parts::{self, Parts, Segment, StoredList};
use crate::Message;
use crate::media::Cause;
use crate::media::readers::Readers;

/// One of several parts of a piece of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// `None` unless `number` is from 1 to `count`.
    pub fn new(number: u32, count: u32) -> Option<Self> {
        (1..=count).contains(&number).then_some(Self { number, count })
    }

    pub(crate) fn is_all(self) -> bool {
        self.count == 1
    }

    /// Whether it is the one for a thing with this `key`.
    pub(crate) fn takes(self, key: u64) -> bool {
        key % u64::from(self.count) == u64::from(self.number - 1)
    }

    /// The last takes all that is left, so `estimate` need not be right.
    pub(crate) fn frames(self, estimate: u64) -> Range<u64> {
        let border = |number: u32| estimate.saturating_mul(number.into()) / u64::from(self.count);
        border(self.number - 1)..if self.number == self.count { u64::MAX } else { border(self.number) }
    }

    /// How far it has come, when the whole has come this far.
    pub(crate) fn progress(self, of_whole: f64) -> f64 {
        (of_whole * f64::from(self.count) - f64::from(self.number - 1)).clamp(0.0, 1.0)
    }

    /// Where its segments wait, if those of the whole job wait in `folder`.
    pub(super) fn folder_beside(self, folder: PathBuf) -> PathBuf {
        if self.is_all() {
            folder
        } else {
            folder.with_added_extension(format!("{}of{}", self.number, self.count))
        }
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { number: 1, count: 1 }
    }
}

/// The folders of shards that lie beside the whole job's `folder`.
pub(super) fn folders_beside(folder: &Path) -> Vec<PathBuf> {
    let is_shard = |path: &Path| path.extension().is_some() && path.file_stem() == folder.file_name();
    folder.parent().and_then(|place| crate::host::files_in(place, is_shard).ok()).unwrap_or_default()
}

/// Moves into `whole` the segments that `take` finds in the lists of the shards in `folders`. Returns notices.
pub(super) fn gather(
    whole: &mut Parts,
    folders: Vec<PathBuf>,
    readers: Readers,
    mut take: impl FnMut(&Path, &StoredList) -> Option<Vec<Segment>>,
) -> Result<Vec<Message>, Cause> {
    let mut notices = Vec::new();
    for folder in folders {
        let name = folder.extension().unwrap_or_default().to_string_lossy().replace("of", "/");
        let fail = |error| format!("shard {name}: {error}");
        let mut shard = Parts::lock(folder, readers).map_err(fail)?;
        let lists = parts::lists_in(&shard.folder);
        if let Some(segments) = lists.iter().find_map(|list| take(&shard.folder, list)) {
            segments.into_iter().try_for_each(|segment| whole.adopt(&shard.folder, segment)).map_err(fail)?;
            shard.discard();
        } else if !lists.is_empty() {
            let folder = shard.folder.display();
            notices.push(message!(
                "shard {name} had another input, setting or ffmpeg, so it was left unused in {folder}"
            ));
        }
    }
    Ok(notices)
}

//! One file in the queue.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::app::choices::Choices;
use crate::app::lock;
use crate::app::storage::StoredPath;
use crate::listing::Found;
use crate::{Control, Error, Outcome};

/// Later entries have higher ones.
pub(crate) type Id = u64;

/// The part of a file that is saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Marks {
    /// The ends of an excerpt are in milliseconds from the clip's start.
    pub start: Option<u64>,
    pub end: Option<u64>,
    /// The width, the height, and the left and top edges.
    pub crop: Option<[u32; 4]>,
}

impl Marks {
    /// A mark's unit, in the player's.
    pub const MILLISECOND: i64 = 1000;

    pub fn is_excerpt(self) -> bool {
        self.start.or(self.end).is_some()
    }

    /// Returns the ends of what is saved of a clip of `length`, in microseconds from its start.
    pub fn ends(self, length: i64) -> [i64; 2] {
        [(self.start, 0), (self.end, length)]
            .map(|(mark, unmarked)| mark.map_or(unmarked, |mark| mark as i64 * Self::MILLISECOND))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub path: StoredPath,
    /// The subfolder that it was found in, which the output folder mirrors.
    pub within: Option<StoredPath>,
    pub is_video: bool,
    pub marks: Marks,
}

impl Input {
    pub fn picture(path: &Path) -> Self {
        Self { path: StoredPath(path.into()), within: None, is_video: false, marks: Marks::default() }
    }

    pub fn found(&self) -> Found {
        Found { within: self.within.as_deref().map(PathBuf::from), ..Found::named(&self.path, None) }
    }
}

/// The choices that were in force when the work was started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SaveOptions {
    pub choices: Choices,
    /// The variant is stored by its name.
    pub variant: Option<String>,
    pub strip: bool,
    pub keep_dates: bool,
    /// A name for the only result.
    pub output: Option<StoredPath>,
}

impl SaveOptions {
    pub fn settings(&self, is_video: bool, marks: Marks) -> crate::Result<crate::Settings> {
        let mut settings = self.choices.settings(is_video)?;
        let seconds = |milliseconds: u64| (milliseconds as f64 / 1e3).to_string();
        let stated = [
            ("variant", self.variant.clone()),
            ("strip", self.strip.then(|| "true".into())),
            ("keep-dates", self.keep_dates.then(|| "true".into())),
            ("start", marks.start.map(seconds)),
            ("end", marks.end.map(seconds)),
            ("crop", marks.crop.map(|[width, height, x, y]| format!("{width}:{height}:{x}:{y}"))),
        ];
        stated
            .into_iter()
            .try_for_each(|(key, value)| value.map_or(Ok(()), |value| settings.set(key, value)))?;
        self.output.iter().try_for_each(|name| settings.set("output", &**name))?;
        Ok(settings)
    }
}

/// A job that has been handed to the queue.
pub(crate) struct QueuedJob {
    pub output: PathBuf,
    pub control: Control,
    /// `None` until it starts.
    pub share_done: Arc<Mutex<Option<f64>>>,
    /// The input's size in bytes, which stands for the amount of work.
    pub bytes: u64,
}

pub(crate) enum Status {
    Ready,
    /// Its name is being worked out, or asked about.
    Planned,
    Queued(QueuedJob),
    Saved(PathBuf, Outcome),
    /// The file's result was there already.
    Skipped(PathBuf),
    Failed(Error),
    Cancelled,
}

pub(crate) struct Entry {
    pub id: Id,
    pub input: Input,
    pub status: Status,
    /// The last that it was started with, and its marks then.
    pub started: Option<(Arc<SaveOptions>, Marks)>,
    /// Its own choices, if it does not follow the shared ones.
    pub own: Option<Arc<Choices>>,
    /// Whether it is selected together with the file on show.
    pub is_selected: bool,
    pub health: Health,
}

/// What reading a file has shown, before it is started.
pub(crate) enum Health {
    /// The checker passes over a file once this is dropped.
    Unknown(#[expect(dead_code, reason = "only its life counts")] Arc<()>),
    Sound,
    Broken(Error),
}

impl Entry {
    /// Returns why it failed, or would.
    pub fn problem(&self) -> Option<&Error> {
        match (&self.status, &self.health) {
            (Status::Failed(error), _) | (Status::Ready, Health::Broken(error)) => Some(error),
            _ => None,
        }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.status, Status::Planned | Status::Queued(_))
    }

    pub fn share_done(&self) -> Option<f64> {
        if let Status::Queued(run) = &self.status { *lock(&run.share_done) } else { None }
    }

    pub fn result(&self) -> Option<&Path> {
        if let Status::Saved(path, _) | Status::Skipped(path) = &self.status { Some(path) } else { None }
    }

    /// Whether `order` would make anything that it has not made.
    pub fn is_left_to(&self, order: &SaveOptions) -> bool {
        let is_same = |(last, marks): &(Arc<SaveOptions>, Marks)| {
            (&last.choices, &last.variant, &last.output, *marks)
                == (
                    self.own.as_deref().unwrap_or(&order.choices),
                    &order.variant,
                    &order.output,
                    self.input.marks,
                )
        };
        !(self.is_active()
            || matches!(self.status, Status::Saved(..)) && self.started.as_ref().is_some_and(is_same))
    }

    /// Whether it still waits on this very start, and not on a later one.
    pub(super) fn belongs_to(&self, order: &Arc<SaveOptions>) -> bool {
        self.started.as_ref().is_some_and(|(own, _)| Arc::ptr_eq(own, order))
    }
}

//! Unfinished work on disk, so that it can be offered again after the window has closed or been killed.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::entry::{Entry, Input, SaveOptions};
use crate::app::storage;

/// So many windows can each keep a journal.
const SLOTS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unfinished {
    #[serde(flatten)]
    pub order: SaveOptions,
    pub inputs: Vec<Input>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub orders: Vec<Unfinished>,
}

impl Journal {
    pub(super) fn of(entries: &[Entry]) -> Self {
        let mut orders: Vec<(&Arc<SaveOptions>, Vec<Input>)> = Vec::new();
        for entry in entries.iter().filter(|entry| entry.is_active()) {
            let Some((order, marks)) = &entry.started else { continue };
            let input = Input { marks: *marks, ..entry.input.clone() };
            match orders.iter_mut().find(|known| Arc::ptr_eq(known.0, order)) {
                Some(known) => known.1.push(input),
                None => orders.push((order, vec![input])),
            }
        }
        let orders =
            orders.into_iter().map(|(order, inputs)| Unfinished { order: (**order).clone(), inputs });
        Self { orders: orders.collect() }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.orders.iter().flat_map(|unfinished| &unfinished.inputs)
    }
}

/// A journal's file that no open window has, and the lock that keeps it so. One with work in it comes first.
pub(super) fn claim(folder: &Path) -> Option<(PathBuf, File)> {
    std::fs::create_dir_all(folder).ok()?;
    let mut paths = Vec::from_iter((1..=SLOTS).map(|slot| folder.join(format!("queue-{slot}.json"))));
    paths.sort_by_cached_key(|path| {
        storage::read(path).is_ok_and(|journal: Journal| journal.orders.is_empty())
    });
    paths.into_iter().find_map(|path| {
        let lock = File::create(path.with_extension("lock")).ok()?;
        lock.try_lock().ok().map(|()| (path, lock))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::choices::Choices;
    use crate::app::storage::StoredPath;
    use crate::app::worklist::Marks;

    const VERSION_1: &str = r#"{"version": 1, "orders": [{"choices": {"width": 800}, "variant": "fp16",
        "strip": true, "keep_dates": true, "output": "/b.mkv", "inputs": [{"path": "/in/sub/a.mkv",
        "within": "sub", "is_video": true, "marks": {"start": 1500, "end": 4000}}]}]}"#;

    #[test]
    fn version_1_opens_whole_in_one_window_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("queue-3.json"), VERSION_1).unwrap();
        let ((first, _held), (second, _)) = (claim(folder.path()).unwrap(), claim(folder.path()).unwrap());
        assert_eq!(storage::read::<Journal>(&second).unwrap(), Journal::default());

        let path = |text: &str| StoredPath(text.into());
        let choices = Choices { width: 800, ..Choices::default() };
        let (variant, output) = (Some("fp16".into()), Some(path("/b.mkv")));
        let order = SaveOptions { choices, variant, strip: true, keep_dates: true, output };
        let marks = Marks { start: Some(1500), end: Some(4000), crop: None };
        let inputs =
            vec![Input { path: path("/in/sub/a.mkv"), within: Some(path("sub")), is_video: true, marks }];
        assert_eq!(storage::read::<Journal>(&first).unwrap().orders, [Unfinished { order, inputs }]);
    }
}

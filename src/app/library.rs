//! The files that the arrow keys step through, loaded and watched in the background.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use notify::{EventKind, RecursiveMode, Watcher};

use crate::image::Frame;
use crate::image::bleed::bleed;
use crate::media::picture::{self, Picture, pictures_in};
use crate::{Edge, Error, Result};

/// How long a changing file must be left alone before it is read.
const SETTLING_TIME: Duration = Duration::from_millis(120);

#[derive(Default)]
pub(super) struct Playlist {
    files: Vec<PathBuf>,
    current: usize,
}

impl Playlist {
    /// Folders stand for their pictures, and a lone file brings its neighbours along.
    pub fn new(paths: &[PathBuf]) -> Result<Self> {
        let paths: Vec<PathBuf> =
            paths
                .iter()
                .map(|path| {
                    if path == "-" { path.clone() } else { std::path::absolute(path).unwrap_or(path.clone()) }
                })
                .collect();
        if let [lone] = &paths[..]
            && let Some(files) = lone.parent().and_then(|folder| pictures_in(folder).ok())
            && let Some(current) = files.iter().position(|file| file == lone)
        {
            return Ok(Self { files, current });
        }
        let mut files = Vec::new();
        for path in &paths {
            files.extend(if path.is_dir() { pictures_in(path)? } else { vec![path.clone()] });
        }
        match paths.first() {
            Some(folder) if files.is_empty() => Err(Error::file(folder, "the folder holds no pictures")),
            _ => Ok(Self { files, current: 0 }),
        }
    }

    pub fn current(&self) -> Option<&Path> {
        self.files.get(self.current).map(PathBuf::as_path)
    }

    pub fn step(&mut self, by: isize) {
        self.current = (self.current as isize + by).rem_euclid(self.files.len().max(1) as isize) as usize;
    }
}

enum Order {
    Load(PathBuf),
    Changed(Vec<PathBuf>),
    Stop,
}

pub(super) type Loaded = (PathBuf, Result<Frame>);

/// Reads one file at a time, and reads it again whenever it changes.
pub(super) struct Loader {
    orders: Sender<Order>,
    pub loaded: Receiver<Loaded>,
}

impl Loader {
    pub fn start(max_pixels: u64, wake: impl Fn() + Send + 'static) -> Self {
        let ((orders, inbox), (outbox, loaded)) = (channel(), channel());
        let changes = orders.clone();
        std::thread::spawn(move || {
            // Without a watcher, files merely do not reload.
            let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if let Ok(notify::Event {
                    kind: EventKind::Create(_) | EventKind::Modify(_), paths, ..
                }) = event
                {
                    let _ = changes.send(Order::Changed(paths));
                }
            })
            .ok();
            let mut current = PathBuf::new();
            while let Some(path) = next_to_load(&inbox, &current) {
                // Editors save by replacing a file, which only a watch on its folder sees.
                if let (Some(watcher), Some(folder)) = (&mut watcher, path.parent()) {
                    let _ = current.parent().map(|folder| watcher.unwatch(folder));
                    let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
                }
                current = path;
                let for_display = |picture: Picture| {
                    let frame = picture.into_srgb();
                    Ok(bleed(frame.plane(), Edge::Clamp)?.unwrap_or(frame))
                };
                let _ =
                    outbox.send((current.clone(), picture::read(&current, max_pixels).and_then(for_display)));
                wake();
            }
        });
        Self { orders, loaded }
    }

    pub fn load(&self, path: &Path) {
        let _ = self.orders.send(Order::Load(path.into()));
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        let _ = self.orders.send(Order::Stop);
    }
}

/// Waits for work, and skips to the latest when several orders have piled up.
fn next_to_load(inbox: &Receiver<Order>, current: &Path) -> Option<PathBuf> {
    let (mut next, mut patience) = (None, Duration::MAX);
    while let Ok(order) = inbox.recv_timeout(patience) {
        match order {
            Order::Load(path) => (next, patience) = (Some(path), Duration::ZERO),
            Order::Changed(paths) if paths.iter().any(|path| path.file_name() == current.file_name()) => {
                (next, patience) = (next.or(Some(current.into())), SETTLING_TIME);
            }
            Order::Changed(_) => {}
            Order::Stop => return None,
        }
    }
    next
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_file_steps_through_the_pictures_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.png", "b.JPG", "c.png", "notes.txt", "._a.png"] {
            std::fs::write(folder.path().join(name), []).unwrap();
        }
        let mut playlist = Playlist::new(&[folder.path().join("b.JPG")]).unwrap();
        let visited = [0, 1, 1, -1].map(|by| {
            playlist.step(by);
            playlist.current().unwrap().file_name().unwrap().to_owned()
        });
        assert_eq!(visited, ["b.JPG", "c.png", "a.png", "c.png"]);
        assert_eq!(Playlist::new(&[folder.path().into()]).unwrap().files.len(), 3);
    }
}

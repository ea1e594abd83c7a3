//! Files that outlive the window: JSON with a version, in the user's configuration folder.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::mailbox::Mailbox;
use crate::process::write_file;
use crate::{Error, Result};

const VERSION: u32 = 1;
/// A slider's every step, or a queue's every file, is not worth a write.
const INTERVAL: Duration = Duration::from_millis(500);

pub(super) fn folder() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("vkupscale"))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    contents: T,
}

/// The default, if there is no such file.
pub(super) fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        bytes => bytes.map_err(|error| Error::file(path, error))?,
    };
    // The parser's own words would name our types.
    match serde_json::from_slice(&bytes).map_err(|_| Error::file(path, t!("stored-damaged")))? {
        Versioned { version: VERSION, contents } => Ok(contents),
        Versioned { version, .. } => Err(Error::file(path, t!("stored-version", version = version))),
    }
}

/// Keeps one file up to date, from a thread of its own. Dropping it waits for the last write.
pub(super) struct Writer {
    contents: Option<Sender<Vec<u8>>>,
    thread: Option<JoinHandle<()>>,
    written_at: Option<Instant>,
    context: egui::Context,
    pub failures: Mailbox<Error>,
}

impl Writer {
    pub fn new(path: PathBuf, context: &egui::Context) -> Self {
        let ((contents, inbox), failures) = (channel::<Vec<u8>>(), Mailbox::new(context));
        let mut first_failure = Some(failures.outbox());
        let thread = std::thread::spawn(move || {
            while let Ok(next) = inbox.recv() {
                if let Err(error) = write(&path, &inbox.try_iter().last().unwrap_or(next)) {
                    first_failure.take().map(|outbox| outbox.post(error));
                }
            }
        });
        let context = context.clone();
        Self { contents: Some(contents), thread: Some(thread), written_at: None, context, failures }
    }

    /// If the last write is too recent, the window is woken when it no longer is.
    pub fn is_ready(&self) -> bool {
        let wait = self.written_at.and_then(|then| INTERVAL.checked_sub(then.elapsed()));
        wait.map(|wait| self.context.request_repaint_after(wait)).is_none()
    }

    pub fn write(&mut self, contents: &impl Serialize) {
        let json = serde_json::to_vec_pretty(&Versioned { version: VERSION, contents });
        let _ = self.contents.as_ref().map(|outbox| outbox.send(json.expect("it is plain data")));
        self.written_at = Some(Instant::now());
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|error| Error::file(path, error))?;
    write_file(path, bytes)
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.contents = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// A path that can be stored even if it is not Unicode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Spelling", into = "Spelling")]
pub(super) struct StoredPath(pub PathBuf);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Spelling {
    Text(String),
    Raw(OsString),
}

impl From<StoredPath> for Spelling {
    fn from(path: StoredPath) -> Self {
        path.0.into_os_string().into_string().map_or_else(Self::Raw, Self::Text)
    }
}

impl From<Spelling> for StoredPath {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Text(text) => Self(text.into()),
            Spelling::Raw(raw) => Self(raw.into()),
        }
    }
}

impl std::ops::Deref for StoredPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;
    use crate::app::settings::Settings;

    #[test]
    fn a_path_that_is_not_unicode_comes_back_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut settings) = (folder.path().join("new/settings.json"), Settings::default());
        settings.choices.folder = Some(StoredPath(OsString::from_vec(b"/caf\xe9".into()).into()));
        Writer::new(path.clone(), &egui::Context::default()).write(&settings);
        assert_eq!(read::<Settings>(&path).unwrap(), settings);
    }
}

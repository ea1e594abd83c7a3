//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use super::Cause;
use super::destination::Destination;
use crate::Error;

const PARTIAL_PREFIX: &str = ".vkupscale-";
/// The folders that hold an unfinished video's segments have names that start with this.
pub(crate) const SEGMENTS_PREFIX: &str = ".vkupscale-segments-";
/// Where the file system has no attributes, results' records are files whose names start with this.
pub(super) const RECORD_PREFIX: &str = ".vkupscale-record-";
const PARTIAL_SUFFIX: &str = ".partial";

/// Every partial file of this process. Dropping one deletes it.
fn partial_files() -> MutexGuard<'static, Vec<TempPath>> {
    static FILES: Mutex<Vec<TempPath>> = Mutex::new(Vec::new());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes all that is half written. No new file is begun while the result is held.
pub fn abandon_all() -> MutexGuard<'static, Vec<TempPath>> {
    let mut files = partial_files();
    files.clear();
    files
}

pub(crate) fn is_partial(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| name.starts_with(PARTIAL_PREFIX) && name.ends_with(PARTIAL_SUFFIX))
}

/// Whether it is one of our hidden files: a partial file, a folder of segments, or a record.
pub(crate) fn is_our_own(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    is_partial(path)
        || [SEGMENTS_PREFIX, RECORD_PREFIX].iter().any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// Deletes what a killed process left half written. A live one holds its files locked.
pub(crate) fn sweep(folder: &Path) {
    let paths = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for path in paths.filter(|path| is_partial(path)) {
        // A file is empty for the moment between being made and being locked.
        let is_stale =
            |file: File| file.metadata().is_ok_and(|about| about.len() > 0) && file.try_lock().is_ok();
        if File::options().write(true).open(&path).is_ok_and(is_stale) {
            let _ = std::fs::remove_file(path);
        }
    }
}

/// A file being written. It takes its name only on [`Self::commit`]; dropped, it leaves nothing.
/// Standard output (`-`), pipes and devices are written directly.
pub(crate) struct Output {
    writer: BufWriter<Box<dyn Write>>,
    /// The partial file, its name, and where it is to go.
    pending: Option<(File, PathBuf, Destination)>,
    /// Some encoders write their last bytes while being dropped, and keep quiet if that fails.
    failure: Option<io::Error>,
}

impl Output {
    pub fn create(destination: &Destination) -> io::Result<Self> {
        let mut pending = None;
        let writer: Box<dyn Write> = if destination.path == Path::new("-") {
            Box::new(io::stdout())
        } else if destination.is_stream() {
            Box::new(File::options().write(true).open(&destination.path)?)
        } else {
            let path = destination.target()?;
            let mut files = partial_files();
            // It is opened by hand, so that it gets the result's permissions and errors name no temporary file.
            let readers = destination.early_readers();
            let open = |path: &Path| readers.create_file(path);
            let made = tempfile::Builder::new()
                .prefix(PARTIAL_PREFIX)
                .suffix(PARTIAL_SUFFIX)
                .make_in(path.parent().unwrap_or(&path), open);
            let (file, partial) = made?.into_parts();
            let _ = file.lock();
            // One byte, soon overwritten, tells `sweep` that the lock has been taken.
            file.set_len(1)?;
            pending = Some((file.try_clone()?, partial.to_path_buf(), destination.clone()));
            files.push(partial);
            Box::new(file)
        };
        Ok(Self { writer: BufWriter::with_capacity(1 << 18, writer), pending, failure: None })
    }

    /// The first write that failed, if any did.
    pub fn check(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.check()?;
        self.writer.flush()?;
        let Some((file, _, destination)) = &self.pending else { return Ok(()) };
        // Some file systems report a full disk only now.
        file.sync_data()?;
        destination.accept(&self.take_partial().ok_or(io::ErrorKind::NotFound)?)
    }

    fn take_partial(&self) -> Option<TempPath> {
        let (_, partial, _) = self.pending.as_ref()?;
        partial_files().extract_if(.., |other| **other == **partial).next()
    }

    fn remember<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            kind => {
                self.failure.get_or_insert(error);
                kind.into()
            }
        })
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.writer.write(bytes);
        self.remember(result)
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.writer.flush();
        self.remember(result)
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        drop(self.take_partial());
    }
}

/// The place that an encoder's bytes go to.
pub(crate) enum Sink<'a> {
    File(&'a Destination),
    /// The bytes go into memory, and errors name this path.
    Memory(&'a Path, &'a mut Vec<u8>),
}

impl Sink<'_> {
    pub fn fill(self, write: impl FnOnce(&mut dyn Write) -> Result<(), Cause>) -> crate::Result<()> {
        let (path, written) = match self {
            Self::Memory(name, bytes) => (name, write(bytes)),
            Self::File(destination) => {
                destination.prepare()?;
                let whole = |mut output: Output| {
                    let written = write(&mut output);
                    // A full disk says more than an encoder's account of it.
                    output.check()?;
                    written.and_then(|()| Ok(output.commit()?))
                };
                (&*destination.path, Output::create(destination).map_err(Cause::from).and_then(whole))
            }
        };
        // An error of our own is the input's or the device's, not this file's.
        written.map_err(|cause| {
            cause.downcast::<Error>().map_or_else(|cause| Error::file(path, cause), |error| *error)
        })
    }
}

/// `bytes` may not be empty.
pub(crate) fn write_whole(destination: impl Into<Destination>, bytes: &[u8]) -> io::Result<()> {
    let mut file = Output::create(&destination.into())?;
    let _ = file.write_all(bytes); // Reported by `commit`.
    file.commit()
}

/// Writes `bytes` to `path`, so that the file appears whole or not at all.
pub fn write_file(path: &Path, bytes: &[u8]) -> crate::Result<()> {
    write_whole(path, bytes).map_err(|error| crate::Error::file(path, error))
}

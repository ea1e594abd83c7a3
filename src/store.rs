//! Files that appear whole or not at all, and the cache built on them.

use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

use crate::Error;
use crate::destination::Destination;

const PARTIAL_PREFIX: &str = ".vkupscale-";
/// Of the folders that hold an unfinished video's segments.
pub(crate) const SEGMENTS_PREFIX: &str = ".vkupscale-segments-";
const PARTIAL_SUFFIX: &str = ".partial";

/// Every partial file of this process. Dropping one deletes it.
fn partial_files() -> MutexGuard<'static, Vec<TempPath>> {
    static FILES: Mutex<Vec<TempPath>> = Mutex::new(Vec::new());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes all that is half written, and ends the process.
pub(crate) fn abandon_and_exit(status: i32) -> ! {
    let mut files = partial_files();
    files.clear();
    std::process::exit(status)
}

pub(crate) fn is_partial(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| name.starts_with(PARTIAL_PREFIX) && name.ends_with(PARTIAL_SUFFIX))
}

/// A partial file, or a folder of segments.
pub(crate) fn is_unfinished(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    is_partial(path) || name.starts_with(SEGMENTS_PREFIX.as_bytes())
}

/// What is directly in a folder and `is_wanted`, by name.
pub(crate) fn files_in(folder: &Path, is_wanted: fn(&Path) -> bool) -> crate::Result<Vec<PathBuf>> {
    let listed = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut files = listed.map_err(|error| Error::file(folder, error))?;
    files.retain(|path| is_wanted(path));
    files.sort();
    Ok(files)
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
            // Opened by hand, so that it gets ordinary permissions and errors name no temporary file.
            let open = |path: &Path| File::options().write(true).create_new(true).open(path);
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

/// `bytes` may not be empty.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = Output::create(&path.into())?;
    let _ = file.write_all(bytes); // Reported by `commit`.
    file.commit()
}

/// Fixed, because an interrupted video's folder names its models by it.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = siphasher::sip::SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Something that saves time when it is there, and is made again when it is missing or damaged.
pub(crate) struct CacheEntry(Option<PathBuf>);

impl CacheEntry {
    pub fn named(name: &str) -> Self {
        let chosen = std::env::var_os("VKUPSCALE_CACHE_DIR").map(PathBuf::from);
        let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("vkupscale")));
        Self(folder.map(|folder| folder.join(name)))
    }

    pub fn load(&self) -> Option<Vec<u8>> {
        let stored = std::fs::read(self.0.as_ref()?).ok()?;
        // Drivers may crash on a damaged pipeline cache, so it never reaches them.
        let (contents, checksum) = stored.split_last_chunk()?;
        (hash(contents).to_le_bytes() == *checksum).then(|| contents.to_vec())
    }

    /// A cache that cannot be written costs only time, so failure is not reported.
    pub fn save(&self, contents: &[u8]) {
        let _ = self.try_save(contents);
    }

    pub fn try_save(&self, contents: &[u8]) -> crate::Result<()> {
        let nowhere = || Error::file(Path::new("the cache"), "it has no folder; set VKUPSCALE_CACHE_DIR");
        let path = self.0.as_ref().ok_or_else(nowhere)?;
        let _ = path.parent().map(std::fs::create_dir_all);
        write_whole(path, &[contents, &hash(contents).to_le_bytes()].concat())
            .map_err(|error| Error::file(path, error))
    }
}

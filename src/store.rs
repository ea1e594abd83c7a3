//! Files that appear whole or not at all, and the cache built on them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file being written. It takes its name only on [`Self::commit`]; dropped, it leaves nothing.
pub(crate) struct PendingFile {
    file: BufWriter<NamedTempFile>,
    path: PathBuf,
}

impl PendingFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(Path::new(""));
        // Opened by hand, so that it gets ordinary permissions and errors name no temporary file.
        let open = |path: &Path| std::fs::File::options().write(true).create_new(true).open(path);
        let file = tempfile::Builder::new().prefix(".vkupscale-").suffix(".partial").make_in(folder, open)?;
        Ok(Self { file: BufWriter::with_capacity(1 << 18, file), path: path.to_owned() })
    }

    pub fn commit(self) -> io::Result<()> {
        self.file.into_inner()?.persist(&self.path)?;
        Ok(())
    }
}

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = PendingFile::create(path)?;
    file.write_all(bytes)?;
    file.commit()
}

/// Good for cache keys only: it may change between builds.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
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
        if let Some(path) = &self.0 {
            let _ = path.parent().map(std::fs::create_dir_all);
            let _ = write_whole(path, &[contents, &hash(contents).to_le_bytes()].concat());
        }
    }
}

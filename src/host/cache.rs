//! What saves time when it is there, and is made again when it is missing or damaged.

use std::hash::{Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::Error;

/// Fixed, because an interrupted video's folder names its models by it.
pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = siphasher::sip::SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish()
}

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
        let write = || {
            let folder = path.parent().unwrap_or(path);
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&[contents, &hash(contents).to_le_bytes()].concat())?;
            file.persist(path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error| Error::file(path, error))
    }
}

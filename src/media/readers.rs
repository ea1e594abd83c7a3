//! Who may read a file. Nothing that is made from an input may have more readers than it has.
//!
//! On Windows a new file takes the access rules of its folder, and all of this does nothing.

use std::fs::{self, File};
use std::io;
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(unix), expect(dead_code))]
pub(crate) enum Readers {
    #[default]
    Everyone,
    /// The owner, and the group with this id.
    Group(u32),
    Owner,
}

impl Readers {
    /// `-` is standard input. A pipe, a device and a missing file restrict nobody.
    pub fn of(path: &Path) -> Self {
        let of_input = || same_file::Handle::stdin()?.as_file().metadata();
        let about = if path == "-" { of_input() } else { fs::metadata(Path::new(".").join(path)) };
        about
            .ok()
            .filter(|about| about.is_file() || about.is_dir())
            .map_or(Self::Everyone, |about| system::readers(&about))
    }

    /// Those who are among both.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Everyone, only) | (only, Self::Everyone) => only,
            _ if self == other => self,
            _ => Self::Owner,
        }
    }

    /// Makes a file that must not exist yet.
    pub fn create_file(self, path: &Path) -> io::Result<File> {
        let file = system::file_options(self).write(true).create_new(true).open(path)?;
        system::admit_group(self, path, 0o640);
        Ok(file)
    }

    /// Makes a folder in one that exists. A folder that is there already is left as it is.
    pub fn create_folder(self, path: &Path) -> io::Result<()> {
        match system::folder_builder(self).create(path) {
            Err(_) if path.is_dir() => Ok(()),
            made => made.map(|()| system::admit_group(self, path, 0o750)),
        }
    }

    /// Takes all rights to `path` from everybody else.
    pub fn restrict(self, path: &Path) {
        system::restrict(self, path);
    }
}

/// Changing a mode fails on file systems that have none, and that is no reason to lose a result.
#[cfg(unix)]
mod system {
    use std::fs::{self, DirBuilder, Metadata, OpenOptions, Permissions};
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown};
    use std::path::Path;

    use super::Readers;

    pub fn readers(about: &Metadata) -> Readers {
        let needed = if about.is_dir() { 0o5 } else { 0o4 };
        match [3, 0].map(|shift| about.mode() >> shift & needed == needed) {
            [true, true] => Readers::Everyone,
            [true, false] => Readers::Group(about.gid()),
            [false, _] => Readers::Owner,
        }
    }

    pub fn file_options(readers: Readers) -> OpenOptions {
        OpenOptions::new().mode(if readers == Readers::Everyone { 0o666 } else { 0o600 }).clone()
    }

    pub fn folder_builder(readers: Readers) -> DirBuilder {
        let mut builder = DirBuilder::new();
        builder.mode(if readers == Readers::Everyone { 0o777 } else { 0o700 });
        builder
    }

    /// A new file has its maker's group, so it gets `mode` only once it has the right one.
    pub fn admit_group(readers: Readers, path: &Path, mode: u32) {
        if let Readers::Group(group) = readers {
            let _ = chown(path, None, Some(group))
                .and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode)));
        }
    }

    pub fn restrict(readers: Readers, path: &Path) {
        let Ok(about) = fs::metadata(path) else { return };
        let barred = match readers {
            Readers::Everyone => return,
            Readers::Group(group) if group == about.gid() => 0o007,
            _ => 0o077,
        };
        let _ = fs::set_permissions(path, Permissions::from_mode(about.mode() & !barred));
    }
}

#[cfg(not(unix))]
mod system {
    use std::fs::{DirBuilder, Metadata, OpenOptions};
    use std::path::Path;

    use super::Readers;

    pub fn readers(_: &Metadata) -> Readers {
        Readers::Everyone
    }

    pub fn file_options(_: Readers) -> OpenOptions {
        OpenOptions::new()
    }

    pub fn folder_builder(_: Readers) -> DirBuilder {
        DirBuilder::new()
    }

    pub fn admit_group(_: Readers, _: &Path, _: u32) {}

    pub fn restrict(_: Readers, _: &Path) {}
}

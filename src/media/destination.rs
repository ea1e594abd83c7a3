//! Where a result goes, and the inputs that it must never replace.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use file_id::{FileId, get_file_id};
use same_file::Handle;

use super::readers::Readers;
use super::record::{Origin, Record};

const NEVER_REPLACED: &str = "an input is never replaced";

/// Files by their identity, which no link, mount or spelling of a path can disguise.
#[derive(Default)]
pub(crate) struct Inputs {
    files: HashSet<FileId>,
    standard_input: Option<Handle>,
}

impl Inputs {
    /// `-` is standard input.
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Arc<Self> {
        let mut inputs = Self::default();
        for path in paths {
            if path == "-" {
                inputs.standard_input = Handle::stdin().ok();
            } else {
                inputs.files.extend(get_file_id(path));
            }
        }
        Arc::new(inputs)
    }

    fn include(&self, path: &Path) -> bool {
        let is_standard_input = |input: &Handle| Handle::from_path(path).is_ok_and(|own| own == *input);
        path.is_file()
            && (get_file_id(path).is_ok_and(|id| self.files.contains(&id))
                || self.standard_input.as_ref().is_some_and(is_standard_input))
    }
}

/// `-` is standard output.
#[derive(Clone)]
pub(crate) struct Destination {
    pub path: PathBuf,
    /// The date that the file is given, if not today's.
    pub modified: Option<SystemTime>,
    /// What the file's record is to say, if it gets one.
    pub origin: Option<Arc<Origin>>,
    /// Who may read the inputs that it is made from.
    pub input_readers: Readers,
    /// Who may read each of the input's folders that the output's mirror, from the innermost outwards.
    pub mirrored: Vec<Readers>,
    inputs: Arc<Inputs>,
}

impl From<&Path> for Destination {
    fn from(path: &Path) -> Self {
        Self::sparing(path, &Arc::default())
    }
}

impl Destination {
    pub fn sparing(path: &Path, inputs: &Arc<Inputs>) -> Self {
        let (path, input_readers, inputs) = (path.into(), Readers::Everyone, inputs.clone());
        Self { path, modified: None, origin: None, input_readers, mirrored: Vec::new(), inputs }
    }

    /// Another file of the same job.
    pub fn with_path(&self, path: PathBuf) -> Self {
        Self { path, ..self.clone() }
    }

    /// Standard output, a pipe or a device, which are written directly.
    pub fn is_stream(&self) -> bool {
        self.path == Path::new("-") || self.path.exists() && !self.path.is_file()
    }

    pub fn is_input(&self) -> bool {
        self.inputs.include(&self.path)
    }

    /// A link stays a link, and what it points to is replaced.
    pub fn target(&self) -> io::Result<PathBuf> {
        self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))
    }

    /// Finds now what would keep a finished file from taking this name.
    pub fn check(&self) -> io::Result<()> {
        if let Some(why) = windows_objection(&self.path).filter(|_| cfg!(windows)) {
            return Err(io::Error::other(why));
        }
        match std::fs::symlink_metadata(&self.path) {
            _ if self.is_stream() => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ if self.is_input() => Err(io::Error::other(NEVER_REPLACED)),
            // Renaming would replace it all the same.
            _ if std::fs::metadata(&self.path).is_ok_and(|file| file.permissions().readonly()) => {
                Err(io::Error::other("it is write-protected, so it was not replaced"))
            }
            _ => Ok(()),
        }
    }

    /// Each of its folders that mirrors one of the input's, with who may read that.
    fn mirrors(&self) -> Vec<(&Path, Readers)> {
        self.path.ancestors().skip(1).zip(self.mirrored.iter().copied()).collect()
    }

    /// Makes its folders, and checks it there.
    pub fn prepare(&self) -> crate::Result<()> {
        let is_named = |folder: &&Path| *folder != Path::new("");
        if let Some(folder) = self.path.ancestors().nth(1 + self.mirrored.len()).filter(is_named) {
            std::fs::create_dir_all(folder).map_err(|error| crate::Error::file(folder, error))?;
        }
        for (folder, readers) in self.mirrors().into_iter().rev().filter(|mirror| is_named(&mirror.0)) {
            readers.create_folder(folder).map_err(|error| crate::Error::file(folder, error))?;
        }
        self.check().map_err(|error| crate::Error::file(&self.path, error))
    }

    /// Who may read the file, and all that is made on the way to it. Its folders must exist.
    pub fn readers(&self) -> Readers {
        let (mut theirs, mut ours) = (Readers::Everyone, Readers::Everyone);
        for (folder, readers) in self.mirrors() {
            (theirs, ours) = (theirs.and(readers), ours.and(Readers::of(folder)));
        }
        // A folder that was there already may let in people whom the input's keeps out.
        if ours.and(theirs) == ours { self.input_readers } else { self.input_readers.and(theirs) }
    }

    /// The same for a file that is not finished, which must also be as private as any that it will replace.
    pub fn early_readers(&self) -> Readers {
        self.readers().and(Readers::of(&self.path))
    }

    /// Gives `finished` this name and its record. It takes the permissions of any file that had the name,
    /// as far as the input's allow.
    pub fn accept(&self, finished: &Path) -> io::Result<()> {
        self.check()?;
        let target = self.target()?;
        if let Some(time) = self.modified {
            std::fs::File::options().write(true).open(finished)?.set_modified(time)?;
        }
        if let Some(origin) = &self.origin {
            Record::attach(origin, finished, &target, self.early_readers())?;
        }
        #[cfg(unix)]
        if let Ok(replaced) = std::fs::metadata(&target) {
            use std::os::unix::fs::{MetadataExt, chown};
            // Both fail where the file system has no such thing, and the first for most users.
            let _ = chown(finished, Some(replaced.uid()), Some(replaced.gid()));
            let _ = std::fs::set_permissions(finished, replaced.permissions());
            self.readers().restrict(finished);
        }
        std::fs::rename(finished, target)
    }
}

/// Windows would send such a file to a device, hide it in another file, or give it another name.
fn windows_objection(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_string_lossy().to_uppercase();
    let (stem, _) = name.split_once('.')?;
    let is_port =
        |kind| stem.strip_prefix(kind).is_some_and(|number| matches!(number.as_bytes(), [b'1'..=b'9']));
    if ["CON", "PRN", "AUX", "NUL"].contains(&stem.trim_end()) || is_port("COM") || is_port("LPT") {
        Some("Windows keeps that name for a device")
    } else {
        (name.contains([':', '<', '>', '"', '|', '?', '*']) || name.ends_with(['.', ' ']))
            .then_some("on Windows a name may not hold : < > \" | ? or *, or end in a dot or a space")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_windows_would_not_store_as_they_are_are_known() {
        let is_refused = |name| windows_objection(Path::new(name)).is_some();
        let names = ["out/aux.png", "Com1.jpg", "nul.tar.png", "12:30.png", "a.png ", "why?.png"];
        assert!(names.into_iter().all(is_refused));
        assert!(!["aux_x3.png", "com10.png", "console.png", "NUL", "-"].into_iter().any(is_refused));
    }

    #[test]
    fn a_name_that_has_come_to_mean_an_input_is_refused_at_the_last_moment() {
        let folder = tempfile::tempdir().unwrap();
        let [input, output, finished] = ["in", "out", "finished"].map(|name| folder.path().join(name));
        std::fs::write(&input, "original").and(std::fs::write(&finished, "result")).unwrap();
        let destination = Destination::sparing(&output, &Inputs::of([input.as_path()]));
        destination.prepare().unwrap();
        std::fs::rename(&input, &output).unwrap();
        assert_eq!(destination.accept(&finished).unwrap_err().to_string(), NEVER_REPLACED);
        assert_eq!(std::fs::read(&output).unwrap(), b"original");
    }
}

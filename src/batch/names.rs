//! Finds the inputs and names every output, before any work is done.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::Target;
use super::medium::Medium;
use crate::codec::{self, Format};
use crate::video::Container;
use crate::{Error, Result, store};

pub(crate) struct Naming<'a> {
    pub output: Option<&'a Path>,
    pub format: Option<Format>,
    pub target: Target,
    pub recursive: bool,
    pub overwrite: bool,
}

/// One input, and what is to become of it.
pub(crate) struct Item {
    pub input: PathBuf,
    pub output: PathBuf,
    pub(super) medium: Medium,
    pub fate: Fate,
}

impl Item {
    pub(super) fn make_folder(&self) -> Result<()> {
        let Some(folder) = self.output.parent().filter(|folder| *folder != Path::new("")) else {
            return Ok(());
        };
        std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))
    }
}

pub(crate) enum Fate {
    Upscale,
    /// Its output is there already.
    Skip,
    Fail(Error),
}

struct Input {
    path: PathBuf,
    /// The folders between the one that was named and this file; `None` if it was named itself.
    within: Option<PathBuf>,
    problem: Option<Error>,
}

/// One spelling for all the ways to write a path, whether or not the file exists yet.
fn identity(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or(path.into());
    absolute.canonicalize().unwrap_or_else(|_| match absolute.parent().zip(absolute.file_name()) {
        Some((folder, name)) => identity(folder).join(name),
        None => absolute,
    })
}

/// Many file systems ignore case, so names that differ only in case count as one.
fn collision_key(path: &Path) -> Vec<u8> {
    let bytes = identity(path).into_os_string().into_encoded_bytes();
    String::from_utf8(bytes)
        .map_or_else(|error| error.as_bytes().to_ascii_lowercase(), |text| text.to_lowercase().into())
}

impl Naming<'_> {
    /// The same arguments give the same items in the same order, however many outputs exist by then.
    pub fn plan(&self, arguments: &[PathBuf]) -> Result<Vec<Item>> {
        let is_one_file = matches!(arguments, [only] if !only.is_dir());
        let names_folder = |path: &Path| {
            path.is_dir()
                || path
                    .as_os_str()
                    .as_encoded_bytes()
                    .last()
                    .is_some_and(|&last| std::path::is_separator(last.into()))
        };
        let output =
            self.output.or((is_one_file && arguments[0] == Path::new("-")).then_some(Path::new("-")));
        if let Some(file) = output.filter(|path| is_one_file && !names_folder(path)) {
            return Ok(vec![self.named_output(&arguments[0], file)?]);
        }
        if arguments.iter().any(|path| path == "-") {
            return Err(Error::Usage(
                "standard input must be the only input, and needs a file or `-` to go to".into(),
            ));
        }
        if let Some(file) = output.filter(|path| {
            *path == "-"
                || path.is_file()
                || !names_folder(path)
                    && (Format::of_name(path).is_some() || Container::of_name(path).is_some())
        }) {
            return Err(Error::Usage(format!(
                "several inputs need a folder to go to, and {} names a file",
                file.display()
            )));
        }

        let mut inputs = Vec::new();
        for path in arguments {
            if path.is_dir() {
                let before = inputs.len();
                self.scan(path, Path::new(""), &mut inputs);
                let hint = if self.recursive { "" } else { "; -r looks in its subfolders too" };
                let problem = (inputs.len() == before)
                    .then(|| Error::file(path, format!("the folder holds no pictures{hint}")));
                inputs.extend(problem.map(|problem| Input {
                    path: path.clone(),
                    within: None,
                    problem: Some(problem),
                }));
            } else {
                let problem = std::fs::metadata(path).err().map(|error| Error::file(path, error));
                inputs.push(Input { path: path.clone(), within: None, problem });
            }
        }
        let mut seen = HashSet::new();
        inputs.retain(|input| seen.insert(std::path::absolute(&input.path).unwrap_or_default()));
        let named: Vec<PathBuf> =
            inputs.iter().filter(|input| input.within.is_none()).map(|input| input.path.clone()).collect();
        drop_earlier_outputs(&mut inputs);
        let protected =
            named.iter().chain(inputs.iter().map(|input| &input.path)).map(|path| identity(path)).collect();
        Ok(self.derived_outputs(inputs, &protected))
    }

    fn named_output(&self, input: &Path, output: &Path) -> Result<Item> {
        let is_stream = output == "-" || output.exists() && !output.is_file();
        let medium = Medium::named(input, output, is_stream, self.format).map_err(|endings| {
            Error::Usage(format!("{}: the name must end in {endings}", output.display()))
        })?;
        let fate = if !is_stream && identity(input) == identity(output) {
            never_replaced(output)
        } else {
            Fate::Upscale
        };
        Ok(Item { input: input.into(), output: output.into(), medium, fate })
    }

    /// Links to folders are not followed, since they can form a loop.
    fn scan(&self, folder: &Path, within: &Path, inputs: &mut Vec<Input>) {
        let mut paths = match std::fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>())
        {
            Ok(paths) => paths,
            Err(error) => {
                return inputs.push(Input {
                    path: folder.into(),
                    within: None,
                    problem: Some(Error::file(folder, error)),
                });
            }
        };
        paths.sort();
        for path in paths {
            if codec::is_picture(&path) {
                inputs.push(Input { path, within: Some(within.into()), problem: None });
            } else if self.recursive
                && path.is_dir()
                && !path.is_symlink()
                && !path
                    .file_name()
                    .unwrap_or_default()
                    .as_encoded_bytes()
                    .starts_with(store::SEGMENTS_PREFIX.as_bytes())
                && self.output.map(identity) != Some(identity(&path))
            {
                self.scan(&path, &within.join(path.file_name().unwrap_or_default()), inputs);
            }
        }
    }

    fn derived_outputs(&self, inputs: Vec<Input>, protected: &HashSet<PathBuf>) -> Vec<Item> {
        let media: Vec<Medium> = inputs.iter().map(|input| Medium::like(&input.path, self.format)).collect();
        let plain = |(input, &medium): (&Input, &Medium)| {
            self.derive(input, medium, input.path.file_stem().unwrap_or_default())
        };
        let plain_names: Vec<PathBuf> = inputs.iter().zip(&media).map(plain).collect();
        let mut claims: HashMap<Vec<u8>, usize> = HashMap::new();
        plain_names.iter().for_each(|name| *claims.entry(collision_key(name)).or_default() += 1);

        let mut items = Vec::new();
        for ((input, medium), mut output) in inputs.into_iter().zip(media).zip(plain_names) {
            // Rivals for a name all keep their extension in it, and get a number if that is not enough.
            if claims[&collision_key(&output)] > 1 {
                let numbered = |number: usize| {
                    let mut stem = input.path.file_name().unwrap_or_default().to_owned();
                    stem.push(if number > 1 { format!("-{number}") } else { String::new() });
                    self.derive(&input, medium, &stem)
                };
                output = (1..)
                    .map(numbered)
                    .find(|name| !claims.contains_key(&collision_key(name)))
                    .unwrap_or_default();
                claims.insert(collision_key(&output), 1);
            }
            let fate = match input.problem {
                Some(problem) => Fate::Fail(problem),
                None if output.is_file() && !self.overwrite => Fate::Skip,
                None if protected.contains(&identity(&output)) => never_replaced(&output),
                None => Fate::Upscale,
            };
            items.push(Item { input: input.path, output, medium, fate });
        }
        items
    }

    /// In another folder a picture keeps its name; in its own it gains the target's label.
    fn derive(&self, input: &Input, medium: Medium, stem: &OsStr) -> PathBuf {
        let own_folder = input.path.parent().unwrap_or(Path::new(""));
        let folder = self
            .output
            .map_or(own_folder.into(), |root| root.join(input.within.as_deref().unwrap_or(Path::new(""))));
        let mut name = OsString::from(stem);
        if identity(&folder.join(".")) == identity(&own_folder.join(".")) {
            name.push(format!("_{}", self.target.label()));
        }
        name.push(".");
        name.push(medium.extension(&input.path));
        folder.join(name)
    }
}

fn never_replaced(path: &Path) -> Fate {
    Fate::Fail(Error::file(path, "an input is never replaced"))
}

/// Leaves out `a_x3.png` where `a.png`, or `a` with any other extension, is an input too.
fn drop_earlier_outputs(inputs: &mut Vec<Input>) {
    let bytes = |path: &Path| path.as_os_str().as_encoded_bytes().to_vec();
    let sources: HashSet<Vec<u8>> =
        inputs.iter().flat_map(|input| [bytes(&input.path), bytes(&input.path.with_extension(""))]).collect();
    inputs.retain(|input| {
        let stem = bytes(&input.path.with_extension(""));
        let mut parts = stem.rsplitn(2, |&byte| byte == b'_');
        let (true, Some(source)) = (parts.next().is_some_and(Target::is_label), parts.next()) else {
            return true;
        };
        let unnumbered = source.rsplitn(2, |&byte| byte == b'-').nth(1).filter(|name| name.contains(&b'.'));
        !sources.contains(source) && !unnumbered.is_some_and(|name| sources.contains(name))
    });
}

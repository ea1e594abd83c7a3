//! Gives each input an output's name of its own, whatever their order.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use file_id::{FileId, get_file_id};

use super::medium::Medium;
use super::scan::Found;
use super::template::JobTemplate;
use super::{Item, OutputSize};
use crate::media::video::{Excerpt, SECOND};
use crate::{Error, Result};

/// In bytes, of the folders that a name spells out.
const LONGEST_FOLDERS: usize = 64;

/// After the stem of an excerpt, which must not be taken for the whole.
pub(super) const EXCERPT_MARK: &str = "-from";

/// How much of its input's path a name holds. Rivals for a name each take the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Stem,
    Extension,
    Folders,
    Checksum,
}

/// The same for every way to reach a folder, whether or not it exists yet: the deepest part that
/// does exist, and the names below that.
type FolderKey = (Option<FileId>, Vec<Vec<u8>>);

/// Many file systems ignore case, so names that differ only in case count as one.
fn folded(name: &std::ffi::OsStr) -> Vec<u8> {
    name.to_str()
        .map_or_else(|| name.as_encoded_bytes().to_ascii_lowercase(), |text| text.to_lowercase().into())
}

/// Takes out each `new/..` whose `new` does not exist, as making the folder would.
pub(super) fn without_detours(folder: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in folder.components() {
        if part == Component::ParentDir && direct.file_name().is_some() && !direct.exists() {
            direct.pop();
        } else {
            direct.push(part);
        }
    }
    direct
}

fn folder_key(folder: &Path) -> FolderKey {
    let (mut existing, mut below) = (Path::new(".").join(folder), Vec::new());
    while !existing.exists()
        && let Some(name) = existing.file_name()
    {
        below.push(folded(name));
        existing.pop();
    }
    (get_file_id(existing).ok(), below)
}

const FIELDS: [&str; 5] = ["{name}", "{scale}", "{width}", "{height}", "{model}"];

pub(super) fn check_template(template: &str) -> Result<(), String> {
    let rest = FIELDS.iter().fold(template.to_owned(), |rest, field| rest.replace(field, "_"));
    if rest.is_empty() || rest.contains(['{', '}']) {
        Err(format!("expected a name made from {}", FIELDS.join(", ")))
    } else if rest.contains(['/', '\\']) {
        Err("a name holds no folder; that is the output's to name".into())
    } else {
        Ok(())
    }
}

/// What one input's name is derived from.
pub(super) struct Naming<'a> {
    pub input: &'a Found,
    pub medium: Medium,
    pub template: Arc<JobTemplate>,
    /// Why the name's template could not be filled in.
    pub problem: Option<Error>,
    target: OutputSize,
    /// The pieces of that template that lie around each `{name}`, filled in.
    pieces: Option<Vec<String>>,
}

impl<'a> Naming<'a> {
    pub fn new(input: &'a Found, template: Arc<JobTemplate>) -> Self {
        let medium = template.medium(&input.path);
        let item = || Item::new(&input.path, Path::new("").into(), medium, template.clone());
        let pieces = template.name.as_ref().map(|name| filled_in(name, &item())).transpose();
        let (target, problem) = (template.target(&input.path, medium), pieces.as_ref().err().cloned());
        Self { input, medium, template, problem, target, pieces: pieces.unwrap_or_default() }
    }
}

fn filled_in(template: &str, item: &Item) -> Result<Vec<String>> {
    let (job, mut values) = (item.job(), Vec::new());
    let stated = if let OutputSize::Scale(scale) = item.target { Some(scale) } else { None };
    values.extend(stated.map(|scale| ("{scale}", scale.to_string())));
    if ["{width}", "{height}"]
        .iter()
        .chain(stated.is_none().then_some(&"{scale}"))
        .any(|field| template.contains(field))
    {
        let made = job.predict(true)?;
        let scale = (made.scale * 100.0).round() / 100.0;
        values.extend([
            ("{width}", made.size.width.to_string()),
            ("{height}", made.size.height.to_string()),
            ("{scale}", scale.to_string()),
        ]);
    }
    if template.contains("{model}") {
        values.push(("{model}", job.models()?.name()));
    }
    let piece = |piece: &str| {
        values.iter().fold(piece.to_owned(), |piece, (field, value)| piece.replace(field, value))
    };
    Ok(template.split("{name}").map(piece).collect())
}

pub(super) struct Namer {
    output_folder: Option<PathBuf>,
    folders: HashMap<PathBuf, FolderKey>,
}

impl Namer {
    pub fn new(output_folder: Option<&Path>) -> Self {
        Self { output_folder: output_folder.map(without_detours), folders: HashMap::new() }
    }

    fn key(&mut self, folder: &Path) -> FolderKey {
        self.folders.entry(folder.into()).or_insert_with(|| folder_key(folder)).clone()
    }

    fn folder_for(&self, input: &Found) -> PathBuf {
        match &self.output_folder {
            Some(root) => root.join(input.within.as_deref().unwrap_or(Path::new(""))),
            None => own_folder(input).into(),
        }
    }

    pub fn stays_in_its_folder(&mut self, input: &Found) -> bool {
        self.key(&self.folder_for(input)) == self.key(own_folder(input))
    }

    /// `None` for an input that cannot be told from another.
    pub fn names(&mut self, inputs: &[Naming]) -> Vec<Option<PathBuf>> {
        let mut details = vec![Detail::Stem; inputs.len()];
        loop {
            let name = |(input, &detail)| self.name(input, detail);
            let names: Vec<PathBuf> = inputs.iter().zip(&details).map(name).collect();
            let mut claims: HashMap<_, Vec<usize>> = HashMap::new();
            for (index, name) in names.iter().enumerate() {
                let key = (self.key(name.parent().unwrap_or(name)), name.file_name().map(folded));
                claims.entry(key).or_default().push(index);
            }
            let (mut names, mut is_settled): (Vec<_>, _) = (names.into_iter().map(Some).collect(), true);
            for rivals in claims.into_values().filter(|rivals| rivals.len() > 1) {
                // One that has the name with less detail keeps it.
                let most = rivals.iter().map(|&index| details[index]).max();
                for index in rivals {
                    let next = match details[index] {
                        detail if Some(detail) != most => continue,
                        Detail::Stem => Detail::Extension,
                        Detail::Extension => Detail::Folders,
                        Detail::Folders => Detail::Checksum,
                        Detail::Checksum => {
                            names[index] = None;
                            continue;
                        }
                    };
                    (details[index], is_settled) = (next, false);
                }
            }
            if is_settled {
                return names;
            }
        }
    }

    /// In another folder a picture keeps its name; in its own it gains the target's label.
    fn name(&mut self, naming: &Naming, detail: Detail) -> PathBuf {
        let &Naming { input, medium, target, .. } = naming;
        let path = &input.path;
        let own = if detail == Detail::Stem { path.file_stem() } else { path.file_name() };
        let mut name = OsString::from(own.unwrap_or_default());
        if detail >= Detail::Folders {
            let parts = own_folder(input).components().filter(|part| matches!(part, Component::Normal(_)));
            let folders = parts.map(Component::as_os_str).collect::<Vec<_>>().join("_".as_ref());
            name.push("-");
            if detail == Detail::Folders && (1..=LONGEST_FOLDERS).contains(&folders.len()) {
                name.push(folders);
            } else {
                name.push(format!("{:08x}", crc32fast::hash(path.as_os_str().as_encoded_bytes())));
            }
        }
        if let (Some(Excerpt { start, length }), Medium::Video(_)) =
            (naming.template.options.excerpt(), medium)
        {
            let seconds = |time: i64| time as f64 / SECOND as f64;
            name.push(format!("{EXCERPT_MARK}{}s", seconds(start)));
            name.push(length.map_or(String::new(), |length| format!("-for{}s", seconds(length))));
        }
        if let Some(pieces) = &naming.pieces {
            name = Vec::from_iter(pieces.iter().map(OsString::from)).join(&name);
        } else if self.stays_in_its_folder(input) {
            name.push(format!("_{}", target.label()));
        }
        name.push(".");
        name.push(medium.extension(path));
        self.folder_for(input).join(name)
    }
}

fn own_folder(input: &Found) -> &Path {
    input.path.parent().unwrap_or(Path::new(""))
}

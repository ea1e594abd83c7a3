//! A DVD as it is on the disc, where each title is cut into files of a gigabyte.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

const SECTOR_BYTES: usize = 2048;
/// A title may start with some clear sectors, but never with so many.
const SECTORS_SEARCHED: usize = 4096;

/// Returns the number of a file that is named as a title's part. Part 0 is the title's menu.
fn part_number(path: &Path) -> Option<u8> {
    match path.file_name()?.to_ascii_uppercase().as_encoded_bytes() {
        [
            b'V',
            b'T',
            b'S',
            b'_',
            b'0'..=b'9',
            b'0'..=b'9',
            b'_',
            digit @ b'0'..=b'9',
            b'.',
            b'V',
            b'O',
            b'B',
        ] => Some(digit - b'0'),
        _ => None,
    }
}

/// Returns the name of another part of the same title.
fn sibling(path: &Path, number: u8) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!("{}{number}{}", &name[..7], &name[8..]))
}

/// Lists the files that `path` stands for: all the parts of a title if it is the first, and otherwise itself.
pub(crate) fn parts(path: &Path) -> Vec<PathBuf> {
    let later = (2..=9).filter(|_| part_number(path) == Some(1)).map(|number| sibling(path, number));
    [path.into()].into_iter().chain(later.take_while(|part| part.is_file())).collect()
}

/// Returns the first part of the title that `path` carries on, if it does.
pub(crate) fn first_part(path: &Path) -> Option<PathBuf> {
    let first = part_number(path).filter(|&number| number > 1).map(|_| sibling(path, 1))?;
    (first.is_file() && parts(&first).iter().any(|part| part == path)).then_some(first)
}

/// Lists the first part of each title, if `folder` is a `VIDEO_TS` or the disc that holds one.
pub(crate) fn titles(folder: &Path) -> Vec<PathBuf> {
    let is_named = |path: &Path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("VIDEO_TS"));
    let is_own = is_named(folder) || folder.canonicalize().is_ok_and(|real| is_named(&real));
    let within = |folder: &Path, is_wanted: &dyn Fn(&Path) -> bool| {
        crate::host::files_in(folder, is_wanted).unwrap_or_default()
    };
    let folders = if is_own { vec![folder.into()] } else { within(folder, &is_named) };
    folders.iter().flat_map(|folder| within(folder, &|path| part_number(path) == Some(1))).collect()
}

/// Fails if a VOB's packets say that they are scrambled. ffmpeg would only find them damaged.
pub(crate) fn check_not_encrypted(path: &Path) -> Result<()> {
    if !path.is_file() || !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("vob")) {
        return Ok(());
    }
    let mut start = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take((SECTORS_SEARCHED * SECTOR_BYTES) as u64).read_to_end(&mut start));
    read.map_err(|error| Error::file(path, error))?;
    let is_scrambled = |sector: &[u8]| {
        let packet = &sector[14 + usize::from(sector[13] & 7)..];
        sector.starts_with(&[0, 0, 1, 0xba])
            && matches!(packet, [0, 0, 1, 0xbd | 0xc0..=0xef, _, _, 0x90..=0xbf, ..])
    };
    match start.chunks_exact(SECTOR_BYTES).any(is_scrambled) {
        true => {
            Err(Error::file(path, "the disc is encrypted with CSS, and only an unencrypted one can be read"))
        }
        false => Ok(()),
    }
}

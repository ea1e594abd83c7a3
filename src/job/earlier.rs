//! Tells the results of earlier runs from the inputs that they lie among.

use std::collections::HashMap;
use std::path::Path;

use super::existing::has_size_for;
use super::names::{EXCERPT_MARK, Namer};
use super::{Batch, Found};
use crate::OutputSize;
use crate::media::record::Record;

/// Lists those that are results of the others, such as `a_x3.png` beside an `a.jpg` of a third its size.
pub(super) fn earlier_results(batch: &Batch, found: &[Found], namer: &mut Namer) -> Vec<usize> {
    let bytes = |path: &Path| path.as_os_str().as_encoded_bytes().to_vec();
    let inputs = || found.iter().enumerate().filter(|(_, found)| found.passed_over.is_none());
    let mut sources: HashMap<Vec<u8>, Vec<&Found>> = HashMap::new();
    for (_, found @ Found { path, .. }) in inputs() {
        sources.entry(bytes(path)).or_default().push(found);
        sources.entry(bytes(&path.with_extension(""))).or_default().push(found);
    }
    let target_of = |source: &Found| {
        batch.template(source).ok().map(|own| own.target(&source.path, own.medium(&source.path)))
    };
    let mut is_result = |input: &Found| {
        // A name of the user's own making tells nothing, and a watched folder may have lost the input.
        let is_told = |record: Record| batch.request.watch || record.origin.has_custom_name;
        if input.within.is_some()
            && namer.stays_in_its_folder(input)
            && Record::of(&input.path).is_some_and(is_told)
        {
            return Some(true);
        }
        let stem = bytes(&input.path.with_extension(""));
        let (source, label) = stem.split_at(stem.iter().rposition(|&byte| byte == b'_')?);
        let target = OutputSize::of_label(str::from_utf8(&label[1..]).ok()?)?;
        // Excerpts and rivals for a name have more after their own.
        let is_end = |&end: &usize| {
            end == source.len()
                || source[end..].starts_with(EXCERPT_MARK.as_bytes())
                || source[end] == b'-' && source[..end].contains(&b'.')
        };
        let mut ends = (0..=source.len()).rev().filter(is_end);
        let sources = ends.find_map(|end| sources.get(&source[..end]))?;
        // Whatever lies where this run would write is taken for a result, unless it was named.
        let is_in_place =
            input.within.is_some() && sources.iter().any(|source| target_of(source) == Some(target));
        let fits = |source: &&Found| has_size_for(&input.path, &source.path, target);
        Some(if namer.stays_in_its_folder(input) {
            is_in_place || sources.iter().any(|source| fits(source) != Some(false))
        } else {
            input.within.is_some() && sources.iter().any(|source| fits(source) == Some(true))
        })
    };
    inputs().filter(|(_, input)| is_result(input) == Some(true)).map(|(index, _)| index).collect()
}

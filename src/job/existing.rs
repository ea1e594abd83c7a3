//! Whether a result that is there already is the one that a job would make.

use std::collections::BTreeSet;
use std::path::Path;

use super::medium::size_of_file;
use super::{Job, Medium, OutputSize, comic};
use crate::media::picture::{self, MAX_PIXELS};
use crate::media::record::Record;
use crate::media::video::{self, Clip};
use crate::{Advice, Error, Result, Size};

const NOT_WHOLE: &str = "it is cut off or damaged";
const OTHER_SIZE: &str = "it differs from the size asked for";

impl Job {
    /// Fails with the reason, unless the output is this job's result.
    pub(super) fn check_existing(&self) -> Result<()> {
        let difference = match Record::of(&self.output.path) {
            Some(record) => self.difference_from(&record)?,
            None => self.visible_difference()?.map(String::from),
        };
        let refusal =
            |why| message!("it is there already, but {why}. It was left alone").advising(Advice::Overwrite);
        difference.map_or(Ok(()), |why| Err(Error::file(&self.output.path, refusal(why))))
    }

    /// Whether the output has a record, and is as it was when it was made.
    pub(super) fn is_untouched(&self) -> bool {
        Record::of(&self.output.path)
            .is_some_and(|own| own.result.is_in_result(&self.output.path).unwrap_or(false))
    }

    fn difference_from(&self, Record { origin, result, .. }: &Record) -> Result<Option<String>> {
        let (ours, theirs) = (self.settings(), &origin.settings);
        let names = ours.keys().chain(theirs.keys()).filter(|name| ours.get(*name) != theirs.get(*name));
        let names = Vec::from_iter(BTreeSet::from_iter(names.map(String::as_str)));
        Ok(if !names.is_empty() {
            Some(format!("its settings differ ({})", names.join(", ")))
        } else if !origin.input.is_in_inputs(&self.input_files(), self.coverage())? {
            Some(format!("it was not made from what {} now holds", self.input.display()))
        } else {
            (!result.is_in_result(&self.output.path)?).then(|| "it has been changed or cut short".into())
        })
    }

    /// Judges a result that has no record, as earlier releases and plain copies leave.
    fn visible_difference(&self) -> Result<Option<&'static str>> {
        let (input, result, target) = (&self.input, &self.output.path, self.target);
        let modified = |path| {
            std::fs::metadata(path).and_then(|file| file.modified()).map_err(|error| Error::file(path, error))
        };
        if modified(result)? < modified(input)? {
            return Ok(Some("it is older than its input"));
        }
        Ok(match self.medium {
            Medium::Video(_) => {
                let mut clip = Clip::open(input, self.options.reading(), self.options.max_pixels)?;
                if !video::is_whole(result, &clip) {
                    return Ok(Some(NOT_WHOLE));
                }
                self.options.crop.map_or(Ok(()), |crop| clip.crop(crop))?;
                let wanted = self.clip_size(&clip).size(clip.stream.size);
                (!is_about(size_of_file(result), wanted)).then_some(OTHER_SIZE)
            }
            Medium::Comic(_) if !comic::is_whole(result) => Some(NOT_WHOLE),
            Medium::Comic(_) => {
                let size = |comic| comic::first_page(comic, MAX_PIXELS).map(|page| page.frame.size());
                (!is_about(size(result).ok(), target.final_size(size(input)?))).then_some(OTHER_SIZE)
            }
            _ if !picture::is_whole(result) => Some(NOT_WHOLE),
            _ if self.options.crop.is_some() => {
                (!is_about(size_of_file(result), self.predict(true)?.size)).then_some(OTHER_SIZE)
            }
            _ => (has_size_for(result, input, target) != Some(true)).then_some(OTHER_SIZE),
        })
    }
}

/// An encoder may need an even side.
fn is_about(size: Option<Size>, wanted: Size) -> bool {
    size.is_some_and(|size| {
        size.width.abs_diff(wanted.width) <= 1 && size.height.abs_diff(wanted.height) <= 1
    })
}

/// Whether `result` is as large as `target` makes `input`. `None` if the input cannot be measured.
pub(super) fn has_size_for(result: &Path, input: &Path, target: OutputSize) -> Option<bool> {
    let (input, result) = (size_of_file(input)?, size_of_file(result));
    // A tag may turn the input.
    Some([input, input.transposed()].into_iter().any(|from| is_about(result, target.final_size(from))))
}

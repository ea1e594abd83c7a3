//! What to say of flags that were given, but change none of the results.

use super::shared::WritingArguments;
use crate::listing::{FormatChoice, Item, Medium};
use crate::picture::Format;
use crate::{Deinterlace, JobOptions};

pub(super) fn notices(writing: WritingArguments, options: &JobOptions, items: &[Item]) -> Vec<&'static str> {
    let none = |holds: &dyn Fn(&Item) -> bool| !items.is_empty() && !items.iter().any(holds);
    let writes_video = |item: &Item| matches!(item.medium, Medium::Video(_));
    let has_quality = |item: &Item| {
        item.medium == Medium::Comic(None) || item.medium.picture_format().is_some_and(Format::has_quality)
    };
    let is_in = |choice, item: &Item| match choice {
        FormatChoice::Picture(format) => item.medium.picture_format() == Some(format),
        FormatChoice::Video(container) => item.medium == Medium::Video(container),
    };
    let reshapes = options.crop.is_some()
        || options.square_pixels
        || matches!(options.deinterlace, Deinterlace::Fields | Deinterlace::Film);
    let notices = [
        (
            options.quality.is_some() && none(&has_quality),
            "--quality does nothing here: only JPEG, WebP and AVIF have it, and video has --crf",
        ),
        (
            writing.format.is_some_and(|choice| none(&|item| is_in(choice, item))),
            "-f does nothing here: it is for inputs of its kind whose output's name gives no format",
        ),
        (
            options.dpi.is_some() && none(&|item| !writes_video(item)),
            "--dpi does nothing here: it is for pictures",
        ),
        (
            (options.codec.is_some() || options.crf.is_some() || !options.encoder_options.is_empty())
                && none(&writes_video),
            "--codec, --crf and --ffmpeg-option do nothing here: they are for video",
        ),
        (
            (options.audio_codec.is_some() || options.compatible) && none(&writes_video),
            "--audio-codec and --compatible do nothing here: they are for video",
        ),
        (
            options.interpolate.is_some() && none(&Item::reads_video),
            "--interpolate does nothing here: it is for video",
        ),
        (
            options.start.or(options.duration).is_some() && none(&Item::reads_video),
            "--start and --duration do nothing here: they are for video",
        ),
        (
            reshapes && none(&Item::reads_video),
            "--crop, --square-pixels and --deinterlace do nothing here: they are for video",
        ),
        (
            options.frame_rate.is_some() && none(&Item::reads_numbered_pictures),
            "--fps does nothing here: it is for a video made from numbered pictures",
        ),
    ];
    notices.into_iter().filter_map(|(applies, notice)| applies.then_some(notice)).collect()
}

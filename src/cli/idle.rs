//! What to say of flags that were given, but change none of the results.

use crate::listing::{FormatChoice, Item, Medium};
use crate::picture::Format;
use crate::settings::Request;
use crate::{Error, OutputSize, Result, Settings};

/// Refuses flags that could change no result at all.
pub(super) fn check(flags: &Settings, request: &Request) -> Result<()> {
    match flags.get("fill").is_some()
        && !matches!(request.job.size, Some(OutputSize::Fill(..) | OutputSize::FillPrint(..)))
    {
        true => Err(Error::Usage("--fill needs a size to fill, from --fit or --print".into())),
        false => Ok(()),
    }
}

/// A preset is meant for many kinds of file, so only the `flags` are looked at.
pub(super) fn notices(flags: &Settings, request: &Request, items: &[Item]) -> Vec<String> {
    let writes_video = |item: &Item| matches!(item.medium, Medium::Video(_));
    let has_quality = |item: &Item| {
        item.medium == Medium::Comic(None) || item.medium.picture_format().is_some_and(Format::has_quality)
    };
    let has_format = |item: &Item| match item.format() {
        Some(FormatChoice::Picture(format)) => item.medium.picture_format() == Some(format),
        Some(FormatChoice::Video(container)) => item.medium == Medium::Video(container),
        None => false,
    };
    type Use<'a> = (&'a str, &'a dyn Fn(&Item) -> bool, &'a str);
    let uses: [Use; 10] = [
        ("quality", &has_quality, "only JPEG, WebP and AVIF have it, and video has --crf"),
        ("format", &has_format, "it is for inputs of its kind whose output's name gives no format"),
        (
            "name",
            &|item| request.output.as_deref() != Some(item.output()),
            "it is for names that are derived",
        ),
        ("dpi", &|item| !writes_video(item), "it is for pictures"),
        ("grey texture keep-palette key", &|item| !item.reads_video(), "it is for pictures"),
        ("dds", &|item| item.medium.picture_format() == Some(Format::Dds), "it is for DDS files"),
        ("spreads", &|item| matches!(item.medium, Medium::Comic(_)), "it is for comics"),
        ("codec crf ffmpeg-option audio-codec compatible", &writes_video, "it is for video"),
        ("interpolate start duration end square-pixels deinterlace", &Item::reads_video, "it is for video"),
        ("fps", &Item::reads_numbered_pictures, "it is for a video made from numbered pictures"),
    ];
    let mut notices = Vec::new();
    for (keys, is_for, why) in uses {
        for key in keys
            .split(' ')
            .filter(|key| flags.get(key).is_some() && !items.is_empty() && !items.iter().any(is_for))
        {
            notices.push(format!(
                "{} does nothing here: {why}",
                if key == "format" { "-f".into() } else { format!("--{key}") }
            ));
        }
    }
    notices.extend(super::shared::missing_folder(
        request.model_folder.as_deref(),
        request.model.as_deref().unwrap_or("auto".as_ref()),
    ));
    notices
}

//! Every setting: its key, how its value is read, and what it sets.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Request;
use super::numbers::*;
use super::sizes::{parse_crop, parse_paper, parse_screen};
use super::times::{parse_duration, parse_interpolation, parse_rate, parse_time};
use crate::job::globs::Globs;
use crate::job::names::check_template;
use crate::job::{FormatChoice, Spreads, Texture};
use crate::media::picture::{DdsKind, Format};
use crate::media::video::Container;
use crate::{Alpha, Deinterlace, Edge};
use Kind::{Choice, File, List, Number, Switch, Text};

type Reader = fn(&mut Request, &str) -> Result<(), String>;

pub(super) enum Kind {
    Switch(fn(&mut Request)),
    Text(Reader),
    /// It is text that a preset stores as a number where it can.
    Number(Reader),
    /// It is text that may be given many times.
    List(Reader),
    File(fn(&mut Request, PathBuf)),
    /// The function is given the place of the value among the names.
    Choice(&'static [&'static str], fn(&mut Request, usize)),
}

impl Kind {
    pub fn apply(&self, request: &mut Request, value: &OsStr) -> Result<(), String> {
        let text = || value.to_str().ok_or("it is not valid Unicode");
        match self {
            Switch(_) if value != "true" => return Err("expected true or false".into()),
            Switch(set) => set(request),
            Text(read) | Number(read) | List(read) => read(request, text()?)?,
            File(_) if value.is_empty() => return Err("it is empty".into()),
            File(set) => set(request, value.into()),
            Choice(names, set) => {
                let place = names.iter().position(|name| value.eq_ignore_ascii_case(name));
                set(request, place.ok_or_else(|| format!("expected one of {}", names.join(", ")))?)
            }
        }
        Ok(())
    }
}

const FORMATS: &[&str] = &[
    "png", "jpg", "jpeg", "webp", "avif", "tiff", "tif", "bmp", "tga", "dds", "gif", "mkv", "mp4", "mov",
    "webm", "y4m",
];

fn format(place: usize) -> Option<FormatChoice> {
    let name = Path::new("a").with_extension(FORMATS[place]);
    Format::of_name(&name).map(FormatChoice::Picture).or(Container::of_name(&name).map(FormatChoice::Video))
}

fn parse_option(text: &str) -> Result<[String; 2], String> {
    let (name, value) =
        text.split_once('=').filter(|parts| !parts.0.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok([name.into(), value.into()])
}

fn parse_variant(text: &str) -> Result<Option<crate::Variant>, String> {
    (text != "auto").then(|| text.parse().map_err(|error: crate::Error| error.to_string())).transpose()
}

/// Each file may have its own values of these.
#[rustfmt::skip]
pub(super) const FOR_A_FILE: &[(&str, Kind)] = &[
    ("model", File(|to, name| to.model = Some(name))),
    ("model-dir", File(|to, folder| to.model_folder = Some(folder))),
    ("strength", Number(|to, text| parse_share(text).map(|share| to.options.strength = share))),
    ("denoise", Number(|to, text| parse_share(text).map(|share| to.options.denoise = share))),
    ("grain", Number(|to, text| parse_grain(text).map(|levels| to.options.grain = levels))),
    ("tta", Switch(|to| to.options.average_turns = true)),

    ("scale", Number(|to, text| parse_scale(text).map(|scale| to.size.scale = Some(scale)))),
    ("width", Number(|to, text| parse_whole(text, 1..=u32::MAX).map(|side| to.size.width = Some(side)))),
    ("height", Number(|to, text| parse_whole(text, 1..=u32::MAX).map(|side| to.size.height = Some(side)))),
    ("fit", Text(|to, text| parse_screen(text).map(|size| to.size.screen = Some(size)))),
    ("print", Text(|to, text| parse_paper(text).map(|inches| to.size.paper = Some(inches)))),
    ("fill", Switch(|to| to.size.fills = true)),
    ("dpi", Number(|to, text| parse_whole(text, 1..=u16::MAX).map(|dpi| to.job.dpi = Some(dpi.into())))),
    ("crop", Text(|to, text| parse_crop(text).map(|crop| to.job.crop = Some(crop)))),

    ("name", Text(|to, text| check_template(text).map(|()| to.name = Some(text.into())))),
    ("format", Choice(FORMATS, |to, place| to.format = format(place))),
    ("quality", Number(|to, text| parse_whole(text, 1..=100).map(|quality| to.job.quality = Some(quality)))),
    ("grey", Switch(|to| to.job.grey = true)),
    ("strip", Switch(|to| to.job.strip = true)),
    ("keep-dates", Switch(|to| to.job.keep_dates = true)),
    ("max-pixels", Number(|to, text| parse_whole(text, 0..=u64::MAX).map(|most| to.job.max_pixels = most))),
    ("ignore-damage", Switch(|to| to.job.ignore_damage = true)),

    ("edge", Choice(&["clamp", "wrap"], |to, place| to.options.edge = [Edge::Clamp, Edge::Wrap][place])),
    ("alpha", Choice(&["transparency", "separate"], |to, place| {
        to.options.alpha = [Alpha::Transparency, Alpha::Separate][place]
    })),
    ("texture", Choice(&["normal"], |to, _| to.job.texture = Some(Texture::Normal))),
    ("keep-palette", Switch(|to| to.job.keep_palette = true)),
    ("key", Text(|to, text| parse_colour(text).map(|colour| to.job.key = Some(colour)))),
    ("dds", Choice(&["bc1", "bc3", "bc4", "bc5", "bc7", "rgba"], |to, place| to.job.dds = Some(DdsKind::ALL[place]))),
    ("spreads", Choice(&["split", "split-rtl", "rotate"], |to, place| {
        to.job.spreads = Some([Spreads::Split, Spreads::SplitRtl, Spreads::Rotate][place])
    })),

    ("start", Number(|to, text| parse_time(text).map(|time| to.job.start = Some(time)))),
    ("duration", Number(|to, text| parse_duration(text).map(|time| to.job.duration = Some(time)))),
    ("end", Number(|to, text| parse_time(text).map(|time| to.end = Some(time)))),
    ("interpolate", Number(|to, text| parse_interpolation(text).map(|rate| to.job.interpolate = Some(rate)))),
    ("deinterlace", Choice(&["auto", "fields", "film"], |to, place| {
        to.job.deinterlace = [Deinterlace::Auto, Deinterlace::Fields, Deinterlace::Film][place]
    })),
    ("no-deinterlace", Switch(|to| to.job.deinterlace = Deinterlace::Off)),
    ("square-pixels", Switch(|to| to.job.square_pixels = true)),
    ("fps", Number(|to, text| parse_rate(text).map(|rate| to.job.frame_rate = Some(rate)))),
    ("codec", Text(|to, text| { to.job.codec = Some(text.into()); Ok(()) })),
    ("crf", Number(|to, text| parse_decimal(text, "expected a number").map(|crf| to.job.crf = Some(crf as f32)))),
    ("audio-codec", Text(|to, text| { to.job.audio_codec = Some(text.into()); Ok(()) })),
    ("compatible", Switch(|to| to.job.compatible = true)),
    ("ffmpeg-option", List(|to, text| parse_option(text).map(|option| to.job.encoder_options.push(option)))),
    ("segment-seconds", Number(|to, text| parse_whole(text, 0..=u32::MAX).map(|most| to.job.segment_seconds = most))),
];

/// A whole run has one value of each of these.
#[rustfmt::skip]
pub(super) const FOR_A_RUN: &[(&str, Kind)] = &[
    ("output", File(|to, path| to.output = Some(path))),
    ("overwrite", Switch(|to| to.overwrite = true)),
    ("recursive", Switch(|to| to.recursive = true)),
    ("videos", Switch(|to| to.videos = true)),
    ("exclude", List(|to, text| Globs::new([text]).map(|_| to.exclude.push(text.into())))),
    ("watch", Switch(|to| to.watch = true)),
    ("dry-run", Switch(|to| to.dry_run = true)),
    ("shard", Text(|to, text| parse_shard(text).map(|shard| to.shard = shard))),
    ("jobs", Number(|to, text| parse_jobs(text).map(|count| to.jobs = Some(count)))),
    ("device", Number(|to, text| { to.devices = text.split(',').flat_map(str::parse).collect(); Ok(()) })),
    ("variant", Text(|to, text| parse_variant(text).map(|variant| to.options.variant = variant))),
    ("tile", Number(|to, text| {
        text.split(',').map(|side| parse_whole(side, 0..=u32::MAX)).collect::<Result<_, _>>().map(|sides| to.tiles = sides)
    })),
    ("max-device-memory", Text(|to, text| parse_bytes(text).map(|bytes| to.max_device_memory = Some(bytes)))),
];

/// Each line lists ways to say one thing, of which only one can hold. A way may take several keys.
pub(super) const RIVALS: &[&[&[&str]]] = &[
    &[&["scale"], &["width", "height"], &["fit"], &["print"]],
    &[&["duration"], &["end"]],
    &[&["deinterlace"], &["no-deinterlace"]],
];

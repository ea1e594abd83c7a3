//! The flags for the library's settings, with their help.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, PossibleValue, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};

use super::shared::model_guide;
use crate::settings::Takes;
use crate::{Error, Preset, Result, Settings, Variant};

/// Each flag has its key with any letter before it, the name of its value, and its help.
#[rustfmt::skip]
const GROUPS: &[(&str, &[[&str; 3]])] = &[
    ("Model", &[
        ["n model", "MODEL", "A model file, a name from `vkupscale models`, or one of these. A,B runs A and then B"],
        ["m model-dir", "FOLDER", "Where a model is looked for first [default: models]"],
        ["strength", "0..1", "How much of the model's effect to keep"],
        ["denoise", "0..1", "How much of the input's noise the model may remove"],
        ["grain", "N", "Add film grain of so many levels, such as 4"],
        ["x tta", "", "Average eight flips and turns: cleaner, and far slower"],
    ]),
    ("Size", &[
        ["s scale", "N", "So many times larger, as 2 or 2.5 [default: 3, or the model's]"],
        ["width", "N", "So many pixels across"],
        ["height", "N", "So many pixels down; with --width it is stretched"],
        ["fit", "WxH", "As large as fits in 1920x1080, 4K or the like"],
        ["print", "SIZE", "As large as fits on A4, 15x10cm, 6x4in or the like"],
        ["fill", "", "Cover that size, and cut the overhang evenly"],
        ["dpi", "N", "The pixels an inch to print with [default: 300]"],
        ["crop", "W:H:X:Y", "Keep only this part; `auto` cuts off bars"],
    ]),
    ("Output", &[
        ["o output", "PATH", "A file, a folder, or `-` [default: NAME_x3.EXT beside it]"],
        ["name", "TEMPLATE", "Names from {name}, {model}, {scale}, {width} and {height}"],
        ["f format", "FORMAT", "png, jpg, webp, avif, tiff, bmp, tga, dds, gif, mkv, mp4…"],
        ["quality", "1..100", "For JPEG, AVIF and WebP [default: 92, 80, no loss]"],
        ["grey", "", "Store pictures as grey"],
        ["strip", "", "Leave out tags of place, time, people and devices"],
        ["keep-dates", "", "Give each result its input's date"],
        ["overwrite", "", "Replace results that are there already"],
        ["max-pixels", "N", "Refuse larger pictures [default: 2000000000]"],
        ["ignore-damage", "", "Finish a damaged video or comic"],
    ]),
    ("Folders", &[
        ["r recursive", "", "Look in subfolders too, and mirror them"],
        ["videos", "", "Take videos as well as pictures"],
        ["exclude", "GLOB", "Leave these out; may be repeated"],
        ["dry-run", "", "List what would be made, and write nothing"],
        ["watch", "", "Keep running, and upscale what arrives"],
        ["shard", "I/N", "Do only one of N parts of the files, or of one video"],
        ["j jobs", "N", "Pictures to work on at once [default: one a core]"],
    ]),
    ("Textures and comics", &[
        ["edge", "HOW", "`clamp`, or `wrap` for a texture that repeats"],
        ["alpha", "HOW", "`transparency`, or `separate` for unrelated channels"],
        ["texture", "KIND", "`normal` keeps a normal map's vectors at unit length"],
        ["keep-palette", "", "Keep an indexed picture's palette"],
        ["key", "COLOUR", "The colour that stands for transparency, as '#ff00ff'"],
        ["dds", "KIND", "Write DDS as bc1, bc3, bc4, bc5, bc7 or rgba"],
        ["spreads", "HOW", "For double pages: split, split-rtl or rotate"],
    ]),
    ("Video", &[
        ["start", "TIME", "Where an excerpt starts, as 90 or 1:30.5"],
        ["duration", "TIME", "How long it lasts"],
        ["end", "TIME", "Or where it ends"],
        ["interpolate", "RATE", "Make the frames in between, as 60 or 2x"],
        ["deinterlace", "HOW", "`auto`, `fields` for all frames, or `film` for telecine"],
        ["no-deinterlace", "", "Take interlaced frames as they are"],
        ["square-pixels", "", "Store it in the shape that it has on screen"],
        ["fps", "RATE", "The rate of numbered pictures [default: 25]"],
        ["compatible", "", "Make an MP4 that any browser or phone plays"],
        ["codec", "NAME", "An ffmpeg encoder [default: libx264 or the like]"],
        ["crf", "N", "Its quality; lower is better [default: 18 to 28]"],
        ["audio-codec", "NAME", "An encoder for the sound, `copy` or `none`"],
        ["ffmpeg-option", "K=V", "An option for the encoder; may be repeated"],
        ["segment-seconds", "N", "The most work that an interruption costs [default: 60]"],
    ]),
    ("Device", &[
        ["g device", "DEVICE", "`cpu`, or one from `vkupscale devices`; several with commas"],
        ["variant", "NAME", "Which GPU program runs the model [default: the fastest]"],
        ["t tile", "N", "Work in squares of so many pixels a side"],
        ["max-device-memory", "SIZE", "The most GPU memory to use, as 2G"],
    ]),
];

/// These are the flags that `compare` takes. It has its own for the models and the output.
const FOR_COMPARING: &str = "model-dir strength denoise grain tta scale width height fit print fill dpi crop quality \
    grey overwrite max-pixels edge alpha texture key start deinterlace no-deinterlace device tile max-device-memory";

/// Lets the library check a flag's value.
#[derive(Clone)]
struct Checked(&'static str);

impl TypedValueParser for Checked {
    type Value = OsString;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
    ) -> Result<OsString, clap::Error> {
        let key = self.0;
        let check = move |value: OsString| Settings::default().set(key, &value).map(|()| value);
        OsStringValueParser::new().try_map(check).parse_ref(command, flag, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        match (self.0, Settings::takes(self.0)) {
            ("variant", _) => {
                Some(Box::new(["auto"].into_iter().chain(Variant::all().map(Variant::name)).map(Into::into)))
            }
            (_, Ok(Takes::One(names @ [_, ..]))) => Some(Box::new(names.iter().map(Into::into))),
            _ => None,
        }
    }
}

fn flag(&[names, value, help]: &[&'static str; 3]) -> Arg {
    let (letter, key) = names.split_once(' ').unwrap_or(("", names));
    let help = if key == "model" { format!("{help}\n{}", model_guide()) } else { help.into() };
    let flag = Arg::new(key)
        .long(key)
        .short(letter.chars().next())
        .help(help)
        .conflicts_with_all(Settings::rivals(key));
    let valued = |flag: Arg| flag.value_name(value).value_parser(Checked(key)).hide_possible_values(true);
    match Settings::takes(key).expect("each flag is a setting") {
        Takes::Truth => flag.action(ArgAction::SetTrue).aliases((key == "grey").then_some("gray")),
        Takes::Many => valued(flag).action(ArgAction::Append),
        Takes::One(_) if ["output", "model-dir"].contains(&key) => {
            valued(flag).value_hint(ValueHint::AnyPath)
        }
        Takes::One(_) => valued(flag).allow_hyphen_values(key == "device"),
    }
}

/// The settings that a command line states, and the preset that they are laid over.
pub(super) struct Flags<const IS_FOR_COMPARING: bool = false> {
    pub settings: Settings,
    preset: Option<PathBuf>,
}

impl<const IS_FOR_COMPARING: bool> Flags<IS_FOR_COMPARING> {
    fn all() -> impl Iterator<Item = Arg> {
        let flags = GROUPS
            .iter()
            .flat_map(|(heading, flags)| flags.iter().map(|own| flag(own).help_heading(*heading)));
        flags.filter(|flag| Self::has(flag.get_id().as_str()))
    }

    fn has(key: &str) -> bool {
        !IS_FOR_COMPARING || FOR_COMPARING.split_whitespace().any(|own| own == key)
    }

    pub fn preset(&self) -> Result<Preset> {
        Ok(self
            .preset
            .as_ref()
            .map(Preset::load)
            .transpose()?
            .unwrap_or_default()
            .overridden_by(&self.settings))
    }
}

impl<const IS_FOR_COMPARING: bool> clap::Args for Flags<IS_FOR_COMPARING> {
    fn augment_args(command: Command) -> Command {
        let preset =
            Arg::new("preset").long("preset").value_name("NAME").value_parser(value_parser!(PathBuf));
        command.args(Self::all()).arg(
            preset.help("Use stored settings, by their name or their .toml file").help_heading("Presets"),
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const IS_FOR_COMPARING: bool> clap::FromArgMatches for Flags<IS_FOR_COMPARING> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (mut settings, flags) = (Settings::default(), Vec::from_iter(Self::all()));
        let keys = flags.iter().map(|flag| flag.get_id().as_str());
        let given =
            keys.filter(|key| matches.value_source(key) == Some(clap::parser::ValueSource::CommandLine));
        let mut values =
            given.flat_map(|key| matches.get_raw(key).into_iter().flatten().map(move |value| (key, value)));
        let refusal = |error: Error| clap::Error::raw(clap::error::ErrorKind::ValueValidation, error);
        values.try_for_each(|(key, value)| settings.set(key, value)).map_err(refusal)?;
        Ok(Self { settings, preset: matches.get_one("preset").cloned() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|read| *self = read)
    }
}

//! What the side panel chooses: everything that decides a result's bytes and its place.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::storage::StoredPath;
use crate::listing::FormatChoice;
use crate::picture::Format;
use crate::video::Container;
use crate::{Deinterlace, Result, Settings};

pub(super) const SCALES: RangeInclusive<f64> = 1.0..=64.0;
pub(super) const SIDES: RangeInclusive<u32> = 1..=1_000_000;
pub(super) const PAPER_SIDES: RangeInclusive<f64> = 0.1..=1000.0;
pub(super) const DPIS: RangeInclusive<u16> = 10..=2400;
/// These settings mean nothing to a picture, and the next nothing to a video.
const FOR_VIDEO: [&str; 11] = [
    "start",
    "duration",
    "end",
    "interpolate",
    "fps",
    "codec",
    "crf",
    "audio-codec",
    "compatible",
    "ffmpeg-option",
    "segment-seconds",
];
const FOR_PICTURES: [&str; 6] = ["grey", "texture", "keep-palette", "key", "dds", "spreads"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Sizing {
    Scale,
    Width,
    Fit,
    Print,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Cm,
    In,
}

impl Unit {
    pub fn name(self) -> &'static str {
        if self == Self::Cm { "cm" } else { "in" }
    }

    pub fn to_an_inch(self) -> f64 {
        if self == Self::Cm { 2.54 } else { 1.0 }
    }
}

/// Each way of sizing keeps its own figures, so that trying another loses none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Choices {
    /// The model's name or file, as [`crate::ModelSet::find`] takes it.
    pub model: StoredPath,
    /// A second model, which takes the first one's result.
    pub then: Option<StoredPath>,
    pub strength: f32,
    pub sizing: Sizing,
    /// `None` is the model's own.
    pub scale: Option<f64>,
    pub width: u32,
    pub fit: [u32; 2],
    pub paper: [f64; 2],
    pub unit: Unit,
    pub dpi: u16,
    /// `None` is the input's own, here and in the next.
    pub format: Option<Format>,
    pub container: Option<Container>,
    pub quality: Option<u8>,
    /// `None` is beside each input.
    pub folder: Option<StoredPath>,
    pub deinterlace: Deinterlace,
    pub crops_bars: bool,
    pub square_pixels: bool,
    /// All that has no field here, by a preset's keys. It wins over the fields.
    pub more: Settings,
}

impl Default for Choices {
    fn default() -> Self {
        Self {
            model: StoredPath("auto".into()),
            then: None,
            strength: 1.0,
            sizing: Sizing::Scale,
            scale: None,
            width: 1920,
            fit: [1920, 1080],
            paper: [15.0, 10.0],
            unit: Unit::Cm,
            dpi: 300,
            format: None,
            container: None,
            quality: None,
            folder: None,
            deinterlace: Deinterlace::Auto,
            crops_bars: false,
            square_pixels: false,
            more: Settings::default(),
        }
    }
}

impl Choices {
    /// Whether the controls could have chosen it.
    pub fn is_sound(&self) -> bool {
        (0.0..=1.0).contains(&self.strength)
            && self.scale.is_none_or(|scale| scale >= 1.0)
            && [self.width, self.fit[0], self.fit[1]].iter().all(|side| SIDES.contains(side))
            && self.paper.iter().all(|side| PAPER_SIDES.contains(side))
            && DPIS.contains(&self.dpi)
            && self.quality.is_none_or(|quality| (1..=100).contains(&quality))
    }

    /// Whether the size is a screen or a sheet, which can be filled.
    pub fn is_box(&self) -> bool {
        matches!(self.sizing, Sizing::Fit | Sizing::Print) || self.has_stated_size()
    }

    /// Whether a preset has stated the size in a way that the controls cannot.
    pub fn has_stated_size(&self) -> bool {
        self.more.get("height").is_some()
    }

    /// Gives one of `more` a value that a control has made, or takes it away.
    pub fn put(&mut self, key: &str, value: Option<impl ToString>) {
        match value {
            Some(value) => self.more.set(key, value.to_string()).expect("a control makes only sound values"),
            None => self.more.remove(key),
        }
    }

    pub fn format_for(&self, is_video: bool) -> Option<FormatChoice> {
        if is_video {
            self.container.map(FormatChoice::Video)
        } else {
            self.format.map(FormatChoice::Picture)
        }
    }

    /// Returns them as the command line would state them for a video, or for any other file.
    pub fn settings(&self, is_video: bool) -> Result<Settings> {
        let (mut settings, mut model) = (Settings::default(), self.model.as_os_str().to_owned());
        model.extend(self.then.iter().flat_map(|then| [",".as_ref(), then.as_os_str()]));
        settings.set("model", model)?;
        self.folder.iter().try_for_each(|folder| settings.set("output", &**folder))?;
        let ([width, height], [one, other]) = (self.fit, self.paper);
        let size = match self.sizing {
            Sizing::Scale => self.scale.map(|scale| ("scale", scale.to_string())),
            Sizing::Width => Some(("width", self.width.to_string())),
            Sizing::Fit => Some(("fit", format!("{width}x{height}"))),
            Sizing::Print => Some(("print", format!("{one}x{other}{}", self.unit.name()))),
        };
        let format = if is_video {
            self.container.map(Container::extension)
        } else {
            self.format.map(Format::extension)
        };
        let fields = match self.deinterlace {
            Deinterlace::Fields => Some(("deinterlace", "fields")),
            Deinterlace::Film => Some(("deinterlace", "film")),
            Deinterlace::Off => Some(("no-deinterlace", "true")),
            _ => None,
        };
        let for_video = [
            fields,
            self.crops_bars.then_some(("crop", "auto")),
            self.square_pixels.then_some(("square-pixels", "true")),
        ];
        let stated = [
            size,
            (self.sizing == Sizing::Print).then(|| ("dpi", self.dpi.to_string())),
            (self.strength < 1.0).then(|| ("strength", self.strength.to_string())),
            format.map(|format| ("format", format.into())),
            self.quality.map(|quality| ("quality", quality.to_string())),
        ];
        let for_video =
            for_video.into_iter().flatten().filter(|_| is_video).map(|(key, value)| (key, value.into()));
        stated
            .into_iter()
            .flatten()
            .chain(for_video)
            .try_for_each(|(key, value)| settings.set(key, value))?;
        let applies = |key: &str| match key {
            "fill" => self.is_box(),
            // A video's bars have a control of their own.
            "crop" => !is_video || self.more.get(key) != Some("auto"),
            _ if is_video => !FOR_PICTURES.contains(&key),
            _ => !FOR_VIDEO.contains(&key),
        };
        Ok(self.more.only(applies).over(&settings))
    }
}

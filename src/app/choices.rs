//! What the side panel chooses: everything that decides a result's bytes and its place.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::storage::StoredPath;
use crate::listing::FormatChoice;
use crate::picture::Format;
use crate::video::Container;
use crate::{Crop, Deinterlace, JobOptions, ModelSet, OutputSize};

pub(super) const SCALES: RangeInclusive<f64> = 1.0..=64.0;
pub(super) const SIDES: RangeInclusive<u32> = 1..=1_000_000;
pub(super) const PAPER_SIDES: RangeInclusive<f64> = 0.1..=1000.0;
pub(super) const DPIS: RangeInclusive<u16> = 10..=2400;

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
}

impl Default for Choices {
    fn default() -> Self {
        Self {
            model: StoredPath("auto".into()),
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

    pub fn target(&self, models: &ModelSet) -> OutputSize {
        match self.sizing {
            Sizing::Scale => OutputSize::Scale(self.scale.unwrap_or(models.default_scale().into())),
            Sizing::Width => OutputSize::Width(self.width),
            Sizing::Fit => OutputSize::Fit(self.fit[0], self.fit[1]),
            Sizing::Print => {
                let pixels = |side: f64| (side / self.unit.to_an_inch() * f64::from(self.dpi)).round() as u32;
                OutputSize::Print(pixels(self.paper[0]), pixels(self.paper[1]))
            }
        }
    }

    pub fn crop(&self) -> Option<Crop> {
        self.crops_bars.then_some(Crop::Auto)
    }

    pub fn format_for(&self, is_video: bool) -> Option<FormatChoice> {
        if is_video {
            self.container.map(FormatChoice::Video)
        } else {
            self.format.map(FormatChoice::Picture)
        }
    }

    /// Returns them as the command line would state them for a video, or for any other file.
    pub fn settings(&self, is_video: bool) -> crate::Result<crate::Settings> {
        let mut settings = crate::Settings::default();
        settings.set("model", &*self.model)?;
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
        Ok(settings)
    }

    pub fn job_options(&self, is_video: bool) -> JobOptions {
        self.settings(is_video).and_then(|settings| settings.request()).unwrap_or_default().job
    }
}

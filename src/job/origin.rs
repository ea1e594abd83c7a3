//! What a job's result is made from: the input's files, the models and the settings.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::{Job, Medium};
use crate::media::content::{Content, Coverage};
use crate::media::dvd;
use crate::media::numbered::Pattern;
use crate::media::record::Origin;
use crate::{Alpha, Crop, Edge, Result};

impl Job {
    /// The files that it reads. There are none if the input is a pipe, or is missing.
    pub(super) fn input_files(&self) -> Vec<PathBuf> {
        if let Some(pages) = &self.loose_pages {
            return pages.iter().map(|page| page.path.clone()).collect();
        }
        match Pattern::of(&self.input) {
            Some(pattern) => pattern.files().unwrap_or_default().into_iter().map(|(_, file)| file).collect(),
            None if self.input != *"-" && self.input.is_file() => dvd::parts(&self.input),
            None => Vec::new(),
        }
    }

    pub(super) fn coverage(&self) -> Coverage {
        let is_excerpt = self.options.excerpt().is_some() && matches!(self.medium, Medium::Video(_));
        if is_excerpt { Coverage::Sampled } else { Coverage::Whole }
    }

    /// `None` where no later run could compare: for pipes, and for frames, which are always made again.
    pub(super) fn origin(&self, files: &[PathBuf]) -> Result<Option<Origin>> {
        if files.is_empty() || self.output.is_stream() || matches!(self.medium, Medium::Frames(_)) {
            return Ok(None);
        }
        let input = Content::of_inputs(files, self.coverage(), &self.control)?;
        Ok(Some(Origin { input, settings: self.settings(), has_custom_name: self.has_custom_name }))
    }

    /// All that decides the result besides the input, in the spelling that records store.
    /// Devices, variants and tiles change it only by rounding, and so are not among it.
    pub(super) fn settings(&self) -> Map<String, Value> {
        let (options, upscaler) = (&self.options, self.upscaler());
        let common = json!({
            "model": upscaler.models.fingerprint(matches!(self.medium, Medium::Video(_))),
            "size": self.target.label(),
            "strength": (upscaler.options.strength < 1.0).then(|| upscaler.options.strength.to_string()),
            "denoise": (upscaler.options.denoise < 1.0).then(|| upscaler.options.denoise.to_string()),
            "grain": (upscaler.options.grain > 0.0).then(|| upscaler.options.grain.to_string()),
            "edge": (upscaler.options.edge == Edge::Wrap).then_some("wrap"),
            "tta": upscaler.options.average_turns,
            "crop": options.crop.map(|crop| if let Crop::Area(area) = crop { json!(area) } else { json!("auto") }),
            "strip": options.strip,
            "keep-dates": options.keep_dates,
        });
        let format = self.medium.picture_format();
        let own = match self.medium {
            Medium::Video(_) => json!({
                "codec": options.codec,
                "crf": options.crf.map(|crf| crf.to_string()),
                "ffmpeg-option": (!options.encoder_options.is_empty()).then_some(&options.encoder_options),
                "deinterlace": (options.deinterlace != Default::default()).then_some(options.deinterlace),
                "excerpt": options.excerpt(),
                "square-pixels": options.square_pixels,
                "interpolate": options.interpolate,
                "audio-codec": options.audio_codec,
                "compatible": options.compatible,
                "fps": options.frame_rate,
            }),
            _ => json!({
                "format": format,
                "quality": options.quality.filter(|&quality| {
                    format.is_none_or(|format| format.has_quality() && format.usual_quality() != Some(quality))
                }),
                "dpi": options.dpi.map(|dpi| dpi.to_string()),
                "grey": options.grey,
                "texture": options.texture,
                "keep-palette": options.keep_palette,
                "key": options.key,
                "dds": options.dds.filter(|_| format == Some(crate::media::picture::Format::Dds)),
                "spreads": options.spreads.filter(|_| matches!(self.medium, Medium::Comic(_))),
                "alpha": (upscaler.options.alpha == Alpha::Separate).then_some("separate"),
            }),
        };
        let all = [common, own].into_iter().flat_map(|part| part.as_object().cloned().unwrap_or_default());
        all.filter(|(_, value)| !value.is_null() && *value != false).collect()
    }
}

//! All of a job but its files.

use std::path::Path;
use std::sync::Arc;

use super::settings::{Request, Settings};
use super::{FormatChoice, Medium};
use crate::media::picture::Format;
use crate::media::video::Container;
use crate::{JobOptions, OutputSize, Upscaler};

#[derive(Clone)]
pub(super) struct JobTemplate {
    /// The settings that it was made from, if it was made from any.
    pub settings: Settings,
    /// There is one for each device.
    pub upscalers: Vec<Upscaler>,
    pub options: Arc<JobOptions>,
    pub format: Option<FormatChoice>,
    /// The template for derived names.
    pub name: Option<String>,
}

impl JobTemplate {
    pub fn new(settings: Settings, request: Request, upscalers: Vec<Upscaler>) -> Arc<Self> {
        Arc::new(Self {
            settings,
            upscalers,
            options: request.job.into(),
            format: request.format,
            name: request.name,
        })
    }

    /// Chooses the medium of a result whose name is derived.
    pub fn medium(&self, input: &Path) -> Medium {
        match Medium::like(input, self.format) {
            Medium::Video(_) if self.options.compatible => Medium::Video(Container::Mp4),
            medium @ Medium::Picture(_) if self.format.and_then(FormatChoice::picture).is_some() => medium,
            Medium::Picture(_) if self.options.dds.is_some() => Medium::Picture(Format::Dds),
            Medium::Picture(_)
                if self.options.keep_palette && Format::of_file(input) == Some(Format::Gif) =>
            {
                Medium::Picture(Format::Gif)
            }
            medium => medium,
        }
    }

    pub fn target(&self, input: &Path, medium: Medium) -> OutputSize {
        self.options.size.unwrap_or_else(|| {
            let models = &self.upscalers[0].models;
            let is_texture =
                medium == Medium::Picture(Format::Dds) || Format::of_file(input) == Some(Format::Dds);
            OutputSize::Scale(if is_texture { models.texture_scale() } else { models.default_scale() }.into())
        })
    }
}

//! What a job would make, found without making it.

use super::book::Book;
use super::{Job, Medium};
use crate::media::picture::{self, Animation};
use crate::{Crop, Error, ModelSet, Result, Size};

/// What a job would make.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prediction {
    /// The result's size, or that of a comic's first page.
    pub size: Size,
    /// How many times taller than the input the result is, before any overhang is cut off.
    pub scale: f64,
    /// The model's name, as [`crate::Outcome`] gives it.
    pub model: String,
}

impl Job {
    /// Returns the models that it would use. An automatic choice for a video opens the device.
    pub(super) fn models(&self) -> Result<&ModelSet> {
        let models = &self.upscaler().models;
        Ok(if self.reads_video() { models.for_video(self.chooses_for_gpu()?)[0] } else { models })
    }

    fn reads_video(&self) -> bool {
        matches!(self.medium, Medium::Video(_))
            || matches!(self.medium, Medium::Frames(_)) && !picture::is_animated_file(&self.input)
    }

    /// Tells what it would make. Unless it `is_exact`, a picture's header is trusted where that states enough.
    pub fn predict(&self, is_exact: bool) -> Result<Prediction> {
        if self.input == *"-" {
            return Err(Error::file(&self.input, "a pipe cannot be looked into without using it up"));
        }
        let (route, size) = if self.reads_video() {
            let mut clip = self.open_clip()?;
            clip.cut_to_fill(self.target);
            let route = self.route(self.models()?, clip.stream.size, self.clip_size(&clip))?;
            let size = self.options.output_stream(&clip, route.to, self.medium, &mut Vec::new()).size;
            (route, size)
        } else {
            let (from, aspect) = self.framed_size(is_exact)?;
            let format = self.medium.picture_format().unwrap_or(picture::Format::Png);
            let route = self.route(self.models()?, from, self.picture_size(format, from, aspect))?;
            let size = self.target.kept(route.to).size;
            (route, size)
        };
        Ok(Prediction {
            size,
            scale: f64::from(route.to.height) / f64::from(route.from.height),
            model: route.name(),
        })
    }

    /// Returns the size of what is upscaled of a picture, and its pixels' shape.
    fn framed_size(&self, is_exact: bool) -> Result<(Size, f64)> {
        let (input, most) = (&self.input, self.options.max_pixels);
        let is_comic = matches!(self.medium, Medium::Comic(_));
        let stated = picture::upright_size(input)
            .filter(|_| !is_exact && !is_comic && self.options.crop != Some(Crop::Auto));
        if let Some(size) = stated {
            return Ok((self.stated_crop(size)?.size, 1.0));
        }
        if picture::is_animated_file(input) {
            let bytes = std::fs::read(input).map_err(|error| Error::file(input, error))?;
            let aspect = Animation::open(input, &bytes, most)?.metadata.pixel_aspect();
            return Ok((self.animation_crop(&bytes)?.size, aspect));
        }
        let picture = match &self.loose_pages {
            Some(pages) => self.halves(Book::bind(input, pages)?.first_page(most)?)?.remove(0),
            None if is_comic => self.halves(Book::open(input)?.first_page(most)?)?.remove(0),
            None => self.cropped(picture::read(input, most)?)?,
        };
        Ok((picture.frame.size(), picture.metadata.pixel_aspect()))
    }
}

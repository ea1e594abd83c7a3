//! Enlarges pictures whose values mean something to a game: normal maps, and sprites with a key or a hard outline.

use super::{Job, JobOptions, Texture};
use crate::image::cutout::Cutout;
use crate::image::normals::{lacks_z, normalise, restore_z};
use crate::{Alpha, Control, Error, Frame, Moment, Result, Route};

impl JobOptions {
    /// Whether a picture is a texture that needs more than upscaling.
    pub(super) fn keeps_values(&self) -> bool {
        self.texture.is_some() || self.keep_palette || self.key.is_some()
    }
}

impl Job {
    /// Follows `route`, and keeps to the rules of any texture. `seed` is for the grain.
    pub(super) fn enlarged(
        &self,
        route: &Route,
        frame: &Frame,
        seed: u64,
        control: &Control,
    ) -> Result<Frame> {
        let (options, mut upscaler) = (&self.options, self.upscaler().clone());
        let moment = &Moment { seed, towards: None };
        if options.texture == Some(Texture::Normal) {
            if !frame.format().has_colour() {
                return Err(Error::file(
                    &self.input,
                    "it is grey, and a normal map has a channel for each axis",
                ));
            }
            upscaler.options.alpha = Alpha::Separate;
            let mut result = upscaler.follow_at(route, frame, moment, control)?;
            if lacks_z(frame) {
                restore_z(&mut result);
            }
            normalise(&mut result);
            return Ok(result);
        }
        if !options.keeps_values() {
            return upscaler.follow_at(route, frame, moment, control);
        }
        if options.key.is_some() {
            upscaler.options.alpha = Alpha::Transparency;
        }
        let cutout = Cutout::of(frame, options.key);
        cutout.closed(upscaler.follow_at(route, &cutout.opened()?, moment, control)?)
    }
}

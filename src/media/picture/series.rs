//! Writes pictures of one size under numbered names.

use super::{Metadata, PictureEncoder, PictureSettings};
use crate::media::destination::Destination;
use crate::media::numbered::Pattern;
use crate::media::output::Sink;
use crate::{Error, Frame, Message, PixelFormat, Result, Size};

pub(crate) struct SeriesWriter {
    destination: Destination,
    pattern: Pattern,
    encoder: PictureEncoder,
    pixels: PixelFormat,
    written: u64,
}

impl SeriesWriter {
    pub fn create(
        destination: &Destination,
        settings: PictureSettings,
        size: Size,
        pixels: PixelFormat,
        metadata: Metadata,
    ) -> Result<Self> {
        let path = &destination.path;
        settings.format.check_size(size, pixels).map_err(|cause| Error::file(path, cause))?;
        let pattern =
            Pattern::of(path).ok_or_else(|| Error::file(path, "a file has taken this very name"))?;
        let encoder = PictureEncoder::new(settings, pixels, metadata);
        Ok(Self { destination: destination.clone(), pattern, encoder, pixels, written: 0 })
    }

    /// They count from 1, as ffmpeg's do.
    pub fn write(&mut self, frame: Frame) -> Result<()> {
        self.written += 1;
        let mut rows = frame.converted(self.pixels)?.into_rows();
        let file = self.destination.with_path(self.pattern.name(self.written));
        Sink::File(&file).fill(|output| self.encoder.encode(&mut rows, output))
    }

    /// Returns notices.
    pub fn finish(self) -> Vec<Message> {
        let (mut notices, next) = (self.encoder.notices, self.pattern.name(self.written + 1));
        notices.extend(
            next.exists().then(|| message!("{} and any after it are not from this run", next.display())),
        );
        notices
    }
}

//! A video as numbered pictures.

use std::path::PathBuf;
use std::sync::Arc;

use super::probe::ALPHA_DROPPED;
use super::{FrameSink, FrameSource, Ratio, Reading, Stream, Tags, TimedFrame};
use crate::image::planar::{self, PlaneLayout, Planes};
use crate::media::destination::Destination;
use crate::media::numbered::Pattern;
use crate::media::picture::{self, Metadata, PictureSettings, SeriesWriter};
use crate::{Advice, Channels, Depth, Error, Message, PixelFormat, PlanarFormat, Result};

const USUAL_RATE: Ratio = [25, 1];

#[derive(Clone)]
pub(super) struct Reader {
    pub files: Arc<[PathBuf]>,
    pub stream: Stream,
    max_pixels: u64,
    next: usize,
}

impl Reader {
    /// Opens the pictures, and returns notices about them.
    pub fn open(
        pattern: &Pattern,
        Reading { rate, keeps_alpha, .. }: Reading,
        max_pixels: u64,
    ) -> Result<(Self, Vec<Message>)> {
        let (numbers, files): (Vec<_>, Vec<_>) = pattern.files()?.into_iter().unzip();
        let first = picture::read(&files[0], max_pixels)?;
        let (pixels, [frames, seconds]) = (first.frame.format(), rate.unwrap_or(USUAL_RATE));
        let depth = if pixels.depth == Depth::Eight { Depth::Eight } else { Depth::Ten };
        let layout = PlaneLayout { subsampling: Some([1, 1]), siting: planar::LEFT, depth };
        let tags = Tags { matrix: "bt709".into(), ..Tags::default() };
        let stream = Stream {
            has_alpha: keeps_alpha && pixels.has_alpha(),
            ..Stream::plain(first.frame.size(), layout, tags, [frames, seconds])
        };
        let gap = numbers.windows(2).find(|pair| pair[1] - pair[0] > 1);
        let notices = [
            rate.is_none()
                .then(|| message!("it plays at {frames} frames a second").advising(Advice::FrameRate(None))),
            gap.map(|pair| {
                message!("the numbers jump from {} to {}, and no time was left for that", pair[0], pair[1])
            }),
            (pixels.has_alpha() && !keeps_alpha).then(|| ALPHA_DROPPED.into()),
        ];
        let reader = Self { files: files.into(), stream, max_pixels, next: 0 };
        Ok((reader, notices.into_iter().flatten().collect()))
    }

    pub fn span(&self) -> [i64; 2] {
        [0, self.stream.time_of(self.files.len() as u64)]
    }

    pub fn starting_at(&self, time: i64) -> Self {
        let earlier = (1..=self.files.len()).take_while(|&next| self.stream.time_of(next as u64) <= time);
        Self { next: earlier.count(), ..self.clone() }
    }
}

impl FrameSource for Reader {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        let Some(file) = self.files.get(self.next) else { return Ok(None) };
        let (frame, size) = (picture::read(file, self.max_pixels)?.into_srgb(), self.stream.size);
        if frame.size() != size {
            return Err(Error::file(file, format!("it is {}, but the first frame is {size}", frame.size())));
        }
        let time = self.stream.time_of(self.next as u64);
        self.next += 1;
        let encode =
            if self.stream.has_alpha { PlanarFormat::encode_with_alpha } else { PlanarFormat::encode };
        Ok(Some(TimedFrame::new(time, encode(self.stream.format(), frame)?)))
    }
}

pub(crate) struct Writer {
    pictures: SeriesWriter,
    stream: Stream,
}

impl Writer {
    pub fn create(destination: &Destination, stream: &Stream, settings: PictureSettings) -> Result<Self> {
        let channels = if stream.layout.subsampling.is_some() { Channels::Rgb } else { Channels::Grey };
        let channels = if stream.has_alpha { Channels::Rgba } else { channels };
        let is_deep = stream.layout.depth == Depth::Ten;
        let pixels = PixelFormat::new(channels, if is_deep { Depth::Sixteen } else { Depth::Eight });
        let metadata = Metadata::of_video(stream.tags.wide_gamut_codes(), stream.pixel_aspect);
        let metadata = metadata.resized(stream.size, stream.size, settings.dpi);
        Ok(Self {
            pictures: SeriesWriter::create(destination, settings, stream.size, pixels, metadata)?,
            stream: stream.clone(),
        })
    }

    /// Returns notices.
    pub fn finish(self) -> Vec<Message> {
        let [wide, high] = self.stream.pixel_aspect;
        let mut notices = self.pictures.finish();
        notices.push(
            message!("the pictures do not state their rate")
                .advising(Advice::FrameRate(Some(self.stream.rate))),
        );
        notices.extend(
            (wide != high).then(|| message!("their pixels are not square").advising(Advice::SquarePixels)),
        );
        notices
    }
}

impl FrameSink for Writer {
    fn write(&mut self, _: u64, _: i64, planes: &Planes) -> Result<()> {
        self.pictures.write(self.stream.format().decode(planes)?)
    }
}

//! Reads pictures and video for showing them, as a job would read them.

use std::io::{BufReader, Read};
use std::path::Path;
use std::process::{ChildStdout, Stdio};
use std::sync::Arc;

use super::book::Book;
use crate::image::bleed::bleed;
use crate::image::planar::Towards;
use crate::media::tool::{self, Tool};
use crate::media::video::{Clip, Reading, Stream, TimedFrame};
use crate::media::{archive, picture};
use crate::{Edge, Error, Frame, Image, JobOptions, OutputSize, Result, Size};

/// A picture, a comic's page or an animation's frame, in sRGB.
#[non_exhaustive]
pub struct Page {
    /// Its pixels.
    pub frame: Frame,
    /// Its place in its file, from 0.
    pub index: usize,
    /// How many its file has.
    pub count: usize,
    /// Whether its file is a comic.
    pub is_of_comic: bool,
}

/// Reads the page or the frame at `index`, or else the last.
pub fn read_for_display(path: &Path, index: usize, max_pixels: u64) -> Result<Page> {
    let is_of_comic = archive::is_archive(path);
    let (picture, count) = if is_of_comic {
        let book = Book::open(path)?;
        let pages = book.readable_pages();
        (book.picture(pages[index.min(pages.len() - 1)], max_pixels)?, pages.len())
    } else {
        picture::read_frame(path, index, max_pixels)?
    };
    let frame = picture.with_grey_palette_as_grey()?.into_srgb();
    let frame = bleed(frame.plane(), Edge::Clamp)?.unwrap_or(frame);
    Ok(Page { frame, index: index.min(count - 1), count, is_of_comic })
}

/// What a video says of itself. Its times are in microseconds.
#[non_exhaustive]
pub struct VideoInfo {
    stream: Stream,
    /// Its first and last moments, if it is a file and so can be read again.
    pub span: Option<[i64; 2]>,
    /// How long a frame usually lasts.
    pub frame_time: i64,
    /// The width and the height of a pixel, as a ratio.
    pub pixel_aspect: [u32; 2],
    /// Whether it has a sound track.
    pub has_sound: bool,
    /// Whether it looks like telecined film that is not being read as that.
    pub hides_film: bool,
    /// A result's width and height are rounded up to multiples of these.
    pub side_steps: [u32; 2],
}

impl VideoInfo {
    /// Returns the size that a job with `options` makes of `wanted` for frames of `size`, given the shape of the pixels.
    pub fn result_size(&self, size: Size, options: &JobOptions, wanted: OutputSize) -> OutputSize {
        options.video_size(wanted, &Stream { size, ..self.stream.clone() })
    }
}

/// Decodes a video's frames from any moment on.
pub struct VideoReader(Clip);

impl VideoReader {
    /// Opens a file, or Y4M on standard input for `-`. Its frames are deinterlaced, cropped and timed as
    /// `options` say, but none is left out. Black bars are found from samples, to be quick.
    pub fn open(path: &Path, options: &JobOptions) -> Result<Self> {
        let reading = Reading { excerpt: None, keeps_sizes: false, ..options.reading() };
        let mut clip = Clip::open(path, reading, options.max_pixels)?;
        // A pipe cannot be searched for bars.
        options.crop.filter(|_| clip.is_file()).map_or(Ok(()), |crop| clip.crop_for_preview(crop))?;
        options.size.into_iter().for_each(|size| clip.cut_to_fill(size));
        Ok(Self(clip))
    }

    /// Describes the video, for which it may decode a few seconds.
    pub fn info(&self) -> VideoInfo {
        let (clip, stream) = (&self.0, &self.0.stream);
        VideoInfo {
            stream: stream.clone(),
            span: self.span(),
            frame_time: clip.retimed().time_of(1),
            pixel_aspect: stream.pixel_aspect,
            has_sound: clip.has_sound(),
            hides_film: clip.hides_film(),
            side_steps: if clip.is_rgb() { [2, 2] } else { stream.layout.subsampling.unwrap_or([1, 1]) },
        }
    }

    /// Returns [`VideoInfo::span`], and decodes nothing.
    pub fn span(&self) -> Option<[i64; 2]> {
        self.0.span.filter(|_| self.0.is_file())
    }

    /// Returns the frame that is on show so long after the start. With `None` it is that a tenth of the way in,
    /// since the first is often black.
    pub fn frame_at(&mut self, time: Option<std::time::Duration>) -> Result<Image> {
        let (time, mut frame) = (time.map(|time| i64::try_from(time.as_micros()).unwrap_or(i64::MAX)), None);
        let [start, end] = self.span().unwrap_or([0, i64::MAX]);
        if time.is_some_and(|time| time >= end - start) {
            return Err(Error::file(&self.0.path, "it ends before that time"));
        }
        self.read(time.or(self.span().map(|_| (end - start) / 10)).map(|time| start + time), |_, image| {
            frame.replace(image).is_some()
        })?;
        frame.ok_or_else(|| Error::file(&self.0.path, "it holds no frames"))
    }

    /// Gives `accept` each frame with its time, from the one on show at `from`, until it returns false.
    pub fn read(&mut self, from: Option<i64>, mut accept: impl FnMut(i64, Image) -> bool) -> Result<()> {
        let mut source = self.0.frames_from_before(from.unwrap_or(i64::MIN))?;
        let planar = Some(self.0.stream.format());
        let mut send = |TimedFrame { time, planes, towards }| {
            let towards =
                towards.map(|(next, share)| Arc::new(Towards { next, share, made: Default::default() }));
            accept(time, Image { planes, planar, seed: time as u64, towards })
        };
        let (mut on_show, mut is_empty) = (None, true);
        while let Some(frame) = source.next()? {
            is_empty = false;
            if from.is_some_and(|from| frame.time <= from) {
                on_show = Some(frame);
            } else if !on_show.take().into_iter().chain([frame]).all(&mut send) {
                break;
            }
        }
        on_show.map(send);
        if is_empty && from.is_none() { Err(Error::file(&self.0.path, "it holds no frames")) } else { Ok(()) }
    }
}

/// Decodes a video's sound, in stereo.
pub struct SoundReader {
    samples: BufReader<ChildStdout>,
    _decoder: Tool,
}

impl SoundReader {
    /// Starts so many `microseconds` after the video's start, with `rate` samples a second. Gaps come as silence.
    pub fn open(video: &Path, microseconds: i64, rate: u32) -> Result<Self> {
        let mut command = tool::ffmpeg();
        command.args(["-ss", &format!("{microseconds}us")]).args(tool::input(video));
        command.args([
            "-af",
            &format!("aresample={rate}:async=1:first_pts=0"),
            "-ac",
            "2",
            "-f",
            "f32le",
            "-",
        ]);
        let decoder =
            Tool::start(command.stdout(Stdio::piped())).map_err(|cause| Error::file(video, cause))?;
        Ok(Self { samples: BufReader::new(decoder.stdout()), _decoder: decoder })
    }
}

impl Iterator for SoundReader {
    type Item = [f32; 2];

    fn next(&mut self) -> Option<Self::Item> {
        let mut bytes = [[0; 4]; 2];
        self.samples.read_exact(bytes.as_flattened_mut()).ok().map(|()| bytes.map(f32::from_le_bytes))
    }
}

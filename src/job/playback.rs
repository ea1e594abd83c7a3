//! Reads pictures and video for showing them, as a job would read them.

use std::path::Path;

use super::comic::first_page;
use crate::image::bleed::bleed;
use crate::media::tool::{self, Tool};
use crate::media::video::{Clip, Reading, Stream, TimedFrame};
use crate::media::{archive, picture};
use crate::{Crop, Deinterlace, Edge, Error, Frame, Image, JobOptions, OutputSize, Result};

/// Reads a picture, or a comic's first page, and converts it to sRGB.
pub fn read_for_display(path: &Path, max_pixels: u64) -> Result<Frame> {
    let read = if archive::is_archive(path) { first_page } else { picture::read_first };
    let picture = read(path, max_pixels)?;
    let frame = picture.with_grey_palette_as_grey()?.into_srgb();
    Ok(bleed(frame.plane(), Edge::Clamp)?.unwrap_or(frame))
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
    /// Returns the size that a job with `options` makes of `wanted`, given the shape of the pixels.
    pub fn result_size(&self, options: &JobOptions, wanted: OutputSize) -> OutputSize {
        options.video_size(wanted, &self.stream)
    }
}

/// Decodes a video's frames from any moment on.
pub struct VideoReader(Clip);

impl VideoReader {
    /// Opens a file, or Y4M on standard input for `-`. Black bars are found from samples, to be quick.
    pub fn open(path: &Path, deinterlace: Deinterlace, crop: Option<Crop>, max_pixels: u64) -> Result<Self> {
        let mut clip = Clip::open(path, Reading { deinterlace, ..Reading::default() }, max_pixels)?;
        // A pipe cannot be searched for bars.
        crop.filter(|_| clip.is_file()).map_or(Ok(()), |crop| clip.crop_for_preview(crop))?;
        Ok(Self(clip))
    }

    /// Describes the video, for which it may decode a few seconds.
    pub fn info(&self) -> VideoInfo {
        let (clip, stream) = (&self.0, &self.0.stream);
        VideoInfo {
            stream: stream.clone(),
            span: self.span(),
            frame_time: stream.time_of(1),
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
        let (mut source, mut first) = self.0.read_from_before(from.unwrap_or(i64::MIN))?;
        let planar = Some(self.0.stream.format());
        let mut send =
            |TimedFrame { time, planes, .. }| accept(time, Image { planes, planar, seed: time as u64 });
        let (mut on_show, mut is_empty) = (None, true);
        while let Some(frame) = first.take().map_or_else(|| source.next(), |first| Ok(Some(first)))? {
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

/// A video's sound, which plays until this is dropped.
pub struct Sound(#[expect(dead_code, reason = "dropping it ends the player")] Tool);

impl Sound {
    /// Plays from so many `microseconds` after the start. Returns `None` if ffplay is not installed.
    pub fn play(video: &Path, microseconds: i64) -> Option<Self> {
        let mut command = tool::command("ffplay");
        command.args(["-nodisp", "-vn", "-autoexit", "-ss", &format!("{microseconds}us")]);
        Tool::start(command.args(tool::input(video))).ok().map(Self)
    }
}

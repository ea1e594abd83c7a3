//! A video that is to be read, wherever its frames come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bars::Search;
use super::cadence::{self, Steady};
use super::crop::{self, Crop};
use super::decoder::Decoder;
use super::fields::{self, Interlacing};
use super::interpolation::Retimed;
use super::probe::Probe;
use super::telecine::WithoutRepeats;
use super::{
    Deinterlace, Excerpt, FrameSource, Interpolation, Ratio, SECOND, Stream, TimedFrame, container, ffprobe,
    frames, y4m,
};
use crate::media::dvd;
use crate::media::numbered::Pattern;
use crate::{Error, Message, OutputSize, Rect, Result, Size};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    pub deinterlace: Deinterlace,
    pub ignore_damage: bool,
    /// The index of the video track to read, if not the first.
    pub track: Option<usize>,
    /// Whether frames that differ in size from the first come as they are.
    pub keeps_sizes: bool,
    /// Whether frames are repeated to keep a steady rate. [`Clip::make_steady`] sets it.
    pub is_steady: bool,
    /// Whether a video that has alpha is read with it.
    pub keeps_alpha: bool,
    pub excerpt: Option<Excerpt>,
    pub interpolation: Option<Interpolation>,
    /// For numbered pictures, which have none of their own.
    pub rate: Option<Ratio>,
}

/// A video that has been looked at, but not read.
pub(crate) struct Clip {
    pub path: PathBuf,
    pub stream: Stream,
    /// Its first and last moments, if they are known.
    pub span: Option<[i64; 2]>,
    /// What reading it changes.
    pub notices: Vec<Message>,
    pub(super) reading: Reading,
    /// The part of each frame that `stream` holds, if not all, with the size of the whole.
    pub(super) area: Option<(Rect, Size)>,
    /// The input's files as they were when it was opened. A pipe has none.
    pub(super) files: Vec<FileVersion>,
    origin: Origin,
}

#[derive(Clone, PartialEq)]
pub(super) struct FileVersion {
    pub path: PathBuf,
    id: file_id::FileId,
    pub bytes: u64,
    pub modified: Option<std::time::SystemTime>,
}

impl FileVersion {
    fn of(path: &Path) -> Option<Self> {
        let about = std::fs::metadata(path).ok().filter(|about| path != "-" && about.is_file())?;
        let id = file_id::get_file_id(path).ok()?;
        Some(Self { path: path.into(), id, bytes: about.len(), modified: about.modified().ok() })
    }
}

/// A source whose first frame has been taken out already.
struct Resumed {
    first: Option<TimedFrame>,
    source: Box<dyn FrameSource>,
}

impl FrameSource for Resumed {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        self.first.take().map_or_else(|| self.source.next(), |first| Ok(Some(first)))
    }

    fn stop(&mut self) -> Result<()> {
        self.source.stop()
    }

    fn notices(&self) -> Vec<Message> {
        self.source.notices()
    }
}

enum Origin {
    /// Holds the reader that read the header, until it is used. A pipe has no other.
    Y4m(Option<Box<y4m::Reader>>),
    Ffmpeg(Arc<Probe>),
    Pictures(Box<frames::Reader>),
}

impl Clip {
    /// `-` is standard input, which must hold Y4M.
    pub fn open(path: &Path, reading: Reading, max_pixels: u64) -> Result<Self> {
        let mut files = Vec::from_iter(dvd::parts(path).iter().filter_map(|part| FileVersion::of(part)));
        dvd::check_not_encrypted(path)?;
        let rebuilds_frames = matches!(reading.deinterlace, Deinterlace::Fields | Deinterlace::Film);
        let (stream, span, notices, origin) = if let Some(pattern) = Pattern::of(path) {
            let (reader, notices) = frames::Reader::open(&pattern, reading, max_pixels)?;
            files.extend(reader.files.iter().filter_map(|file| FileVersion::of(file)));
            (reader.stream.clone(), Some(reader.span()), notices, Origin::Pictures(reader.into()))
        } else if container::is_y4m(path) && (!rebuilds_frames || files.is_empty()) {
            let reader = y4m::Reader::open(path, reading)?;
            (reader.stream.clone(), reader.span(), Vec::new(), Origin::Y4m(Some(reader.into())))
        } else {
            let probe = Probe::of(path, reading)?;
            (probe.stream.clone(), probe.span, probe.notices.clone(), Origin::Ffmpeg(probe.into()))
        };
        if rebuilds_frames && !matches!(origin, Origin::Ffmpeg(_)) {
            return Err(Error::file(path, "deinterlacing needs a video in a file"));
        }
        crate::media::picture::check_claim(stream.size, max_pixels)
            .map_err(|cause| Error::file(path, cause))?;
        let mut clip = Self { path: path.into(), stream, span, notices, reading, area: None, files, origin };
        // Many files have room for alpha and never use it. They should not get a codec that few players take.
        if clip.stream.has_alpha && !clip.has_transparency()? {
            clip = Self::open(path, Reading { keeps_alpha: false, ..reading }, max_pixels)?;
            clip.notices.retain(|notice| &**notice != super::probe::ALPHA_DROPPED);
        }
        Ok(clip)
    }

    fn has_transparency(&mut self) -> Result<bool> {
        let (mut source, depth) = (self.read(None)?, self.stream.layout.depth);
        // Damage is reported when the frames are read in earnest.
        Ok(std::iter::from_fn(|| source.next().ok()?).any(|frame| {
            let alpha = &frame.planes[3];
            (0..alpha.size().area())
                .any(|index| depth.value(alpha.data(), index) < 0.995 * depth.full_scale())
        }))
    }

    /// Returns the stream that [`Self::frames`] gives.
    pub fn retimed(&self) -> Stream {
        self.reading.interpolation.map_or_else(|| self.stream.clone(), |own| own.applied_to(&self.stream))
    }

    pub fn crop(&mut self, crop: Crop) -> Result<()> {
        self.crop_by(crop, Search::EveryFrame)
    }

    /// A preview cannot wait for a whole film to be searched, so it may miss a short scene that has no bars.
    pub fn crop_for_preview(&mut self, crop: Crop) -> Result<()> {
        self.crop_by(crop, Search::Samples)
    }

    fn crop_by(&mut self, crop: Crop, search: Search) -> Result<()> {
        self.area = crop::choose(self, crop, search)?.map(|area| (area, self.stream.size));
        self.take_area();
        Ok(())
    }

    /// Cuts off, evenly, what a size that is to be filled has no room for.
    pub fn cut_to_fill(&mut self, target: OutputSize) {
        let (own, [wide, high]) = (self.stream.size, self.stream.pixel_aspect.map(f64::from));
        let [width, height] = [f64::from(own.width) * wide / high, own.height.into()];
        let Some(filled) = target.filled([width, height]) else { return };
        let excess = width / height * f64::from(filled.height) / f64::from(filled.width);
        let size = Size::new(
            (f64::from(own.width) / excess).round().max(1.0) as u32,
            (height * excess).round().max(1.0) as u32,
        )
        .min(own);
        let (area, whole) = self.area.unwrap_or((Rect::whole(own), own));
        // Chroma cannot be cut between its samples.
        let [across, down] = self.stream.layout.subsampling.unwrap_or([1, 1]);
        let [x, y] =
            [(own.width - size.width) / 2 / across * across, (own.height - size.height) / 2 / down * down];
        if size != own {
            self.area = Some((Rect { x: area.x + x, y: area.y + y, size }, whole));
            self.take_area();
        }
    }

    fn take_area(&mut self) {
        if let Some((area, _)) = self.area {
            self.stream.size = area.size;
            let projection = self.stream.projection.take();
            self.notices.extend(
                projection.map(|_| "a cropped video covers no sphere, so its projection was left out".into()),
            );
        }
    }

    /// Gives the stream a steady rate that has room for all of its frames.
    pub fn make_steady(&mut self) -> Result<()> {
        if self.reading.interpolation.is_some() {
            return Ok(());
        }
        self.stream.rate = cadence::steady_rate(self)?;
        self.reading.is_steady = self.probe().is_some();
        Ok(())
    }

    /// How many times as wide and as high as the first its largest frames are.
    pub fn growth(&self) -> f64 {
        self.probe().map_or(1.0, |probe| probe.growth)
    }

    /// The file's other video tracks that have frames in the excerpt, read and cropped as this one is.
    pub fn further_tracks(&self, crop: Option<Crop>, max_pixels: u64) -> Result<Vec<Self>> {
        let (Some(probe), mut clips) = (self.probe(), Vec::new()) else { return Ok(Vec::new()) };
        for track in probe.tracks.iter().filter(|track| track.index != probe.main && track.is_viewable()) {
            let mut clip =
                Self::open(&self.path, Reading { track: Some(track.index), ..self.reading }, max_pixels)?;
            if clip.reading.excerpt.map_or(Ok(true), |excerpt| excerpt.has_frames(&mut clip))? {
                let crop = crop.map(|crop| crop.on_another_size(probe.stream.size, clip.stream.size));
                crop.map_or(Ok(()), |crop| clip.crop(crop))?;
                clips.push(clip);
            }
        }
        Ok(clips)
    }

    /// Whether it can be read more than once.
    pub fn is_file(&self) -> bool {
        !self.files.is_empty()
    }

    /// Frames of one file must never be joined to those of another, or to its sound.
    pub fn check_unchanged(&self) -> Result<()> {
        match self.files.iter().find(|file| FileVersion::of(&file.path).as_ref() != Some(file)) {
            Some(file) => Err(Error::file(&file.path, "it was changed or replaced while it was being read")),
            None => Ok(()),
        }
    }

    pub fn has_sound(&self) -> bool {
        self.probe().is_some_and(|probe| probe.tracks.iter().any(|track| track.codec_type == "audio"))
    }

    /// Whether it holds anything but its frames.
    pub fn has_more(&self) -> bool {
        self.probe().is_some_and(|probe| probe.tracks.len() > 1)
    }

    /// Whether it is stored as RGB, so that its subsampling is ours to choose.
    pub fn is_rgb(&self) -> bool {
        matches!(self.origin, Origin::Pictures(_)) || self.probe().is_some_and(|probe| probe.is_rgb)
    }

    /// Whether [`Deinterlace::Film`] would be better than what was asked. It decodes a few seconds.
    pub fn hides_film(&self) -> bool {
        self.reading.deinterlace == Deinterlace::Auto
            && self.probe().is_some_and(|probe| fields::is_telecined(&self.path, probe))
    }

    pub(super) fn probe(&self) -> Option<&Arc<Probe>> {
        if let Origin::Ffmpeg(probe) = &self.origin { Some(probe) } else { None }
    }

    /// Returns the time at which its clock starts.
    pub(super) fn start(&self) -> i64 {
        self.probe().map_or(0, |probe| probe.start)
    }

    /// The first and last moments of [`Self::frames`], if they are known.
    pub fn wanted_span(&self) -> Option<[i64; 2]> {
        let [from, until] = self.reading.excerpt.unwrap_or_default().on_clock_from(self.start());
        Some([from, self.span.map_or(until, |[_, end]| end.min(until))]).filter(|span| span[1] < i64::MAX)
    }

    /// Estimates how many frames [`Self::frames`] has, with the same answer on every machine.
    pub fn estimate_frames(&self) -> u64 {
        let by_time = self
            .wanted_span()
            .map(|[from, until]| (until - from) as f64 / SECOND as f64 * self.retimed().frames_a_second());
        by_time.map_or_else(
            || ffprobe::count_packets(&self.path, 0).map_or(0, |count| count.0),
            |frames| frames.round() as u64,
        )
    }

    /// Reads the frames that were asked for: those of the excerpt, cropped.
    pub fn frames(&mut self) -> Result<Box<dyn FrameSource>> {
        let source = match (self.reading.excerpt, self.reading.interpolation) {
            (Some(excerpt), _) => excerpt.read(self)?,
            (None, Some(_)) => self.retimed_from_before(i64::MIN)?.0,
            (None, None) => self.read(None)?,
        };
        let source = self.cropped(source);
        if !self.reading.is_steady {
            return Ok(source);
        }
        let [_, until] = self.reading.excerpt.unwrap_or_default().on_clock_from(self.start());
        let end = self.probe().and_then(|probe| probe.end).map(|end| end.min(until));
        Ok(Box::new(Steady::new(source, self.stream.rate, end)))
    }

    fn cropped(&self, source: Box<dyn FrameSource>) -> Box<dyn FrameSource> {
        match self.area {
            Some((area, whole)) => {
                Box::new(crop::Cropped { source, area, whole, layout: self.stream.layout })
            }
            None => source,
        }
    }

    /// Reads cropped frames at any new rate, from no later than the time `from`.
    pub fn frames_from_before(&mut self, from: i64) -> Result<Box<dyn FrameSource>> {
        let (source, first) = self.retimed_from_before(from)?;
        Ok(self.cropped(Box::new(Resumed { first, source })))
    }

    /// Does the same as [`Self::read_from_before`], at any new rate. Those frames are the ones of an unbroken run.
    pub(super) fn retimed_from_before(
        &mut self,
        from: i64,
    ) -> Result<(Box<dyn FrameSource>, Option<TimedFrame>)> {
        if self.reading.interpolation.is_none() {
            return self.read_from_before(from);
        }
        // A drawing that is held at that time may have begun earlier.
        let (source, ahead) = self.read_from_before(from.saturating_sub(self.stream.time_of(8)))?;
        let origin = if ahead.is_some() { self.read(None)?.next()?.map(|first| first.time) } else { None };
        let ends = [origin, self.probe().and_then(|probe| probe.end)];
        Ok((Box::new(Retimed::new(source, ahead, &self.stream, self.retimed().rate, ends)), None))
    }

    /// Frames from no later than the time `from`, and the first of them if that had to be read.
    /// Some containers seek to any frame, and decoding then begins at the key frame after it.
    pub fn read_from_before(&mut self, from: i64) -> Result<(Box<dyn FrameSource>, Option<TimedFrame>)> {
        let mut margin = SECOND;
        while margin < from.saturating_sub(self.start())
            && self.probe().map_or(self.is_file(), |probe| probe.can_seek)
        {
            let mut source = self.read(Some(from - margin))?;
            match source.next() {
                Ok(Some(first)) if first.time <= from => return Ok((source, Some(first))),
                Ok(None) if self.span.is_some_and(|[_, end]| end < from) => return Ok((source, None)),
                _ => margin = margin.saturating_mul(4),
            }
        }
        Ok((self.read(None)?, None))
    }

    /// Whole frames from about the time `start`, or else from the first.
    pub fn read(&mut self, start: Option<i64>) -> Result<Box<dyn FrameSource>> {
        Ok(match &mut self.origin {
            Origin::Ffmpeg(probe) => {
                let decoder = Box::new(Decoder::start(&self.path, probe, self.reading, start)?);
                match probe.interlacing {
                    Some(Interlacing::Film(Some(rate))) => {
                        Box::new(WithoutRepeats::new(decoder, rate, probe.is_telecined))
                    }
                    _ => decoder,
                }
            }
            Origin::Pictures(reader) => Box::new(reader.starting_at(start.unwrap_or(0))),
            Origin::Y4m(unused) => {
                let mut reader = unused
                    .take()
                    .map_or_else(|| y4m::Reader::open(&self.path, self.reading).map(Box::new), Ok)?;
                start.map_or(Ok(()), |time| reader.skip_to(time))?;
                reader
            }
        })
    }
}

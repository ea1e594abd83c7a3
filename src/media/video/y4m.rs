//! YUV4MPEG2: a line of text, and then each frame's planes after the word FRAME.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use super::{
    Deinterlace, FrameSink, FrameSource, Reading, Stream, Tags, TimedFrame, parse_ratio, read_planes,
};
use crate::image::planar::{self, PlaneLayout, Planes, Subsampling};
use crate::media::Cause;
use crate::media::destination::Destination;
use crate::media::output::Output;
use crate::{Advice, Depth, Error, Result, Size};

const SIGNATURE: &str = "YUV4MPEG2";
const FRAME: &str = "FRAME";
const LONGEST_LINE: u64 = 4096;

/// A header's word for each layout. Of words for one layout, the first is the one written.
const LAYOUTS: [(&str, Subsampling, [f64; 2], Depth); 11] = [
    ("420mpeg2", Some([2, 2]), planar::LEFT, Depth::Eight),
    ("420jpeg", Some([2, 2]), planar::CENTRE, Depth::Eight),
    ("420", Some([2, 2]), planar::CENTRE, Depth::Eight),
    ("420paldv", Some([2, 2]), planar::TOP_LEFT, Depth::Eight),
    ("422", Some([2, 1]), planar::LEFT, Depth::Eight),
    ("444", Some([1, 1]), planar::LEFT, Depth::Eight),
    ("mono", None, planar::LEFT, Depth::Eight),
    ("420p10", Some([2, 2]), planar::LEFT, Depth::Ten),
    ("422p10", Some([2, 1]), planar::LEFT, Depth::Ten),
    ("444p10", Some([1, 1]), planar::LEFT, Depth::Ten),
    ("mono10", None, planar::LEFT, Depth::Ten),
];

fn layouts() -> impl Iterator<Item = (&'static str, PlaneLayout)> {
    LAYOUTS
        .into_iter()
        .map(|(word, subsampling, siting, depth)| (word, PlaneLayout { subsampling, siting, depth }))
}

pub(super) struct Reader {
    path: PathBuf,
    input: BufReader<Box<dyn Read + Send>>,
    pub stream: Stream,
    frames_read: u64,
}

fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    input.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
    Ok(String::from_utf8_lossy(&line).into())
}

fn parse_header(line: &str, reading: Reading) -> Result<Stream, Cause> {
    let fields = line.strip_prefix(SIGNATURE).ok_or("a video in a pipe must be Y4M, and this is not")?;
    let fields = fields.strip_suffix('\n').ok_or("its Y4M header is cut off")?;
    let field = |name: &str| fields.split_whitespace().find_map(|field| field.strip_prefix(name));
    let side = |name| field(name).and_then(|text| text.parse().ok()).ok_or("its Y4M header gives no size");
    let (size, word) = (Size::new(side("W")?, side("H")?), field("C").unwrap_or("420jpeg"));
    let (_, layout) = layouts()
        .find(|entry| entry.0 == word)
        .ok_or(format!("its samples are {word}; Y4M must be grey, 4:2:0, 4:2:2 or 4:4:4, of 8 or 10 bits"))?;
    if matches!(field("I"), Some("t" | "b" | "m")) && reading.deinterlace != Deinterlace::Off {
        return Err(message!("it is interlaced").advising(Advice::Deinterlace(Deinterlace::Fields)).into());
    }
    let rate = field("F").and_then(parse_ratio).unwrap_or([25, 1]);
    if !(1e-4..=1e5).contains(&(f64::from(rate[0]) / f64::from(rate[1]))) {
        return Err(format!("its rate of {}/{} frames a second makes no sense", rate[0], rate[1]).into());
    }
    let tags = Tags { is_full_range: field("XCOLORRANGE=") == Some("FULL"), ..Tags::guessed(size) };
    let pixel_aspect = field("A").and_then(parse_ratio).unwrap_or([1, 1]);
    Ok(Stream { pixel_aspect, ..Stream::plain(size, layout, tags, rate) })
}

impl Reader {
    pub fn open(path: &Path, reading: Reading) -> Result<Self> {
        let fail = |error| Error::file(path, error);
        let input: Box<dyn Read + Send> = if path == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(std::fs::File::open(path).map_err(fail)?)
        };
        let mut input = BufReader::new(input);
        let stream = parse_header(&read_line(&mut input).map_err(fail)?, reading)
            .map_err(|cause| Error::file(path, cause))?;
        Ok(Self { path: path.into(), input, stream, frames_read: 0 })
    }

    pub fn span(&self) -> Option<[i64; 2]> {
        let Stream { size, layout, .. } = self.stream;
        let samples =
            layout.grids(size).iter().fold(0usize, |sum, grid| sum.saturating_add(grid.size().area()));
        let frame_bytes = samples.saturating_mul(layout.depth.bytes()).saturating_add(FRAME.len() + 1);
        let file = std::fs::metadata(&self.path).ok().filter(|about| about.is_file())?;
        Some([0, self.stream.time_of(file.len() / frame_bytes as u64)])
    }

    pub fn skip_to(&mut self, time: i64) -> Result<()> {
        while self.stream.time_of(self.frames_read + 2) <= time && self.next()?.is_some() {}
        Ok(())
    }
}

impl FrameSource for Reader {
    fn next(&mut self) -> Result<Option<TimedFrame>> {
        let number = self.frames_read + 1;
        let cut_off = || Error::file(&self.path, format!("it is cut off in frame {number}"));
        match read_line(&mut self.input).map_err(|error| Error::file(&self.path, error))? {
            line if line.is_empty() => return Ok(None),
            line if FRAME.starts_with(&line) => return Err(cut_off()),
            line if !line.starts_with(FRAME) => {
                return Err(Error::file(&self.path, format!("frame {number} does not begin with {FRAME}")));
            }
            _ => {}
        }
        let mut planes = self.stream.layout.blank(self.stream.size)?;
        match read_planes(&mut self.input, &mut planes) {
            Ok(true) => self.frames_read = number,
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                return Err(Error::file(&self.path, error));
            }
            _ => return Err(cut_off()),
        }
        Ok(Some(TimedFrame::new(self.stream.time_of(number - 1), planes)))
    }
}

pub(crate) struct Writer {
    path: PathBuf,
    output: Output,
}

impl Writer {
    /// The nearest layout that a header can state.
    pub fn nearest(wanted: PlaneLayout) -> PlaneLayout {
        let is_alike =
            |layout: &PlaneLayout| (layout.subsampling, layout.depth) == (wanted.subsampling, wanted.depth);
        let alike = layouts().map(|entry| entry.1).filter(is_alike);
        alike.min_by_key(|layout| *layout != wanted).unwrap_or(wanted)
    }

    /// `stream`'s layout must be one that [`Self::nearest`] gave.
    pub fn create(destination: &Destination, stream: &Stream) -> Result<Self> {
        let path = &destination.path;
        let Stream {
            size: Size { width, height }, rate: [frames, seconds], pixel_aspect: [wide, high], ..
        } = stream;
        let (word, _) = layouts().find(|entry| entry.1 == stream.layout).expect("Y4M has this layout");
        let range = if stream.tags.is_full_range { "FULL" } else { "LIMITED" };
        let output = Output::create(destination).map_err(|error| Error::file(path, error))?;
        let mut writer = Self { path: path.into(), output };
        let header = format!(
            "{SIGNATURE} W{width} H{height} F{frames}:{seconds} Ip A{wide}:{high} C{word} XCOLORRANGE={range}\n"
        );
        writer.put([header.as_bytes()]).map(|()| writer)
    }

    pub fn finish(self) -> Result<()> {
        self.output.commit().map_err(|error| Error::file(&self.path, error))
    }

    /// Flushes, because a player at the other end of a pipe is waiting.
    fn put<'a>(&mut self, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
        let written = pieces
            .into_iter()
            .try_for_each(|piece| self.output.write_all(piece))
            .and_then(|()| self.output.flush());
        self.output.check().and(written).map_err(|error| Error::file(&self.path, error))
    }
}

impl FrameSink for Writer {
    fn write(&mut self, _: u64, _: i64, planes: &Planes) -> Result<()> {
        self.put([FRAME.as_bytes(), b"\n"].into_iter().chain(planes.iter().map(|plane| plane.data())))
    }
}

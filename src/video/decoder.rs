//! Frames from ffmpeg: their planes on its standard output, and their times on its standard error.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Stdio};
use std::sync::mpsc::{Receiver, channel};

use super::probe::Probe;
use super::tool::{self, Tool};
use super::{Reading, Shot, Source, Start, Stream, read_planes};
use crate::{Error, Result};

/// The filter that prints times prints only frames that carry some metadata, so each is given this.
const MARK: &str = "vkupscale";

pub(super) struct Decoder {
    tool: Tool,
    path: PathBuf,
    stream: Stream,
    planes: BufReader<ChildStdout>,
    /// `None` for a frame that has no time.
    times: Receiver<Option<i64>>,
    last_time: Option<i64>,
    ignores_damage: bool,
}

fn filters(probe: &Probe, reading: Reading, start: Start) -> String {
    let Stream { size, layout, tags, rate: [frames, seconds], .. } = &probe.stream;
    let mut filters = Vec::new();
    if probe.deinterlaces {
        filters.push("bwdif=mode=send_field".to_owned());
    }
    if reading.is_steady {
        filters.push(format!("fps={frames}/{seconds}"));
    }
    // Counting from the start is exact, where seeking is not, and decoding is the quickest part.
    if let Start::Frame(index @ 1..) = start {
        filters.push(format!("trim=start_frame={index}"));
    }
    // For most files this changes nothing. It holds the others to one size and one of our layouts.
    let range = tags.range();
    let colours = if probe.is_rgb { "out_color_matrix=bt709".into() } else { format!("in_range={range}") };
    filters.push(format!(
        "scale={}:{}:flags=bicubic+accurate_rnd:{colours}:out_range={range}",
        size.width, size.height
    ));
    filters.push(format!("format={},settb=AVTB", layout.name()));
    filters.push(format!("metadata=mode=delete,metadata=mode=add:key={MARK}:value=1"));
    filters.push(r"metadata=mode=print:direct=1:file='pipe\:2'".into());
    filters.join(",")
}

impl Decoder {
    pub fn start(path: &Path, probe: &Probe, reading: Reading, start: Start) -> Result<Self> {
        let mut command = tool::ffmpeg();
        command.arg("-copyts");
        if let Start::Time(time) = start {
            command.args(["-noaccurate_seek", "-seek_timestamp", "1", "-ss", &format!("{time}us")]);
        }
        if probe.is_gif {
            command.args(["-min_delay", "1"]); // Or a hundredth of a second becomes a tenth.
        }
        command.args(tool::input(path)).args([
            "-map",
            &format!("0:{}", probe.main),
            "-vf",
            &filters(probe, reading, start),
        ]);
        // A fine clock, so that close frames are not taken for one.
        command.args(["-fps_mode", "passthrough", "-enc_time_base", "1:1000000", "-f", "rawvideo", "pipe:1"]);

        let (outbox, times) = channel();
        let listen = move |line: String| match line
            .split_once("frame:")
            .and_then(|(before, rest)| Some((before, rest.split_once("pts:")?.1)))
        {
            Some((before, rest)) => {
                let _ = outbox.send(rest.split_whitespace().next().and_then(|time| time.parse().ok()));
                Some(before.into())
            }
            // Raw output has no timestamps, so the muxer's view of them does not matter.
            None => (!line.contains(&format!("{MARK}=1")) && !line.contains("dts to muxer")).then_some(line),
        };
        let tool = Tool::listening(command.stdout(Stdio::piped()), listen)
            .map_err(|cause| Error::file(path, cause))?;
        let (planes, stream) = (BufReader::new(tool.stdout()), probe.stream.clone());
        Ok(Self {
            tool,
            path: path.into(),
            stream,
            planes,
            times,
            last_time: None,
            ignores_damage: reading.ignore_damage,
        })
    }
}

impl Source for Decoder {
    fn next(&mut self) -> Result<Option<Shot>> {
        let mut planes = self.stream.layout.blank(self.stream.size)?;
        let read = read_planes(&mut self.planes, &mut planes);
        if let Ok(true) = read
            && let Ok(time) = self.times.recv()
        {
            let time = time.unwrap_or(self.last_time.map_or(0, |last| last + self.stream.time_of(1)));
            self.last_time = Some(time);
            return Ok(Some(Shot { time, planes }));
        }
        let cause = match (self.tool.finish(), read) {
            (Err(cause), _) => cause,
            (Ok(Some(complaints)), _) if !self.ignores_damage => {
                format!("{complaints}. --ignore-damage keeps what can be read")
            }
            (Ok(_), Ok(false)) => return Ok(None),
            (Ok(_), _) => "ffmpeg stopped in the middle of a frame".into(),
        };
        Err(Error::file(&self.path, cause))
    }
}

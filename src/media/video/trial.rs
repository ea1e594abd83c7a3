//! The encoder's command, proved on one frame before any work is done or thrown away.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;

use super::hardware::HardwareEncoder;
use super::probe::Probe;
use super::tool::{self, Tool};
use super::{Container, EncoderSettings, Reading, Stream, Tags, matroska, tags};
use crate::Message;
use crate::media::Cause;

pub(super) struct EncoderCommand {
    /// What it is fed.
    pub stream: Stream,
    /// What its files hold, which some encoders decide for themselves.
    pub stored: Tags,
    pub pixel_format: String,
    pub notices: Vec<Message>,
    container: Container,
    options: Vec<String>,
    own_filters: Option<String>,
    upload_filter: Option<String>,
    converts: bool,
    /// Whether full-range video is brought to the limited range, which is all that some players know.
    limits_range: bool,
}

impl EncoderCommand {
    /// `scratch` is a file that it may write.
    pub fn prove(
        stream: Stream,
        container: Container,
        encoding: &EncoderSettings,
        scratch: &Path,
    ) -> Result<Self, Cause> {
        let mut command = Self {
            stored: stream.tags.clone(),
            pixel_format: String::new(),
            notices: Vec::new(),
            container,
            options: encoding.options(container, &stream),
            own_filters: encoding.filters().map(String::from),
            upload_filter: encoding.upload_filter(&stream),
            converts: false,
            limits_range: encoding.is_compatible,
            stream,
        };
        let codec = encoding.codec(container, &command.stream);
        let log = command.encode_a_frame(scratch).map_err(|cause| match HardwareEncoder::named(codec) {
            Some(_) => format!(
                "{codec} needs its own kind of graphics card, and one that takes this size and depth. {cause}"
            )
            .into(),
            None => cause,
        })?;
        let unknown: Vec<&str> = log.iter().filter_map(|line| unknown_option(line)).collect();
        command
            .notices
            .extend(unknown.iter().map(|name| message!("{codec} has no option {name}, so it was ignored")));
        match Probe::of(scratch, Reading::default()) {
            Ok(result) => command.adapt_to(&result, is_fed_rgb(&log)),
            // This ffmpeg may have no decoder for it, or the user's filters may have dropped the frame.
            Err(_) => command.notices.push(message!("the colours that {codec} stores could not be checked")),
        }
        Ok(command)
    }

    /// Left to itself, ffmpeg converts with the wrong matrix or range, or only changes the label.
    fn adapt_to(&mut self, result: &Probe, is_fed_rgb: bool) {
        self.pixel_format.clone_from(&result.main_track().pix_fmt);
        if is_fed_rgb {
            (self.stored.matrix, self.stored.is_full_range) = (tags::RGB.into(), true);
        } else if self.own_filters.is_none() {
            self.stored.is_full_range = result.stream.tags.is_full_range && !self.limits_range;
            let decoded = result.decoded_matrix.clone().map(|matrix| Tags { matrix, ..self.stored.clone() });
            if let Some(decoded) = decoded.filter(|decoded| decoded.coding() != self.stored.coding()) {
                self.stored = decoded;
            }
        }
        self.converts = self.pixel_format.replace("yuvj", "yuv") != self.stream.pixel_format()
            || self.stored.coding() != self.stream.tags.coding();
        if self.stream.stereo.is_some() && result.stream.stereo.is_none() {
            self.notices.push("its 3D layout could not be stated; .mkv keeps it".into());
        }
        if self.stream.projection.is_some() && result.stream.projection.is_none() {
            self.notices.push("its 360° projection could not be stated; .mkv and .mp4 keep it".into());
        }
    }

    /// Returns all that ffmpeg said.
    fn encode_a_frame(&self, file: &Path) -> Result<Vec<String>, Cause> {
        let (outbox, log) = channel();
        let listen = move |line: String| {
            let _ = outbox.send(line.clone());
            Some(line.replace("[error] ", "").replace("[fatal] ", ""))
        };
        let mut tool = Tool::listening(&mut self.at_level("repeat+level+info", file), listen)?;
        let planes = self.stream.blank(self.stream.size)?;
        let samples: Vec<u8> = planes.iter().flat_map(|plane| plane.data()).copied().collect();
        // If ffmpeg stops reading, it says why.
        let _ = tool.stdin().write_all(
            &[matroska::header(&self.stream), matroska::frame_header(0, samples.len()), samples].concat(),
        );
        match tool.finish()? {
            Some(complaints) if tool::tells_of_failed_write(&complaints) => Err(complaints.into()),
            _ => Ok(log.try_iter().collect()),
        }
    }

    /// It takes Matroska on its standard input.
    pub fn writing(&self, file: &Path) -> Command {
        self.at_level(tool::ERRORS, file)
    }

    fn at_level(&self, log_level: &str, file: &Path) -> Command {
        let [ticks, a_second] = self.stream.tick;
        let mut command = tool::ffmpeg_at_level(log_level);
        command
            .args(["-nostats", "-f", "matroska", "-i", "pipe:0", "-fps_mode", "passthrough"])
            .stdin(Stdio::piped());
        command.args(["-enc_time_base", &format!("{ticks}:{a_second}")]);
        command.args(["-chroma_sample_location", self.stream.layout.siting_name()]).args(&self.options);
        if self.converts {
            command.args(self.stored.options(0).concat());
        }
        command.args(self.container.view_options(&self.stream, 0));
        command.args(["-vf", &self.filters(), "-f", &self.container.muxer()]).arg(tool::file(file));
        command
    }

    fn filters(&self) -> String {
        let (from, to, [wide, high]) = (&self.stream.tags, &self.stored, self.stream.pixel_aspect);
        let mut filters = vec![format!("setsar={wide}/{high}:max=65535"), from.filter()];
        filters.extend(self.own_filters.clone());
        if self.converts {
            let (matrix, from_range, to_range) = (from.scale_matrix(), from.range(), to.range());
            let mut scale = format!(
                "scale=flags=bicubic+accurate_rnd+full_chroma_int:in_color_matrix={matrix}:in_range={from_range}:out_range={to_range}"
            );
            scale
                .extend((to.matrix != tags::RGB).then(|| format!(":out_color_matrix={}", to.scale_matrix())));
            filters.extend([scale, to.filter()]);
        }
        filters.extend(self.upload_filter.clone());
        filters.join(",")
    }
}

/// Reads an option's name from ffmpeg's warning about one of its own, or an encoder's about one passed
/// through.
fn unknown_option(line: &str) -> Option<&str> {
    let openings = ["Codec AVOption ", "Error parsing option ", "Unknown option: ", "Error setting option "];
    let rest = openings.iter().find_map(|opening| Some(line.split_once(opening)?.1))?;
    rest.trim_start_matches('\'').split([' ', ':', '.', '=']).next()
}

/// The file itself cannot tell, since H.264 and others call a stream RGB by its matrix tag alone.
fn is_fed_rgb(log: &[String]) -> bool {
    let output = log.iter().rfind(|line| line.contains("Stream #0:0") && line.contains("Video: "));
    output.is_some_and(|line| {
        [", rgb", ", bgr", ", gbr", ", argb", ", abgr", ", pal8"].iter().any(|name| line.contains(name))
    })
}

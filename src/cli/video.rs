//! The arguments for video.

use std::time::Duration;

use super::values::{DEINTERLACINGS, one_of};
use crate::video::{nearest_ratio, parse_ratio};
use crate::{Crop, Deinterlace, Error, Interpolation, JobOptions, Result};

const SHORTEST_EXCERPT: Duration = Duration::from_millis(2);

#[derive(clap::Args)]
#[command(next_help_heading = "Video")]
pub(super) struct VideoArguments {
    /// Where an excerpt starts, as 90, 1:30 or 0:01:30.5
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    start: Option<Duration>,
    /// How long an excerpt lasts
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Where an excerpt ends, in place of --duration
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "duration")]
    end: Option<Duration>,
    /// Make the frames in between, for smooth motion: a rate such as 60, or 2x
    #[arg(long, value_name = "RATE", value_parser = parse_interpolation)]
    interpolate: Option<Interpolation>,
    /// What to do about frames that are woven from two moments (fields), as on DVDs and tapes
    #[arg(long, default_value = "auto", value_name = "HOW", value_parser = one_of(DEINTERLACINGS))]
    deinterlace: Deinterlace,
    /// Take such frames as they are
    #[arg(long, conflicts_with = "deinterlace")]
    no_deinterlace: bool,
    /// `auto` cuts off black bars; W:H:X:Y keeps that size, from X across and Y down
    #[arg(long, value_name = "auto|W:H:X:Y", value_parser = parse_crop)]
    crop: Option<Crop>,
    /// Store the video in the shape that it has on screen, for programs that show DVDs squeezed
    #[arg(long)]
    square_pixels: bool,
    /// Frames a second of a video made from numbered pictures, as 24, 29.97 or 30000/1001 [default: 25]
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    fps: Option<[u32; 2]>,
    /// Carry on where ffmpeg reports damage in the input
    #[arg(long)]
    ignore_damage: bool,
    /// An ffmpeg encoder, such as hevc_nvenc [default: libx264, libx265 for 10 bits, libvpx-vp9 for WebM]
    #[arg(long)]
    codec: Option<String>,
    /// Video quality; lower is better and larger [default: 18, 20 or 28 for those]
    #[arg(long)]
    crf: Option<f32>,
    /// An ffmpeg encoder for the sound, `copy` or `none` [default: copied where it can be]
    #[arg(long, value_name = "NAME")]
    audio_codec: Option<String>,
    /// Make an MP4 that any browser or phone plays
    #[arg(long)]
    compatible: bool,
    /// A further option for the encoder, such as preset=slow; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_option)]
    ffmpeg_option: Vec<[String; 2]>,
    /// The most work that an interruption may cost, in seconds
    #[arg(long, value_name = "N", default_value_t = JobOptions::default().segment_seconds)]
    segment_seconds: u32,
}

fn parse_time(text: &str) -> Result<Duration, String> {
    let number = |part: &str| part.parse().ok().filter(|part: &f64| part.is_sign_positive());
    let parts: Option<Vec<f64>> = text.trim_end_matches('s').split(':').map(number).collect();
    let parts = parts.filter(|parts| parts.len() <= 3 && parts[1..].iter().all(|&part| part < 60.0));
    let seconds = parts.map(|parts| parts.iter().fold(0.0, |sum, part| 60.0 * sum + part));
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a time such as 90, 1:30 or 0:01:30.5".into())
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    Some(parse_time(text)?)
        .filter(|time| *time >= SHORTEST_EXCERPT)
        .ok_or("it is shorter than any frame".into())
}

fn parse_crop(text: &str) -> Result<Crop, String> {
    let numbers: Option<Vec<u32>> =
        text.trim_start_matches("crop=").split(':').map(|part| part.parse().ok()).collect();
    let area = numbers.and_then(|numbers| numbers.try_into().ok()).map(Crop::Area);
    area.or((text == "auto").then_some(Crop::Auto))
        .ok_or("expected auto, or W:H:X:Y as in 720:360:0:60".into())
}

fn parse_rate(text: &str) -> Result<[u32; 2], String> {
    let decimal = text.parse().ok().filter(|rate| (0.001..=1000.0).contains(rate)).map(|rate: f64| {
        // 29.97 and its like are short for a rate that is a thousandth slow.
        let nominal = (rate * 1.001).round();
        let is_slow = rate > 20.0 && (nominal / 1.001 - rate).abs() < 0.005;
        if is_slow {
            [nominal as u32 * 1000, 1001]
        } else {
            nearest_ratio([(rate * 1e6).round() as u64, 1_000_000], 1 << 20)
        }
    });
    let is_sound =
        |&[frames, seconds]: &[u32; 2]| (0.001..=1000.0).contains(&(f64::from(frames) / f64::from(seconds)));
    decimal
        .or(parse_ratio(text).filter(is_sound))
        .ok_or("expected up to 1000 frames a second, as 24, 29.97 or 30000/1001".into())
}

fn parse_interpolation(text: &str) -> Result<Interpolation, String> {
    let number = text.trim_matches(['x', 'X', '×']);
    let times = number.parse().ok().filter(|times| (1..=100).contains(times)).map(Interpolation::Times);
    if number == text { parse_rate(text).ok().map(Interpolation::Rate) } else { times }
        .ok_or("expected a rate such as 60 or 60000/1001, or a whole factor such as 2x".into())
}

fn parse_option(text: &str) -> Result<[String; 2], String> {
    let (name, value) =
        text.split_once('=').filter(|parts| !parts.0.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok([name.into(), value.into()])
}

impl VideoArguments {
    pub fn added_to(self, mut options: JobOptions) -> Result<JobOptions> {
        let until_end = self.end.map(|end| end.saturating_sub(self.start.unwrap_or_default()));
        if until_end.is_some_and(|length| length < SHORTEST_EXCERPT) {
            return Err(Error::Usage("--end must come after --start".into()));
        }
        if self.compatible
            && self.audio_codec.as_ref().is_some_and(|codec| !["aac", "none"].contains(&codec.as_str()))
        {
            return Err(Error::Usage(
                "--compatible makes the sound AAC, so --audio-codec can only be none".into(),
            ));
        }
        (options.start, options.duration, options.frame_rate) =
            (self.start, self.duration.or(until_end), self.fps);
        (options.interpolate, options.audio_codec, options.compatible) =
            (self.interpolate, self.audio_codec, self.compatible);
        options.deinterlace = if self.no_deinterlace { Deinterlace::Off } else { self.deinterlace };
        (options.crop, options.square_pixels) = (self.crop, self.square_pixels);
        (options.codec, options.crf, options.encoder_options) = (self.codec, self.crf, self.ffmpeg_option);
        (options.ignore_damage, options.segment_seconds) = (self.ignore_damage, self.segment_seconds);
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_rates_are_read_as_people_write_them() {
        for (text, seconds) in
            [("90", 90.0), ("90s", 90.0), ("1:30", 90.0), ("0:01:30.5", 90.5), ("100:00", 6000.0)]
        {
            assert_eq!(parse_time(text), Ok(Duration::from_secs_f64(seconds)));
        }
        for text in ["", "-1", "1:-5", "1:75", "1:2:3:4", "nan", "inf", "1m"] {
            assert!(parse_time(text).is_err(), "{text}");
        }
        let rates = [
            ("24", [24, 1]),
            ("23.976", [24_000, 1001]),
            ("23.98", [24_000, 1001]),
            ("59.94", [60_000, 1001]),
            ("12.5", [25, 2]),
            ("2", [2, 1]),
            ("30000/1001", [30_000, 1001]),
        ];
        rates.into_iter().for_each(|(text, rate)| assert_eq!(parse_rate(text), Ok(rate)));
    }
}

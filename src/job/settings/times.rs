//! Times and rates as people type them.

use std::time::Duration;

use crate::Interpolation;
use crate::media::video::{nearest_ratio, parse_ratio};

pub(super) const SHORTEST_EXCERPT: Duration = Duration::from_millis(2);

pub(super) fn parse_time(text: &str) -> Result<Duration, String> {
    let number = |part: &str| part.parse().ok().filter(|part: &f64| part.is_sign_positive());
    let parts: Option<Vec<f64>> = text.trim_end_matches('s').split(':').map(number).collect();
    let parts = parts.filter(|parts| parts.len() <= 3 && parts[1..].iter().all(|&part| part < 60.0));
    let seconds = parts.map(|parts| parts.iter().fold(0.0, |sum, part| 60.0 * sum + part));
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a time such as 90, 1:30 or 0:01:30.5".into())
}

pub(super) fn parse_duration(text: &str) -> Result<Duration, String> {
    Some(parse_time(text)?)
        .filter(|time| *time >= SHORTEST_EXCERPT)
        .ok_or("it is shorter than any frame".into())
}

pub(super) fn parse_rate(text: &str) -> Result<[u32; 2], String> {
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

pub(super) fn parse_interpolation(text: &str) -> Result<Interpolation, String> {
    let number = text.trim_matches(['x', 'X', '×']);
    let times = number.parse().ok().filter(|times| (1..=100).contains(times)).map(Interpolation::Times);
    if number == text { parse_rate(text).ok().map(Interpolation::Rate) } else { times }
        .ok_or("expected a rate such as 60 or 60000/1001, or a whole factor such as 2x".into())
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

//! Numbers as people type them.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::{Options, Shard};

/// Reads a decimal with a point or a comma. `expected` is the message for what is no number.
pub(super) fn parse_decimal(text: &str, expected: &str) -> Result<f64, String> {
    let text = text.trim();
    let number = text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
    let number = number.ok_or(expected)?;
    check_no_thousands(text, ',').map(|()| number)
}

/// Refuses a number such as `1,200`, in which `mark` may set off the thousands or the fraction.
pub(super) fn check_no_thousands(text: &str, mark: char) -> Result<(), String> {
    match text.trim().split_once(mark) {
        Some((whole, rest))
            if rest.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') =>
        {
            let fraction = format!("{whole}.{rest}");
            let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
            Err(format!(
                "{whole}{mark}{rest} is ambiguous: it may mean {whole}{rest} or {fraction}; write one of those"
            ))
        }
        _ => Ok(()),
    }
}

/// Reads a scale such as `4`, `4x`, `x4` or `400%`.
pub fn parse_scale(text: &str) -> Result<f64, String> {
    const EXPECTED: &str = "expected a number from 1 up, as 2, 2x or 200%";
    let (number, whole) =
        text.strip_suffix('%').map_or((text.trim_matches(['x', 'X', '×']), 1.0), |rest| (rest, 100.0));
    let scale = parse_decimal(number, EXPECTED)? / whole;
    if scale >= 1.0 { Ok(scale) } else { Err(EXPECTED.into()) }
}

/// Reads an amount of memory such as `2G` or `512M`.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    const EXPECTED: &str = "expected a size such as 2G or 512M";
    let text = text.to_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit {
        "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        _ => None,
    };
    let bytes = parse_decimal(number, EXPECTED)? * 2f64.powi(shift.ok_or(EXPECTED)?);
    if bytes >= 1.0 { Ok(bytes as u64) } else { Err(EXPECTED.into()) }
}

pub(super) fn parse_share(text: &str) -> Result<f32, String> {
    const EXPECTED: &str = "expected a number from 0 to 1";
    let strength = parse_decimal(text, EXPECTED)? as f32;
    if (0.0..=1.0).contains(&strength) { Ok(strength) } else { Err(EXPECTED.into()) }
}

pub(super) fn parse_grain(text: &str) -> Result<f32, String> {
    let expected = format!("expected a number from 0 to {}", Options::MOST_GRAIN);
    let levels = parse_decimal(text, &expected)? as f32;
    if (0.0..=Options::MOST_GRAIN).contains(&levels) { Ok(levels) } else { Err(expected) }
}

pub(super) fn parse_shard(text: &str) -> Result<Shard, String> {
    let shard = text
        .split_once('/')
        .and_then(|(number, count)| Shard::new(number.parse().ok()?, count.parse().ok()?));
    shard.ok_or("expected I/N, with I from 1 to N".into())
}

pub(super) fn parse_jobs(text: &str) -> Result<usize, String> {
    let counts: Option<usize> = text
        .split([':', ','])
        .map(|count| count.parse::<u8>().ok().filter(|&count| count > 0).map(usize::from))
        .sum();
    counts.ok_or("expected N or LOAD:PROC:SAVE, each from 1 to 255".into())
}

pub(super) fn parse_whole<T: FromStr + PartialOrd + Display>(
    text: &str,
    range: RangeInclusive<T>,
) -> Result<T, String> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("expected a whole number from {} to {}", range.start(), range.end()))
}

/// Reads a colour such as `#ff00ff` or `f0f`.
pub(super) fn parse_colour(text: &str) -> Result<[u8; 3], String> {
    let digits = text.trim().trim_start_matches('#');
    let digits = if digits.len() == 3 {
        digits.chars().flat_map(|digit| [digit; 2]).collect()
    } else {
        digits.to_owned()
    };
    hex::FromHex::from_hex(digits).map_err(|_| "expected a colour such as #ff00ff".into())
}

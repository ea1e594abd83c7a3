//! Figures and names as people read them.

use std::path::Path;
use std::time::Duration;

use crate::text::printable;
use crate::video::SECOND;
use crate::{Advice, Deinterlace, Size};

pub(crate) fn name_of(path: &Path) -> String {
    printable(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy())
}

/// Adds the library's advice to `text`, where the window has a control that follows it.
pub(crate) fn advised(text: impl ToString, advice: Option<&Advice>) -> String {
    let words = match advice {
        Some(Advice::Deinterlace(Deinterlace::Film)) => t!("advice.film"),
        Some(Advice::Deinterlace(Deinterlace::Fields)) => t!("advice.fields"),
        Some(Advice::SetQuality) => t!("advice.quality"),
        Some(Advice::UseSteady) => t!("advice.steady"),
        Some(Advice::Download(_)) => t!("advice.download"),
        Some(Advice::IgnoreDamage) => t!("advice.damage"),
        _ => return text.to_string(),
    };
    t!("advised", text = text.to_string(), advice = words)
}

pub(crate) fn pixels(Size { width, height }: Size) -> String {
    format!("{width} × {height}")
}

pub(super) fn clock(time: i64) -> String {
    let hundredths = time.max(0) / (SECOND / 100);
    format!("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100)
}

pub(super) fn milliseconds(ms: f64) -> String {
    format!("{ms:.*} ms", if ms < 1.0 { 3 } else { usize::from(ms < 100.0) })
}

pub(super) fn roughly(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..90 => t!("seconds", count = seconds.max(1)),
        seconds @ ..5400 => t!("minutes", count = (seconds + 30) / 60),
        seconds => t!("hours", count = format!("{:.1}", seconds as f64 / 3600.0)),
    }
}

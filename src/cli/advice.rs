//! Words the library's advice with the flags and commands that follow it.

use std::fmt::Display;

use crate::{Advice, Deinterlace};

pub(super) fn worded(text: impl Display, advice: Option<&Advice>) -> String {
    let words = match advice {
        Some(Advice::AllowMorePixels) => "--max-pixels raises that",
        Some(Advice::Overwrite) => "--overwrite replaces it",
        Some(Advice::Recurse) => "-r looks in its subfolders too",
        Some(Advice::IgnoreDamage) => "--ignore-damage keeps what can be read",
        Some(Advice::Deinterlace(Deinterlace::Film)) => {
            "--deinterlace film brings back the film's own frames"
        }
        Some(Advice::Deinterlace(Deinterlace::Off)) => "--no-deinterlace prevents that",
        Some(Advice::Deinterlace(_)) => "pass --deinterlace fields, or --no-deinterlace to take it as it is",
        Some(Advice::FrameRate(Some([frames, seconds]))) => {
            &format!("--fps {frames}/{seconds} makes a video of them again")
        }
        Some(Advice::FrameRate(None)) => "--fps sets that",
        Some(Advice::SquarePixels) => "--square-pixels makes them so",
        Some(Advice::SetQuality) => "--quality 85 makes a far smaller file",
        Some(Advice::UseSteady) => "-n steady looks better, at ten times the work",
        Some(Advice::Download(name)) => &format!("`vkupscale models --get {name}` does that"),
        Some(Advice::ListModels) => "see `vkupscale models`",
        Some(Advice::ListDevices) => "see `vkupscale devices`",
        _ => return text.to_string(),
    };
    format!("{text}; {words}")
}

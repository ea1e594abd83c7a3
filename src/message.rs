//! What errors and notices say, in words that suit any caller.

use std::fmt::Display;

/// Why something failed, or what the user should know. It names no flag and no control.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text}")]
pub struct Message {
    text: String,
    advice: Option<Advice>,
}

/// What the user could do about a [`Message`]. Each program words this with its own flags or controls.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Advice {
    /// Raise [`crate::JobOptions::max_pixels`].
    AllowMorePixels,
    /// Let the file that is there be replaced.
    Overwrite,
    /// Look in subfolders too.
    Recurse,
    /// Set [`crate::JobOptions::ignore_damage`].
    IgnoreDamage,
    /// Set [`crate::JobOptions::deinterlace`] to this.
    Deinterlace(crate::Deinterlace),
    /// Set [`crate::JobOptions::frame_rate`], to this if it is known.
    FrameRate(Option<[u32; 2]>),
    /// Set [`crate::JobOptions::square_pixels`].
    SquarePixels,
    /// Set [`crate::JobOptions::quality`], so that the file is smaller.
    SetQuality,
    /// Use the model `steady`.
    UseSteady,
    /// Download the model of this name from the catalogue.
    Download(String),
    /// Look at the list of models.
    ListModels,
    /// Look at the list of devices.
    ListDevices,
}

/// Formats a [`Message`].
macro_rules! message {
    ($($words:tt)*) => { $crate::Message::from(format!($($words)*)) };
}

impl Message {
    pub(crate) fn advising(self, advice: impl Into<Option<Advice>>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    /// Puts `context` in front of it.
    pub(crate) fn after(self, context: impl Display) -> Self {
        Self { text: format!("{context}{self}"), ..self }
    }

    /// Returns what the user could do about it, if that is known.
    pub fn advice(&self) -> Option<&Advice> {
        self.advice.as_ref()
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, advice: None }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl std::ops::Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

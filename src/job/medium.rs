//! What kind of file an input is to become.

use std::ffi::OsStr;
use std::path::Path;

use crate::image::Size;
use crate::media::picture::{self, Format};
use crate::media::video::{self, Clip, Container};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Medium {
    Picture(Format),
    /// As GIF or PNG.
    Animation(Format),
    Video(Container),
}

impl Medium {
    /// For an output whose name is derived. `format` is what `-f` asked for.
    pub fn like(input: &Path, format: Option<Format>) -> Self {
        match (Format::of_file(input), format) {
            (None, _) if video::is_video(input) => {
                Self::Video(Container::of_name(input).unwrap_or(Container::Matroska))
            }
            (Some(Format::Gif), None | Some(Format::Png)) if picture::is_animated_gif(input) => {
                Self::Animation(format.unwrap_or(Format::Gif))
            }
            (own, _) => {
                Self::Picture(format.or(own).filter(|format| format.is_writable()).unwrap_or(Format::Png))
            }
        }
    }

    /// For an output that was named, or else the endings that its name could have.
    pub fn named(
        input: &Path,
        output: &Path,
        is_stream: bool,
        format: Option<Format>,
    ) -> Result<Self, String> {
        let (container, is_animated) = (Container::of_name(output), picture::is_animated_gif(input));
        // A missing file is reported as that, and a pipe cannot be looked into.
        if video::is_video(input) || container.is_some() && (is_animated || !input.is_file() && input != "-")
        {
            let container = if is_stream { Some(Container::Y4m) } else { container };
            return container
                .map(Self::Video)
                .ok_or(format!("{}, since the input is a video", Container::EXTENSIONS));
        }
        match Format::of_name(output).or(format).or(is_stream.then_some(Format::Png)) {
            Some(format @ (Format::Gif | Format::Png)) if is_animated => Ok(Self::Animation(format)),
            Some(format) if format.is_writable() => Ok(Self::Picture(format)),
            _ if is_animated => {
                Err(format!(".gif, .png, {}, since the input is animated", Container::EXTENSIONS))
            }
            _ => Err(".png, .jpg, .webp, .tiff, .bmp or .tga".into()),
        }
    }

    /// `input`'s own, if that is one for this medium.
    pub fn extension(self, input: &Path) -> &OsStr {
        let (is_own, usual) = match self {
            Self::Picture(format) | Self::Animation(format) => {
                (Format::of_name(input) == Some(format), format.extension())
            }
            Self::Video(container) => (Container::of_name(input) == Some(container), "mkv"),
        };
        input.extension().filter(|_| is_own).unwrap_or(usual.as_ref())
    }
}

/// From its header, and so perhaps before a turn.
pub(super) fn size_of_file(path: &Path) -> Option<Size> {
    match Format::of_file(path) {
        Some(_) => picture::stated_size(path),
        None => {
            Some(Clip::open(path.is_file().then_some(path)?, Default::default(), u64::MAX).ok()?.stream.size)
        }
    }
}

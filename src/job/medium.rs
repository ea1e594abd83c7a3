//! What kind of file an input is to become.

use std::ffi::OsStr;
use std::path::Path;

use crate::media::numbered::Pattern;
use crate::media::picture::{self, Format};
use crate::media::video::{self, Clip, Container};
use crate::media::{archive, document};
use crate::{Error, Size};

/// A format that is asked for. Each kind of input heeds only its own kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FormatChoice {
    /// Pictures get this format.
    Picture(Format),
    /// Videos get this container.
    Video(Container),
}

impl FormatChoice {
    pub(super) fn picture(self) -> Option<Format> {
        if let Self::Picture(format) = self { Some(format) } else { None }
    }

    fn container(self) -> Option<Container> {
        if let Self::Video(container) = self { Some(container) } else { None }
    }
}

/// The kind of file that an input becomes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    /// It becomes a still picture.
    Picture(Format),
    /// It becomes an animated picture.
    Animation(Format),
    /// It becomes a comic with pages in this format, unless each keeps its own.
    Comic(Option<Format>),
    /// It becomes a video.
    Video(Container),
    /// A video or an animation becomes numbered pictures.
    Frames(Format),
}

impl Medium {
    /// Chooses the medium of an output whose name is derived from `input`'s.
    pub fn like(input: &Path, choice: Option<FormatChoice>) -> Self {
        let format = choice.and_then(FormatChoice::picture);
        let container = choice.and_then(FormatChoice::container);
        match Format::of_file(input) {
            None if archive::is_archive(input) => Self::Comic(format),
            None if video::is_video(input) => {
                Self::Video(container.or(Container::of_name(input)).unwrap_or(Container::Matroska))
            }
            Some(own) if format.is_none_or(Format::holds_animation) && picture::is_animated_file(input) => {
                container
                    .filter(|_| own == Format::Gif)
                    .map_or(Self::Animation(format.unwrap_or(own)), Self::Video)
            }
            own => Self::Picture(format.or(own.and_then(Format::for_result)).unwrap_or(Format::Png)),
        }
    }

    /// Chooses the medium of an output that was named.
    pub fn named(
        input: &Path,
        output: &Path,
        is_stream: bool,
        choice: Option<FormatChoice>,
    ) -> crate::Result<Self> {
        if let Some(cause) = document::refusal_of_file(input) {
            return Err(Error::file(input, cause));
        }
        Self::of_names(input, output, is_stream, choice)
            .map_err(|endings| Error::Usage(message!("{}: the name must end in {endings}", output.display())))
    }

    /// Fails with the endings that the output's name could have.
    fn of_names(
        input: &Path,
        output: &Path,
        is_stream: bool,
        choice: Option<FormatChoice>,
    ) -> Result<Self, String> {
        let (own, wanted) = (Format::of_file(input), choice.and_then(FormatChoice::picture));
        if own.is_none() && archive::is_archive(input) {
            let is_zip = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"));
            let fits = is_stream || is_zip || archive::has_comic_name(output);
            return fits.then_some(Self::Comic(wanted)).ok_or(".cbz, since the input is an archive".into());
        }
        let (is_animated, is_video) = (picture::is_animated_file(input), video::is_video(input));
        let frames = Pattern::of(output).and(Format::of_name(output)).filter(|format| format.is_writable());
        if let Some(format) = frames.filter(|_| is_animated || is_video) {
            return Ok(Self::Frames(format));
        }
        let container = Container::of_name(output);
        let is_moving_gif = is_animated && own == Some(Format::Gif);
        // A missing file is reported as that, and a pipe cannot be looked into.
        let may_be_video = is_moving_gif || !input.is_file() && input != "-";
        if is_video || Pattern::of(input).is_some() || container.is_some() && may_be_video {
            let container = if is_stream { Some(Container::Y4m) } else { container };
            return container.map(Self::Video).ok_or(format!(
                "{}, since the input is a video; a name such as %04d.png gives its frames",
                Container::EXTENSIONS
            ));
        }
        match Format::of_name(output).or(wanted).or(is_stream.then_some(Format::Png)) {
            Some(format) if is_animated && format.holds_animation() => Ok(Self::Animation(format)),
            Some(format) if format.is_writable() => Ok(Self::Picture(format)),
            _ if is_moving_gif => {
                Err(format!(".gif, .png, .webp, {}, since the input is animated", Container::EXTENSIONS))
            }
            _ if is_animated => Err(".gif, .png or .webp, since the input is animated".into()),
            _ => Err(".png, .jpg, .webp, .avif, .tiff, .bmp, .tga, .dds or .gif".into()),
        }
    }

    /// `input`'s own, if that is one for this medium.
    pub fn extension(self, input: &Path) -> &OsStr {
        let (is_own, usual) = match self {
            Self::Picture(format) | Self::Animation(format) | Self::Frames(format) => {
                (Format::of_name(input) == Some(format), format.extension())
            }
            Self::Comic(_) => (archive::has_comic_name(input), "cbz"),
            Self::Video(container) => (Container::of_name(input) == Some(container), container.extension()),
        };
        input.extension().filter(|_| is_own).unwrap_or(usual.as_ref())
    }

    /// That of the pictures that it is made of, where that is known.
    pub fn picture_format(self) -> Option<Format> {
        match self {
            Self::Picture(format) | Self::Animation(format) | Self::Frames(format) => Some(format),
            Self::Comic(format) => format,
            Self::Video(_) => None,
        }
    }

    /// Whether it is encoded in segments, so that it can be resumed and shared out.
    pub fn has_segments(self) -> bool {
        matches!(self, Self::Video(container) if container != Container::Y4m)
    }
}

/// Reads the size from a file's header, and so perhaps before a turn.
pub(super) fn size_of_file(path: &Path) -> Option<Size> {
    match Format::of_file(path) {
        Some(_) => picture::stated_size(path),
        None if archive::is_archive(path) => None,
        None => {
            Some(Clip::open(path.is_file().then_some(path)?, Default::default(), u64::MAX).ok()?.stream.size)
        }
    }
}

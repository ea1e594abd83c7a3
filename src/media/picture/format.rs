//! The file formats, and what each can hold.

use std::io::Read;
use std::path::Path;

use crate::media::Cause;
use crate::{Channels, Depth, PixelFormat, Size};

/// A format of picture files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names say all")]
pub enum Format {
    Png,
    Jpeg,
    Webp,
    Tiff,
    Bmp,
    Tga,
    Gif,
    Avif,
    Dds,
    /// JPEG XL is read, but not written.
    Jxl,
    /// HEIC is read, but not written.
    Heic,
}

impl Format {
    /// Tells the format from a name's extension.
    pub fn of_name(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "png" => Self::Png,
            "jpg" | "jpeg" | "jpe" | "jfif" => Self::Jpeg,
            "webp" => Self::Webp,
            "tif" | "tiff" => Self::Tiff,
            "bmp" => Self::Bmp,
            "tga" => Self::Tga,
            "gif" => Self::Gif,
            "avif" => Self::Avif,
            "dds" => Self::Dds,
            "jxl" => Self::Jxl,
            "heic" | "heif" | "hif" => Self::Heic,
            _ => return None,
        })
    }

    /// Tells the format from a file's first bytes.
    pub fn of_content(start: &[u8]) -> Option<Self> {
        Some(match *start {
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Self::Webp,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            [b'G', b'I', b'F', b'8', ..] => Self::Gif,
            [b'D', b'D', b'S', b' ', ..] => Self::Dds,
            [0xff, 0x0a, ..] | [0, 0, 0, 12, b'J', b'X', b'L', b' ', ..] => Self::Jxl,
            [_, _, _, _, b'f', b't', b'y', b'p', ref brands @ ..] => match brands.first_chunk()? {
                b"avif" | b"avis" => Self::Avif,
                b"mif1" if brands.chunks(4).any(|brand| brand == b"avif") => Self::Avif,
                b"heic" | b"heix" | b"mif1" => Self::Heic,
                _ => return None,
            },
            // Two letters are too few, so the length of a known header must follow.
            [
                b'B',
                b'M',
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                12 | 40 | 52 | 56 | 64 | 108 | 124,
                0,
                0,
                0,
                ..,
            ] => Self::Bmp,
            // TGA has no signature, only a header that few other files resemble.
            [_, 0, 2 | 3 | 10 | 11, _, _, 0, 0, _, _, _, _, _, _, _, _, _, 8 | 15 | 16 | 24 | 32, _, ..]
            | [_, 1, 1 | 9, _, _, _, _, 15 | 16 | 24 | 32, _, _, _, _, _, _, _, _, 8 | 16, _, ..] => {
                Self::Tga
            }
            _ => return None,
        })
    }

    /// Tells a file's format. Only a plain file is looked into, since reading from a pipe would use it up.
    pub fn of_file(path: &Path) -> Option<Self> {
        let mut start = Vec::new();
        path.is_file().then(|| std::fs::File::open(path))?.ok()?.take(32).read_to_end(&mut start).ok()?;
        Self::of_content(&start)
    }

    /// Returns its usual extension.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::Webp => "webp",
            Self::Tiff => "tiff",
            Self::Bmp => "bmp",
            Self::Tga => "tga",
            Self::Gif => "gif",
            Self::Avif => "avif",
            Self::Dds => "dds",
            Self::Jxl => "jxl",
            Self::Heic => "heic",
        }
    }

    /// Whether results can be written in it.
    pub fn is_writable(self) -> bool {
        !matches!(self, Self::Jxl | Self::Heic)
    }

    /// This, if a still result keeps it unasked. GIF's 256 colours are too few for an upscaled picture.
    pub fn for_result(self) -> Option<Self> {
        (self.is_writable() && self != Self::Gif).then_some(self)
    }

    /// Whether it can hold an animation.
    pub fn holds_animation(self) -> bool {
        matches!(self, Self::Gif | Self::Png | Self::Webp)
    }

    /// Whether it has a setting for quality.
    pub fn has_quality(self) -> bool {
        matches!(self, Self::Jpeg | Self::Webp | Self::Avif)
    }

    /// Whether it holds more than eight bits a channel.
    pub(super) fn holds_depth(self) -> bool {
        matches!(self, Self::Png | Self::Tiff | Self::Avif | Self::Dds | Self::Jxl | Self::Heic)
    }

    /// Whether it can state H.273's codes for HDR, where viewers look for them.
    pub(super) fn holds_hdr(self) -> bool {
        matches!(self, Self::Png | Self::Avif)
    }

    /// Whether it can state a density, and with that the shape of a pixel.
    pub fn holds_density(self) -> bool {
        self.holds_tags() || self == Self::Bmp
    }

    /// EXIF and XMP.
    pub(super) fn holds_tags(self) -> bool {
        !matches!(self, Self::Bmp | Self::Tga | Self::Gif | Self::Dds)
    }

    /// WebP stores grey as RGB, which a grey profile does not describe.
    pub(super) fn holds_profile(self, pixels: PixelFormat) -> bool {
        self.holds_tags() && (self != Self::Webp || pixels.has_colour())
    }

    /// The most that a file of this format decodes to.
    pub fn widest_pixels(self) -> PixelFormat {
        match self {
            Self::Jpeg => PixelFormat::RGB8,
            _ if self.holds_depth() => PixelFormat::new(Channels::Rgba, Depth::Sixteen),
            _ => PixelFormat::RGBA8,
        }
    }

    /// The most memory that writing takes beside the pixels themselves.
    pub fn encoder_bytes(self, size: Size, pixels: PixelFormat) -> usize {
        size.area().saturating_mul(match self {
            Self::Png | Self::Jpeg | Self::Tga | Self::Jxl | Self::Heic => 0,
            Self::Avif => 24,
            Self::Dds => 4 * pixels.bytes().max(4),
            Self::Tiff => 2 * pixels.bytes(),
            Self::Bmp => 4,
            Self::Webp | Self::Gif => 10,
        })
    }

    pub(crate) fn check_size(self, size: Size, pixels: PixelFormat) -> Result<(), Cause> {
        const GIB: usize = 1 << 30;
        let side: u32 = match self {
            Self::Webp => 16_383,
            Self::Jpeg => 65_500, // libjpeg reads no more.
            Self::Avif => 32_768, // libavif reads no more.
            Self::Tga | Self::Gif | Self::Dds => 65_535,
            Self::Png | Self::Tiff | Self::Bmp | Self::Jxl | Self::Heic => i32::MAX as u32,
        };
        if size.width.max(size.height) > side {
            return Err(
                format!("the result would be {size}, and {self} holds at most {side} pixels a side").into()
            );
        }
        if self == Self::Avif && size.area() > 1 << 28 {
            return Err(
                format!("the result would be {size}, and AVIF readers take at most 268 megapixels").into()
            );
        }
        if matches!(self, Self::Tiff | Self::Bmp) && size.area().saturating_mul(pixels.bytes()) / GIB >= 4 {
            return Err(
                format!("the result would be {size}, and {self} holds at most 4 GiB; PNG has room").into()
            );
        }
        Ok(())
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&match self {
            Self::Webp => "WebP".into(),
            Self::Jxl => "JPEG XL".into(),
            _ => format!("{self:?}").to_uppercase(),
        })
    }
}

/// Whether a file in a folder is, or claims to be, a picture.
pub(crate) fn is_picture(path: &Path) -> bool {
    !is_stand_in(path)
        && path.is_file()
        && (Format::of_name(path).is_some() || Format::of_file(path).is_some())
}

/// Whether it only has the name of some real file.
pub(crate) fn is_stand_in(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    // macOS keeps a file's attributes in a twin whose name starts with "._".
    name.starts_with(b"._") || crate::media::output::is_partial(path)
}

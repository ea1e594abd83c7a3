//! DDS textures. A result keeps its input's kind of compression, since a game expects that.

use std::io::Write;

use dds::header::Header;
use dds::{ColorFormat, CompressionQuality, ImageView, ImageViewMut, Precision};

use super::guard::{CUT_OFF, allocate, check_claim};
use super::{Cause, Metadata, Picture, PictureSettings};
use crate::image::normals::normalise;
use crate::image::resample::{Resampler, resized};
use crate::{Channels, Depth, Frame, PixelFormat, Size};

/// The header keeps its pixel format here: flags, a four-letter code, the bits a pixel, and four masks.
const PIXEL_FORMAT: std::ops::Range<usize> = 80..108;
const LUMINANCE: u32 = 0x2_0000;
const LUMINANCE_AND_ALPHA: u32 = LUMINANCE | 1;

/// How a DDS file stores its pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DdsKind {
    /// Colour, with alpha of one bit. It is also called DXT1.
    Bc1,
    /// Colour and alpha. It is also called DXT5.
    Bc3,
    /// One channel.
    Bc4,
    /// Two channels, as for a normal map.
    Bc5,
    /// Colour and alpha, with the least loss.
    Bc7,
    /// Four bytes a pixel, with no loss.
    Rgba,
}

impl DdsKind {
    pub(crate) const ALL: [Self; 6] = [Self::Bc1, Self::Bc3, Self::Bc4, Self::Bc5, Self::Bc7, Self::Rgba];

    /// Returns a header of this kind. A game decodes the colours by whether the `old` one said sRGB, so that is kept.
    pub(super) fn header(self, old: Option<&Header>) -> Header {
        use dds::Format::*;
        let header = Header::new_image(
            4,
            4,
            [BC1_UNORM, BC3_UNORM, BC4_UNORM, BC5_UNORM, BC7_UNORM, B8G8R8A8_UNORM][self as usize],
        );
        match header.to_dx10().filter(|_| old.is_some_and(Header::is_srgb)) {
            Some(new) => Header::Dx10(new.clone().with_dxgi_format(new.dxgi_format.to_srgb())),
            // Older programs read only the older header.
            None => header.to_dx9().map_or(header, Header::Dx9),
        }
    }

    /// Says what it cannot hold of such pixels.
    pub(super) fn loss(self, pixels: PixelFormat) -> Option<&'static str> {
        match self {
            Self::Bc1 if pixels.has_alpha() => Some("in BC1 a pixel is either clear or solid"),
            Self::Bc4 if pixels.channel_count() > 1 => {
                Some("BC4 holds one channel, so the others were left out")
            }
            Self::Bc5 if pixels.has_alpha() => Some("BC5 holds red and green, so alpha was left out"),
            _ => None,
        }
    }
}

/// The usual way to state a grey texture's format, if it is one. Pillow writes masks that lie outside the pixel.
fn usual_grey_format(bytes: &[u8]) -> Option<[u32; 7]> {
    let words = bytes.get(PIXEL_FORMAT)?.as_chunks().0;
    match [0, 2].map(|index| u32::from_le_bytes(words[index])) {
        [LUMINANCE, 8] => Some([LUMINANCE, 0, 8, 0xff, 0, 0, 0]),
        [LUMINANCE_AND_ALPHA, 16] => Some([LUMINANCE_AND_ALPHA, 0, 16, 0xff, 0, 0, 0xff00]),
        _ => None,
    }
}

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let grey_format = usual_grey_format(bytes);
    let mended = grey_format.map(|words| {
        [&bytes[..PIXEL_FORMAT.start], words.map(u32::to_le_bytes).as_flattened(), &bytes[PIXEL_FORMAT.end..]]
            .concat()
    });
    let bytes = mended.as_deref().unwrap_or(bytes);
    // Many writers get the count of mipmaps wrong.
    let options = dds::header::ParseOptions::new_permissive(Some(bytes.len() as u64));
    let mut decoder = dds::Decoder::new_with_options(bytes, &options)?;
    let texture = decoder.layout().texture();
    let texture =
        texture.ok_or("it is a cube map, a volume or an array, and only single textures are supported")?;
    let (own_size, colour) = (decoder.main_size(), decoder.native_color());
    let size = Size::new(own_size.width, own_size.height);
    check_claim(size, max_pixels)?;
    if dds::DataRegion::data_len(&texture.main()) > bytes.len() as u64 {
        return Err(CUT_OFF.into());
    }
    let depth = match colour.precision {
        Precision::U8 => Depth::Eight,
        Precision::U16 => Depth::Sixteen,
        Precision::F32 => return Err("floating-point samples are not supported".into()),
    };
    let channels = match colour.channels {
        dds::Channels::Grayscale | dds::Channels::Alpha => Channels::Grey,
        dds::Channels::Rgb => Channels::Rgb,
        dds::Channels::Rgba => Channels::Rgba,
    };
    let mut frame = allocate(size, PixelFormat::new(channels, depth), max_pixels)?;
    decoder.options.memory_limit = usize::MAX;
    decoder.read_surface(
        ImageViewMut::new(frame.data_mut(), own_size, colour).ok_or("its size makes no sense")?,
    )?;
    if grey_format.is_some_and(|words| words[0] == LUMINANCE_AND_ALPHA) {
        // The decoder takes the two for red and green, and could only write them back as that.
        let pixels =
            frame.data().as_chunks::<3>().0.iter().flat_map(|&[grey, alpha, _]| [grey, alpha]).collect();
        let format = PixelFormat::new(Channels::GreyAlpha, Depth::Eight);
        return Ok(Picture::new(Frame::new(size.width, size.height, format, pixels)?, Metadata::default()));
    }
    if frame.format() == PixelFormat::RGBA8 {
        frame = frame.without_alpha_if_all(u8::MAX);
    }
    Ok(Picture::new(frame, Metadata { texture: Some(decoder.header().clone()), ..Metadata::default() }))
}

/// That of a texture like `header`'s, if it can be written at `size`.
pub(super) fn kept_format(header: &Header, Size { width, height }: Size) -> Option<dds::Format> {
    let format = dds::Format::from_header(header).ok()?;
    format.encoding_support()?.supports_size(dds::Size::new(width, height)).then_some(format)
}

/// Writes a texture with all of its mipmaps. `pixels` may not be grey with alpha.
pub(super) fn encode(
    pixels: &[u8],
    size: Size,
    format: PixelFormat,
    metadata: &Metadata,
    settings: PictureSettings,
    output: impl Write,
) -> Result<(), Cause> {
    let (own_size, is_deep) = (dds::Size::new(size.width, size.height), format.depth == Depth::Sixteen);
    let kept = metadata.texture.clone().and_then(|header| Some((kept_format(&header, size)?, header)));
    let (stored, header) = kept.unwrap_or_else(|| {
        let plain = if is_deep { dds::Format::R16G16B16A16_UNORM } else { dds::Format::B8G8R8A8_UNORM };
        let header = Header::new_image(size.width, size.height, plain);
        // Older programs read only the older header.
        (plain, header.to_dx9().map_or(header, Header::Dx9))
    });
    let channels = match format.channels {
        Channels::Grey if stored.channels() == dds::Channels::Alpha => dds::Channels::Alpha,
        Channels::Grey => dds::Channels::Grayscale,
        Channels::Rgb => dds::Channels::Rgb,
        Channels::GreyAlpha | Channels::Rgba => dds::Channels::Rgba,
    };
    let colour = ColorFormat::new(channels, if is_deep { Precision::U16 } else { Precision::U8 });
    let mut encoder = dds::Encoder::new(output, stored, &header.with_size(own_size).with_mipmaps())?;
    encoder.encoding.quality = CompressionQuality::Normal;
    encoder.mipmaps.generate = !settings.is_normal_map;
    encoder.mipmaps.resize_straight_alpha = !settings.has_separate_channels;
    let (mut level, mut size) = (std::borrow::Cow::from(pixels), size);
    loop {
        let view = ImageView::new(&level, dds::Size::new(size.width, size.height), colour);
        encoder.write_surface(view.ok_or("DDS cannot hold these pixels")?)?;
        let Some(next) = encoder.surface_info().map(|next| Size::new(next.size().width, next.size().height))
        else {
            break;
        };
        // Averaging shortens directions, so a normal map's mipmaps are made here.
        let mut smaller = resized(
            &Frame::new(size.width, size.height, format, level.into_owned())?,
            next,
            Resampler::Bicubic,
        )?;
        normalise(&mut smaller);
        (level, size) = (smaller.into_data().into(), next);
    }
    Ok(encoder.finish()?)
}

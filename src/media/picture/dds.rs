//! DDS textures. A result keeps its input's kind of compression, since a game expects that.

use std::io::Write;

use dds::header::Header;
use dds::{ColorFormat, CompressionQuality, ImageView, ImageViewMut, Precision};

use super::decode::{CUT_OFF, allocate, check_claim};
use super::{Cause, Metadata, Picture};
use crate::image::{Channels, Depth, PixelFormat, Size};

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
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

/// With all of its mipmaps. `pixels` may not be grey with alpha.
pub(super) fn encode(
    pixels: &[u8],
    size: Size,
    format: PixelFormat,
    metadata: &Metadata,
    has_separate_channels: bool,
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
    encoder.mipmaps.generate = true;
    encoder.mipmaps.resize_straight_alpha = !has_separate_channels;
    encoder.write_surface(ImageView::new(pixels, own_size, colour).ok_or("DDS cannot hold these pixels")?)?;
    Ok(encoder.finish()?)
}

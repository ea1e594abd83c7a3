//! What a page's samples mean.

use rayon::prelude::*;
use tiff::tags::Tag;

use super::chunks::{self, Samples};
use super::{ASSOCIATED_ALPHA, DAMAGED, STRAIGHT_ALPHA, Tags, unsupported};
use crate::image::colour::Affine;
use crate::media::picture::{Cause, colour};
use crate::{Channels, Depth, Frame, PixelFormat, Size, Ycbcr};

enum Meaning {
    Grey {
        is_inverted: bool,
    },
    Rgb,
    /// All the reds, then the greens, then the blues.
    Palette(Vec<u16>),
    Cmyk,
    Ycbcr,
}

impl Meaning {
    fn of(tags: &mut Tags) -> Result<Self, Cause> {
        Ok(match tags.get_tag_unsigned::<u16>(Tag::PhotometricInterpretation)? {
            kind @ (0 | 1) => Self::Grey { is_inverted: kind == 0 },
            2 => Self::Rgb,
            super::PALETTE => Self::Palette(tags.get_tag_u16_vec(Tag::ColorMap)?),
            5 => Self::Cmyk,
            6 if tags.find_tag_unsigned(Tag::Compression)? == Some(super::JPEG)
                || tags.find_tag_unsigned_vec(Tag::ChromaSubsampling)? == Some(vec![1u16, 1]) =>
            {
                Self::Ycbcr
            }
            6 => return Err(unsupported("subsampled YCbCr without JPEG compression is")),
            _ => return Err(unsupported("Lab colours and masks are")),
        })
    }

    fn samples(&self) -> usize {
        match self {
            Self::Grey { .. } | Self::Palette(_) => 1,
            Self::Rgb | Self::Ycbcr => 3,
            Self::Cmyk => 4,
        }
    }
}

pub(super) fn to_frame(
    bytes: &[u8],
    tags: &mut Tags,
    size: Size,
    icc: Option<&[u8]>,
) -> Result<Frame, Cause> {
    let mut meaning = Meaning::of(tags)?;
    let Samples { levels, depth, bits, per_pixel } = chunks::read(bytes, tags, size)?;
    let (own, entries) = (meaning.samples(), 1 << bits);
    if per_pixel < own || matches!(&meaning, Meaning::Palette(palette) if palette.len() < 3 * entries) {
        return Err(DAMAGED.into());
    }
    // Old writers store alpha without saying so. A sample said to be "unspecified" is something else.
    let extras = tags.find_tag_unsigned_vec(Tag::ExtraSamples)?.unwrap_or(vec![STRAIGHT_ALPHA]);
    let alpha =
        (own..per_pixel).zip(extras).find(|extra| [ASSOCIATED_ALPHA, STRAIGHT_ALPHA].contains(&extra.1));
    let channels = match (matches!(meaning, Meaning::Grey { .. }), alpha) {
        (true, None) => Channels::Grey,
        (true, Some(_)) => Channels::GreyAlpha,
        (false, None) => Channels::Rgb,
        (false, Some(_)) => Channels::Rgba,
    };
    let (format, pixel_bytes) = (PixelFormat::new(channels, depth), per_pixel * depth.bytes());
    let mut frame = Frame::try_blank(size, format)?;

    let mut from_inks = None;
    match &mut meaning {
        // Some writers count a palette's colours to 255.
        Meaning::Palette(palette) if palette.iter().all(|&level| level < 256) => {
            palette.iter_mut().for_each(|level| *level *= 257)
        }
        Meaning::Cmyk => {
            let mut inks = Frame::try_blank(size, PixelFormat::new(Channels::Rgba, depth))?;
            let pairs =
                inks.data_mut().chunks_exact_mut(4 * depth.bytes()).zip(levels.chunks_exact(pixel_bytes));
            pairs.for_each(|(inks, pixel)| inks.copy_from_slice(&pixel[..inks.len()]));
            let rgb = from_inks.insert(Frame::try_blank(size, PixelFormat::new(Channels::Rgb, depth))?);
            colour::cmyk_to_rgb(inks.data(), icc, rgb);
        }
        _ => {}
    }
    let coded = PixelFormat { coding: Some(Ycbcr::BT601.in_full_range()), ..format };
    let from_ycbcr = Affine::to_model(coded, true).rows();
    let pixels =
        frame.data_mut().par_chunks_exact_mut(format.bytes()).zip(levels.par_chunks_exact(pixel_bytes));
    pixels.enumerate().with_min_len(1 << 14).for_each(|(index, (pixel, stored))| {
        let value = |sample: usize| f32::from(depth.level(stored, sample)) / (entries - 1) as f32;
        let [red, green, blue] = match (&meaning, &from_inks) {
            (_, Some(rgb)) => {
                *rgb.format().unpack(&rgb.data()[index * 3 * depth.bytes()..]).first_chunk().expect("RGBA")
            }
            (Meaning::Grey { is_inverted }, _) => [if *is_inverted { 1.0 - value(0) } else { value(0) }; 3],
            (Meaning::Palette(palette), _) => [0, 1, 2].map(|colour| {
                f32::from(palette[colour * entries + usize::from(depth.level(stored, 0))])
                    / Depth::Sixteen.full_scale()
            }),
            (Meaning::Ycbcr, _) => {
                from_ycbcr.map(|row| (0..3).map(|sample| row[sample] * value(sample)).sum::<f32>() + row[3])
            }
            _ => [0, 1, 2].map(value),
        };
        let opacity = alpha.map_or(1.0, |(sample, _)| value(sample));
        let divisor =
            if matches!(alpha, Some((_, ASSOCIATED_ALPHA))) { opacity.max(f32::MIN_POSITIVE) } else { 1.0 };
        format.pack([red / divisor, green / divisor, blue / divisor, opacity], pixel);
    });
    Ok(frame)
}

//! From AV1 frames to pixels.

use re_rav1d::dav1d::{self, PixelLayout, PlanarImageComponent, pixel};

use super::{DAMAGED, Tiles};
use crate::image::planar::{self, PlaneLayout};
use crate::media::Cause;
use crate::media::picture::colour::white_of_primaries;
use crate::{Channels, Depth, Frame, PixelFormat, PlanarFormat, Size, Ycbcr};

const RGB_MATRIX: u16 = 0;
/// The matrix whose weights are the luminances of the picture's own primaries.
const FROM_PRIMARIES: u16 = 12;

pub(super) fn decode(tiles: &Tiles) -> Result<Vec<Frame>, Cause> {
    let decode = |item: &&gamut_isobmff::Item| {
        let picture = decode_frame(&item.payload, tiles.size).map_err(|_| "its pixels are damaged")?;
        if Size::new(picture.width(), picture.height()) != tiles.size {
            return Err(DAMAGED.into());
        }
        to_frame(&picture, tiles)
    };
    tiles.items.iter().map(decode).collect()
}

fn decode_frame(bytes: &[u8], size: Size) -> Result<dav1d::Picture, dav1d::Error> {
    let mut settings = dav1d::Settings::new();
    settings.set_frame_size_limit(size.area().try_into().unwrap_or(u32::MAX));
    settings.set_all_layers(false);
    settings.set_n_threads(2);
    settings.set_max_frame_delay(2);
    let mut decoder = dav1d::Decoder::with_settings(&settings)?;
    match decoder.send_data(bytes.to_vec(), None, None, None) {
        Err(error) if !error.is_again() => Err(error),
        // Only a second call waits for the other threads.
        _ => decoder
            .get_picture()
            .or_else(|error| if error.is_again() { decoder.get_picture() } else { Err(error) }),
    }
}

fn to_frame(picture: &dav1d::Picture, tiles: &Tiles) -> Result<Frame, Cause> {
    let own = (picture.matrix_coefficients() as u16, picture.color_range() == pixel::YUVRange::Full);
    let stated = tiles
        .colour
        .filter(|_| !tiles.is_alpha)
        .map(|colour| (colour.matrix_coefficients, colour.full_range));
    let (matrix, is_full_range) = stated.unwrap_or(own);
    let subsampling = match picture.pixel_layout() {
        _ if tiles.is_alpha => None,
        PixelLayout::I400 => None,
        PixelLayout::I420 => Some([2, 2]),
        PixelLayout::I422 => Some([2, 1]),
        PixelLayout::I444 => Some([1, 1]),
    };
    let is_rgb = matrix == RGB_MATRIX && subsampling == Some([1, 1]);
    let bits = picture.bits_per_component().ok_or(DAMAGED)?.0;
    let depth = if bits > 8 { Depth::Sixteen } else { Depth::Eight };
    let layout = PlaneLayout { subsampling, siting: planar::CENTRE, depth };

    let mut planes = layout.blank(tiles.size)?;
    for (plane, component) in
        planes.iter_mut().zip([PlanarImageComponent::Y, PlanarImageComponent::U, PlanarImageComponent::V])
    {
        // Limited range widens by a shift, and full range by a stretch about black or about grey.
        let shift = (depth.full_scale() + 1.0) / (1 << bits) as f32;
        let gain = if is_full_range { depth.full_scale() / ((1 << bits) - 1) as f32 } else { shift };
        let origin =
            if component == PlanarImageComponent::Y || is_rgb { 0.0 } else { (1 << (bits - 1)) as f32 };
        let (source, row_bytes) = (picture.plane(component), plane.row_bytes());
        for (row, source) in plane
            .data_mut()
            .chunks_exact_mut(row_bytes)
            .zip(source.chunks(picture.stride(component) as usize))
        {
            for index in 0..row_bytes / depth.bytes() {
                depth.set_value(row, index, (depth.value(source, index) - origin) * gain + origin * shift);
            }
        }
    }
    if is_rgb {
        let mut frame = Frame::try_blank(tiles.size, PixelFormat::new(Channels::Rgb, depth))?;
        [1, 2, 0]
            .into_iter()
            .zip(&planes)
            .for_each(|(channel, plane)| frame.plane_mut().set_channel(channel, plane.plane()));
        return Ok(frame);
    }
    let shares = match matrix {
        1 => Ycbcr::BT709.shares,
        4 => [3000, 1100],
        7 => [2120, 870],
        9 => Ycbcr::BT2020.shares,
        FROM_PRIMARIES => {
            let primaries =
                tiles.colour.map_or(picture.color_primaries() as u16, |colour| colour.colour_primaries);
            luma_shares(primaries).ok_or("its colour matrix depends on primaries that it does not state")?
        }
        RGB_MATRIX | 2 | 5 | 6 => Ycbcr::BT601.shares,
        other => return Err(format!("its colour matrix, number {other}, is not supported").into()),
    };
    Ok(PlanarFormat { layout, coding: Ycbcr { shares, is_full_range } }.decode(&planes)?)
}

/// The shares of red and of blue in white's luminance, in ten-thousandths.
fn luma_shares(code: u16) -> Option<[u16; 2]> {
    let white = white_of_primaries(code.try_into().ok()?);
    let code = moxcms::CicpColorPrimaries::try_from(u8::try_from(code).ok()?).ok()?;
    let primaries = moxcms::ColorPrimaries::try_from(code).ok()?;
    let (red, green, blue) = (primaries.red, primaries.green, primaries.blue);
    // White is a mix of the three, in the ratio of the triangles that it makes with each pair of them.
    let area = |[a, b, c]: [moxcms::Chromaticity; 3]| (b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y);
    let shares = [area([white, green, blue]) * red.y, area([red, green, white]) * blue.y];
    Some(shares.map(|share| (1e4 * share / (area([red, green, blue]) * white.y)).round() as u16))
}

//! The two ends of every plan: pixels to features, and features to pixels.

use super::tensor::{Tensor, cover};
use super::{Binding, Dispatch, shader};
use crate::image::{PixelFormat, Size};
use crate::model::graph::CHROMA_REACH;

/// Where [`compose`] puts its pixels.
pub(crate) const COMPOSED_BINDING: u32 = 3;
const WORKGROUP: [u32; 2] = [32, 4];

fn bits(format: PixelFormat) -> u32 {
    8 * format.depth.bytes() as u32
}

/// A shader's `own` constants, followed by those of `shaders/include/levels.glsl`.
fn with_levels(own: [u32; 7], format: PixelFormat) -> Vec<u32> {
    let coding = format.coding.map_or([0.0; 6], |coding| coding.constants(format.depth)).map(f32::to_bits);
    [&own[..], &[f32::from(format.depth.white()).to_bits(), format.coding.is_some().into()], &coding].concat()
}

/// `bypass` receives each pixel's chroma and alpha, unless this is the pass `for_alpha`.
pub(crate) fn prepare(
    pixels: usize,
    format: PixelFormat,
    for_alpha: bool,
    features: &Tensor,
    bypass: &Tensor,
) -> Dispatch {
    Dispatch {
        shader: shader!("prepare", features.element),
        constants: with_levels(
            [
                format.channel_count() as u32,
                bits(format),
                (features.shape.channels == 3).into(),
                for_alpha.into(),
                features.block_size,
                features.stored_channels(),
                0,
            ],
            format,
        ),
        subgroup: None,
        bindings: vec![Binding::Buffer(pixels), features.into(), bypass.into()],
        push: features.geometry(&[]),
        groups: cover(features.size, WORKGROUP),
    }
}

/// The bytes from one row of the composed picture to the next: rows hold whole fours of pixels.
pub(crate) fn composed_pitch(size: Size, format: PixelFormat) -> usize {
    (size.width as usize).next_multiple_of(4) * format.bytes()
}

/// `formats` are those of the picture that came in and of the one that goes out.
pub(crate) fn compose(
    colour: &Tensor,
    alpha: Option<&Tensor>,
    bypass: &Tensor,
    [from, to]: [PixelFormat; 2],
    pixels: usize,
) -> Dispatch {
    let scale = colour.shape.scale;
    let (width, height) = (colour.size.width / scale, colour.size.height / scale);
    Dispatch {
        shader: shader!("compose", colour.element),
        constants: with_levels(
            [
                to.channel_count() as u32,
                bits(to),
                (colour.shape.channels == 3).into(),
                from.has_colour().into(),
                alpha.is_some().into(),
                colour.block_size,
                scale,
            ],
            to,
        ),
        subgroup: None,
        bindings: vec![colour.into(), alpha.unwrap_or(colour).into(), bypass.into(), Binding::Buffer(pixels)],
        push: [&[width, height][..], &bypass.view(CHROMA_REACH)].concat(),
        groups: cover(Size::new(colour.size.width.div_ceil(4), height), WORKGROUP),
    }
}

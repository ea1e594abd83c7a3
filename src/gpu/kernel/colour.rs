//! The two ends of every plan: pixels to features, and features to pixels.

use super::tensor::{Tensor, cover};
use super::{Binding, Dispatch};
use crate::gpu::program::{constants, shader};
use crate::image::colour::Affine;
use crate::model::graph::{CHROMA_REACH, Graph};
use crate::{PixelFormat, Size};

pub(super) const WORKGROUP: [u32; 2] = [32, 4];

/// The constants of `shaders/include/levels.glsl`.
pub(super) fn levels(format: PixelFormat) -> [(&'static str, u32); 3] {
    constants![CHANNELS: format.channel_count() as u32, BITS: 8 * format.depth.bytes() as u32, WHITE: format.depth.full_scale()]
}

pub(super) fn words(transform: Affine) -> Vec<u32> {
    transform.rows().as_flattened().iter().map(|number| number.to_bits()).collect()
}

/// [`compose`] reads chroma only where [`prepare`] stores it.
fn chroma_bypasses(format: PixelFormat, is_rgb: bool) -> bool {
    format.has_colour() && !is_rgb
}

/// `bypass` receives each pixel's chroma and alpha, if [`compose`] needs either and this is not the pass `for_alpha`.
pub(crate) fn prepare(
    graph: &Graph,
    pixels: usize,
    format: PixelFormat,
    for_alpha: bool,
    moment_bits: u32,
    features: &Tensor,
    bypass: &Tensor,
) -> Dispatch {
    let is_rgb = graph.is_rgb();
    Dispatch {
        program: shader!("prepare", features.element).with(levels(format)).with(constants![
            RGB_MODEL: is_rgb,
            FOR_ALPHA: for_alpha,
            TAKES_ALPHA: graph.takes_alpha(),
            PICTURES: graph.inputs,
            FILLS_BYPASS: format.has_alpha() || chroma_bypasses(format, is_rgb),
            BLOCK_SIZE: features.block_size,
            STORED_CHANNELS: features.stored_channels(),
        ]),
        bindings: vec![Binding::Buffer(pixels), features.into(), bypass.into()],
        push: [words(Affine::to_model(format, is_rgb)), features.geometry(&[&[moment_bits]])].concat(),
        groups: cover(features.size(), WORKGROUP),
    }
}

/// Returns the bytes from one row of pixels on the device to the next. Rows hold whole fours of pixels.
pub(crate) fn pitch_of(size: Size, format: PixelFormat) -> usize {
    (size.width as usize).next_multiple_of(4) * format.bytes()
}

/// The formats are those of the picture that came in and of the one that goes out.
pub(crate) fn compose(
    colour: &Tensor,
    alpha: Option<&Tensor>,
    bypass: &Tensor,
    [from, to]: [PixelFormat; 2],
    pixels: usize,
) -> Dispatch {
    let (scale, is_rgb) = (colour.shape.scale.up, colour.shape.channels >= 3);
    let (width, height) = (colour.size().width / scale, colour.size().height / scale);
    Dispatch {
        program: shader!("compose", colour.element).with(levels(to)).with(constants![
            RGB_MODEL: is_rgb,
            ADDS_CHROMA: chroma_bypasses(from, is_rgb),
            HAS_ALPHA: alpha.is_some(),
            MAKES_ALPHA: colour.shape.channels == 4 && from.has_alpha(),
            BLOCK_SIZE: colour.block_size,
            SCALE: scale,
        ]),
        bindings: vec![colour.into(), alpha.unwrap_or(colour).into(), bypass.into(), Binding::Buffer(pixels)],
        push: [
            &words(Affine::from_model(from, to, is_rgb)),
            &[width, height][..],
            &bypass.view(colour.area.divided(scale).grown(CHROMA_REACH.into())),
        ]
        .concat(),
        groups: cover(Size::new(colour.size().width.div_ceil(4), height), WORKGROUP),
    }
}

//! Pixels to features and back. Mirrors `shaders/prepare.comp` and `shaders/compose.comp`.

use rayon::prelude::*;

use super::features::{Features, View};
use crate::frame::PixelFormat;
use crate::model::graph::CHROMA_REACH;
use crate::resample::catmull_rom;

const RED_SHARE: f32 = 0.299;
const BLUE_SHARE: f32 = 0.114;
const TAPS: usize = 2 * CHROMA_REACH as usize + 1;

/// BT.601 luma of RGB, or a lone channel as it is.
fn luma(channels: &[f32]) -> f32 {
    match *channels {
        [red, green, blue, ..] => green + RED_SHARE * (red - green) + BLUE_SHARE * (blue - green),
        _ => channels[0],
    }
}

/// Fills the network's input from a window of RGBA.
pub(super) fn prepare(window: View, for_alpha: bool, features: &mut Features) {
    features.fill(|x, y, pixel| {
        let rgba = window.pixel(x, y);
        match pixel.len() {
            _ if for_alpha => pixel.fill(rgba[3]),
            1 => pixel[0] = luma(rgba),
            _ => pixel.copy_from_slice(&rgba[..3]),
        }
    });
}

/// Catmull-Rom's weights around an input pixel, for each of the output pixels that it covers.
fn cubic_phases(scale: usize) -> Vec<[f32; TAPS]> {
    let weight = |phase: usize, tap: usize| {
        catmull_rom(tap as f32 - CHROMA_REACH as f32 + 0.5 - (phase as f32 + 0.5) / scale as f32)
    };
    (0..scale).map(|phase| std::array::from_fn(|tap| weight(phase, tap))).collect()
}

fn blend(weights: &[f32; TAPS], chroma: impl Fn(usize) -> [f32; 2]) -> [f32; 2] {
    weights.iter().enumerate().fold([0.0; 2], |[red, blue], (tap, weight)| {
        let chroma = chroma(tap);
        [red + weight * chroma[0], blue + weight * chroma[1]]
    })
}

pub(super) fn compose(
    window: &Features,
    colour: &Features,
    alpha: Option<&Features>,
    format: PixelFormat,
    pixels: &mut [u8],
) {
    let (scale, width) = (colour.shape.scale as usize, colour.size.width as usize);
    let adds_chroma = format.has_colour() && colour.shape.channels == 1;
    let (phases, around, near) = (cubic_phases(scale), window.view(CHROMA_REACH), window.view(1));
    let (colour, alpha) = (colour.view(0), alpha.map(|alpha| alpha.view(0)));

    pixels.par_chunks_exact_mut(width * format.bytes()).enumerate().for_each(|(y, row)| {
        let column = |x| {
            blend(&phases[y % scale], |tap| {
                let rgba = around.pixel(x, y / scale + tap);
                [rgba[0] - luma(rgba), rgba[2] - luma(rgba)]
            })
        };
        let columns: Vec<_> =
            (0..if adds_chroma { width / scale + TAPS - 1 } else { 0 }).map(column).collect();
        for (x, pixel) in row.chunks_exact_mut(format.bytes()).enumerate() {
            let [red, green, blue] = match *colour.pixel(x, y) {
                [red, green, blue] if format.has_colour() => [red, green, blue],
                [luma] if adds_chroma => {
                    let [red, blue] = blend(&phases[x % scale], |tap| columns[x / scale + tap]);
                    let green = -(RED_SHARE * red + BLUE_SHARE * blue) / (1.0 - RED_SHARE - BLUE_SHARE);
                    [luma + red, luma + green, luma + blue]
                }
                ref channels => [luma(channels); 3],
            };
            let alpha = alpha.map_or(1.0, |alpha| {
                let neighbours = (0..9).map(|i| near.pixel(x / scale + i % 3, y / scale + i / 3)[3]);
                let (low, high) =
                    neighbours.fold((1.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
                luma(alpha.pixel(x, y)).clamp(low, high)
            });
            format.pack([red, green, blue, alpha], pixel);
        }
    });
}

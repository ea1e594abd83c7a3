//! Pixels to features and back. Mirrors `shaders/prepare.comp` and `shaders/compose.comp`.

use rayon::prelude::*;

use super::features::{Features, View};
use crate::PixelFormat;
use crate::host::vectorised;
use crate::image::Area;
use crate::image::colour::Affine;
use crate::image::resample::catmull_rom;
use crate::model::graph::{CHROMA_REACH, INPUT_STEP};

const TAPS: usize = 2 * CHROMA_REACH as usize + 1;
const STEEP_ALPHA: f32 = 0.25;
const HARD_ALPHA: f32 = 0.85;

/// BT.601 luma of RGB, or a lone channel as it is.
fn luma(channels: &[f32]) -> f32 {
    match *channels {
        [red, green, blue] => green + 0.299 * (red - green) + 0.114 * (blue - green),
        _ => channels[0],
    }
}

/// An [`Affine`] by its columns, each filled up to a vector register.
#[derive(Clone, Copy)]
struct Columns([[f32; 4]; 4]);

impl Columns {
    fn of(transform: Affine) -> Self {
        let rows = transform.rows();
        Self(std::array::from_fn(|column| [rows[0][column], rows[1][column], rows[2][column], 0.0]))
    }

    #[inline(always)]
    fn apply(self, [x, y, z]: [f32; 3]) -> [f32; 4] {
        let [first, second, third, offset] = self.0;
        std::array::from_fn(|channel| {
            first[channel] * x + (second[channel] * y + (third[channel] * z + offset[channel]))
        })
    }
}

/// Fills `patch` with the three channels of the model's colour space, and alpha.
pub(super) fn unpack(pixels: &[u8], format: PixelFormat, is_rgb: bool, patch: &mut Features) {
    let (to_model, width) = (Columns::of(Affine::to_model(format, is_rgb)), patch.size().width as usize);
    patch.fill(|x, y, pixel| {
        let [first, second, third, alpha] = format.unpack(&pixels[(y * width + x) * format.bytes()..]);
        pixel.copy_from_slice(&to_model.apply([first, second, third]));
        pixel[3] = alpha;
    });
}

/// Fills the network's input from an unpacked patch of each picture.
pub(super) fn prepare(patches: &[View], for_alpha: bool, moment: f32, features: &mut Features) {
    features.fill(|x, y, pixel| {
        for (channels, patch) in pixel.chunks_mut(INPUT_STEP as usize).zip(patches) {
            let source = patch.pixel(x, y);
            if for_alpha {
                channels.fill(source[3])
            } else {
                channels.copy_from_slice(&source[..channels.len()])
            }
        }
        if patches.len() == 2 {
            (pixel[3], pixel[7]) = (1.0 - moment, moment);
        }
    });
}

/// The network's `alpha` for an output pixel, within its bounds. `near` has a margin of one input pixel.
fn bounded(mut alpha: f32, near: View, [x, y]: [usize; 2], scale: usize) -> f32 {
    let weight = |at: usize, tap: usize| {
        let place = ((at % scale) as f32 + 0.5) / scale as f32 + 0.5;
        (1.0 - (tap as f32 - place).abs()).max(0.0)
    };
    let neighbours: [f32; 9] = std::array::from_fn(|i| near.pixel(x / scale + i % 3, y / scale + i / 3)[3]);
    let (low, high) =
        neighbours.iter().fold((1.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
    if high - low > STEEP_ALPHA {
        let bilinear: f32 = (0..9).map(|i| weight(x, i % 3) * weight(y, i / 3) * neighbours[i]).sum();
        let fringe = (high - low - HARD_ALPHA).max(0.0);
        let slope = (high - low) / (0.5 * (high - low) - fringe);
        alpha = alpha.max(high - slope * (high - bilinear - fringe));
        alpha = alpha.min(low + slope * (bilinear - low - fringe));
    }
    alpha.clamp(low, high)
}

/// Catmull-Rom's weights around an input pixel, for each of the output pixels that it covers.
fn cubic_phases(scale: usize) -> Vec<[f32; TAPS]> {
    let weight = |phase: usize, tap: usize| {
        catmull_rom(tap as f32 - CHROMA_REACH as f32 + 0.5 - (phase as f32 + 0.5) / scale as f32)
    };
    (0..scale).map(|phase| std::array::from_fn(|tap| weight(phase, tap))).collect()
}

/// What chroma adds to each channel of the result. The fourth is never used, but fills a vector register.
type Differences = [f32; 4];

#[inline(always)]
fn blend(weights: &[f32; TAPS], chroma: impl Fn(usize) -> Differences) -> Differences {
    weights.iter().enumerate().fold([0.0; 4], |sum, (tap, weight)| {
        let chroma = chroma(tap);
        std::array::from_fn(|channel| sum[channel] + weight * chroma[channel])
    })
}

pub(super) fn compose(
    patch: &Features,
    tile: Area,
    scale: u32,
    colour: &Features,
    alpha: Option<&Features>,
    format: PixelFormat,
    pixels: &mut [u8],
) {
    let (large, scale) = (tile.scaled(scale), scale as usize);
    let (width, adds_chroma) = (large.x.length() as usize, format.has_colour() && colour.channels == 1);
    let (phases, around, near) =
        (cubic_phases(scale), patch.view(tile.grown(CHROMA_REACH.into())), patch.view(tile.grown(1)));
    let from_model = Columns::of(Affine::from_model(format, format, colour.channels >= 3));
    let (colour, alpha) = (colour.view(large), alpha.map(|alpha| alpha.view(large)));
    // The output rows of one input row share its neighbours' chroma.
    pixels.par_chunks_exact_mut(scale * width * format.bytes()).enumerate().for_each(|(input_y, rows)| {
        let chroma_row = |tap: usize| -> Vec<Differences> {
            let columns = 0..if adds_chroma { width / scale + TAPS - 1 } else { 0 };
            columns
                .map(|x| around.pixel(x, input_y + tap))
                .map(|pixel| from_model.apply([0.0, pixel[1], pixel[2]]))
                .collect()
        };
        let chroma_rows: [_; TAPS] = std::array::from_fn(chroma_row);
        let mut rgba = vec![[0.0; 4]; width];
        for ((y, row), down) in
            (input_y * scale..).zip(rows.chunks_exact_mut(width * format.bytes())).zip(&phases)
        {
            if adds_chroma {
                let columns: Vec<_> =
                    (0..chroma_rows[0].len()).map(|x| blend(down, |tap| chroma_rows[tap][x])).collect();
                let squares = rgba.chunks_exact_mut(scale).zip(colour.from(0, y).chunks_exact(scale));
                for ((square, lumas), columns) in squares.zip(columns.array_windows::<TAPS>()) {
                    for ((pixel, luma), across) in square.iter_mut().zip(lumas).zip(&phases) {
                        let chroma = blend(across, |tap| columns[tap]);
                        *pixel =
                            std::array::from_fn(|channel| from_model.0[0][channel] * luma + chroma[channel]);
                    }
                }
            } else {
                rgba.iter_mut().enumerate().for_each(|(x, pixel)| {
                    *pixel = match *colour.pixel(x, y) {
                        [red, green, blue, ..] => from_model.apply([red, green, blue]),
                        ref channels => [channels[0]; 4],
                    }
                });
            }
            if format.has_alpha() {
                rgba.iter_mut()
                    .enumerate()
                    .for_each(|(x, pixel)| pixel[3] = *colour.pixel(x, y).get(3).unwrap_or(&1.0));
            }
            for (x, pixel) in rgba.iter_mut().enumerate().take_while(|_| alpha.is_some()) {
                pixel[3] = alpha.map_or(1.0, |alpha| bounded(luma(alpha.pixel(x, y)), near, [x, y], scale));
            }
            pack_row(&rgba, format, row);
        }
    });
}

fn pack_row(rgba: &[[f32; 4]], format: PixelFormat, row: &mut [u8]) {
    /// Adding this leaves a whole number in a float's lowest bits. A cast would not be vectorised.
    const UNITS: f32 = (1 << 23) as f32;
    if format != PixelFormat::RGB8 {
        return row
            .chunks_exact_mut(format.bytes())
            .zip(rgba)
            .for_each(|(pixel, &rgba)| format.pack(rgba, pixel));
    }
    vectorised(
        #[inline(always)]
        || {
            for (pixel, rgba) in row.as_chunks_mut::<3>().0.iter_mut().zip(rgba) {
                for (sample, value) in pixel.iter_mut().zip(rgba) {
                    let level = (value * 255.0 + 0.5).floor();
                    *sample = (if level > 0.0 { level.min(255.0) } else { 0.0 } + UNITS).to_bits() as u8;
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_rounded_as_each_pixel_would_be() {
        let halves = (-3..515).map(|halves| halves as f32 / 510.0);
        let values = halves.chain([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e30]);
        let rgba = Vec::from_iter(values.map(|value| [value.next_down(), value, value.next_up(), 1.0]));
        let mut row = vec![0; 3 * rgba.len()];
        pack_row(&rgba, PixelFormat::RGB8, &mut row);
        for (found, &rgba) in row.chunks(3).zip(&rgba) {
            let mut expected = [0; 3];
            PixelFormat::RGB8.pack(rgba, &mut expected);
            assert_eq!(found, expected, "{rgba:?}");
        }
    }
}

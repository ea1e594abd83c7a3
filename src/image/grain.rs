//! Film grain: fine, soft-edged, without colour, and fading towards black and white.

use std::sync::LazyLock;

use rayon::prelude::*;

use super::PlaneMut;
use super::colour::Ycbcr;

/// The side of the texture, which repeats, and of the blocks that each take it from a place of their own.
const SIDE: usize = 256;
const BLOCK: usize = 32;
/// Each speck spreads this much to a neighbour.
const SPREAD: f32 = 0.3;
/// Grain fades over this share of the range at each end, so that black bars and clipped skies stay clean.
const FADE: f32 = 0.1;

/// Returns bits that look random. Stored videos are carried on with them, so they must never change.
fn scrambled(numbers: [u64; 3]) -> u64 {
    twox_hash::XxHash3_128::oneshot(numbers.map(u64::to_le_bytes).as_flattened()) as u64
}

/// It has a deviation of 1.
static TEXTURE: LazyLock<Vec<f32>> = LazyLock::new(|| {
    // The sum of eight random bytes is nearly normal.
    let speck = |index: usize| {
        scrambled([index as u64, 0, 0]).to_le_bytes().map(f32::from).iter().sum::<f32>() - 1020.0
    };
    let specks = Vec::from_iter((0..SIDE * SIDE).map(speck));
    let soft = Vec::from_iter((0..SIDE * SIDE).map(|index| {
        let taps = [(SIDE - 1, SPREAD), (0, 1.0), (1, SPREAD)];
        let near = |dx, dy| specks[(index / SIDE + dy) % SIDE * SIDE + (index + dx) % SIDE];
        taps.iter().flat_map(|&(dy, down)| taps.map(|(dx, across)| down * across * near(dx, dy))).sum::<f32>()
    }));
    let deviation = (soft.iter().map(|value| value * value).sum::<f32>() / soft.len() as f32).sqrt();
    soft.into_iter().map(|value| value / deviation).collect()
});

#[derive(Clone, Copy)]
pub(crate) struct Grain {
    /// The deviation, in 8-bit levels.
    pub levels: f32,
    /// Each seed gives other grain.
    pub seed: u64,
    /// If set, it is added to the luma of a video with this coding.
    pub coding: Option<Ycbcr>,
}

impl Grain {
    /// Adds it to a part of a picture that starts at `corner`.
    pub fn add(self, part: &mut PlaneMut, [left, top]: [usize; 2]) {
        let (format, texture) = (part.format, &*TEXTURE);
        let (depth, channels) = (format.depth, format.channel_count());
        let colours = channels - usize::from(format.has_alpha());
        let is_limited = self.coding.is_some_and(|coding| !coding.is_full_range);
        let [black, range] = if is_limited { [16.0, 219.0] } else { [0.0, 255.0] }
            .map(|level| level / 255.0 * depth.full_scale());
        let deviation = self.levels / 255.0 * depth.full_scale();
        part.par_rows().enumerate().for_each(|(y, row)| {
            let (y, mut place) = (top + y, 0);
            for (x, pixel) in (left..).zip(row.chunks_exact_mut(format.bytes())) {
                if x == left || x.is_multiple_of(BLOCK) {
                    place =
                        scrambled([self.seed, 1 + (x / BLOCK) as u64, (y / BLOCK) as u64]) as u16 as usize;
                }
                let mean =
                    (0..colours).map(|channel| depth.value(pixel, channel)).sum::<f32>() / colours as f32;
                let tone = (mean - black) / range;
                let speck = texture[(y + place / SIDE) % SIDE * SIDE + (x + place) % SIDE];
                let change = deviation * speck * (tone.min(1.0 - tone) / FADE).clamp(0.0, 1.0);
                (0..colours).for_each(|channel| {
                    depth.set_value(pixel, channel, depth.value(pixel, channel) + change)
                });
            }
        });
    }
}

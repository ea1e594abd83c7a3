//! Stage 6 for wide layers of 3×3. `shaders/6-blocked-winograd.comp` explains the plan.

use super::blocked::{Blocking, WAITING};
use super::cost::{Arithmetic, Cost};
use super::dispatch::indices;
use super::layer::{centre_last, traffic_bytes};
use super::tensor::{UNIT_BYTES, cover};
use super::{Layer, Packed};
use crate::Size;
use crate::gpu::program::{Program, constants, shader};

/// A tile has so many pairs of rows.
const PAIRS: u32 = 4;
/// With fewer inputs, passing the products around costs more than the multiplies that are saved.
const FEWEST_INPUTS: u32 = 32;

pub(super) fn costs(layer @ Layer { conv, .. }: &Layer) -> Vec<(Blocking, Cost)> {
    // The smaller block is for GPUs with fewer registers.
    let settings = [8, 4].map(|pixels| Blocking {
        invocations: 128,
        pixels,
        filters: 8,
        staged: 0,
        matched: 1,
        winograd: 1,
    });
    let suits = conv.size == 3 && conv.inputs >= FEWEST_INPUTS;
    settings
        .into_iter()
        .filter(|_| suits)
        .map(|settings| (settings, Tiling::new(layer, settings).cost()))
        .collect()
}

/// How a dispatch divides its work. The names are the shader's.
pub(super) struct Tiling<'a> {
    layer: &'a Layer<'a>,
    settings: Blocking,
    slices: u32,
    shares: u32,
    columns: u32,
    pub skipped: u32,
}

impl<'a> Tiling<'a> {
    pub fn new(layer: &'a Layer, settings @ Blocking { invocations, pixels, filters, .. }: Blocking) -> Self {
        let needed = layer.result.stored_channels().div_ceil(filters);
        let slices = [4, 2, 1]
            .into_iter()
            .min_by_key(|&slices| needed.next_multiple_of(slices) * 8 / needed)
            .unwrap_or(1);
        let (columns, skipped) =
            (invocations / 4 / slices / PAIRS * pixels, layer.result.area.y.start.rem_euclid(2) as u32);
        Self { layer, settings, slices, shares: needed.div_ceil(slices), columns, skipped }
    }

    pub fn weights(&self) -> Packed {
        let (Layer { conv, source, .. }, filters) = (self.layer, self.settings.filters);
        let (unit, halves) = (source.block_size, source.block_size / 4);
        let weights = indices([self.shares, source.blocks(), 4, 4, 3, filters / 4, self.slices, 4, halves])
            .map(|[share, block, product, word, turn, quartet, slice, filter, half]| {
                let (output, input) = (
                    (share * self.slices + slice) * filters + 4 * quartet + filter,
                    block * unit + word * halves + half,
                );
                let [top, middle, bottom] =
                    [0, 1, 2].map(|ky| conv.weight(output, input, ky, centre_last(turn, 3)));
                [top, (top + middle + bottom) / 2.0, (top - middle + bottom) / 2.0, bottom][product as usize]
            });
        Packed::numbers(source.element, weights)
    }

    /// Returns the program, with the constants that the direct kernel for luma does not share.
    pub fn program(&self) -> Program {
        let (source, Blocking { pixels, filters, .. }) = (self.layer.source, self.settings);
        shader!("6-blocked-winograd", source.element)
            .with(constants![IN_BLOCKS: source.blocks(), PIXELS: pixels, FILTERS: filters, SLICES: self.slices, PAIRS: PAIRS])
    }

    pub fn workgroups(&self) -> [u32; 2] {
        let size = self.layer.result.size();
        let [across, down] =
            cover(Size { height: size.height + self.skipped, ..size }, [self.columns, 2 * PAIRS]);
        [across * self.shares, down]
    }

    fn cost(&self) -> Cost {
        let (source, Blocking { invocations, pixels, filters, .. }) = (self.layer.source, self.settings);
        let width = self.columns + 2;
        let fetches = 4 * (PAIRS * width).div_ceil(invocations);
        // Several invocations read each unit at once, which halves its price.
        let unit_moves = (pixels + 4 + 3 * filters) / 2 + fetches;
        Cost {
            arithmetic: Arithmetic::Scalar(source.element),
            multiply_adds: f64::from(invocations * (pixels + 1) * filters)
                * f64::from(3 * source.stored_channels() + 6 * pixels),
            local_bytes: f64::from(invocations * unit_moves * UNIT_BYTES) * f64::from(source.blocks()),
            invocations,
            waiting: WAITING,
            registers: pixels * filters + 2 * (pixels + 2) + 4 * fetches + 40,
            shared_bytes: 4 * (4 * PAIRS * (width.div_ceil(4) | 1)).max(invocations) * UNIT_BYTES,
            workgroups: self.workgroups(),
            traffic_bytes: traffic_bytes(std::slice::from_ref(self.layer)),
        }
    }
}

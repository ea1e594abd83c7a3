//! Filters run along a row, on the CPU's widest vectors.
//!
//! The inner loop holds a few adjacent pixels by a vector or two of output channels in registers,
//! and does nothing but load weights, broadcast pixels, and multiply-add.

use pulp::{Arch, Simd, WithSimd};

use super::features::View;
use crate::model::op::Conv;

pub(super) struct Filters {
    arch: Arch,
    /// `[block of outputs][ky][kx][input][vectors of outputs]`
    weights: Vec<CacheLine>,
    outputs: usize,
    height: usize,
    /// With channels innermost, one row of a filter meets one unbroken run of the source, this long.
    run: usize,
}

/// A vector that straddles two lines takes twice as long to load.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; 16]);

struct Lanes;

impl WithSimd for Lanes {
    type Output = u32;

    fn with_simd<S: Simd>(self, _: S) -> u32 {
        S::F32_LANES as u32
    }
}

impl Filters {
    /// Packs filters of this `size` for the channels of `conv`. `weight` takes an output, an input, ky and kx.
    pub fn new(conv: &Conv, size: u32, weight: impl Fn(u32, u32, u32, u32) -> f32) -> Self {
        let arch = Arch::new();
        let lanes = arch.dispatch(Lanes);
        let (block, run) = (if conv.outputs <= lanes { lanes } else { 2 * lanes }, size * conv.inputs);
        let mut weights = Vec::new();
        for first in (0..conv.outputs).step_by(block as usize) {
            for index in 0..size * run {
                let (ky, kx, input) = (index / run, index % run / conv.inputs, index % conv.inputs);
                weights.extend((first..first + block).map(|output| weight(output, input, ky, kx)));
            }
        }
        let weights = bytemuck::pod_collect_to_vec(&weights);
        Self { arch, weights, outputs: conv.outputs as usize, height: size as usize, run: run as usize }
    }

    /// Fills `row` with the sums over `source`, from its row `y` down.
    pub fn run(&self, source: View, y: usize, row: &mut [f32]) {
        self.arch.dispatch(Row { filters: self, source, y, row });
    }
}

struct Row<'a> {
    filters: &'a Filters,
    source: View<'a>,
    y: usize,
    row: &'a mut [f32],
}

impl WithSimd for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // As many sums as leave room for the operands: AVX-512 has 32 registers, and AVX2 has 16.
        match (self.filters.outputs <= S::F32_LANES, S::F32_LANES) {
            (true, _) => self.convolve::<S, 1, 8>(simd),
            (false, 16) => self.convolve::<S, 2, 12>(simd),
            (false, _) => self.convolve::<S, 2, 6>(simd),
        }
    }
}

impl Row<'_> {
    #[inline(always)]
    fn convolve<S: Simd, const VECTORS: usize, const PIXELS: usize>(&mut self, simd: S) {
        let Filters { ref weights, outputs, height, run, .. } = *self.filters;
        let (width, block) = (self.row.len() / outputs, VECTORS * S::F32_LANES);
        // A block's weights stay in the nearest cache while the row goes by.
        let blocks = bytemuck::cast_slice(weights).chunks_exact(height * run * block);
        for (weights, first) in blocks.zip((0..outputs).step_by(block)) {
            let weights: &[[S::f32s; VECTORS]] = S::as_simd_f32s(weights).0.as_chunks().0;
            // The last run of pixels overlaps the one before.
            for x in (0..width).step_by(if width < PIXELS { 1 } else { PIXELS }) {
                match width.checked_sub(PIXELS) {
                    Some(last) => self.pixels::<S, VECTORS, PIXELS>(simd, weights, x.min(last), first),
                    None => self.pixels::<S, VECTORS, 1>(simd, weights, x, first),
                }
            }
        }
    }

    #[inline(always)]
    fn pixels<S: Simd, const VECTORS: usize, const COUNT: usize>(
        &mut self,
        simd: S,
        weights: &[[S::f32s; VECTORS]],
        x: usize,
        first: usize,
    ) {
        let Filters { outputs, height, run, .. } = *self.filters;
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; COUNT];
        for ky in 0..height {
            let weights = &weights[ky * run..][..run];
            let mut runs = [&[][..]; COUNT];
            for (pixel, values) in runs.iter_mut().enumerate() {
                *values = &self.source.from(x + pixel, self.y + ky)[..weights.len()];
            }
            for (index, weights) in weights.iter().enumerate() {
                for (sums, values) in sums.iter_mut().zip(&runs) {
                    let value = simd.splat_f32s(values[index]);
                    for (sum, weight) in sums.iter_mut().zip(weights) {
                        *sum = simd.mul_add_e_f32s(value, *weight, *sum);
                    }
                }
            }
        }
        for (pixel, sum) in sums.into_iter().enumerate() {
            let target = &mut self.row[(x + pixel) * outputs..][first..outputs];
            match S::as_mut_simd_f32s(target).0.first_chunk_mut() {
                Some(target) => *target = sum,
                None => target.copy_from_slice(&bytemuck::cast_slice(&sum)[..outputs - first]),
            }
        }
    }
}

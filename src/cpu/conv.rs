//! Convolution on the CPU's widest vectors.
//!
//! The inner loop holds a few adjacent pixels by a vector or two of output channels in registers,
//! and does nothing but load weights, broadcast pixels, and multiply-add.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::features::{Features, View};
use crate::model::graph::Conv;

/// A convolution's weights as `[block of outputs][ky][kx][input][vectors of outputs]`.
pub(super) struct PackedConv {
    arch: Arch,
    weights: Vec<f32>,
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = u32;

    fn with_simd<S: Simd>(self, _: S) -> u32 {
        S::F32_LANES as u32
    }
}

impl PackedConv {
    pub fn new(conv: &Conv) -> Self {
        let arch = Arch::new();
        let lanes = arch.dispatch(Lanes);
        let block = if conv.outputs <= lanes { lanes } else { 2 * lanes };
        let mut weights = Vec::new();
        for first in (0..conv.outputs).step_by(block as usize) {
            for tap in 0..conv.size * conv.size {
                for input in 0..conv.inputs {
                    let outputs = first..first + block;
                    weights.extend(
                        outputs.map(|output| conv.weight(output, input, tap / conv.size, tap % conv.size)),
                    );
                }
            }
        }
        Self { arch, weights }
    }

    pub fn run(&self, conv: &Conv, source: View, residual: Option<View>, result: &mut Features) {
        result.par_rows().for_each(|(y, row)| {
            self.arch.dispatch(Row { conv, weights: &self.weights, source, residual, y, row });
        });
    }
}

struct Row<'a> {
    conv: &'a Conv,
    weights: &'a [f32],
    source: View<'a>,
    residual: Option<View<'a>>,
    y: usize,
    row: &'a mut [f32],
}

impl WithSimd for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // As many sums as leave room for the operands: AVX-512 has 32 registers, and the others 16.
        match (self.conv.outputs as usize <= S::F32_LANES, S::F32_LANES) {
            (true, _) => self.convolve::<S, 1, 8>(simd),
            (false, 16) => self.convolve::<S, 2, 8>(simd),
            (false, _) => self.convolve::<S, 2, 6>(simd),
        }
        let outputs = self.conv.outputs as usize;
        for pixel in self.row.chunks_exact_mut(outputs) {
            super::ops::activate(pixel, &self.conv.bias, &self.conv.activation);
        }
        if let Some(residual) = self.residual {
            self.row.iter_mut().zip(residual.from(0, self.y)).for_each(|(value, added)| *value += added);
        }
    }
}

impl Row<'_> {
    #[inline(always)]
    fn convolve<S: Simd, const VECTORS: usize, const PIXELS: usize>(&mut self, simd: S) {
        let (width, block) = (self.row.len() / self.conv.outputs as usize, VECTORS * S::F32_LANES);
        let block_len = (self.conv.size * self.conv.size * self.conv.inputs) as usize * block;
        // A block's weights stay in a near cache while the row goes by.
        for (weights, first) in self.weights.chunks_exact(block_len).zip((0..).step_by(block)) {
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
        // With channels innermost, one row of a filter meets one unbroken run of the source.
        let run = self.conv.size as usize * self.conv.inputs as usize;
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; COUNT];
        for (ky, weights) in weights.chunks_exact(run).enumerate() {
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
        let outputs = self.conv.outputs as usize;
        for (pixel, sum) in sums.into_iter().enumerate() {
            let target = &mut self.row[(x + pixel) * outputs..][first..outputs];
            match S::as_mut_simd_f32s(target).0.first_chunk_mut() {
                Some(target) => *target = sum,
                None => target.copy_from_slice(&bytemuck::cast_slice(&sum)[..outputs - first]),
            }
        }
    }
}

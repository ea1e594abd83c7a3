//! Arithmetic on runs of numbers that is written so that it becomes vector code.

use pulp::{Arch, Simd, WithSimd};

/// Sums and maxima are taken in so many lanes, whatever the CPU, so that all CPUs round alike.
const LANES: usize = 16;
/// The left side of a product has a multiple of so many rows.
pub(super) const ROW_STEP: usize = 8;

/// Returns e to the power `x`, within a few units in the last place. It stops short of infinity and of subnormal numbers.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    /// Adding this leaves a number's nearest integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.clamp(-70.0, 80.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let whole = rounded - ROUNDER;
    // The logarithm of 2 is in two parts, of which the first multiplies exactly.
    let rest = x - whole * (355.0 / 512.0) + whole * 2.121_944_4e-4;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
fn fold(values: &[f32], start: f32, term: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let ((runs, rest), mut lanes) = (values.as_chunks::<LANES>(), [start; LANES]);
    for run in runs {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], term(run[lane]));
        }
    }
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = join(lanes[lane], lanes[lane + width]);
        }
    }
    rest.iter().fold(lanes[0], |all, &value| join(all, term(value)))
}

/// Sums what `term` makes of each value.
#[inline(always)]
pub(super) fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    fold(values, 0.0, term, |a, b| a + b)
}

/// Turns scores into their softmax, except for a factor, which it returns.
#[inline(always)]
pub(super) fn softmax(scores: &mut [f32]) -> f32 {
    let highest = fold(scores, f32::MIN, |score| score, |a, b| if a > b { a } else { b });
    scores.iter_mut().for_each(|score| *score = exp(*score - highest));
    sum(scores, |share| share).recip()
}

/// Sets `result` to the product of two matrices that lie row by row. `right` has so many `columns`, a multiple of 16.
pub(super) fn multiply(left: &[f32], right: &[f32], columns: usize, result: &mut [f32]) {
    Arch::new().dispatch(Product { left, right, columns, result });
}

struct Product<'a> {
    left: &'a [f32],
    right: &'a [f32],
    columns: usize,
    result: &'a mut [f32],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match S::F32_LANES {
            16 if self.columns.is_multiple_of(32) => self.in_blocks::<S, ROW_STEP, 2>(simd),
            16 => self.in_blocks::<S, ROW_STEP, 1>(simd),
            _ => self.in_blocks::<S, 4, 2>(simd),
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    fn in_blocks<S: Simd, const ROWS: usize, const VECTORS: usize>(self, simd: S) {
        let (depth, blocks) = (self.right.len() / self.columns, self.columns / S::F32_LANES / VECTORS);
        let right: &[[S::f32s; VECTORS]] = S::as_simd_f32s(self.right).0.as_chunks().0;
        let result: &mut [[S::f32s; VECTORS]] = S::as_mut_simd_f32s(self.result).0.as_chunks_mut().0;
        for (left, result) in self.left.chunks_exact(ROWS * depth).zip(result.chunks_exact_mut(ROWS * blocks))
        {
            let mut rows = [left; ROWS];
            for (index, row) in rows.iter_mut().enumerate() {
                *row = &left[index * depth..][..depth];
            }
            for block in 0..blocks {
                let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
                for step in 0..depth {
                    let factors = right[step * blocks + block];
                    for (sums, row) in sums.iter_mut().zip(&rows) {
                        let value = simd.splat_f32s(row[step]);
                        for (sum, factor) in sums.iter_mut().zip(factors) {
                            *sum = simd.mul_add_e_f32s(value, factor, *sum);
                        }
                    }
                }
                for (row, sums) in sums.into_iter().enumerate() {
                    result[row * blocks + block] = sums;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_exponential_is_within_a_millionth() {
        for x in (-7000..8000).map(|step| step as f32 / 100.0) {
            assert!((f64::from(super::exp(x)) / f64::from(x).exp() - 1.0).abs() < 1e-6, "{x}");
        }
    }
}

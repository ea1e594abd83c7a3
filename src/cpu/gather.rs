//! The operations whose pixels depend on the size of the whole picture.

use rayon::prelude::*;

use super::features::Features;
use super::kernel::{Kernel, Site};
use crate::image::{Area, Span};
use crate::model::op::{Op, Permutation, Pooling, Shrinking, Statistics};

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    let takes = matches!(op, Op::MaxPool(_) | Op::Stretch(_) | Op::Blank | Op::Thumbnail);
    takes.then_some(Box::new(|site, result, spare| {
        site.with_operands(0, spare, |maps, _, _| match (site.op, site.statistics) {
            (&Op::MaxPool(pooling), _) => max_pool(pooling, site, &maps[0], result),
            (&Op::Stretch(pooling), _) => stretch(pooling, site, &maps[0], result),
            (_, Some((Statistics::Thumbnail(shrinking), totals))) => {
                thumbnail(shrinking, site, &totals.sums, result)
            }
            _ => result.fill_at(|at, pixel| match maps[0].at(at) {
                Some(own) if site.canvas.wraps || Area::from(site.canvas.picture).contains(at) => {
                    pixel.copy_from_slice(own)
                }
                _ => pixel.fill(0.0),
            }),
        })
    }))
}

/// Fills the rows of `result` that come from `part`, which has whole rows of a value of this `extent`.
pub(super) fn permute(permutation: Permutation, extent: Area, part: &Features, result: &mut Features) {
    let (area, size, channels) = (result.area, extent.size(), result.channels);
    result.par_rows().for_each(|(y, row)| {
        let y = permutation.source(area.y.start + y as i64, size.height);
        if part.area.y.range().contains(&y) {
            for (x, pixel) in area.x.range().zip(row.chunks_exact_mut(channels)) {
                pixel.copy_from_slice(
                    part.at([permutation.source(x, size.width), y]).expect("its rows are whole"),
                );
            }
        }
    });
}

/// Returns the sides of the picture at the scale that is pooled, unless it wraps and so has none.
fn sides(site: &Site, extent: Area) -> [Option<u32>; 2] {
    [extent.x, extent.y].map(|span: Span| (!site.canvas.wraps).then_some(span.length()))
}

fn max_pool(pooling: Pooling, site: &Site, source: &Features, result: &mut Features) {
    let sides = sides(site, site.extents[0]);
    result.fill_at(|at, pixel| {
        let counts = (0..2).all(|axis| sides[axis].is_none_or(|side| at[axis] < pooling.count(side).into()));
        pixel.fill(if counts { f32::MIN } else { 0.0 });
        for tap in Area::from(crate::Size::new(pooling.taps, pooling.taps)).pixels().filter(|_| counts) {
            let place = [0, 1]
                .map(|axis| at[axis] * i64::from(pooling.stride) + tap[axis] * i64::from(pooling.spacing));
            pixel
                .iter_mut()
                .zip(source.at(place).unwrap_or_default())
                .for_each(|(most, own)| *most = own.max(*most));
        }
    });
}

fn stretch(pooling: Pooling, site: &Site, source: &Features, result: &mut Features) {
    let sides = sides(site, site.result_extent);
    result.fill_at(|at, pixel| {
        let position = [0, 1].map(|axis| pooling.position(at[axis], sides[axis]));
        pixel.fill(0.0);
        for step in [[0, 0], [1, 0], [0, 1], [1, 1]] {
            let tap = [0, 1].map(|axis| position[axis].floor() as i64 + step[axis]);
            let weight: f64 = (0..2).map(|axis| 1.0 - (tap[axis] as f64 - position[axis]).abs()).product();
            pixel
                .iter_mut()
                .zip(source.at(tap).unwrap_or_default())
                .for_each(|(sum, own)| *sum += weight as f32 * own);
        }
    });
}

/// `sums` lack the bias, which each round adds and the later rounds filter.
fn thumbnail(shrinking: &Shrinking, site: &Site, sums: &[f64], result: &mut Features) {
    let ((rounds, size), channels) = (site.canvas.thumbnail(), result.channels);
    let gains = shrinking.weights.chunks_exact(16).map(|filter| filter.iter().sum::<f32>());
    let bias =
        gains.zip(&shrinking.bias).map(|(gain, bias)| (0..rounds).fold(0.0, |sum, _| sum * gain + bias));
    let bias = Vec::from_iter(bias);
    result.fill_at(|[x, y], pixel| {
        let sums = &sums[(y * i64::from(size.width) + x) as usize * channels..];
        pixel.iter_mut().zip(sums).zip(&bias).for_each(|((value, sum), bias)| *value = *sum as f32 + bias);
    });
}

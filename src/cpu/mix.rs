//! Attention between channels.

use std::sync::Mutex;

use rayon::prelude::*;

use super::features::Features;
use super::kernel::Kernel;
use super::math::{ROW_STEP, multiply, softmax, sum};
use crate::host::{lock, vectorised};
use crate::image::{Area, Span};
use crate::model::attention::{ChannelAttention, Groups};
use crate::model::op::Op;

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    matches!(op, Op::Mix(_)).then_some(Box::new(|site, result, spare| {
        let Op::Mix(attention) = site.op else { unreachable!("it takes no others") };
        let (area, result) = (result.area, Mutex::new(result));
        site.with_operands(0, spare, |maps, _, _| {
            let mix = |matrices: &[f32], pixels: Vec<[i64; 2]>| {
                mix(attention, matrices, &maps[0], &pixels, &result)
            };
            match (attention.groups, site.statistics) {
                (Groups::Phases(side), Some((_, totals))) => {
                    let sums = Vec::from_iter(totals.sums.iter().map(|&sum| sum as f32));
                    let phases = sums.chunks_exact(sums.len() / side.pow(2) as usize);
                    let matrices = Vec::from_iter(phases.map(|sums| matrices(attention, sums)));
                    area.y.range().into_par_iter().for_each(|y| {
                        phases_of_row(area.x, y, side)
                            .for_each(|(phase, pixels)| mix(&matrices[phase], pixels))
                    })
                }
                (Groups::Windows(side), _) => {
                    Vec::from_iter(area.divided(side).pixels()).into_par_iter().for_each(|[x, y]| {
                        let window = Area { x: Span::new(x, x + 1), y: Span::new(y, y + 1) }.scaled(side);
                        let sums = products(attention, &maps[1], &Vec::from_iter(window.pixels()));
                        mix(&matrices(attention, &sums), window.within(area).pixels().collect())
                    })
                }
                (Groups::Phases(_), None) => unreachable!("the builder gives phases their statistics"),
            }
        })
    }))
}

/// Sorts the pixels of a row into their groups, each with its number.
pub(super) fn phases_of_row(
    columns: Span,
    y: i64,
    side: u32,
) -> impl Iterator<Item = (usize, Vec<[i64; 2]>)> {
    let side = i64::from(side);
    columns.range().take(side as usize).map(move |first| {
        let pixels = (first..columns.end).step_by(side as usize).map(|x| [x, y]).collect();
        ((y.rem_euclid(side) * side + first.rem_euclid(side)) as usize, pixels)
    })
}

/// Returns how many numbers [`products`] gives.
pub(super) fn product_count(attention: &ChannelAttention) -> usize {
    (attention.heads() * attention.width * (attention.width + 2)) as usize
}

/// Sums over `pixels`, for each head: each query times each key, then the queries' squares, and then the keys'.
pub(super) fn products(attention: &ChannelAttention, pairs: &Features, pixels: &[[i64; 2]]) -> Vec<f32> {
    let (width, count) = (attention.width as usize, pixels.len());
    let (mut queries, mut keys) = (vec![0.0; width * count], vec![0.0; count * width]);
    let mut sums = vec![0.0; product_count(attention)];
    for (head, sums) in sums.chunks_exact_mut(width * (width + 2)).enumerate() {
        let (products, squares) = sums.split_at_mut(width * width);
        let (query_squares, key_squares) = squares.split_at_mut(width);
        for (index, &at) in pixels.iter().enumerate() {
            let pixel = &pairs.at(at).expect("the operand covers the group")[head * width..];
            queries[index..].iter_mut().step_by(count).zip(pixel).for_each(|(place, own)| *place = *own);
            let key = &pixel[pairs.channels / 2..][..width];
            keys[index * width..][..width].copy_from_slice(key);
            key_squares.iter_mut().zip(key).for_each(|(sum, own)| *sum += own * own);
        }
        query_squares
            .iter_mut()
            .zip(queries.chunks_exact(count))
            .for_each(|(total, own)| *total = sum(own, |value| value * value));
        multiply(&queries, &keys, width, products);
    }
    sums
}

/// Turns [`products`] into each head's weights, as `[input][output]`.
fn matrices(attention: &ChannelAttention, sums: &[f32]) -> Vec<f32> {
    let (width, used) = (attention.width as usize, attention.used as usize);
    let (mut matrices, mut scores) =
        (vec![0.0; attention.temperatures.len() * width * width], vec![0.0; used]);
    let heads = matrices.chunks_exact_mut(width * width).zip(sums.chunks_exact(width * (width + 2)));
    vectorised(
        #[inline(always)]
        || {
            for ((matrix, sums), temperature) in heads.zip(&attention.temperatures) {
                let inverse_lengths =
                    Vec::from_iter(sums[width * width..].iter().map(|sum| sum.sqrt().max(1e-12).recip()));
                for output in 0..used {
                    for ((score, product), inverse) in
                        scores.iter_mut().zip(&sums[output * width..]).zip(&inverse_lengths[width..])
                    {
                        *score = product * inverse_lengths[output] * inverse * temperature;
                    }
                    let factor = softmax(&mut scores);
                    matrix[output..]
                        .iter_mut()
                        .step_by(width)
                        .zip(&scores)
                        .for_each(|(weight, share)| *weight = share * factor);
                }
            }
        },
    );
    matrices
}

fn mix(
    attention: &ChannelAttention,
    matrices: &[f32],
    values: &Features,
    pixels: &[[i64; 2]],
    result: &Mutex<&mut Features>,
) {
    let width = attention.width as usize;
    let length = pixels.len().next_multiple_of(ROW_STEP) * width;
    let (mut own, mut mixed) = (vec![0.0; length], vec![0.0; length * attention.temperatures.len()]);
    for (head, (matrix, mixed)) in
        matrices.chunks_exact(width * width).zip(mixed.chunks_exact_mut(length)).enumerate()
    {
        for (&at, own) in pixels.iter().zip(own.chunks_exact_mut(width)) {
            own.copy_from_slice(
                &values.at(at).expect("the values cover the result")[head * width..][..width],
            );
        }
        multiply(&own, matrix, width, mixed);
    }
    let mut result = lock(result);
    for (index, &at) in pixels.iter().enumerate() {
        for (head, mixed) in result.at_mut(at).chunks_exact_mut(width).zip(mixed.chunks_exact(length)) {
            head.copy_from_slice(&mixed[index * width..][..width]);
        }
    }
}

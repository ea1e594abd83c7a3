//! The operations that take each pixel from other places.

use rayon::prelude::*;

use super::features::{Features, View};
use super::kernel::Kernel;
use crate::model::fusion::WIDE_SHUFFLE;
use crate::model::op::{Merge, Op, Resize, Shuffle};

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    let takes = matches!(op, Op::Shuffle(_) | Op::Unshuffle(_) | Op::Resize(_) | Op::Sample { .. });
    takes.then_some(Box::new(|site, result, spare| {
        site.with_operands(0, spare, |maps, views, _| match *site.op {
            Op::Shuffle(own) => {
                let is_large = own.factor > 1 && site.operands[views.len() - 1].1 == result.area;
                shuffle(own, views[0], views.get(1).copied().filter(|_| !is_large), result);
                if let Some(added) = views.get(1).filter(|_| is_large) {
                    result.fill(|x, y, pixel| super::ops::merge(Merge::Add, pixel, added.pixel(x, y), &[]));
                }
            }
            Op::Unshuffle(own) => unshuffle(own, views[0], result),
            Op::Resize(own) => resize(own, &maps[0], result),
            Op::Sample { factor, groups } => sample(factor, groups, &maps[0], &maps[1], result),
            _ => unreachable!("it takes no others"),
        })
    }))
}

/// `source` and `base` start at the square of the result's first pixel.
fn shuffle(shuffle: Shuffle, source: View, base: Option<View>, result: &mut Features) {
    let (channels, factor) = (result.channels, shuffle.factor as usize);
    let (channel_step, pixel_step) = shuffle.steps(channels as u32);
    let [left, top] = result.area.corner().map(|start| start.rem_euclid(factor as i64) as usize);
    result.par_rows().for_each(|(y, row)| {
        let (y, dy) = ((y + top) / factor, (y + top) % factor);
        if channel_step == 1 && base.is_none() && channels >= WIDE_SHUFFLE as usize {
            for (x, pixel) in (left..).zip(row.chunks_exact_mut(channels)) {
                let first = (dy * factor + x % factor) * pixel_step as usize;
                pixel.copy_from_slice(&source.from(x / factor, y)[first..][..channels]);
            }
            return;
        }
        // A channel and a column of the squares at a time, which leaves the inner loop only a stride.
        for (dx, channel) in (0..factor).flat_map(|dx| (0..channels).map(move |channel| (dx, channel))) {
            let (first_square, first_pixel) = (usize::from(dx < left), (dx + factor - left) % factor);
            let values = row.iter_mut().skip(first_pixel * channels + channel).step_by(factor * channels);
            let from = channel * channel_step as usize + (dy * factor + dx) * pixel_step as usize;
            for (x, value) in (first_square..).zip(values) {
                *value = source.from(x, y)[from] + base.map_or(0.0, |base| base.from(x, y)[channel]);
            }
        }
    });
}

fn unshuffle(shuffle: Shuffle, source: View, result: &mut Features) {
    let factor = shuffle.factor as usize;
    let (channel_step, pixel_step) = shuffle.steps((result.channels / factor.pow(2)) as u32);
    result.fill(|x, y, pixel| {
        for within in 0..factor * factor {
            let values = pixel[within * pixel_step as usize..].iter_mut().step_by(channel_step as usize);
            values
                .zip(source.pixel(x * factor + within % factor, y * factor + within / factor))
                .for_each(|(value, from)| *value = *from);
        }
    });
}

/// The pixel of `source` that is nearest to a position in the picture.
fn clamped(source: &Features, x: i64, y: i64) -> &[f32] {
    let [x, y] = [(x, source.area.x), (y, source.area.y)]
        .map(|(at, span)| (at.clamp(span.start, span.end - 1) - span.start) as usize);
    source.view(source.area).pixel(x, y)
}

fn resize(resize: Resize, source: &Features, result: &mut Features) {
    let (phases, channels, all) =
        (Vec::from_iter(resize.phases()), result.channels, source.view(source.area));
    let [across, down] =
        [(result.area.x, source.area.x), (result.area.y, source.area.y)].map(|(made, own)| {
            let taps =
                |position: i64| {
                    let (first, weights) = phases[position.rem_euclid(resize.up.into()) as usize];
                    let start = position.div_euclid(resize.up.into()) * i64::from(resize.down)
                        - i64::from(Resize::REACH);
                    let taps = (start + first as i64..).zip(weights).filter(|tap| tap.1 != 0.0);
                    Vec::from_iter(taps.map(|(at, weight)| {
                        ((at.clamp(own.start, own.end - 1) - own.start) as usize, weight)
                    }))
                };
            Vec::from_iter(made.range().map(taps))
        });
    let add = |sums: &mut [f32], weight: f32, values: &[f32]| {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value)
    };
    result.par_rows().for_each(|(y, row)| {
        let mut line = vec![0.0; source.size().width as usize * channels];
        down[y].iter().for_each(|&(y, weight)| add(&mut line, weight, all.from(0, y)));
        row.fill(0.0);
        for (pixel, taps) in row.chunks_exact_mut(channels).zip(&across) {
            taps.iter().for_each(|&(x, weight)| add(pixel, weight, &line[x * channels..]));
        }
    });
}

fn sample(factor: u32, groups: u32, source: &Features, offsets: &Features, result: &mut Features) {
    let (factor, groups, reach) = (i64::from(factor), groups as usize, Op::SAMPLE_REACH as f32);
    let ([left, top], width) = (result.area.corner(), result.channels / groups);
    result.fill(|x, y, pixel| {
        let at = [left + x as i64, top + y as i64];
        let ([x, y], [dx, dy]) = (at.map(|at| at.div_euclid(factor)), at.map(|at| at.rem_euclid(factor)));
        for (group, values) in pixel.chunks_exact_mut(width).enumerate() {
            let index = |axis: usize| (((axis * groups + group) as i64 * factor + dy) * factor + dx) as usize;
            let [across, down] = [0, 1].map(|axis| clamped(offsets, x, y)[index(axis)].clamp(-reach, reach));
            let taps = |start: i64, offset: f32| {
                let (first, share) = (start + offset.floor() as i64, offset - offset.floor());
                [(first, 1.0 - share), (first + 1, share)]
            };
            values.fill(0.0);
            for ((x, across), (y, down)) in
                taps(y, down).into_iter().flat_map(|row| taps(x, across).map(|column| (column, row)))
            {
                values
                    .iter_mut()
                    .zip(&clamped(source, x, y)[group * width..])
                    .for_each(|(value, from)| *value += across * down * from);
            }
        }
    });
}

//! Follows motion to two frames. Mirrors `warped` in `shaders/resample.comp`.

use super::features::{Features, View};
use super::kernel::Kernel;
use crate::image::resample::cubic;
use crate::model::op::{Op, Warp};

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    let &Op::Warp(warp) = op else { return None };
    Some(Box::new(move |site, result, spare| {
        site.with_operands(0, spare, |maps, views, _| follow(warp, &maps[0], views[1], result))
    }))
}

fn follow(warp: Warp, frames: &Features, motions: View, result: &mut Features) {
    let ([left, top], own, reach) = (result.area.corner(), frames.view(result.area), warp.reach() as f32);
    result.fill(|x, y, pixel| {
        let (moment, motion, at) =
            (own.pixel(x, y)[7], motions.pixel(x, y), [left + x as i64, top + y as i64]);
        let [earlier, later] = [(0, -moment), (1, 1.0 - moment)].map(|(frame, time)| {
            let offset = [0, 1]
                .map(|axis| (time * motion[2 * frame + axis] / warp.shrink as f32).clamp(-reach, reach));
            if warp.blends {
                read(frames, frame, at, offset, true, |share| {
                    [-1.0, 0.0, 1.0, 2.0].map(|tap| cubic(Warp::CUBIC, tap - share))
                })
            } else {
                read(frames, frame, at, offset, false, |share| [1.0 - share, share])
            }
        });
        if warp.blends {
            let weight = moment * motion[4].clamp(-30.0, 30.0).exp();
            let share = weight / (weight + 1.0 - moment);
            pixel.iter_mut().zip(earlier).zip(later).for_each(|((value, a), b)| *value = a + share * (b - a));
        } else {
            pixel.copy_from_slice([earlier, later].as_flattened());
        }
    });
}

/// Samples one of the frames. Beyond its border that is zero, unless it `repeats_border`.
#[inline(always)]
fn read<const TAPS: usize>(
    frames: &Features,
    frame: usize,
    at: [i64; 2],
    offset: [f32; 2],
    repeats_border: bool,
    weights: impl Fn(f32) -> [f32; TAPS],
) -> [f32; 4] {
    let taps = |axis: usize| -> [(usize, f32); TAPS] {
        let (span, whole) = ([frames.area.x, frames.area.y][axis], offset[axis].floor());
        let (first, weights) = (at[axis] + whole as i64 + 1 - TAPS as i64 / 2, weights(offset[axis] - whole));
        std::array::from_fn(|tap| {
            let (place, nearest) = (first + tap as i64, (first + tap as i64).clamp(span.start, span.end - 1));
            (
                (nearest - span.start) as usize,
                if repeats_border || place == nearest { weights[tap] } else { 0.0 },
            )
        })
    };
    let (all, across, mut sum) = (frames.view(frames.area), taps(0), [0.0; 4]);
    for (y, down) in taps(1) {
        let row = all.from(0, y).as_chunks::<4>().0;
        for (x, weight) in across {
            let pixel = row[2 * x + frame];
            sum = std::array::from_fn(|channel| sum[channel] + down * weight * pixel[channel]);
        }
    }
    sum
}

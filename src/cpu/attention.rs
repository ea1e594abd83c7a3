//! Attention between pixels. Each window is a task, whose keys and values stay in the nearest caches.

use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::features::Features;
use super::kernel::Kernel;
use super::math::{ROW_STEP, multiply, softmax};
use crate::host::{lock, vectorised};
use crate::image::Area;
use crate::model::attention::Attention;
use crate::model::op::Op;

const MASKED: f32 = -1e30;

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    matches!(op, Op::Attention(_)).then_some(Box::new(|site, result, spare| {
        let Op::Attention(attention) = site.op else { unreachable!("it takes no others") };
        let (grid, area, extent) = (attention.grid(), result.area, site.extents[1]);
        let visible = grid.visible(extent, site.canvas.wraps);
        let [across, down] = grid.over(area);
        let windows = Vec::from_iter(down.flat_map(|y| across.clone().map(move |x| [x, y])));
        let result = Mutex::new(result);
        site.with_operands(0, spare, |maps, _, _| {
            windows.into_par_iter().for_each(|number| {
                let keys = attention.windows.map_or(extent, |windows| windows.keys_of(number));
                let all = grid.queries_of(number);
                let queries = all.within(area);
                let window = Window {
                    attention,
                    maps,
                    corner: all.corner(),
                    queries,
                    keys,
                    visible: keys.within(visible),
                };
                let attended = window.attend();
                let pixels = attended.chunks_exact(maps[2].channels);
                let mut result = lock(&result);
                queries.pixels().zip(pixels).for_each(|(at, pixel)| result.at_mut(at).copy_from_slice(pixel));
            })
        })
    }))
}

struct Window<'a> {
    attention: &'a Attention,
    /// The queries, the keys and the values.
    maps: &'a [Arc<Features>],
    corner: [i64; 2],
    /// The part of the window that is wanted.
    queries: Area,
    keys: Area,
    /// The part of the keys that is not masked.
    visible: Area,
}

impl Window<'_> {
    /// Returns the pixels of `queries`, row by row.
    fn attend(&self) -> Vec<f32> {
        let [heads, key_width, value_width] =
            [self.attention.heads, self.attention.key_width, self.attention.value_width]
                .map(|count| count as usize);
        let (places, count) = (Vec::from_iter(self.queries.pixels()), self.visible.size().area());
        let columns = count.next_multiple_of(16);
        let zeros = |length| vec![0.0; length];
        let (mut keys, mut values) = (zeros(key_width * columns), zeros(columns * value_width));
        let (mut queries, mut scores) = (zeros(ROW_STEP * key_width), zeros(ROW_STEP * columns));
        let (mut sums, mut result) =
            (zeros(ROW_STEP * value_width), zeros(places.len() * heads * value_width));
        for head in 0..heads {
            let of_head = |map: usize, at, width: usize| {
                self.maps[map].at(at).map(|pixel| &pixel[head * width..][..width])
            };
            for (index, at) in self.visible.pixels().enumerate() {
                let (Some(key), Some(value)) = (of_head(1, at, key_width), of_head(2, at, value_width))
                else {
                    continue;
                };
                keys[index..].iter_mut().step_by(columns).zip(key).for_each(|(place, own)| *place = *own);
                values[index * value_width..][..value_width].copy_from_slice(value);
            }
            for (places, pixels) in
                places.chunks(ROW_STEP).zip(result.chunks_mut(ROW_STEP * heads * value_width))
            {
                for (&at, query) in places.iter().zip(queries.chunks_exact_mut(key_width)) {
                    query.copy_from_slice(of_head(0, at, key_width).expect("the queries cover the result"));
                }
                multiply(&queries, &keys, columns, &mut scores);
                let mut factors = [0.0; ROW_STEP];
                vectorised(
                    #[inline(always)]
                    || {
                        for (row, scores) in scores.chunks_exact_mut(columns).enumerate() {
                            self.add_bias(head, places[row.min(places.len() - 1)], scores);
                            scores[count..].fill(MASKED);
                            factors[row] = softmax(scores);
                        }
                    },
                );
                multiply(&scores, &values, value_width, &mut sums);
                let rows = pixels.chunks_exact_mut(heads * value_width).zip(sums.chunks_exact(value_width));
                for ((pixel, sums), factor) in rows.zip(factors) {
                    pixel[head * value_width..]
                        .iter_mut()
                        .zip(sums)
                        .for_each(|(value, sum)| *value = sum * factor);
                }
            }
        }
        result
    }

    #[inline(always)]
    fn add_bias(&self, head: usize, at: [i64; 2], scores: &mut [f32]) {
        let Attention { windows: Some(windows), bias, heads, .. } = self.attention else { return };
        if bias.is_empty() {
            return;
        }
        let query = [0, 1].map(|axis| (at[axis] - self.corner[axis]) as u32);
        let first_key = self.visible.relative_to(self.keys).corner().map(|place| place as u32);
        let mut start = head * (bias.len() / *heads as usize) + windows.bias_index(query, first_key);
        let (size, pitch) = (self.visible.size(), windows.distances()[0] as usize);
        for row in scores.chunks_exact_mut(size.width as usize).take(size.height as usize) {
            let ((runs, rest), biases) =
                (row.as_chunks_mut::<8>(), bias[start..][..size.width as usize].as_chunks::<8>());
            for (run, biases) in runs.iter_mut().zip(biases.0) {
                *run = std::array::from_fn(|index| run[index] + biases[index]);
            }
            rest.iter_mut().zip(biases.1).for_each(|(score, bias)| *score += bias);
            start += pitch;
        }
    }
}

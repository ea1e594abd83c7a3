//! Filters of 3×3 by Winograd's method. F(4×4, 3×3) makes a block of 4×4 pixels from 36 products rather than 144.
//!
//! A block's 6×6 inputs are transformed, each of the 36 results meets a matrix of weights of its own, and the
//! products are transformed back. The points are 0, ±1/√2, ±√2 and infinity, which round better than ±1 and ±2.
//! All 36 inputs take part in how each pixel rounds, so [`Grids`] keeps blocks and their inputs alike in all tiles.
//!
//! F(2×2, 3×3) has the points 0, ±1 and infinity. It saves less, but a pixel depends on its own nine inputs alone.

use std::cell::RefCell;
use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use pulp::{Arch, Scalar, Simd, WithSimd};
use rayon::prelude::*;

use super::features::{Features, Joined, View};
use super::filters::Filters;
use super::kernel::Kernel;
use super::ops::epilogue;
use crate::image::{Area, Span};
use crate::model::graph::{Graph, Node};
use crate::model::op::{Conv, Op};
use crate::model::tile::{Footprint, Tile};

/// The side of the larger blocks.
const LARGE: u32 = 4;
/// With fewer inputs, the transforms cost as much as they save.
const FEWEST_INPUTS: u32 = 8;
/// So many blocks share each load of the weights, and still stay in the second cache.
const BATCH: usize = 24;

fn conv_of(op: &Op) -> Option<&Conv> {
    let Op::Conv(conv) = op else { return None };
    (conv.size == 3 && conv.inputs >= FEWEST_INPUTS && !conv.is_depthwise).then_some(conv)
}

/// Whether `graph` takes the smaller blocks. A U-Net does: most of its weights meet few pixels, so that larger
/// matrices would only wait for memory, and its halo is too wide to be doubled.
pub(super) fn takes_small_blocks(graph: &Graph) -> bool {
    let is_of_features = |node: &Node| graph.shapes[node.operands[0]].channels >= FEWEST_INPUTS;
    graph.nodes.iter().any(|node| matches!(node.op, Op::Unshuffle(_)) && is_of_features(node))
}

/// Lays each layer's blocks from the corner that it has in the whole picture, where tiles must not change a byte.
pub(super) struct Grids(Option<Footprint>);

impl Grids {
    pub fn new(graph: &Graph, tile: Tile) -> Self {
        // Whole blocks double a halo, which is more than a deep network can afford.
        Self(
            graph
                .is_shift_invariant()
                .then(|| Footprint::new(graph, Tile { area: tile.canvas.area(), ..tile })),
        )
    }

    /// Returns a corner of the blocks of node `index`, which makes `area`.
    pub fn origin(&self, index: usize, area: Area) -> [i64; 2] {
        self.0.as_ref().map_or(area, |whole| whole.computed[index + 1]).corner()
    }

    /// Does the same as [`Tile::needed`], but with the inputs of whole blocks.
    pub fn needed(&self, graph: &Graph, tile: Tile, index: usize, position: usize, area: Area) -> Area {
        let node = &graph.nodes[index];
        let Some(whole) = self.0.as_ref().filter(|_| position == 0 && conv_of(&node.op).is_some()) else {
            return tile.needed(graph, index, position, area);
        };
        let all = whole.computed[index + 1];
        let blocks = area.relative_to(all).divided(LARGE).scaled(LARGE);
        let from_corner = Area::default().relative_to(all);
        graph.needed(index, 0, blocks.relative_to(from_corner).within(all))
    }
}

/// Returns the kernel that makes blocks of `BLOCK` pixels a side, from windows that are two pixels wider.
pub(super) fn kernel<const BLOCK: usize, const WINDOW: usize>(op: &Op) -> Option<Kernel> {
    let filters = pack::<WINDOW>(conv_of(op)?);
    Some(Box::new(move |site, result, spare| {
        let conv = conv_of(site.op).expect("it was packed for this");
        let ((source, needed), columns) = (site.operands[0], result.area.x);
        let origin = if BLOCK == LARGE as usize { site.origin } else { [0, 0] };
        let (first_row, pitch) = (result.area.y.start, columns.length() as usize * result.channels);
        site.with_operands(1, spare, |_, merged, _| {
            result.par_bands(origin[1], BLOCK).for_each(|(top, rows, values)| {
                let corner = [columns.start - (columns.start - origin[0]).rem_euclid(BLOCK as i64), top];
                let band = Band::<BLOCK, WINDOW> {
                    conv,
                    filters: &filters,
                    source,
                    needed,
                    corner,
                    area: Area { x: columns, y: rows },
                    values,
                };
                Arch::new().dispatch(band);
                for (y, row) in rows.range().zip(values.chunks_exact_mut(pitch)) {
                    epilogue(conv, merged, (y - first_row) as usize, row);
                }
            })
        })
    }))
}

/// Returns the weights for each of the products.
fn pack<const WINDOW: usize>(conv: &Conv) -> Vec<Filters> {
    let transform = |[first, middle, last]: [f32; 3]| -> [f32; WINDOW] {
        let at = |point: f32, divisor: f32| (first + point * middle + point * point * last) / divisor;
        match WINDOW {
            4 => array(&[first, at(1.0, 2.0), at(-1.0, 2.0), last]),
            _ => array(&[
                first,
                at(FRAC_1_SQRT_2, -1.5),
                at(-FRAC_1_SQRT_2, -1.5),
                at(SQRT_2, 6.0),
                at(-SQRT_2, 6.0),
                last,
            ]),
        }
    };
    let both_ways = |filter: &[f32; 9]| {
        let rows = [0, 3, 6].map(|start| transform([filter[start], filter[start + 1], filter[start + 2]]));
        std::array::from_fn(|column| transform(rows.map(|row| row[column])))
    };
    let transformed: Vec<[[f32; WINDOW]; WINDOW]> =
        conv.weights.as_chunks().0.iter().map(both_ways).collect();
    let filters = |product: usize| {
        Filters::new(conv, 1, |output, input, _, _| {
            let filter = transformed.get((output * conv.inputs + input) as usize);
            filter.map_or(0.0, |filter| filter[product % WINDOW][product / WINDOW])
        })
    };
    (0..WINDOW * WINDOW).map(filters).collect()
}

/// Gives values the length that a generic function's branch has established.
#[inline(always)]
fn array<T: Copy, const LENGTH: usize>(values: &[T]) -> [T; LENGTH] {
    let mut made = [values[0]; LENGTH];
    made.copy_from_slice(values);
    made
}

#[inline(always)]
fn scaled_sum<S: Simd>(simd: S, factor: f32, scaled: S::f32s, added: S::f32s) -> S::f32s {
    simd.mul_add_e_f32s(simd.splat_f32s(factor), scaled, added)
}

#[inline(always)]
fn forward<S: Simd>(simd: S, d: [S::f32s; 6]) -> [S::f32s; 6] {
    let (near_even, near_odd) = (scaled_sum(simd, -2.0, d[2], d[4]), scaled_sum(simd, -2.0, d[1], d[3]));
    let (far_even, far_odd) = (scaled_sum(simd, -0.5, d[2], d[4]), scaled_sum(simd, -0.5, d[1], d[3]));
    [
        scaled_sum(simd, -2.5, d[2], simd.add_f32s(d[0], d[4])),
        scaled_sum(simd, FRAC_1_SQRT_2, near_odd, near_even),
        scaled_sum(simd, -FRAC_1_SQRT_2, near_odd, near_even),
        scaled_sum(simd, SQRT_2, far_odd, far_even),
        scaled_sum(simd, -SQRT_2, far_odd, far_even),
        scaled_sum(simd, -2.5, d[3], simd.add_f32s(d[1], d[5])),
    ]
}

#[inline(always)]
fn back<S: Simd>(simd: S, m: [S::f32s; 6]) -> [S::f32s; 4] {
    let (near_even, far_even) = (simd.add_f32s(m[1], m[2]), simd.add_f32s(m[3], m[4]));
    let near_odd = simd.mul_f32s(simd.splat_f32s(FRAC_1_SQRT_2), simd.sub_f32s(m[1], m[2]));
    let far_odd = simd.mul_f32s(simd.splat_f32s(SQRT_2), simd.sub_f32s(m[3], m[4]));
    [
        simd.add_f32s(m[0], simd.add_f32s(near_even, far_even)),
        simd.add_f32s(near_odd, far_odd),
        scaled_sum(simd, 0.5, near_even, simd.add_f32s(far_even, far_even)),
        scaled_sum(simd, 0.5, near_odd, scaled_sum(simd, 2.0, far_odd, m[5])),
    ]
}

/// A square of pixels in memory: its numbers, and the distances from one row and from one pixel to the next.
type Square<T> = (T, usize, usize);

/// Transforms the first `channels` of a window along both axes. The result has `SIDE` pixels along each.
#[inline(always)]
fn transform<S: Simd, const WINDOW: usize, const SIDE: usize>(
    simd: S,
    channels: usize,
    source: Square<&[f32]>,
    result: Square<&mut [f32]>,
) {
    if channels < S::F32_LANES {
        transform_on::<_, WINDOW, SIDE>(Scalar::new(), channels, source, result)
    } else {
        transform_on::<_, WINDOW, SIDE>(simd, channels, source, result)
    }
}

#[inline(always)]
fn along<S: Simd, const WINDOW: usize, const SIDE: usize>(
    simd: S,
    values: [S::f32s; WINDOW],
) -> [S::f32s; SIDE] {
    if WINDOW == 6 {
        return if SIDE == WINDOW {
            array(&forward(simd, array(&values)))
        } else {
            array(&back(simd, array(&values)))
        };
    }
    let [a, b, c, d] = array(&values);
    if SIDE == WINDOW {
        array(&[simd.sub_f32s(a, c), simd.add_f32s(b, c), simd.sub_f32s(c, b), simd.sub_f32s(d, b)])
    } else {
        array(&[simd.add_f32s(a, simd.add_f32s(b, c)), simd.add_f32s(d, simd.sub_f32s(b, c))])
    }
}

#[inline(always)]
fn transform_on<S: Simd, const WINDOW: usize, const SIDE: usize>(
    simd: S,
    channels: usize,
    source: Square<&[f32]>,
    result: Square<&mut [f32]>,
) {
    let ((source, row_step, pixel_step), (result, result_row_step, result_pixel_step)) = (source, result);
    let (lanes, zero) = (S::F32_LANES, simd.splat_f32s(0.0));
    // The last vector overlaps the one before.
    for channel in (0..channels).step_by(lanes).map(|channel| channel.min(channels - lanes)) {
        let mut rows = [[zero; SIDE]; WINDOW];
        for (y, row) in rows.iter_mut().enumerate() {
            let mut values = [zero; WINDOW];
            for (x, value) in values.iter_mut().enumerate() {
                let start = y * row_step + x * pixel_step + channel;
                *value = S::as_simd_f32s(&source[start..start + lanes]).0[0];
            }
            *row = along(simd, values);
        }
        for x in 0..SIDE {
            let mut column = [zero; WINDOW];
            for (value, row) in column.iter_mut().zip(&rows) {
                *value = row[x];
            }
            for (y, value) in along::<S, WINDOW, SIDE>(simd, column).into_iter().enumerate() {
                let start = y * result_row_step + x * result_pixel_step + channel;
                S::as_mut_simd_f32s(&mut result[start..start + lanes]).0[0] = value;
            }
        }
    }
}

#[derive(Default)]
struct Scratch {
    /// These two lie as `[product][block][channel]`.
    inputs: Vec<f32>,
    products: Vec<f32>,
    /// A window or a block that is cut off passes through here.
    square: Vec<f32>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// One row of blocks.
struct Band<'a, const BLOCK: usize, const WINDOW: usize> {
    conv: &'a Conv,
    filters: &'a [Filters],
    source: &'a Joined,
    /// The source counts as zero beyond this.
    needed: Area,
    /// The first block starts here.
    corner: [i64; 2],
    /// `values` has these pixels.
    area: Area,
    values: &'a mut [f32],
}

fn square([x, y]: [i64; 2], side: usize) -> Area {
    Area { x: Span::new(x, x + side as i64), y: Span::new(y, y + side as i64) }
}

/// Returns room for so many numbers that starts on a line of the cache.
fn aligned(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(buffer.len().max(length + 16), 0.0);
    let start = buffer.as_ptr().align_offset(64);
    &mut buffer[start..start + length]
}

impl<const BLOCK: usize, const WINDOW: usize> WithSimd for Band<'_, BLOCK, WINDOW> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let [inputs, outputs] = [self.conv.inputs, self.conv.outputs].map(|channels| channels as usize);
        let (mut scratch, mut done) = (SCRATCH.take(), 0);
        let blocks = ((self.area.x.end - self.corner[0]) as usize).div_ceil(BLOCK);
        while done < blocks {
            let count = if blocks - done < BATCH * 3 / 2 { blocks - done } else { BATCH };
            // An odd number of lines between the products keeps them in different sets of the cache.
            let [input_step, output_step] =
                [inputs, outputs].map(|channels| 16 * ((count * channels).div_ceil(16) | 1));
            let transformed = aligned(&mut scratch.inputs, WINDOW * WINDOW * input_step);
            let products = aligned(&mut scratch.products, WINDOW * WINDOW * output_step);
            self.fetch(done..done + count);
            for block in 0..count {
                let mut first = block * inputs;
                for part in &self.source.0 {
                    let window = self.window(part, done + block, &mut scratch.square);
                    transform::<S, WINDOW, WINDOW>(
                        simd,
                        part.channels,
                        window,
                        (&mut transformed[first..], WINDOW * input_step, input_step),
                    );
                    first += part.channels;
                }
            }
            for (product, filters) in self.filters.iter().enumerate() {
                let source = View::of_row(&transformed[product * input_step..], inputs);
                filters.run(source, 0, &mut products[product * output_step..][..count * outputs]);
            }
            for block in 0..count {
                self.store(
                    simd,
                    done + block,
                    (&products[block * outputs..], WINDOW * output_step, output_step),
                    &mut scratch.square,
                );
            }
            done += count;
        }
        SCRATCH.set(scratch);
    }
}

impl<const BLOCK: usize, const WINDOW: usize> Band<'_, BLOCK, WINDOW> {
    fn block_corner(&self, block: usize) -> [i64; 2] {
        [self.corner[0] + (BLOCK * block) as i64, self.corner[1]]
    }

    /// Reads one number from each line of the cache that `blocks` will need. These loads wait for memory side by
    /// side, where those of a transform would wait one after another.
    fn fetch(&self, blocks: std::ops::Range<usize>) {
        let [first, last] =
            [blocks.start, blocks.end - 1].map(|block| square(self.block_corner(block), WINDOW));
        let windows = first.around(last).shifted((-self.conv.padding).into());
        for part in &self.source.0 {
            let area = windows.within(part.area);
            for y in (0..area.y.length() as usize).filter(|_| !area.is_empty()) {
                let row = &part.view(area).from(0, y)[..area.x.length() as usize * part.channels];
                std::hint::black_box(row.chunks(16).fold(0, |bits, line| bits | line[0].to_bits()));
            }
        }
    }

    /// Returns the inputs that a block has in `part`: where they lie, or else copied to `spare` among zeros.
    #[inline(always)]
    fn window<'a>(&self, part: &'a Features, block: usize, spare: &'a mut Vec<f32>) -> Square<&'a [f32]> {
        let (window, channels) =
            (square(self.block_corner(block), WINDOW).shifted((-self.conv.padding).into()), part.channels);
        let present = window.within(self.needed).within(part.area);
        if present == window {
            return (part.view(window).from(0, 0), part.size().width as usize * channels, channels);
        }
        spare.resize(spare.len().max(WINDOW * WINDOW * channels), 0.0);
        for (at, pixel) in window.pixels().zip(spare.chunks_exact_mut(channels)) {
            match part.at(at).filter(|_| present.contains(at)) {
                Some(own) => pixel.copy_from_slice(own),
                None => pixel.fill(0.0),
            }
        }
        (spare, WINDOW * channels, channels)
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, simd: S, block: usize, products: Square<&[f32]>, spare: &mut Vec<f32>) {
        let (area, own, channels) =
            (self.area, square(self.block_corner(block), BLOCK), self.conv.outputs as usize);
        let pitch = area.x.length() as usize * channels;
        let start =
            |[x, y]: [i64; 2]| (y - area.y.start) as usize * pitch + (x - area.x.start) as usize * channels;
        let is_whole = own.within(area) == own;
        spare.resize(spare.len().max(WINDOW * WINDOW * channels), 0.0);
        let target = if is_whole {
            (&mut self.values[start(own.corner())..], pitch, channels)
        } else {
            (&mut spare[..], BLOCK * channels, channels)
        };
        transform::<S, WINDOW, BLOCK>(simd, channels, products, target);
        if !is_whole {
            for (at, pixel) in
                own.pixels().zip(spare.chunks_exact(channels)).filter(|pair| area.contains(pair.0))
            {
                self.values[start(at)..][..channels].copy_from_slice(pixel);
            }
        }
    }
}

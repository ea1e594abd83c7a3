//! Resamples stored pixels on the device. See `shaders/resize.comp`.

use super::colour::{WORKGROUP, levels, words};
use super::tensor::cover;
use super::{Binding, Dispatch};
use crate::gpu::program::{constants, shader};
use crate::image::colour::Affine;
use crate::image::resample::{Axis, Resampling};
use crate::{PixelFormat, Size};

/// An invocation makes this many pixels across and down.
pub(crate) const GROUPS: [usize; 2] = [4, 1];

/// Returns the shader's table for an axis, and how many taps each `group` of its samples has.
pub(crate) fn table(axis: Axis, group: usize) -> (Vec<u32>, u32) {
    let samples = Vec::from_iter(axis.taps());
    let positions = Vec::from_iter(samples.chunks(group).map(|samples| {
        let mut positions = Vec::from_iter(samples.iter().flatten().map(|tap| tap.0));
        positions.sort_unstable();
        positions.dedup();
        positions
    }));
    let (columns, taps) = (positions.len(), positions.iter().map(Vec::len).max().unwrap_or(0));
    // A group with fewer taps reads sample 0 with no weight.
    let mut table = vec![0; taps * (1 + group) * columns];
    for (index, weights) in samples.iter().enumerate() {
        for &(position, weight) in weights {
            let row = positions[index / group].partition_point(|&other| other < position) * (1 + group);
            table[row * columns + index / group] = axis.resolve(position);
            table[(row + 1 + index % group) * columns + index / group] = weight.to_bits();
        }
    }
    (table, taps as u32)
}

/// Makes pixels of `size`. `geometry` is the shader's, from `taps` to `first_row`.
pub(crate) fn dispatch(
    resampling: &Resampling,
    [from, to]: [PixelFormat; 2],
    size: Size,
    geometry: [u32; 5],
) -> Dispatch {
    let ([read, written], count) =
        resampling.channels.map_or(([0, 0], from.channel_count()), |pair| (pair, 1));
    let invocations = Size::new(size.width.div_ceil(4), size.height);
    let program = shader!("resize", "fp32").with(levels(to)).with(constants![
        SOURCE_CHANNELS: from.channel_count() as u32,
        SOURCE_BITS: 8 * from.depth.bytes() as u32,
        SOURCE_WHITE: from.depth.full_scale(),
        COUNT: count as u32,
        FIRST_READ: read as u32,
        FIRST_WRITTEN: written as u32,
        ROUNDS_BETWEEN: resampling.rounds_between,
        BLENDS: resampling.blend.is_some(),
        CONVERTS: resampling.channels.is_none() && from != to,
    ]);
    let counts = [invocations.width, invocations.height];
    let blend = resampling.blend.map_or([0.0; 3], |blend| [blend.old, blend.new, blend.offset]);
    let push = [&words(Affine::between(from, to))[..], &counts, &geometry, &blend.map(f32::to_bits)];
    let bindings = (0..4).map(Binding::Buffer).collect();
    Dispatch { program, bindings, push: push.concat(), groups: cover(invocations, WORKGROUP) }
}

//! Attention between pixels on any device. `shaders/attention.comp` explains the plan.

use std::ops::Range;

use super::matrix::MatrixUnit;
use super::positions::{boxed, folded};
use super::settings::settings;
use super::{
    Binding, Candidate, Dispatch, Element, Kernel, Packed, Settings, Site, Unsupported, cost, one_node_if,
};
use crate::gpu::caps::Caps;
use crate::gpu::program::{Program, constants, shader};
use crate::model::attention::Attention;
use crate::model::graph::Graph;
use crate::model::op::Op;

const INVOCATIONS: u32 = 64;

settings! {
    /// The shader's `CHUNK` and `SLICE`, and whether it uses matrix units.
    struct Staging { chunk, slice, matrices }
}

impl Staging {
    fn shared_bytes(self, key_width: u32) -> u32 {
        let Self { chunk, slice, matrices } = self;
        match matrices {
            0 => chunk * (4 * (key_width + slice) + 36),
            _ => {
                chunk * (2 * (key_width + slice) + 36)
                    + INVOCATIONS * (2 * (key_width + chunk) + 4 * slice.max(chunk) + 48)
            }
        }
    }
}

pub(super) struct Portable;

impl Kernel for Portable {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        one_node_if(matches!(graph.nodes[first].op, Op::Attention(_)), first)
    }

    fn candidates(&self, site: &Site, caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
        let attention = attention_of(site);
        let has_matrices = site.result.block_size == 16
            && MatrixUnit::of(caps, Element::F32).is_ok_and(|unit| unit.subgroup <= INVOCATIONS);
        let slices = (16..=80).step_by(16).filter(|&slice| attention.value_width.is_multiple_of(slice));
        let scalar = slices.clone().map(|slice| Staging { chunk: 16, slice, matrices: 0 });
        let by_matrices =
            slices.filter(|_| has_matrices).map(|slice| Staging { chunk: 32, slice, matrices: 1 });
        let candidate = |own: Staging| {
            // Each slice of the values works out the scores again.
            let price = [10.0, 3.0][own.matrices as usize] * f64::from(1 + attention.value_width / own.slice);
            let register_pressure = f64::from(own.slice + own.chunk + 64) / f64::from(caps.registers());
            Candidate {
                settings: own.into(),
                predicted_ms: predicted_ms(site, price, caps),
                register_pressure,
            }
        };
        let fitting = scalar
            .chain(by_matrices)
            .filter(|own| own.shared_bytes(attention.key_width) <= caps.shared_bytes);
        let candidates = Vec::from_iter(fitting.map(candidate));
        if candidates.is_empty() { Err(Unsupported::TooWide(attention.key_width)) } else { Ok(candidates) }
    }

    fn pack(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Packed> {
        // A buffer may not be empty.
        vec![Packed::numbers(Element::F32, attention_of(site).bias.iter().copied().chain([0.0]))]
    }

    fn dispatch(&self, site: &Site, settings: Settings, caps: &Caps) -> Vec<Dispatch> {
        let (attention, Staging { chunk, slice, matrices }) = (attention_of(site), settings.into());
        let program = match MatrixUnit::of(caps, Element::F32) {
            Ok(unit) if matrices == 1 => {
                unit.program(shader!("attention", "mixed"), INVOCATIONS / unit.subgroup)
            }
            _ => shader!("attention", site.result.element).with(constants![WORKGROUP_X: INVOCATIONS]),
        };
        let program =
            program.with(constants![BLOCK_SIZE: site.result.block_size, CHUNK: chunk, SLICE: slice]);
        let parts = attention.grid().size.iter().product::<u32>().div_ceil(INVOCATIONS);
        vec![in_windows(site, program, 1, parts * attention.value_width / slice)]
    }
}

pub(super) fn attention_of<'a>(site: &Site<'a>) -> &'a Attention {
    let Op::Attention(attention) = site.op else { unreachable!("the kernel takes no others") };
    attention
}

/// `price` is how many times as long as a convolution's on matrix units each multiply-add takes.
pub(super) fn predicted_ms(site: &Site, price: f64, caps: &Caps) -> f64 {
    let each = site.op.multiply_adds(site.operands[1].size().area() as u32) as f64;
    cost::matrix_ms(price * each * site.result.size().area() as f64, caps)
        .hypot(cost::traffic_ms(4.0 * site.result.bytes() as f64, caps))
}

/// Completes a program that includes `shaders/include/windows.glsl`, and reads so many packed buffers. Each head of a window has
/// so many `workgroups`.
pub(super) fn in_windows(site: &Site, program: Program, packed: usize, workgroups: u32) -> Dispatch {
    let (attention, result) = (attention_of(site), site.result);
    let (grid, [queries, keys, values]) =
        (attention.grid(), [0, 1, 2].map(|position| site.operands[position]));
    let [keys_x, keys_y] = attention.windows.map_or([0; 2], |windows| windows.keys());
    let program = program.with(constants![
        HEADS: attention.heads,
        KEY_WIDTH: attention.key_width,
        VALUE_WIDTH: attention.value_width,
        WINDOW_X: grid.size[0],
        WINDOW_Y: grid.size[1],
        KEY_STEP: grid.key_step,
        KEYS_X: keys_x,
        KEYS_Y: keys_y,
        HAS_BIAS: !attention.bias.is_empty(),
    ]);
    let ([across, down], extent) = (grid.over(result.area), site.canvas.extent(keys.shape));
    let first = [across.start, down.start];
    let first_keys = attention.windows.map_or(extent, |windows| windows.keys_of(first));
    let boxes =
        [result.area, keys.area.within(values.area), grid.visible(extent, site.canvas.wraps)].map(boxed);
    let corners = [grid.queries_of(first), first_keys].map(|area| area.corner().map(|at| at as u32));
    let (size, [across, down]) = (extent.size(), [across, down].map(|numbers| numbers.count() as u32));
    let counts = [size.width, size.height, across, (1u32 << 20).div_ceil(size.width)];
    let tensors = [queries, keys, values, result];
    let views = tensors.map(|tensor| tensor.placed());
    let all_workgroups = u64::from(across) * u64::from(down) * u64::from(attention.heads * workgroups);
    Dispatch {
        program,
        bindings: tensors.iter().map(Binding::from).chain((0..packed).map(Binding::Packed)).collect(),
        push: [boxes.as_flattened(), corners.as_flattened(), &counts, views.as_flattened()].concat(),
        groups: folded(all_workgroups),
    }
}

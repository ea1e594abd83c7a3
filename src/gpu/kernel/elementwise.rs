//! The operations between convolutions that make each pixel from the same pixel of their operands.

use std::ops::Range;

use super::tensor::{Tensor, cover};
use super::{Binding, Dispatch, Kernel, Packed, Settings, Site, epilogue, one_node_if};
use crate::gpu::caps::Caps;
use crate::gpu::program::{Program, Shader, constants, shader};
use crate::image::Area;
use crate::model::graph::Graph;
use crate::model::op::{Activation, Binary, Op};

/// The tensors of a shader that includes `shaders/include/quads.glsl`. Each one's area starts where its view does.
#[derive(Clone, Copy)]
pub(crate) struct Operands {
    pub first: Tensor,
    pub second: Option<Tensor>,
    pub result: Tensor,
}

impl Operands {
    pub(super) fn program(&self, shader: Shader, operation: u32) -> Program {
        let Self { first, second, result } = self;
        shader.with(constants![
            OPERATION: operation,
            CHANNELS: result.shape.channels,
            BLOCK_SIZE: result.block_size,
            FIRST_CHANNELS: first.shape.channels,
            FIRST_BLOCK_SIZE: first.block_size,
            SECOND_BLOCK_SIZE: second.map_or(1, |second| second.block_size),
            HAS_SECOND: second.is_some(),
        ])
    }

    /// `bounds` are those of the first tensor's values.
    pub(super) fn dispatch(
        &self,
        program: Program,
        numbers: Option<Binding>,
        skipped: [u32; 2],
        bounds: Area,
    ) -> Dispatch {
        let (first, second, result) = (self.first, self.second.unwrap_or(self.first), self.result);
        let [left, top] = first.area.corner();
        let bounds =
            [bounds.x.start - left, bounds.y.start - top, bounds.x.end - 1 - left, bounds.y.end - 1 - top];
        let views = [first, second, result].map(|tensor| tensor.view(tensor.area));
        Dispatch {
            program,
            bindings: vec![first.buffer, second.buffer, numbers.unwrap_or(first.buffer), result.buffer],
            push: result.geometry(&[&skipped, &bounds.map(|bound| bound as u32), views.as_flattened()]),
            groups: cover(result.size(), [128 / (result.block_size / 4).max(1), 1]),
        }
    }
}

pub(super) struct Elementwise;

impl Kernel for Elementwise {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        use Op::*;
        let op = &graph.nodes[first].op;
        let takes =
            matches!(op, Crop(..) | Map(_) | Modulate | Binary(_) | Normalise(_) | Concat | Slice(..));
        one_node_if(takes, first)
    }

    fn overruns(&self, _: &Site, _: Settings) -> bool {
        false
    }

    fn pack(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Packed> {
        match site.op {
            Op::Map(map) => vec![epilogue::coefficients(&map.gains, &map.bias, &map.activation)],
            Op::Normalise(norm) => {
                vec![epilogue::coefficients(&norm.gains, &norm.bias, &Activation::Identity)]
            }
            _ => Vec::new(),
        }
    }

    fn dispatch(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Dispatch> {
        let needed = |position: usize| Some(site.operands.get(position)?.over(site.needed[position]));
        let (second, numbers) = match site.op {
            Op::Modulate => (needed(2), Some(site.operands[1].buffer)),
            Op::Map(_) | Op::Normalise(_) => (needed(1), Some(Binding::Packed(0))),
            _ => (needed(1), None),
        };
        let first = site.operands[0].over(site.needed[0]);
        vec![elementwise(site.op, Operands { first, second, result: site.result }, numbers)]
    }
}

pub(crate) fn copy(source: Tensor, result: Tensor) -> Dispatch {
    elementwise(&Op::Crop(0, 0), Operands { first: source, second: None, result }, None)
}

/// A `Modulate` gets its statistics as `numbers`, and what it adds as the second tensor.
fn elementwise(op: &Op, operands: Operands, numbers: Option<Binding>) -> Dispatch {
    let operation = match op {
        Op::Crop(..) => 0,
        Op::Map(_) | Op::Modulate => 1,
        Op::Binary(Binary::Add) => 2,
        Op::Binary(Binary::Subtract) => 3,
        Op::Binary(Binary::Multiply) => 4,
        Op::Normalise(_) => 5,
        Op::Concat | Op::Slice(..) => 6,
        _ => unreachable!("the others have shaders of their own"),
    };
    let activation = if let Op::Map(map) = op { &map.activation } else { &Activation::Identity };
    let [low, high] =
        if let Op::Normalise(norm) = op { [norm.epsilon, 0.0] } else { epilogue::bounds(activation) };
    let first = if let Op::Slice(first, _) = op { *first } else { 0 };
    let own = constants![ACTIVATION: epilogue::code(activation), LOW: low, HIGH: high, FIRST_SELECTED: first];
    let program = operands.program(shader!("elementwise", operands.result.element), operation).with(own);
    operands.dispatch(program, numbers, [0; 2], operands.first.area)
}

/// Zeroes what lies in `outer` but not in the tensor's own area.
pub(crate) fn ring(tensor: &Tensor, outer: Area) -> Dispatch {
    let (inner, all) = (tensor.size(), tensor.over(outer));
    let corner =
        [tensor.area.x.start - outer.x.start, tensor.area.y.start - outer.y.start].map(|at| at.max(0) as u32);
    Dispatch {
        program: shader!("ring", "fp32")
            .with(constants![WORDS: tensor.block_size * tensor.element.bytes() / 4]),
        bindings: vec![tensor.buffer],
        push: all.geometry(&[&corner, &[inner.width, inner.height], &all.view(outer)]),
        groups: [(all.size().area() - inner.area()).div_ceil(128).min(1024) as u32, tensor.blocks()],
    }
}

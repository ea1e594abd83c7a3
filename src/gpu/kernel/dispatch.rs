//! One dispatch as data, and the numbers that it reads.

use half::f16;

use super::tensor::{Element, Tensor};
use crate::gpu::program::Program;
use crate::model::stream::Strip;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Binding {
    /// The plan's buffer of this index.
    Buffer(usize),
    /// One of what was packed for the dispatch's first node.
    Packed(usize),
    /// What passes between sections.
    Strip(Strip),
    /// A buffer of so many bytes, which only the dispatches of one step use.
    Scratch(u64),
}

/// Numbers that are uploaded once for a model, whatever the pictures' sizes.
pub(crate) struct Packed {
    pub bytes: Vec<u8>,
    /// Whether it is a uniform buffer, which the shader finds at binding 6 wherever it stands in the list.
    pub is_uniform: bool,
}

/// The uniform memory that every device has.
pub(super) const UNIFORM_BYTES: u32 = 16 << 10;

impl Packed {
    pub fn numbers(element: Element, values: impl IntoIterator<Item = f32>) -> Self {
        Self { bytes: to_bytes(element, values.into_iter()), is_uniform: false }
    }

    pub fn uniform(element: Element, values: impl Iterator<Item = f32>) -> Self {
        let mut bytes = to_bytes(element, values);
        bytes.resize(UNIFORM_BYTES as usize, 0);
        Self { bytes, is_uniform: true }
    }
}

fn to_bytes(element: Element, values: impl Iterator<Item = f32>) -> Vec<u8> {
    match element {
        Element::F32 => values.flat_map(f32::to_le_bytes).collect(),
        Element::F16 => values.flat_map(|value| f16::from_f32(value).to_le_bytes()).collect(),
    }
}

impl From<&Tensor> for Binding {
    fn from(tensor: &Tensor) -> Self {
        tensor.buffer
    }
}

pub(crate) struct Dispatch {
    pub program: Program,
    pub bindings: Vec<Binding>,
    pub push: Vec<u32>,
    pub groups: [u32; 2],
}

/// Every combination of indices below `counts`, with the last one changing fastest.
pub(super) fn indices<const N: usize>(counts: [u32; N]) -> impl Iterator<Item = [u32; N]> {
    let mut next = [0; N];
    (0..counts.iter().product::<u32>()).map(move |_| {
        let current = next;
        for (index, &count) in next.iter_mut().zip(&counts).rev() {
            *index += 1;
            if *index < count {
                break;
            }
            *index = 0;
        }
        current
    })
}

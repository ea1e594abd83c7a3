//! The committed SPIR-V, and a description of one dispatch of it.

use half::f16;

use super::tensor::{Element, Tensor};

#[derive(Clone, Copy)]
pub(crate) struct Shader {
    pub name: &'static str,
    pub spirv: &'static [u8],
}

/// `shader!("shuffle", "fp16")` is one build of `shaders/shuffle.comp`; given an [`Element`]
/// instead, it picks between the two.
macro_rules! shader {
    ($name:literal, $build:literal) => {
        $crate::gpu::kernel::Shader {
            name: concat!($name, ".", $build),
            spirv: include_bytes!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/shaders/spirv/",
                $name,
                ".",
                $build,
                ".spv"
            )),
        }
    };
    ($name:literal, $element:expr) => {
        match $element {
            $crate::gpu::kernel::Element::F32 => shader!($name, "fp32"),
            $crate::gpu::kernel::Element::F16 => shader!($name, "fp16"),
        }
    };
}
pub(crate) use shader;

impl std::fmt::Debug for Shader {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Binding {
    /// One of the plan's buffers.
    Buffer(usize),
    /// Uploaded once, before the first run.
    Constant(Vec<u8>),
    /// The same in uniform memory. The shader finds it at binding 6, wherever it stands in the list.
    Uniform(Vec<u8>),
}

/// The uniform memory that every device has.
pub(super) const UNIFORM_BYTES: u32 = 16 << 10;

impl Binding {
    pub fn numbers(element: Element, values: impl IntoIterator<Item = f32>) -> Self {
        Self::Constant(to_bytes(element, values.into_iter()))
    }

    pub fn uniform(element: Element, values: impl Iterator<Item = f32>) -> Self {
        let mut bytes = to_bytes(element, values);
        bytes.resize(UNIFORM_BYTES as usize, 0);
        Self::Uniform(bytes)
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
        Self::Buffer(tensor.buffer)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    pub shader: Shader,
    /// Specialization constants, by id.
    pub constants: Vec<u32>,
    /// For kernels that count on full subgroups of one size.
    pub subgroup: Option<u32>,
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

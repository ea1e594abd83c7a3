//! The GPU variants. Each is one file here, one in `shaders/` and one line in the table below.
//!
//! Nothing in this module touches a device: it only describes dispatches.

mod activation;
pub(crate) mod colour;
mod coopmat;
mod fp16;
mod fused;
pub(crate) mod glue;
mod layer;
mod matrix;
mod naive;
mod packed;
pub(crate) mod peak;
mod shader;
mod shared;
mod tensor;
mod zsplit;

pub(crate) use layer::Layer;
pub(crate) use shader::{Binding, Dispatch, Shader, shader};
pub(crate) use tensor::{Element, Packing, Tensor};

use crate::caps::Caps;
use crate::model::graph::Graph;

/// One way to run a network on a GPU. All give the same picture, to within rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variant {
    /// Scalar fp32.
    Naive,
    /// Four channels in every load, in fp32.
    Packed,
    /// `Packed` in half precision.
    Fp16,
    /// `Fp16`, with each workgroup's tile preloaded into shared memory.
    Shared,
    /// `Shared`, with output channels split over the workgroup's Z axis.
    Zsplit,
    /// Any network on matrix units, one layer a dispatch.
    Coopmat,
    /// The whole four-layer network in one dispatch on matrix units.
    Fused,
}

/// From the slowest to the fastest, each with the number of its shader.
const TABLE: &[(Variant, u8, &str, &Kernel)] = &[
    (Variant::Naive, 1, "naive", &naive::KERNEL),
    (Variant::Packed, 2, "packed", &packed::KERNEL),
    (Variant::Fp16, 3, "fp16", &fp16::KERNEL),
    (Variant::Shared, 4, "shared", &shared::KERNEL),
    (Variant::Zsplit, 5, "zsplit", &zsplit::KERNEL),
    (Variant::Coopmat, 8, "coopmat", &coopmat::KERNEL),
    (Variant::Fused, 9, "fused", &fused::KERNEL),
];

pub(crate) struct Kernel {
    pub element: Element,
    pub packing: Packing,
    pub method: Method,
    /// Roughly how many times faster than `naive`. It only sizes submissions, so it errs low.
    pub speed: u32,
}

/// Either function may instead say why it cannot run this on this device.
pub(crate) enum Method {
    Layers(fn(&Layer, &Caps) -> Result<Dispatch, String>),
    /// Takes the graph's input and output tensors.
    Whole(fn(&Graph, &Tensor, &Tensor, &Caps) -> Result<Dispatch, String>),
}

impl Variant {
    /// Every variant, from the slowest to the fastest.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        TABLE.iter().map(|entry| entry.0)
    }

    /// As `--variant` spells it.
    pub fn name(self) -> &'static str {
        self.entry().2
    }

    /// Its shader's number, which is also its key in the window.
    pub(crate) fn stage(self) -> u8 {
        self.entry().1
    }

    pub(crate) fn kernel(self) -> &'static Kernel {
        self.entry().3
    }

    pub(crate) fn uses_matrices(self) -> bool {
        matches!(self, Self::Coopmat | Self::Fused)
    }

    fn entry(self) -> &'static (Variant, u8, &'static str, &'static Kernel) {
        TABLE.iter().find(|entry| entry.0 == self).expect("every variant is in the table")
    }
}

impl std::fmt::Display for Variant {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(self.name())
    }
}

impl std::str::FromStr for Variant {
    type Err = crate::Error;

    fn from_str(name: &str) -> crate::Result<Self> {
        Self::all().find(|variant| variant.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(Self::name).collect();
            crate::Error::Usage(format!("no variant is called '{name}'; there are {}", names.join(", ")))
        })
    }
}

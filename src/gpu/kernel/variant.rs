//! The table of variants.

use super::{
    ConvKernel, Element, Kernel, Reach, attention, attention_lanes, blocked, coopmat, depthwise, elementwise,
    fp16, fused, gather, linear_lanes, mix, naive, packed, resample, shared, statistics, warp, zsplit,
};

/// The kernels that every variant has besides its own.
const SHARED_KERNELS: &[&dyn Kernel] = &[
    &depthwise::Depthwise,
    &elementwise::Elementwise,
    &resample::Resample,
    &statistics::Summary,
    &attention::Portable,
    &attention_lanes::AttentionByLanes,
    &linear_lanes::LinearByLanes,
    &mix::Mix,
    &gather::Gather,
    &gather::Shrink,
];

/// One way to run a network on a GPU. All give the same picture, to within rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variant {
    /// Each invocation makes one number at a time, in fp32.
    Naive,
    /// Every load brings four channels, in fp32.
    Packed,
    /// This is `Packed` in half precision.
    Fp16,
    /// This is `Fp16`, with each workgroup's tile preloaded into shared memory.
    Shared,
    /// This is `Shared`, with output channels split over the workgroup's Z axis.
    Zsplit,
    /// Each invocation keeps many pixels and filters in registers. It is the fastest without matrix units.
    Blocked,
    /// Layers are fused on tiles that each belong to one subgroup.
    Warp,
    /// Any network runs on matrix units.
    Coopmat,
    /// The whole four-layer network runs in one dispatch on matrix units.
    Fused,
}

/// Each variant with its name, its own kernel and its idea, in the order of the enum.
const TABLE: [(Variant, &str, &ConvKernel); 9] = [
    (Variant::Naive, "naive", &naive::KERNEL),
    (Variant::Packed, "packed", &packed::KERNEL),
    (Variant::Fp16, "fp16", &fp16::KERNEL),
    (Variant::Shared, "shared", &shared::KERNEL),
    (Variant::Zsplit, "zsplit", &zsplit::KERNEL),
    (Variant::Blocked, "blocked", &blocked::KERNEL),
    (Variant::Warp, "warp", &warp::KERNEL),
    (Variant::Coopmat, "coopmat", &coopmat::KERNEL),
    (Variant::Fused, "fused", &fused::KERNEL),
];

impl Variant {
    /// Lists every variant, roughly from the slowest to the fastest.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        TABLE.iter().map(|entry| entry.0)
    }

    /// Returns its name in lower case, which `parse` reads back.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// Returns its place among the optimization stages, which is also its shader's number.
    pub fn stage(self) -> u8 {
        self as u8 + 1
    }

    pub(crate) fn kernel(self) -> &'static ConvKernel {
        TABLE[self as usize].2
    }

    /// Lists all of its kernels, with its own first.
    pub(crate) fn kernels(self) -> impl Iterator<Item = &'static dyn Kernel> {
        let shared = if matches!(self.kernel().reach, Reach::Whole(_)) { &[] } else { SHARED_KERNELS };
        [self.kernel() as &dyn Kernel].into_iter().chain(shared.iter().copied())
    }

    pub(crate) fn uses_matrices(self) -> bool {
        matches!(self, Self::Coopmat | Self::Fused)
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
            crate::Error::Usage(message!("no variant is called '{name}'; there are {}", names.join(", ")))
        })
    }
}

/// A variant in one of its precisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Setup {
    pub variant: Variant,
    /// The type that feature maps are stored in.
    pub element: Element,
    pub sums: Element,
}

impl From<Variant> for Setup {
    fn from(variant: Variant) -> Self {
        let element = variant.kernel().elements[0];
        Self { variant, element, sums: element }
    }
}

impl Setup {
    /// Lists every setup, in the order of the variants.
    pub fn all() -> impl Iterator<Item = Self> {
        Variant::all().flat_map(|variant| {
            let elements = variant.kernel().elements.iter();
            let uniform = elements.map(move |&element| Self { variant, element, sums: element });
            uniform
                .chain((variant == Variant::Coopmat).then_some(Self { sums: Element::F32, ..variant.into() }))
        })
    }

    /// Estimates how many times faster than `naive` it is.
    pub fn speed(self) -> u32 {
        let uniform =
            self.variant.kernel().speed * Self::from(self.variant).element.bytes() / self.element.bytes();
        if self.sums == self.element { uniform } else { uniform * 3 / 4 }
    }
}

impl std::fmt::Display for Setup {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let precision = match self.element {
            _ if *self == self.variant.into() => "",
            Element::F32 => " fp32",
            Element::F16 => " fp32 sums",
        };
        formatter.pad(&format!("{}{precision}", self.variant))
    }
}

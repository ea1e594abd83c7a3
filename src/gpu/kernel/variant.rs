//! The table of variants.

use super::{Element, Kernel, blocked, coopmat, fp16, fused, naive, packed, shared, warp, zsplit};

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
    /// Any network on matrix units.
    Coopmat,
    /// The whole four-layer network in one dispatch on matrix units.
    Fused,
    /// Many pixels and filters in each invocation's registers. The fastest without matrix units.
    Blocked,
    /// Layers fused on tiles that each belong to one subgroup.
    Warp,
}

/// Each with the number of its shader.
const TABLE: &[(Variant, u8, &str, &Kernel)] = &[
    (Variant::Naive, 1, "naive", &naive::KERNEL),
    (Variant::Packed, 2, "packed", &packed::KERNEL),
    (Variant::Fp16, 3, "fp16", &fp16::KERNEL),
    (Variant::Shared, 4, "shared", &shared::KERNEL),
    (Variant::Zsplit, 5, "zsplit", &zsplit::KERNEL),
    (Variant::Blocked, 6, "blocked", &blocked::KERNEL),
    (Variant::Warp, 7, "warp", &warp::KERNEL),
    (Variant::Coopmat, 8, "coopmat", &coopmat::KERNEL),
    (Variant::Fused, 9, "fused", &fused::KERNEL),
];

impl Variant {
    /// Every variant, in the order of their stages: roughly from the slowest to the fastest.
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

    /// What it changes from the stages before it.
    pub(crate) fn idea(self) -> &'static str {
        match self {
            Self::Naive => "One thread a pixel, two loads a multiply",
            Self::Packed => "Four channels in every load",
            Self::Fp16 => "Half the bytes, two multiplies at once",
            Self::Shared => "A tile is loaded once, into shared memory",
            Self::Zsplit => "Output channels are split over threads",
            Self::Blocked => "Blocks of pixels stay in registers",
            Self::Warp => "Layers are fused within a subgroup",
            Self::Coopmat => "Every layer runs on matrix units",
            Self::Fused => "The whole network in one dispatch",
        }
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

/// A variant in one of its precisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Setup {
    pub variant: Variant,
    /// Of what is stored.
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
    /// In the order of their stages.
    pub fn all() -> impl Iterator<Item = Self> {
        Variant::all().flat_map(|variant| {
            let uniform = variant.kernel().elements.iter().map(move |&element| Self {
                variant,
                element,
                sums: element,
            });
            uniform
                .chain((variant == Variant::Coopmat).then_some(Self { sums: Element::F32, ..variant.into() }))
        })
    }

    /// Roughly how many times faster than `naive`.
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

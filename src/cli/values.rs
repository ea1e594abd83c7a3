//! How the library's choices are spelt as arguments.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::media::picture::Format;
use crate::{Edge, Variant};

impl ValueEnum for Edge {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Clamp, Self::Wrap]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Clamp => PossibleValue::new("clamp").help("The border pixels go on for ever"),
            Self::Wrap => PossibleValue::new("wrap").help("The picture repeats, as a texture does"),
        })
    }
}

impl ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Png, Self::Jpeg, Self::Webp, Self::Tiff, Self::Bmp, Self::Tga]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Jpeg => PossibleValue::new("jpg").alias("jpeg"),
            Self::Tiff => PossibleValue::new("tiff").alias("tif"),
            other => PossibleValue::new(other.extension()),
        })
    }
}

/// A variant, or `None` for `auto`.
#[derive(Clone, Copy)]
pub(super) struct VariantChoice(pub Option<Variant>);

impl ValueEnum for VariantChoice {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: std::sync::LazyLock<Vec<VariantChoice>> = std::sync::LazyLock::new(|| {
            [None].into_iter().chain(Variant::all().map(Some)).map(VariantChoice).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.0.map_or("auto", Variant::name).into())
    }
}

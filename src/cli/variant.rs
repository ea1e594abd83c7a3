//! How a variant is spelt as an argument.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::Variant;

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

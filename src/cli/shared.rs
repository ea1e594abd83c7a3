//! Arguments that several commands take.

use std::path::{Path, PathBuf};

use crate::{Error, Model, Result, Variant};

#[derive(Clone, clap::Args)]
pub(super) struct ModelArguments {
    /// `fast`, or an .onnx file
    #[arg(short = 'n', long, default_value = "fast")]
    pub model: PathBuf,
    /// How many times larger [default: 3, or a model file's own]
    #[arg(short, long)]
    pub scale: Option<u32>,
}

impl ModelArguments {
    pub fn load(&self) -> Result<Model> {
        let model = if self.model == Path::new("fast") {
            Model::bundled("fast", 3)?
        } else {
            Model::load(&self.model)?
        };
        match self.scale {
            Some(scale) if scale != model.scale() => {
                Err(Error::Usage(format!("{model:?} cannot scale by {scale}")))
            }
            _ => Ok(model),
        }
    }
}

/// A variant, or `None` for `auto`.
#[derive(Clone, Copy)]
pub(super) struct VariantChoice(pub Option<Variant>);

impl clap::ValueEnum for VariantChoice {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: std::sync::LazyLock<Vec<VariantChoice>> = std::sync::LazyLock::new(|| {
            [None].into_iter().chain(Variant::all().map(Some)).map(VariantChoice).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.0.map_or("auto", Variant::name).into())
    }
}

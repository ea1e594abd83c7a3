//! How the library's choices are spelt as arguments.

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::listing::FormatChoice;
use crate::picture::Format;
use crate::video::Container;
use crate::{Alpha, Deinterlace, Edge, Variant};

/// Each value comes with its name and its help.
type Choices<T> = &'static [(T, &'static str, &'static str)];

pub(super) const ALPHAS: Choices<Alpha> = &[
    (Alpha::Transparency, "transparency", "A colour and its opacity"),
    (Alpha::Separate, "separate", "Unrelated pictures, as in a packed texture"),
];
pub(super) const EDGES: Choices<Edge> = &[
    (Edge::Clamp, "clamp", "The border pixels go on for ever"),
    (Edge::Wrap, "wrap", "The picture repeats, as a texture does"),
];
pub(super) const DEINTERLACINGS: Choices<Deinterlace> = &[
    (Deinterlace::Auto, "auto", "Make a frame of each field, where the video says that it has them"),
    (Deinterlace::Fields, "fields", "The same, whatever the video says"),
    (Deinterlace::Film, "film", "Bring back the frames of a film that was spread over them (telecine)"),
];

pub(super) fn one_of<T: Copy + Send + Sync>(choices: Choices<T>) -> impl TypedValueParser<Value = T> {
    let names =
        PossibleValuesParser::new(choices.iter().map(|choice| PossibleValue::new(choice.1).help(choice.2)));
    names.map(|name| choices.iter().find(|choice| choice.1 == name).expect("clap has checked it").0)
}

pub(super) fn formats() -> impl TypedValueParser<Value = FormatChoice> {
    let names =
        "png jpg webp avif tiff bmp tga dds gif mkv mp4 mov webm y4m".split(' ').map(|name| match name {
            "jpg" => PossibleValue::new(name).alias("jpeg"),
            "tiff" => PossibleValue::new(name).alias("tif"),
            _ => name.into(),
        });
    PossibleValuesParser::new(names).map(|extension| {
        let name = std::path::Path::new("a").with_extension(extension);
        let video = Container::of_name(&name).map(FormatChoice::Video);
        Format::of_name(&name).map(FormatChoice::Picture).or(video).expect("clap has checked it")
    })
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

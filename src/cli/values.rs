//! How the library's choices are spelt as arguments.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::job::FormatChoice;
use crate::media::picture::Format;
use crate::media::video::Container;
use crate::{Alpha, Deinterlace, Edge, Variant};

impl ValueEnum for Alpha {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Transparency, Self::Separate]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Transparency => PossibleValue::new("transparency").help("A colour and its opacity"),
            Self::Separate => {
                PossibleValue::new("separate").help("Unrelated pictures, as in a packed texture")
            }
        })
    }
}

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

impl ValueEnum for Deinterlace {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Auto, Self::Fields, Self::Film]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Auto => PossibleValue::new("auto")
                .help("Make a frame of each field, where the video says that it has them"),
            Self::Fields => PossibleValue::new("fields").help("The same, whatever the video says"),
            Self::Film => PossibleValue::new("film")
                .help("Bring back the frames of a film that was spread over them (telecine)"),
            Self::Off => return None,
        })
    }
}

impl ValueEnum for FormatChoice {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::Picture(Format::Png),
            Self::Picture(Format::Jpeg),
            Self::Picture(Format::Webp),
            Self::Picture(Format::Avif),
            Self::Picture(Format::Tiff),
            Self::Picture(Format::Bmp),
            Self::Picture(Format::Tga),
            Self::Picture(Format::Dds),
            Self::Picture(Format::Gif),
            Self::Video(Container::Matroska),
            Self::Video(Container::Mp4),
            Self::Video(Container::Mov),
            Self::Video(Container::Webm),
            Self::Video(Container::Y4m),
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Picture(Format::Jpeg) => PossibleValue::new("jpg").alias("jpeg"),
            Self::Picture(Format::Tiff) => PossibleValue::new("tiff").alias("tif"),
            Self::Picture(other) => PossibleValue::new(other.extension()),
            Self::Video(container) => PossibleValue::new(container.extension()),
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

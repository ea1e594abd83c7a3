//! The arguments that give a result's size in another way than by a scale.

use clap::value_parser;

use crate::OutputSize;
use crate::image::Size;

const PRINT_DPI: f64 = 300.0;

#[derive(Clone, Copy, clap::Args)]
pub(super) struct SizeArguments {
    /// The result's width, instead of a scale
    #[arg(long, conflicts_with = "scale", value_parser = value_parser!(u32).range(1..))]
    width: Option<u32>,
    /// The result's height. With --width too, the picture is stretched to both
    #[arg(long, conflicts_with = "scale", value_parser = value_parser!(u32).range(1..))]
    height: Option<u32>,
    /// As large as fits inside this size, such as 1920x1080, keeping the shape
    #[arg(long, value_name = "WxH", conflicts_with_all = ["scale", "width", "height"])]
    fit: Option<Size>,
    /// As large as fits on paper of this size, such as 15x10cm or 6x4in, either way round
    #[arg(long, value_name = "SIZE", value_parser = parse_paper, conflicts_with_all = ["scale", "width", "height", "fit"])]
    print: Option<[f64; 2]>,
    /// The pixels an inch to print with. Without --print it only sets the tag [default: 300 with --print]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    dpi: Option<u16>,
}

/// In inches.
fn parse_paper(text: &str) -> Result<[f64; 2], String> {
    let text = text.to_lowercase().replace(',', ".");
    let in_unit = |(unit, an_inch): (&str, f64)| {
        let (width, height) = text.strip_suffix(unit)?.split_once(['x', '×'])?;
        let side = |text: &str| {
            text.trim()
                .trim_end_matches(unit)
                .parse()
                .ok()
                .filter(|side: &f64| side.is_finite() && *side > 0.0)
        };
        Some([side(width)? / an_inch, side(height)? / an_inch])
    };
    [("cm", 2.54), ("mm", 25.4), ("in", 1.0)]
        .into_iter()
        .find_map(in_unit)
        .ok_or("expected a size with its unit, as 15x10cm, 210x297mm or 6x4in".into())
}

impl SizeArguments {
    pub fn dpi(self) -> Option<f64> {
        self.dpi.map(f64::from).or(self.print.map(|_| PRINT_DPI))
    }

    pub fn target(self) -> Option<OutputSize> {
        if let Some((inches, dpi)) = self.print.zip(self.dpi()) {
            let [width, height] = inches.map(|side| (side * dpi).round() as u32);
            return Some(OutputSize::Print(width, height));
        }
        match (self.width, self.height) {
            (Some(width), Some(height)) => Some(OutputSize::Exactly(width, height)),
            (Some(width), None) => Some(OutputSize::Width(width)),
            (None, Some(height)) => Some(OutputSize::Height(height)),
            (None, None) => self.fit.map(|size| OutputSize::Fit(size.width, size.height)),
        }
    }
}

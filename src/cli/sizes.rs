//! The arguments that give a result's size in another way than by a scale.

use clap::value_parser;

use super::numbers::{check_no_thousands, parse_decimal};
use crate::{OutputSize, Size};

const PRINT_DPI: f64 = 300.0;
const PAPERS: [(&str, &str); 10] = [
    ("a0", "841x1189mm"),
    ("a1", "594x841mm"),
    ("a2", "420x594mm"),
    ("a3", "297x420mm"),
    ("a4", "210x297mm"),
    ("a5", "148x210mm"),
    ("a6", "105x148mm"),
    ("letter", "8.5x11in"),
    ("legal", "8.5x14in"),
    ("tabloid", "11x17in"),
];
/// Each unit's spellings, and how many of it make an inch.
const UNITS: [(&[&str], f64); 3] =
    [(&["cm"], 2.54), (&["mm"], MILLIMETRES), (&["inches", "inch", "in", "\"", "”", "″", "''"], 1.0)];
const MILLIMETRES: f64 = 25.4;
const SCREENS: [(&[&str], Size); 5] = [
    (&["720p"], Size::new(1280, 720)),
    (&["1080p", "fhd"], Size::new(1920, 1080)),
    (&["1440p", "qhd"], Size::new(2560, 1440)),
    (&["2160p", "4k", "uhd"], Size::new(3840, 2160)),
    (&["4320p", "8k"], Size::new(7680, 4320)),
];

#[derive(Clone, Copy, clap::Args)]
pub(super) struct SizeArguments {
    /// The result's width, instead of a scale
    #[arg(long, conflicts_with = "scale", value_parser = value_parser!(u32).range(1..))]
    width: Option<u32>,
    /// The result's height. With --width too, the picture is stretched to both
    #[arg(long, conflicts_with = "scale", value_parser = value_parser!(u32).range(1..))]
    height: Option<u32>,
    /// As large as fits inside this size, such as 1920x1080 or 4K, keeping the shape
    #[arg(long, value_name = "WxH", value_parser = parse_screen, conflicts_with_all = ["scale", "width", "height"])]
    fit: Option<Size>,
    /// As large as fits on paper of this size, such as A4, 15x10cm or 6x4in, either way round
    #[arg(long, value_name = "SIZE", value_parser = parse_paper, conflicts_with_all = ["scale", "width", "height", "fit"])]
    print: Option<[f64; 2]>,
    /// The pixels an inch to print with. Without --print it only sets the tag [default: 300 with --print]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    dpi: Option<u16>,
}

fn parse_screen(text: &str) -> Result<Size, String> {
    let text = text.trim().to_lowercase();
    let named = SCREENS.iter().find(|screen| screen.0.contains(&text.as_str()));
    named.map_or_else(
        || text.parse().map_err(|cause| format!("{cause}, or a name such as 1080p or 4K")),
        |screen| Ok(screen.1),
    )
}

/// Returns a side's number, and how many of its unit make an inch if it names one.
fn split_unit(side: &str) -> (&str, Option<f64>) {
    let in_unit = |&(names, an_inch): &(&[&str], f64)| {
        names.iter().find_map(|name| Some((side.trim().strip_suffix(name)?, Some(an_inch))))
    };
    UNITS.iter().find_map(in_unit).unwrap_or((side, None))
}

/// Returns the sides in inches. The second side's unit serves for both, unless the first has its own.
fn parse_paper(text: &str) -> Result<[f64; 2], String> {
    const EXPECTED: &str =
        "expected a name such as A4, or a size with its unit, as 15x10cm, 210x297mm or 6x4in";
    let text = text.trim().to_lowercase();
    let text = PAPERS.iter().find(|paper| paper.0 == text).map_or(text.as_str(), |paper| paper.1);
    let sides: [&str; 2] = text.split_once(['x', '×']).ok_or(EXPECTED)?.into();
    let sides = sides.map(split_unit);
    let [width, height] = sides.map(|(number, an_inch)| {
        let (length, an_inch) = (parse_decimal(number, EXPECTED)?, an_inch.or(sides[1].1).ok_or(EXPECTED)?);
        // Nobody prints to a thousandth of a millimetre, but many write 1.200 for twelve hundred.
        if an_inch == MILLIMETRES {
            check_no_thousands(number, '.')?;
        }
        if length > 0.0 { Ok(length / an_inch) } else { Err(String::from(EXPECTED)) }
    });
    Ok([width?, height?])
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn papers_and_screens_are_read_as_people_write_them() {
        for (text, millimetres) in [
            ("A4", [210.0, 297.0]),
            ("30 cm x 20 cm", [300.0, 200.0]),
            ("8x10\"", [203.0, 254.0]),
            ("8.125\" × 100mm", [206.0, 100.0]),
            ("10,5X14,8CM", [105.0, 148.0]),
        ] {
            let sides = parse_paper(text).unwrap().map(|side| (side * MILLIMETRES).round());
            assert_eq!(sides, millimetres, "{text}");
        }
        for text in ["1,200x800mm", "800x1.200mm"] {
            assert!(parse_paper(text).unwrap_err().contains("may mean 1200 or 1.2;"), "{text}");
        }
        assert!(["15x10", "0x1cm", "nanxinfin", "A9"].iter().all(|text| parse_paper(text).is_err()));
        assert_eq!(parse_screen("1920 x 1080"), Ok(Size::new(1920, 1080)));
        assert_eq!(parse_screen("4K"), Ok(Size::new(3840, 2160)));
    }
}

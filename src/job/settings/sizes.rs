//! Screens, papers and crops as people type them.

use super::numbers::{check_no_thousands, parse_decimal};
use crate::{Crop, Size};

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

pub(super) fn parse_screen(text: &str) -> Result<Size, String> {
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
pub(super) fn parse_paper(text: &str) -> Result<[f64; 2], String> {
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

pub(super) fn parse_crop(text: &str) -> Result<Crop, String> {
    let numbers: Option<Vec<u32>> =
        text.trim_start_matches("crop=").split(':').map(|part| part.parse().ok()).collect();
    let area = numbers.and_then(|numbers| numbers.try_into().ok()).map(Crop::Area);
    area.or((text == "auto").then_some(Crop::Auto))
        .ok_or("expected auto, or W:H:X:Y as in 720:360:0:60".into())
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

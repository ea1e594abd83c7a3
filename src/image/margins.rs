//! Finds the plain margins around a picture.

use super::{Frame, Rect, Size};

/// Compression and scanners leave black and white up to this far from pure.
const TOLERANCE: f32 = 24.0 / 255.0;

/// Returns what lies inside a picture's black bars, and what lies inside its white margins. Either is `None` if
/// the whole picture has that colour.
pub(crate) fn inside(picture: &Frame) -> [Option<Rect>; 2] {
    let (format, Size { width, height }) = (picture.format(), picture.size());
    [0.0, 1.0].map(|plain| {
        let has_more = |x, y| {
            format.unpack(picture.pixel(x, y))[..3].iter().any(|value| (value - plain).abs() > TOLERANCE)
        };
        let row_has_more = |&y: &u32| (0..width).any(|x| has_more(x, y));
        let [top, bottom] = [(0..height).find(row_has_more)?, (0..height).rfind(row_has_more)?];
        let column_has_more = |&x: &u32| (top..=bottom).any(|y| has_more(x, y));
        let [left, right] = [(0..width).find(column_has_more)?, (0..width).rfind(column_has_more)?];
        Some(Rect { x: left, y: top, size: Size::new(right + 1 - left, bottom + 1 - top) })
    })
}

//! Normal maps, whose pixels are directions.

use super::Frame;

/// Gives each direction a length of one.
pub(crate) fn normalise(map: &mut Frame) {
    map.change_each(|[red, green, blue, alpha]| {
        let [x, y, z] = [red, green, blue].map(|value| 2.0 * value - 1.0);
        let length = (x * x + y * y + z * z).sqrt();
        // Grey has no direction, and is taken for a flat surface.
        let unit = if length < 0.02 { [0.0, 0.0, 1.0] } else { [x, y, z].map(|part| part / length) };
        let [red, green, blue] = unit.map(|part| 0.5 + 0.5 * part);
        [red, green, blue, alpha]
    });
}

/// Whether only X and Y are stored, as in BC5. No real map points into its surface everywhere.
pub(crate) fn lacks_z(map: &Frame) -> bool {
    map.data().chunks_exact(map.format().bytes()).all(|pixel| map.format().unpack(pixel)[2] < 0.51)
}

/// Works Z out from X and Y.
pub(crate) fn restore_z(map: &mut Frame) {
    map.change_each(|[red, green, _, alpha]| {
        let [x, y] = [red, green].map(|value| 2.0 * value - 1.0);
        [red, green, 0.5 + 0.5 * (1.0 - x * x - y * y).max(0.0).sqrt(), alpha]
    });
}

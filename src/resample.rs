//! Classical resampling.

/// The bicubic filter with a = -0.5.
pub(crate) fn catmull_rom(distance: f32) -> f32 {
    match distance.abs() {
        d @ ..1.0 => (1.5 * d - 2.5) * d * d + 1.0,
        d @ ..2.0 => ((-0.5 * d + 2.5) * d - 4.0) * d + 2.0,
        _ => 0.0,
    }
}

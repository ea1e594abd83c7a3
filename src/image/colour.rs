//! Colour as a matrix and an offset, which both back ends apply on the way in and on the way out.
//!
//! An RGB model sees RGB. A luma model sees the first of three channels, and the other two bypass it.

use rayon::prelude::*;

use super::{Depth, Frame, PixelFormat};

/// How video codes its colours as Y, Cb and Cr.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ycbcr {
    /// Red's and blue's shares of luma, in ten-thousandths.
    pub(crate) shares: [u16; 2],
    /// Whether it uses every level. If not, black is 16 and white is 235, of 255.
    pub(crate) is_full_range: bool,
}

impl Ycbcr {
    /// Standard definition, in limited range.
    pub const BT601: Self = Self { shares: [2990, 1140], is_full_range: false };
    /// High definition, in limited range.
    pub const BT709: Self = Self { shares: [2126, 722], is_full_range: false };
    /// Ultra-high definition, in limited range.
    pub const BT2020: Self = Self { shares: [2627, 593], is_full_range: false };

    /// Returns the same matrix, with black at the lowest level and white at the highest.
    pub const fn in_full_range(self) -> Self {
        Self { is_full_range: true, ..self }
    }

    fn encoding(self, depth: Depth) -> Affine {
        let white = f64::from(depth.full_scale());
        let level = if depth == Depth::Float { 1.0 / 255.0 } else { (white + 1.0) / 256.0 / white };
        let limited = [16.0, 219.0, 224.0].map(|levels| levels * level);
        let [black, luma_span, chroma_span] = if self.is_full_range { [0.0, 1.0, 1.0] } else { limited };
        let [red, blue] = self.shares.map(|share| f64::from(share) / 1e4);
        let [to_cr, to_cb] = [red, blue].map(|share| chroma_span / (2.0 * (1.0 - share)));
        let grey = 128.0 * level;
        let codes = [[luma_span, 0.0, 0.0, black], [0.0, 0.0, to_cb, grey], [0.0, to_cr, 0.0, grey]];
        Affine::luma_and_differences([red, blue]).then(Affine(codes))
    }
}

/// Each row holds the weights of three channels, and an offset.
#[derive(Clone, Copy)]
pub(crate) struct Affine([[f64; 4]; 3]);

impl Affine {
    const IDENTITY: Self = Self([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]);
    /// What the luma models were trained on.
    const SHARES: [f64; 2] = [0.299, 0.114];

    /// Converts RGB to luma, red less luma, and blue less luma.
    fn luma_and_differences([red, blue]: [f64; 2]) -> Self {
        let green = 1.0 - red - blue;
        Self([[red, green, blue, 0.0], [1.0 - red, -green, -blue, 0.0], [-red, -green, 1.0 - blue, 0.0]])
    }

    fn encoding(format: PixelFormat) -> Self {
        format.coding.map_or(Self::IDENTITY, |coding| coding.encoding(format.depth))
    }

    /// Converts a stored pixel for a model. Video's luma stays as it is, so that levels beyond black and
    /// white survive.
    pub fn to_model(format: PixelFormat, is_rgb: bool) -> Self {
        match format.coding {
            _ if is_rgb => Self::encoding(format).inverse(),
            None if format.has_colour() => Self::luma_and_differences(Self::SHARES),
            _ => Self::IDENTITY,
        }
    }

    /// Converts a model's result to format `to`, for a picture that came in format `from`.
    pub fn from_model(from: PixelFormat, to: PixelFormat, is_rgb: bool) -> Self {
        let to_rgb = match (from.has_colour(), is_rgb) {
            (true, _) => Self::to_model(from, is_rgb).inverse().then(Self::encoding(from).inverse()),
            (false, true) => Self([Self::luma_and_differences(Self::SHARES).0[0]; 3]),
            (false, false) => Self([Self::IDENTITY.0[0]; 3]),
        };
        to_rgb.then(Self::encoding(to))
    }

    /// Converts between two codings of the same colours.
    pub fn between(from: PixelFormat, to: PixelFormat) -> Self {
        Self::encoding(from).inverse().then(Self::encoding(to))
    }

    fn then(self, next: Self) -> Self {
        Self(next.0.map(|row| {
            std::array::from_fn(|column| {
                (0..3).map(|inner| row[inner] * self.0[inner][column]).sum::<f64>()
                    + if column == 3 { row[3] } else { 0.0 }
            })
        }))
    }

    fn inverse(self) -> Self {
        let at = |row: usize, column: usize| self.0[row % 3][column % 3];
        let cofactor = |row: usize, column: usize| {
            at(row + 1, column + 1) * at(row + 2, column + 2)
                - at(row + 1, column + 2) * at(row + 2, column + 1)
        };
        let determinant: f64 = (0..3).map(|column| at(0, column) * cofactor(0, column)).sum();
        Self(std::array::from_fn(|row| {
            let [a, b, c] = [0, 1, 2].map(|column| cofactor(column, row) / determinant);
            [a, b, c, -(a * self.0[0][3] + b * self.0[1][3] + c * self.0[2][3])]
        }))
    }

    pub fn rows(self) -> [[f32; 4]; 3] {
        self.0.map(|row| row.map(|number| number as f32))
    }
}

impl Frame {
    /// Returns the same colours in another coding, where `None` is RGB.
    pub(crate) fn recoded(mut self, coding: Option<Ycbcr>) -> Self {
        let (from, to) = (self.format(), PixelFormat { coding, ..self.format() });
        let rows = Affine::between(from, to).rows();
        self.data_mut().par_chunks_exact_mut(from.bytes()).with_min_len(1 << 14).for_each(|pixel| {
            let [a, b, c, alpha] = from.unpack(pixel);
            let [a, b, c] = rows.map(|row| row[0] * a + row[1] * b + row[2] * c + row[3]);
            to.pack([a, b, c, alpha], pixel);
        });
        self.relabelled(to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Channels;

    #[test]
    fn yellow_has_the_codes_that_the_standards_give() {
        let apply = |affine: Affine, [x, y, z]: [f64; 3]| {
            affine.0.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3])
        };
        for (coding, depth, codes) in [
            (Ycbcr::BT601, Depth::Eight, [210.0, 16.0, 146.0]),
            (Ycbcr::BT709, Depth::Eight, [219.0, 16.0, 138.0]),
            (Ycbcr::BT709, Depth::Ten, [877.0, 64.0, 553.0]),
            (Ycbcr::BT601.in_full_range(), Depth::Eight, [226.0, 1.0, 149.0]),
        ] {
            let format = PixelFormat { coding: Some(coding), ..PixelFormat::new(Channels::Rgb, depth) };
            let coded = apply(Affine::from_model(format, format, true), [1.0, 1.0, 0.0]);
            assert_eq!(coded.map(|value| (value * f64::from(depth.full_scale()) + 0.01).round()), codes);
            assert_eq!(
                apply(Affine::to_model(format, true), coded).map(|value| (value * 1e4).round()),
                [1e4, 1e4, 0.0]
            );
        }
    }
}

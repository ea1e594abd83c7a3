//! How video codes colours. Mirrors `shaders/include/levels.glsl`.

use crate::image::Depth;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ycbcr {
    /// Red's and blue's shares of luma, in ten-thousandths.
    pub shares: [u16; 2],
    /// Otherwise black is 16 and white is 235, of 255.
    pub is_full_range: bool,
}

impl Ycbcr {
    /// Red's and blue's shares; black and the span of luma; grey and the span of chroma. All in 0..=1.
    pub fn constants(self, depth: Depth) -> [f32; 6] {
        let white = f32::from(depth.white());
        let level = (white + 1.0) / 256.0 / white;
        let [red, blue] = self.shares.map(|share| f32::from(share) / 1e4);
        if self.is_full_range {
            [red, blue, 0.0, 1.0, 128.0 * level, 1.0]
        } else {
            [red, blue, 16.0 * level, 219.0 * level, 128.0 * level, 224.0 * level]
        }
    }

    /// Not clamped, so that colours beyond RGB's come back as they were.
    pub fn decode(self, depth: Depth, [y, cb, cr]: [f32; 3]) -> [f32; 3] {
        let [red_share, blue_share, black, luma_span, grey, chroma_span] = self.constants(depth);
        let luma = (y - black) / luma_span;
        let red = (cr - grey) / chroma_span * 2.0 * (1.0 - red_share);
        let blue = (cb - grey) / chroma_span * 2.0 * (1.0 - blue_share);
        let green = -(red_share * red + blue_share * blue) / (1.0 - red_share - blue_share);
        [luma + red, luma + green, luma + blue]
    }

    pub fn encode(self, depth: Depth, [red, green, blue]: [f32; 3]) -> [f32; 3] {
        let [red_share, blue_share, black, luma_span, grey, chroma_span] = self.constants(depth);
        let luma = green + red_share * (red - green) + blue_share * (blue - green);
        let chroma = |own: f32, share: f32| grey + chroma_span * (own - luma) / (2.0 * (1.0 - share));
        [black + luma_span * luma, chroma(blue, blue_share), chroma(red, red_share)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yellow_has_the_codes_that_the_standards_give() {
        for (shares, is_full_range, depth, codes) in [
            ([2990, 1140], false, Depth::Eight, [210.0, 16.0, 146.0]),
            ([2126, 722], false, Depth::Eight, [219.0, 16.0, 138.0]),
            ([2126, 722], false, Depth::Ten, [877.0, 64.0, 553.0]),
            ([2990, 1140], true, Depth::Eight, [226.0, 1.0, 149.0]),
        ] {
            let coding = Ycbcr { shares, is_full_range };
            let coded = coding.encode(depth, [1.0, 1.0, 0.0]);
            assert_eq!(coded.map(|value| (value * f32::from(depth.white()) + 0.01).round()), codes);
            assert_eq!(coding.decode(depth, coded).map(|value| (value * 1e4).round()), [1e4, 1e4, 0.0]);
        }
    }
}

//! PSNR and SSIM as the papers on upscaling measure them.

use serde::Serialize;

use crate::{Frame, Size};

const WINDOW: usize = 11;

/// How closely one picture matches another.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Score {
    /// The peak signal-to-noise ratio in dB. Identical pictures count as 100, since JSON has no infinity.
    pub psnr: f64,
    /// The structural similarity, which is 1 for identical pictures.
    pub ssim: f64,
}

/// Luma in levels of 0..=255.
struct Luma {
    width: usize,
    values: Vec<f64>,
}

impl Luma {
    /// BT.601 studio-range luma, or a grey picture as it is, without `border` pixels on each side.
    fn of(frame: &Frame, border: u32) -> Self {
        let luma = |x, y| {
            let [red, green, blue, _] = frame.format().unpack(frame.pixel(x, y)).map(f64::from);
            if frame.format().has_colour() {
                16.0 + 65.481 * red + 128.553 * green + 24.966 * blue
            } else {
                255.0 * red
            }
        };
        let (columns, rows) = (border..frame.width() - border, border..frame.height() - border);
        Self {
            width: columns.len(),
            values: rows.flat_map(|y| columns.clone().map(move |x| luma(x, y))).collect(),
        }
    }

    /// The Gaussian mean of `value` over each whole window.
    fn local_means(&self, other: &Self, value: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let bell: [f64; WINDOW] =
            std::array::from_fn(|tap| (-(tap as f64 - 5.0).powi(2) / (2.0 * 1.5 * 1.5)).exp());
        let total: f64 = bell.iter().sum();
        let mean = |values: &[f64], step: usize| {
            bell.iter().zip(values.iter().step_by(step)).map(|(weight, value)| weight * value).sum::<f64>()
                / total
        };
        let values: Vec<f64> = self.values.iter().zip(&other.values).map(|(&a, &b)| value(a, b)).collect();
        let windows = values.chunks_exact(self.width).flat_map(|row| row.windows(WINDOW));
        let across = Vec::from_iter(windows.map(|window| mean(window, 1)));
        let width = self.width - WINDOW + 1;
        (0..across.len() - (WINDOW - 1) * width).map(|start| mean(&across[start..], width)).collect()
    }
}

/// Whether a picture leaves a whole SSIM window once its border is dropped.
pub(crate) fn can_score(size: Size, border: u32) -> bool {
    size.width.min(size.height) >= WINDOW as u32 + 2 * border
}

pub(crate) fn score(truth: &Frame, result: &Frame, border: u32) -> Score {
    let (a, b) = (Luma::of(truth, border), Luma::of(result, border));
    let error =
        a.values.iter().zip(&b.values).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.values.len() as f64;
    let terms: [fn(f64, f64) -> f64; 4] = [|a, _| a, |_, b| b, |a, b| a * a + b * b, |a, b| a * b];
    let [mean_a, mean_b, squares, products] = terms.map(|term| a.local_means(&b, term));
    let (c1, c2) = ((0.01f64 * 255.0).powi(2), (0.03f64 * 255.0).powi(2));
    let similarity = |i: usize| {
        let (both, each) = (mean_a[i] * mean_b[i], mean_a[i].powi(2) + mean_b[i].powi(2));
        (2.0 * both + c1) * (2.0 * (products[i] - both) + c2) / ((each + c1) * (squares[i] - each + c2))
    };
    Score {
        psnr: (10.0 * (255.0 * 255.0 / error).log10()).min(100.0),
        ssim: (0..mean_a.len()).map(similarity).sum::<f64>() / mean_a.len() as f64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Channels, Depth, PixelFormat};

    #[test]
    fn two_flat_greys_score_what_the_formulas_give() {
        let flat = |level| {
            Frame::new(16, 15, PixelFormat::new(Channels::Grey, Depth::Eight), vec![level; 240]).unwrap()
        };
        let Score { psnr, ssim } = score(&flat(100), &flat(110), 2);
        assert!(
            (psnr - 28.1308).abs() < 1e-3 && (ssim - 22_006.502_5 / 22_106.502_5).abs() < 1e-6,
            "{psnr} {ssim}"
        );
        assert_eq!(score(&flat(7), &flat(7), 2).psnr, 100.0);
    }
}

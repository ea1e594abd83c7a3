//! High dynamic range, brought within what an sRGB screen shows.

use moxcms::ColorProfile;
use rayon::prelude::*;

use crate::PixelFormat;

/// H.273's codes for the two HDR transfers.
const PQ: u8 = 16;
const HLG: u8 = 18;
/// The brightness of white paper in candelas a square metre, by ITU-R BT.2408.
const PAPER_WHITE: f32 = 203.0;
/// HLG is relative to its display, and BT.2100's reference one is this bright.
const HLG_PEAK: f32 = 1000.0;
/// Light below this share of paper white is left as it is. All above is squeezed into the rest of the range.
const KNEE: f32 = 0.6;

pub(super) fn is_hdr(transfer: u8) -> bool {
    transfer == PQ || transfer == HLG
}

/// The EOTF of SMPTE ST 2084, in candelas a square metre.
fn pq_light(signal: f32) -> f32 {
    let power = signal.powf(32.0 / 2523.0);
    10_000.0 * ((power - 0.835_937_5).max(0.0) / (18.851_563 - 18.6875 * power)).powf(16_384.0 / 2610.0)
}

/// The inverse OETF of BT.2100, from 0 to 1.
fn hlg_scene_light(signal: f32) -> f32 {
    if signal <= 0.5 {
        signal * signal / 3.0
    } else {
        (((signal - 0.559_910_7) / 0.178_832_77).exp() + 0.284_668_92) / 12.0
    }
}

fn srgb_signal(light: f32) -> f32 {
    if light <= 0.003_130_8 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
}

/// Scales all three channels by the brightest one's curve, which keeps the hue.
fn tone_mapped(light: [f32; 3]) -> [f32; 3] {
    let brightest = light.into_iter().fold(KNEE, f32::max);
    let excess = (brightest - KNEE) / (1.0 - KNEE);
    let shown = KNEE + (1.0 - KNEE) * excess / (1.0 + excess);
    light.map(|channel| channel.max(0.0) * shown / brightest)
}

/// `primaries` is a profile whose curves do not matter.
pub(super) fn to_srgb(
    primaries: &ColorProfile,
    transfer: u8,
    pixels: PixelFormat,
) -> impl Fn(&mut [u8]) + Sync + use<> {
    let matrix =
        primaries.transform_matrix(&ColorProfile::new_srgb()).v.map(|row| row.map(|value| value as f32));
    let convert = move |pixel: &mut [u8]| {
        let [red, green, blue, alpha] = pixels.unpack(pixel);
        let light = if transfer == PQ {
            [red, green, blue].map(pq_light)
        } else {
            let scene = [red, green, blue].map(hlg_scene_light);
            let luminance = 0.2627 * scene[0] + 0.678 * scene[1] + 0.0593 * scene[2];
            scene.map(|channel| HLG_PEAK * luminance.powf(0.2) * channel)
        };
        let relative =
            matrix.map(|row| (0..3).map(|channel| row[channel] * light[channel]).sum::<f32>() / PAPER_WHITE);
        let [red, green, blue] = tone_mapped(relative).map(srgb_signal);
        pixels.pack([red, green, blue, alpha], pixel);
    };
    move |bytes| bytes.par_chunks_exact_mut(pixels.bytes()).with_min_len(1 << 14).for_each(convert)
}

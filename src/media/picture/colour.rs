//! Colour spaces. Pixels are upscaled in their own, and converted only if the output cannot name it.

use moxcms::{
    Chromaticity, CicpProfile, ColorPrimaries, ColorProfile, DataColorSpace, Layout, LocalizableString,
    MatrixCoefficients, ProfileText,
};
use rayon::prelude::*;

use super::hdr;
use crate::{Channels, Depth, Frame, PixelFormat};

/// H.273's codes for sRGB's primaries and transfer.
pub(super) const SRGB_CODES: [u8; 2] = [1, 13];

/// What a file says of its colours, which are sRGB if nothing is set. The fields are in the order in which
/// PNG lets them override each other.
#[derive(Clone, Default)]
pub(super) struct ColourSpace {
    pub cicp: Option<[u8; 4]>,
    pub icc: Option<Vec<u8>>,
    pub srgb: Option<png::SrgbRenderingIntent>,
    pub gamma: Option<png::ScaledFloat>,
    pub chromaticities: Option<png::SourceChromaticities>,
}

impl ColourSpace {
    /// A profile for other channels, such as CMYK's on RGB pixels, would ruin the colours.
    pub fn drop_unless_for(&mut self, pixels: PixelFormat) {
        let signature: &[u8] = if pixels.has_colour() { b"RGB " } else { b"GRAY" };
        self.icc.take_if(|icc| icc.get(16..20) != Some(signature));
    }

    /// The file's own ICC profile, or one made from PNG's other ways of saying the same.
    pub fn as_icc(&self, pixels: PixelFormat) -> Option<Vec<u8>> {
        self.icc.clone().or_else(|| completed(self.profile(pixels)?, self.white()).encode().ok())
    }

    fn white(&self) -> Chromaticity {
        let stated = self
            .chromaticities
            .map(|own| Chromaticity::new(own.white.0.into_value(), own.white.1.into_value()));
        self.cicp.map(|codes| white_of_primaries(codes[0])).or(stated).unwrap_or(Chromaticity::D65)
    }

    /// H.273's codes for the primaries and the transfer, if the pixels are HDR. A profile may state them too.
    pub fn hdr_codes(&self) -> Option<[u8; 2]> {
        let in_profile = || {
            let codes = ColorProfile::new_from_slice(self.icc.as_ref()?).ok()?.cicp?;
            Some([codes.color_primaries as u8, codes.transfer_characteristics as u8])
        };
        self.cicp.map(|codes| [codes[0], codes[1]]).or_else(in_profile).filter(|codes| hdr::is_hdr(codes[1]))
    }

    /// `None` for sRGB.
    fn profile(&self, pixels: PixelFormat) -> Option<ColorProfile> {
        if let Some([primaries, transfer, ..]) = self.cicp.filter(|_| pixels.has_colour()) {
            return profile_of_codes([primaries, transfer]).filter(|_| [primaries, transfer] != SRGB_CODES);
        }
        if let Some(icc) = &self.icc {
            return ColorProfile::new_from_slice(icc).ok();
        }
        if self.srgb.is_some() {
            return None;
        }
        // Files that mean sRGB often say 2.2, and sRGB's primaries.
        let gamma = self
            .gamma
            .map(|gamma| 1.0 / gamma.into_value())
            .filter(|gamma| (0.1..10.0).contains(gamma) && (gamma - 2.2).abs() > 0.05);
        if !pixels.has_colour() {
            return gamma.map(ColorProfile::new_gray_with_gamma);
        }
        let point =
            |(x, y): (png::ScaledFloat, png::ScaledFloat)| Chromaticity::new(x.into_value(), y.into_value());
        let corners = self.chromaticities.map(|own| [own.red, own.green, own.blue, own.white].map(point));
        let srgb = [(0.64, 0.33), (0.3, 0.6), (0.15, 0.06), (0.3127, 0.329)];
        let corners = corners.filter(|corners| {
            corners.iter().zip(srgb).any(|(own, (x, y))| (own.x - x).abs() + (own.y - y).abs() > 0.005)
        });
        let mut profile = ColorProfile::new_srgb();
        (profile.cicp, profile.description) = (None, None);
        if let Some([red, green, blue, white]) = corners {
            profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
        }
        if let Some(curve) = gamma.map(moxcms::curve_from_gamma) {
            (profile.red_trc, profile.green_trc, profile.blue_trc) =
                (Some(curve.clone()), Some(curve.clone()), Some(curve));
        }
        (gamma.is_some() || corners.is_some()).then_some(profile)
    }
}

/// Returns the white point that goes with H.273's code for the primaries.
pub(super) fn white_of_primaries(code: u8) -> Chromaticity {
    match code {
        4 | 8 => Chromaticity::new(0.310, 0.316), // This is illuminant C.
        11 => Chromaticity::new(0.314, 0.351),    // This is the cinema's white.
        _ => Chromaticity::D65,
    }
}

fn profile_of_codes([primaries, transfer]: [u8; 2]) -> Option<ColorProfile> {
    let profile = ColorProfile::new_from_cicp(CicpProfile {
        color_primaries: primaries.try_into().ok()?,
        transfer_characteristics: transfer.try_into().ok()?,
        matrix_coefficients: MatrixCoefficients::Identity,
        full_range: true,
    });
    // Reserved and unspecified codes leave it without curves.
    profile.red_trc.is_some().then_some(profile)
}

/// Adds the tags that ICC demands of every profile, without which strict readers drop it.
fn completed(mut profile: ColorProfile, white: Chromaticity) -> ColorProfile {
    let text = |words: &str| {
        Some(ProfileText::Localizable(vec![LocalizableString::new("en".into(), "US".into(), words.into())]))
    };
    (profile.description, profile.copyright) = (text("Colour space of the original"), text("No copyright"));
    // Version 4 has a display's white adapted to D50, which ICC states in these very figures.
    let d50 = moxcms::Xyz::new(0.9642, 1.0, 0.8249);
    (profile.white_point, profile.media_white_point) = (d50.to_xyzd(), Some(d50.to_xyzd()));
    profile.chromatic_adaptation = Some(moxcms::adaption_matrix_d(white.to_xyz(), d50));
    profile
}

/// Converts whole pixels in place.
pub(super) type Conversion = Box<dyn Fn(&mut [u8]) + Sync>;

/// `None` if the pixels are sRGB already, or their profile is one that no viewer could use either.
pub(super) fn to_srgb(space: &ColourSpace, pixels: PixelFormat) -> Option<Conversion> {
    if let Some([primaries, transfer]) = space.hdr_codes() {
        let primaries = profile_of_codes([primaries, transfer]).unwrap_or_else(ColorProfile::new_srgb);
        return Some(Box::new(hdr::to_srgb(&primaries, transfer, pixels)));
    }
    let (source, mut target) = (space.profile(pixels)?, ColorProfile::new_srgb());
    if !pixels.has_colour() {
        let mut grey = ColorProfile::new_gray_with_gamma(2.2);
        grey.gray_trc = target.red_trc;
        target = grey;
    }
    let layout = match pixels.channels {
        Channels::Grey => Layout::Gray,
        Channels::GreyAlpha => Layout::GrayAlpha,
        Channels::Rgb => Layout::Rgb,
        Channels::Rgba => Layout::Rgba,
    };
    fn in_place<T: bytemuck::Pod + Default>(
        transform: std::sync::Arc<dyn moxcms::TransformExecutor<T> + Send + Sync>,
        pixel_bytes: usize,
    ) -> Conversion {
        Box::new(move |bytes| {
            bytes.par_chunks_mut(pixel_bytes << 14).for_each(|bytes| {
                let source: Vec<T> = bytemuck::pod_collect_to_vec(bytes);
                let mut converted = source.clone();
                transform.transform(&source, &mut converted).expect("the slices hold the same whole pixels");
                bytes.copy_from_slice(bytemuck::cast_slice(&converted));
            });
        })
    }
    Some(match pixels.depth {
        Depth::Eight => in_place(
            source.create_transform_8bit(layout, &target, layout, Default::default()).ok()?,
            pixels.bytes(),
        ),
        _ => in_place(
            source.create_transform_16bit(layout, &target, layout, Default::default()).ok()?,
            pixels.bytes(),
        ),
    })
}

/// Inks of `rgb`'s depth, where white's level is full ink, to sRGB: through their profile if they have one.
pub(super) fn cmyk_to_rgb(inks: &[u8], icc: Option<&[u8]>, rgb: &mut Frame) {
    let profile = icc
        .and_then(|icc| ColorProfile::new_from_slice(icc).ok())
        .filter(|profile| profile.color_space == DataColorSpace::Cmyk);
    let (format, srgb) = (rgb.format(), ColorProfile::new_srgb());
    let mut through = |profile: ColorProfile| {
        if format.depth == Depth::Eight {
            let transform =
                profile.create_transform_8bit(Layout::Rgba, &srgb, Layout::Rgb, Default::default())?;
            return transform.transform(inks, rgb.data_mut());
        }
        let transform =
            profile.create_transform_16bit(Layout::Rgba, &srgb, Layout::Rgb, Default::default())?;
        inks.as_chunks::<8>().0.chunks(1 << 14).zip(rgb.data_mut().chunks_mut(6 << 14)).try_for_each(
            |(inks, rgb)| {
                let mut levels = vec![0u16; rgb.len() / 2];
                transform.transform(&bytemuck::pod_collect_to_vec(inks), &mut levels)?;
                rgb.copy_from_slice(bytemuck::cast_slice(&levels));
                Ok(())
            },
        )
    };
    if profile.is_some_and(|profile| through(profile).is_ok()) {
        return;
    }
    let four = PixelFormat::new(Channels::Rgba, format.depth);
    for (rgb, inks) in rgb.data_mut().chunks_exact_mut(format.bytes()).zip(inks.chunks_exact(four.bytes())) {
        let inks = four.unpack(inks);
        format.pack(inks.map(|ink| (1.0 - ink) * (1.0 - inks[3])), rgb);
    }
}

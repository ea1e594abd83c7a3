//! What a file says about its pixels.

use super::colour::ColourSpace;
use super::density::Density;
use super::exif::{Exif, density_fields, parse, portable_fields};
use super::png_chunks::TextChunk;
use super::xmp::Xmp;
use crate::image::turn::Turn;
use crate::{Channels, Frame, PixelFormat, Rect, Result, Size};

#[derive(Clone, Default)]
pub(crate) struct Metadata {
    pub(super) colour: ColourSpace,
    pub(super) exif: Option<Exif>,
    pub(super) density: Option<Density>,
    pub(super) xmp: Option<Xmp>,
    /// IIM data sets.
    pub(super) iptc: Option<Vec<u8>>,
    pub(super) png_text: Vec<TextChunk>,
    /// How a DDS file stored its pixels.
    pub(super) texture: Option<dds::header::Header>,
}

impl Metadata {
    /// `codes` are H.273's for its primaries and its transfer.
    pub fn of_video(codes: Option<[u8; 2]>, [wide, high]: [u32; 2]) -> Self {
        let cicp = codes.map(|[primaries, transfer]| [primaries, transfer, 0, 1]);
        let density = Density::new([high, wide].map(f64::from), false);
        Self { colour: ColourSpace { cicp, ..ColourSpace::default() }, density, ..Self::default() }
    }

    /// Resolves what a freshly decoded file says twice, or wrongly.
    pub(super) fn settle(&mut self, pixels: PixelFormat) {
        self.colour.drop_unless_for(pixels);
        self.density = self.density.or_else(|| self.exif.as_ref()?.density());
    }

    /// The turn that makes the pixels upright. From here on the metadata describes the turned ones.
    pub(super) fn take_orientation(&mut self) -> Option<Turn> {
        let turn = self.stated_turn()?;
        self.declare_upright();
        if turn.swaps_axes() {
            self.density.iter_mut().for_each(|density| density.across_and_down.reverse());
        }
        Some(turn).filter(|&turn| turn != Turn::NONE)
    }

    fn stated_turn(&self) -> Option<Turn> {
        self.exif.as_ref().and_then(Exif::orientation).or_else(|| self.xmp.as_ref()?.orientation())
    }

    /// Marks the picture as upright, for pixels that have been turned already.
    pub(super) fn declare_upright(&mut self) {
        if let Some(turn) = self.stated_turn().filter(|&turn| turn != Turn::NONE) {
            self.exif.iter_mut().for_each(Exif::make_upright);
            self.xmp.iter_mut().for_each(|xmp| xmp.edit(|node| super::regions::turned(node, turn)));
        }
        self.xmp.iter_mut().for_each(Xmp::make_upright);
    }

    /// Describes the picture after a further turn.
    pub(super) fn turn(&mut self, turn: Turn) {
        self.exif.iter_mut().for_each(Exif::make_upright);
        self.xmp.iter_mut().for_each(|xmp| xmp.edit(|node| super::regions::turned(node, turn)));
        self.density
            .iter_mut()
            .filter(|_| turn.swaps_axes())
            .for_each(|density| density.across_and_down.reverse());
    }

    /// Describes only `part` of the picture. Thumbnails and makers' previews would show what was cut off, so they go.
    pub fn crop(&mut self, whole: Size, part: Rect) {
        let mut fields = portable_fields(self.exif.take().and_then(|exif| parse(exif.bytes().into())));
        fields.retain(|field| ![exif::Tag::MakerNote, exif::Tag::SubjectArea].contains(&field.tag));
        self.exif = Exif::from_fields(&fields);
        self.xmp.iter_mut().for_each(|xmp| {
            xmp.edit(|node| super::regions::cropped(node, whole, part));
            xmp.crop(whole, part.size);
        });
    }

    /// Describes a grey picture from here on, and returns the way to make one of pixels in `format`.
    pub fn make_grey(&mut self, format: PixelFormat) -> impl Fn(Frame) -> Result<Frame> + use<> {
        // A profile for RGB does not describe a grey picture.
        let profile =
            (format.has_colour() && self.colour.icc.is_some()).then(|| std::mem::take(&mut self.colour));
        let convert = profile.and_then(|profile| super::colour::to_srgb(&profile, format));
        let grey = PixelFormat::new(
            if format.has_alpha() { Channels::GreyAlpha } else { Channels::Grey },
            format.depth,
        );
        move |mut frame| {
            convert.iter().for_each(|convert| convert(frame.data_mut()));
            frame.change_each(|[red, green, blue, alpha]| {
                let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
                [luma, luma, luma, alpha]
            });
            frame.converted(grey)
        }
    }

    /// A pixel's width over its height. A fax's and some scanners' are far from square.
    pub fn pixel_aspect(&self) -> f64 {
        let aspect =
            self.density.map_or(1.0, |Density { across_and_down: [across, down], .. }| down / across);
        // Densities that are nearly equal were rounded, and ones that are very far apart are nonsense.
        if (1.01..=8.0).contains(&aspect.max(aspect.recip())) { aspect } else { 1.0 }
    }

    /// Whether the channels are unrelated pictures, by the file's own account.
    pub fn has_separate_channels(&self) -> bool {
        use dds::Format::*;
        // These hold two numbers a pixel, such as a normal's X and Y, and no colour.
        let format = self.texture.as_ref().map(dds::Format::from_header);
        matches!(
            format,
            Some(Ok(BC5_UNORM | BC5_SNORM | R8G8_UNORM | R8G8_SNORM | R16G16_UNORM | R16G16_SNORM))
        )
    }

    /// Describes the same picture at another size. With no `dpi`, it prints as large as before.
    pub fn resized(mut self, from: Size, to: Size, dpi: Option<f64>) -> Self {
        if let Some(Density { across_and_down: [across, down], is_per_inch: true }) = &mut self.density {
            *across *= f64::from(to.width) / f64::from(from.width);
            *down *= f64::from(to.height) / f64::from(from.height);
        } else {
            // It states only a pixel's shape, which is square if the picture was stretched to that.
            let stretch =
                f64::from(to.width) * f64::from(from.height) / (f64::from(to.height) * f64::from(from.width));
            let aspect = self.pixel_aspect();
            self.density.take_if(|_| (stretch / aspect).ln().abs() < stretch.ln().abs());
        }
        self.density = dpi.and_then(|dpi| Density::per_inch([dpi; 2])).or(self.density);
        self.exif.iter_mut().for_each(|exif| exif.set_size(to, self.density));
        self.xmp.iter_mut().for_each(|xmp| xmp.resize(from, to, self.density));
        self
    }

    /// Returns EXIF data that states the density, for formats that have no other place for it.
    pub(super) fn exif_with_density(&self) -> Option<Exif> {
        let Some(density) = self.density.filter(|_| self.exif.as_ref().and_then(Exif::density).is_none())
        else {
            return self.exif.clone();
        };
        let mut fields = portable_fields(self.exif.as_ref().and_then(|exif| parse(exif.bytes().into())));
        fields.extend(density_fields(density));
        Exif::from_fields(&fields).or_else(|| self.exif.clone())
    }
}

//! AVIF and HEIC: one container, around frames of AV1 or of HEVC.

mod av1;
mod encode;
mod hevc;

use gamut_isobmff::{
    CleanAperture, ColourInformation, ImageGrid, IsoBmffImage, Item, NclxColr, PropertyKind,
};

pub(super) use encode::encode;

use super::exif::Exif;
use super::guard::{allocate, animated, check_canvas, check_claim};
use super::xmp::Xmp;
use super::{Cause, Metadata, Picture};
use crate::image::resample;
use crate::image::turn::Turn;
use crate::{Channels, Frame, PixelFormat, Rect, Size};

const ALPHA_TYPES: [&str; 2] = ["urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", "urn:mpeg:hevc:2015:auxid:1"];
const XMP_TYPE: &str = "application/rdf+xml";
const DAMAGED: &str = "its header and its pixels do not agree";

/// Frames that are all of one size, and how to read their samples.
struct Tiles<'a> {
    items: Vec<&'a Item>,
    size: Size,
    /// It overrides what the frames themselves say.
    colour: Option<&'a NclxColr>,
    /// Whether the tiles are alpha, so that only their luma is wanted.
    is_alpha: bool,
}

fn properties(item: &Item) -> impl Iterator<Item = &PropertyKind> {
    item.properties.iter().map(|property| &property.kind)
}

fn size_of(item: &Item) -> Result<Size, Cause> {
    let size = properties(item).find_map(|property| match *property {
        PropertyKind::ImageSpatialExtents { width, height } => Some(Size::new(width, height)),
        _ => None,
    });
    Ok(size.ok_or("it states no size")?)
}

fn colour_of(item: &Item) -> Option<&NclxColr> {
    properties(item).find_map(|property| match property {
        PropertyKind::Colour(ColourInformation::Nclx(colour)) => Some(colour),
        _ => None,
    })
}

fn role_of(item: &Item) -> Option<&str> {
    properties(item).find_map(|property| match property {
        PropertyKind::AuxiliaryType { aux_type, .. } => Some(aux_type.as_str()),
        _ => None,
    })
}

fn references<'a>(item: &'a Item, kind: &'a [u8; 4]) -> impl Iterator<Item = u32> {
    let of_kind = item.references.iter().filter(move |reference| reference.reference_type == *kind);
    of_kind.flat_map(|reference| reference.to_item_ids.iter().copied())
}

struct File {
    boxes: IsoBmffImage,
    bytes: usize,
    max_pixels: u64,
}

/// Tiles that are alike may share their bytes. The reader lets items add up to the file's length at most,
/// so such a file is read again with an empty box at its end.
fn read_boxes(bytes: &[u8]) -> Result<IsoBmffImage, Cause> {
    const ROOM_FOR_SHARED_TILES: u32 = 32 << 20;
    match gamut_isobmff::read(bytes) {
        // After any other fault, the new box could pass for the missing end of a file that is cut off.
        Err(error) if error.to_string().contains("extents exceed") => {
            let mut padded = [bytes, &ROOM_FOR_SHARED_TILES.to_be_bytes(), b"free"].concat();
            padded.resize(bytes.len() + ROOM_FOR_SHARED_TILES as usize, 0);
            Ok(gamut_isobmff::read(&padded)?)
        }
        read => Ok(read?),
    }
}

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    if bytes[8..].starts_with(b"avis") {
        return Err(animated());
    }
    let boxes = read_boxes(bytes).map_err(|error| format!("it is cut off or damaged ({error})"))?;
    let file = File { boxes, bytes: bytes.len(), max_pixels };
    let primary = file.item(file.boxes.primary_item_id)?;
    file.check(size_of(primary)?)?;
    let is_hevc = file.boxes.items.iter().any(|item| item.item_type == *b"hvc1");
    let frame = if is_hevc && !hevc::can_decode() {
        hevc::through_libheif(bytes, max_pixels)?
    } else {
        properties(primary).try_fold(file.with_alpha(primary)?, transformed)?
    };
    let is_gain_map = |item: &Item| {
        item.item_type == *b"tmap" || role_of(item).is_some_and(|role| role.ends_with("gainmap"))
    };
    let notice =
        file.boxes.items.iter().any(is_gain_map).then(|| "the input's HDR gain map was left out".into());
    // Only RGB, which is matrix 0, can be stored without loss.
    let is_lossy = colour_of(primary).is_none_or(|colour| colour.matrix_coefficients != 0);
    Ok(Picture { is_lossy, notices: Vec::from_iter(notice), ..Picture::new(frame, file.metadata(primary)) })
}

impl File {
    fn item(&self, id: u32) -> Result<&Item, Cause> {
        Ok(self.boxes.items.iter().find(|item| item.id == id).ok_or(DAMAGED)?)
    }

    fn check(&self, size: Size) -> Result<(), Cause> {
        check_claim(size, self.max_pixels).and_then(|()| check_canvas(size, self.bytes))?;
        Ok(crate::host::memory::check_room(size.area().saturating_mul(24))?)
    }

    fn referring_to<'a>(&'a self, target: &'a Item, kind: &'a [u8; 4]) -> impl Iterator<Item = &'a Item> {
        self.boxes.items.iter().filter(move |item| references(item, kind).any(|id| id == target.id))
    }

    fn with_alpha(&self, item: &Item) -> Result<Frame, Cause> {
        let (items, columns) = self.tiles_of(item)?;
        let colour = self.pixels(item, items.clone(), columns, false)?;
        let (size, PixelFormat { depth, .. }) = (colour.size(), colour.format());
        let alpha = if let Some(alpha) = self.alpha_of(item) {
            let (items, columns) = self.tiles_of(alpha)?;
            self.pixels(alpha, items, columns, true)?
        } else if let Some(alphas) = items.iter().map(|tile| self.alpha_of(tile)).collect() {
            self.pixels(item, alphas, columns, true)?
        } else {
            return Ok(colour);
        };
        let alpha = alpha.converted(PixelFormat::new(Channels::Grey, depth))?;
        let channels = if colour.format().has_colour() { Channels::Rgba } else { Channels::GreyAlpha };
        let mut frame = colour.converted(PixelFormat::new(channels, depth))?;
        let last = frame.format().channel_count() - 1;
        frame.plane_mut().set_channel(last, resample::resized(&alpha, size, Default::default())?.plane());
        if [item, items[0]].into_iter().any(|item| references(item, b"prem").next().is_some()) {
            frame.unpremultiply();
        }
        Ok(frame)
    }

    fn alpha_of<'a>(&'a self, item: &'a Item) -> Option<&'a Item> {
        self.referring_to(item, b"auxl")
            .find(|other| role_of(other).is_some_and(|role| ALPHA_TYPES.contains(&role)))
    }

    /// The frames of a grid, as phones write, and how many make a row. Any other item is a grid of one.
    fn tiles_of<'a>(&'a self, item: &'a Item) -> Result<(Vec<&'a Item>, u32), Cause> {
        if item.item_type != *b"grid" {
            return Ok((vec![item], 1));
        }
        let items = references(item, b"dimg").map(|id| self.item(id)).collect::<Result<_, _>>()?;
        Ok((items, ImageGrid::parse(&item.payload).map_err(|_| DAMAGED)?.columns.into()))
    }

    /// Lays `items` out in rows, and cuts the sheet to the size of `item`.
    fn pixels(&self, item: &Item, items: Vec<&Item>, columns: u32, is_alpha: bool) -> Result<Frame, Cause> {
        let size = size_of(item)?;
        let first = *items.first().ok_or(DAMAGED)?;
        let (tile, rows) = (size_of(first)?, u32::try_from(items.len())? / columns);
        let whole = Size::new(tile.width.saturating_mul(columns), tile.height.saturating_mul(rows));
        self.check(whole)?;
        if whole.min(size) != size || items.len() != (rows * columns) as usize {
            return Err(DAMAGED.into());
        }
        let tiles = Tiles { items, size: tile, colour: colour_of(item).or(colour_of(first)), is_alpha };
        let frames = match &first.item_type {
            b"av01" => av1::decode(&tiles)?,
            b"hvc1" => hevc::decode(&tiles)?,
            other => {
                return Err(format!("its kind of picture, {}, is not supported", other.escape_ascii()).into());
            }
        };
        let format = frames[0].format();
        if frames.iter().any(|frame| (frame.size(), frame.format()) != (tile, format)) {
            return Err(DAMAGED.into());
        }
        let mut sheet = allocate(whole, format, self.max_pixels)?;
        for (place, frame) in Rect::whole(whole).tiles(tile).zip(frames) {
            sheet.plane_mut().paste(place, frame.data(), frame.row_bytes());
        }
        Ok(if whole == size { sheet } else { sheet.plane().part(Rect::whole(size)).to_frame()? })
    }

    fn metadata(&self, primary: &Item) -> Metadata {
        let mut metadata = Metadata::default();
        for item in self.referring_to(primary, b"cdsc") {
            if let (b"Exif", Some((offset, block))) = (&item.item_type, item.payload.split_first_chunk()) {
                metadata.exif =
                    block.get(u32::from_be_bytes(*offset) as usize..).and_then(|tiff| Exif::new(tiff.into()));
            } else if item.content_type.as_deref() == Some(XMP_TYPE) {
                metadata.xmp = Xmp::new(&item.payload);
            }
        }
        let first_tile = references(primary, b"dimg").next().and_then(|id| self.item(id).ok());
        let described = || [primary].into_iter().chain(first_tile);
        metadata.colour.icc = described().flat_map(properties).find_map(|property| match property {
            PropertyKind::Colour(
                ColourInformation::RestrictedIcc(icc) | ColourInformation::UnrestrictedIcc(icc),
            ) => Some(icc.clone()),
            _ => None,
        });
        metadata.colour.cicp =
            described().find_map(colour_of).filter(|_| metadata.colour.icc.is_none()).and_then(cicp);
        // The container alone says how it is turned.
        metadata.declare_upright();
        metadata
    }
}

/// `None` for what viewers show as sRGB. Code 2 is "unspecified".
fn cicp(colour: &NclxColr) -> Option<[u8; 4]> {
    let primaries = if colour.colour_primaries == 2 { 1 } else { colour.colour_primaries.try_into().ok()? };
    let transfer = match colour.transfer_characteristics {
        1 | 2 | 6 => 13,
        other => other.try_into().ok()?,
    };
    ([primaries, transfer] != [1, 13]).then_some([primaries, transfer, 0, 1])
}

fn transformed(frame: Frame, property: &PropertyKind) -> Result<Frame, Cause> {
    let orientation = match *property {
        PropertyKind::CleanAperture(ref aperture) => {
            return Ok(frame
                .plane()
                .part(visible(aperture, frame.size()).ok_or("its crop lies outside it")?)
                .to_frame()?);
        }
        PropertyKind::Rotation(anticlockwise @ 1..=3) => [8, 3, 6][usize::from(anticlockwise) - 1],
        PropertyKind::Mirror(axis) => {
            if axis == 0 {
                4
            } else {
                2
            }
        }
        _ => return Ok(frame),
    };
    Ok(Turn::of_exif(orientation).expect("it is one of the eight").apply(frame.plane())?)
}

/// An aperture is stated by its centre, in fractions.
fn visible(aperture: &CleanAperture, whole: Size) -> Option<Rect> {
    let fraction = |above: u32, below: u32| f64::from(above.cast_signed()) / f64::from(below);
    let along = |length: f64, offset: f64, whole: u32| {
        let (start, length) = (((f64::from(whole) - length) / 2.0 + offset).floor(), length.round());
        (start >= 0.0 && length >= 1.0 && start + length <= whole.into())
            .then_some((start as u32, length as u32))
    };
    let offset = fraction(aperture.horiz_off_n, aperture.horiz_off_d);
    let (x, width) = along(fraction(aperture.width_n, aperture.width_d), offset, whole.width)?;
    let offset = fraction(aperture.vert_off_n, aperture.vert_off_d);
    let (y, height) = along(fraction(aperture.height_n, aperture.height_d), offset, whole.height)?;
    Some(Rect { x, y, size: Size::new(width, height) })
}

//! From pixels to an AVIF file.

use std::io::Write;

use gamut_isobmff::{ColourInformation, IsoBmffImage, Item, ItemReference, NclxColr, Property, PropertyKind};
use rav1e::prelude::{
    BlockSize, ChromaSampling, ColorDescription, ColorPrimaries, Config, EncoderConfig, MatrixCoefficients,
    PartitionRange, Pixel, PixelRange, TransferCharacteristics,
};

use super::{ALPHA_TYPES, XMP_TYPE};
use crate::image::planar::{self, PlaneLayout, Planes};
use crate::media::Cause;
use crate::media::picture::Metadata;
use crate::{Channels, Depth, Frame, PixelFormat, PlanarFormat, Ycbcr};

/// Of rav1e's 0 to 10. The two above it use only large blocks, which ring.
const SPEED: u8 = 8;
/// From this quality on, the filter against ringing finds nothing to do. It runs on one core, so it is then left out.
const FINE_QUALITY: u8 = 80;
/// An edge of transparency shows faults far sooner than a colour does.
const ALPHA_QUALITY: u8 = 98;
const PICTURE: u32 = 1;

/// More than eight bits are stored as ten, which is the most that all readers take.
pub(crate) fn encode(
    picture: Frame,
    metadata: &Metadata,
    quality: u8,
    mut output: impl Write,
) -> Result<(), Cause> {
    let format = picture.format();
    let depth = if format.depth == Depth::Eight { Depth::Eight } else { Depth::Ten };
    let alpha =
        format.has_alpha().then(|| picture.plane().channel(format.channel_count() - 1)).transpose()?;
    let subsampling = format.has_colour().then_some(if quality >= 95 { [1, 1] } else { [2, 2] });
    let layout = PlaneLayout { subsampling, siting: planar::CENTRE, depth };
    let planes = PlanarFormat { layout, coding: Ycbcr::BT601.in_full_range() }.encode(picture)?;

    let mut items = vec![coded(&planes, quality)?];
    let usual = if metadata.colour.icc.is_some() { [2, 2, 0, 1] } else { [1, 13, 0, 1] };
    let [colour_primaries, transfer_characteristics, ..] =
        metadata.colour.cicp.unwrap_or(usual).map(u16::from);
    let matrix_coefficients = MatrixCoefficients::BT601 as u16;
    let codes =
        NclxColr { colour_primaries, transfer_characteristics, matrix_coefficients, full_range: true };
    let profile = metadata.colour.icc.clone().map(ColourInformation::UnrestrictedIcc);
    let colours = profile.into_iter().chain([ColourInformation::Nclx(codes)]);
    items[0].properties.extend(colours.map(|colour| optional(PropertyKind::Colour(colour))));

    if let Some(alpha) = alpha {
        let alpha = alpha.converted(PixelFormat::new(Channels::Grey, depth))?;
        let mut item = about(b"auxl", coded(&vec![alpha], quality.max(ALPHA_QUALITY))?);
        item.properties.push(optional(PropertyKind::AuxiliaryType {
            aux_type: ALPHA_TYPES[0].into(),
            aux_subtype: Vec::new(),
        }));
        items.push(item);
    }
    let exif = metadata.exif_with_density().map(|exif| [&[0; 4], exif.bytes()].concat());
    items.extend(exif.map(|exif| about(b"cdsc", item(b"Exif", exif))));
    items.extend(metadata.xmp.as_ref().map(|xmp| Item {
        content_type: Some(XMP_TYPE.into()),
        ..about(b"cdsc", item(b"mime", xmp.bytes().into()))
    }));
    (PICTURE..).zip(&mut items).for_each(|(id, item)| item.id = id);
    let file = IsoBmffImage::new(*b"avif", vec![*b"avif", *b"mif1", *b"miaf"], PICTURE, items);
    Ok(output.write_all(&gamut_isobmff::write(&file)?)?)
}

fn item(kind: &[u8; 4], payload: Vec<u8>) -> Item {
    let (id, name, content_type, content_encoding, hidden, references, properties) = Default::default();
    Item {
        id,
        item_type: *kind,
        name,
        content_type,
        content_encoding,
        hidden,
        references,
        properties,
        payload,
    }
}

/// `item`, tied to the picture.
fn about(relation: &[u8; 4], item: Item) -> Item {
    Item { references: vec![ItemReference { reference_type: *relation, to_item_ids: vec![PICTURE] }], ..item }
}

fn optional(kind: PropertyKind) -> Property {
    Property { essential: false, kind }
}

fn coded(planes: &Planes, quality: u8) -> Result<Item, Cause> {
    let (width, height, is_deep) =
        (planes[0].width(), planes[0].height(), planes[0].format().depth == Depth::Ten);
    let bits = if is_deep { 10 } else { 8 };
    let mut config = EncoderConfig {
        width: width as usize,
        height: height as usize,
        bit_depth: bits.into(),
        chroma_sampling: match planes.get(1) {
            None => ChromaSampling::Cs400,
            Some(chroma) if chroma.size() == planes[0].size() => ChromaSampling::Cs444,
            Some(_) => ChromaSampling::Cs420,
        },
        pixel_range: PixelRange::Full,
        color_description: Some(ColorDescription {
            color_primaries: ColorPrimaries::Unspecified,
            transfer_characteristics: TransferCharacteristics::Unspecified,
            matrix_coefficients: MatrixCoefficients::BT601,
        }),
        still_picture: true,
        quantizer: usize::from(100 - quality) * 255 / 100,
        // Tiles are what threads share. They go by the size alone, so that every machine writes the same file.
        tiles: (planes[0].size().area() >> 19).clamp(1, 64),
        ..EncoderConfig::with_speed_preset(SPEED)
    };
    // These two halve the search, and cost about 2% in size.
    let search = &mut config.speed_settings;
    search.partition.partition_range = PartitionRange::new(BlockSize::BLOCK_8X8, BlockSize::BLOCK_32X32);
    search.prediction.fine_directional_intra = false;
    search.cdef = quality < FINE_QUALITY;
    let (record, payload) =
        if is_deep { compress::<u16>(planes, config) } else { compress::<u8>(planes, config) }?;
    let properties = vec![
        Property { essential: true, kind: PropertyKind::CodecConfiguration { kind: *b"av1C", data: record } },
        optional(PropertyKind::ImageSpatialExtents { width, height }),
        optional(PropertyKind::PixelInformation { bits_per_channel: vec![bits; planes.len()] }),
    ];
    Ok(Item { properties, ..item(b"av01", payload) })
}

/// Returns the `av1C` record and the frame.
fn compress<Sample: Pixel>(planes: &Planes, config: EncoderConfig) -> Result<(Vec<u8>, Vec<u8>), Cause> {
    let mut encoder = Config::new().with_encoder_config(config).new_context::<Sample>()?;
    let mut frame = encoder.new_frame();
    for (target, plane) in frame.planes.iter_mut().zip(planes) {
        target.copy_from_raw_u8(plane.data(), plane.row_bytes(), size_of::<Sample>());
    }
    encoder.send_frame(frame)?;
    encoder.flush();
    Ok((encoder.container_sequence_header(), encoder.receive_packet()?.data))
}

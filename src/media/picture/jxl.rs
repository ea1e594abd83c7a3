//! JPEG XL, which is only read.

use jxl_oxide::{AllocTracker, AuxBoxData, ExtraChannelType, InitializeResult, JxlImage, JxlThreadPool};

use super::colour::SRGB_CODES;
use super::exif::Exif;
use super::guard::{CUT_OFF, allocate, animated, check_canvas, check_claim};
use super::xmp::Xmp;
use super::{Cause, Metadata, Picture};
use crate::{Channels, Depth, PixelFormat, Size};

/// This is far more than a sound file needs. A frame may claim to be larger than its picture.
const MOST_BYTES_A_PIXEL: usize = 256;
const LEAST_MEMORY: usize = 64 << 20;

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let memory = AllocTracker::with_limit(LEAST_MEMORY);
    // A panic on another thread would end the process.
    let mut start =
        JxlImage::builder().pool(JxlThreadPool::none()).alloc_tracker(memory.clone()).build_uninit();
    memory.expand_limit(bytes.len().saturating_mul(2));
    start.feed_bytes(bytes)?;
    let InitializeResult::Initialized(mut file) = start.try_init()? else { return Err(CUT_OFF.into()) };
    file.finalize()?;
    let size = Size::new(file.width(), file.height());
    check_claim(size, max_pixels).and_then(|()| check_canvas(size, bytes.len()))?;
    memory.expand_limit(size.area().saturating_mul(MOST_BYTES_A_PIXEL));
    match file.num_loaded_keyframes() {
        _ if !file.is_loading_done() => return Err(CUT_OFF.into()),
        2.. => return Err(animated()),
        _ => {}
    }

    let about = &file.image_header().metadata;
    let channels = match file.pixel_format() {
        jxl_oxide::PixelFormat::Gray => Channels::Grey,
        jxl_oxide::PixelFormat::Graya => Channels::GreyAlpha,
        jxl_oxide::PixelFormat::Rgb => Channels::Rgb,
        jxl_oxide::PixelFormat::Rgba => Channels::Rgba,
        _ => return Err("CMYK is not supported in JPEG XL".into()),
    };
    let depth = if about.bit_depth.bits_per_sample() > 8 { Depth::Sixteen } else { Depth::Eight };
    let mut frame = allocate(size, PixelFormat::new(channels, depth), max_pixels)?;
    crate::host::memory::check_room(size.area().saturating_mul(32))?;
    let rendered = file.render_frame(0)?;
    let (mut samples, row_bytes) = (rendered.stream(), frame.row_bytes());
    let mut values = vec![0f32; row_bytes / depth.bytes()];
    for row in frame.data_mut().chunks_exact_mut(row_bytes) {
        samples.write_to_buffer(&mut values);
        values
            .iter()
            .enumerate()
            .for_each(|(index, value)| depth.set_value(row, index, value * depth.full_scale()));
    }
    if about.ec_info.iter().any(|channel| channel.ty == ExtraChannelType::Alpha { alpha_associated: true }) {
        frame.unpremultiply();
    }

    let is_lossy = about.xyb_encoded || file.frame_header(0).is_some_and(|header| header.do_ycbcr);
    Ok(Picture { is_lossy, ..Picture::new(frame, metadata(&file)) })
}

fn metadata(file: &JxlImage) -> Metadata {
    let mut metadata = Metadata::default();
    if let Ok(AuxBoxData::Data(block)) = file.aux_boxes().first_exif() {
        metadata.exif = block
            .payload()
            .get(block.tiff_header_offset() as usize..)
            .and_then(|tiff| Exif::new(tiff.into()));
    }
    metadata.xmp = file.aux_boxes().first_xml().map(Xmp::new).unwrap_or(None);
    metadata.colour.cicp = file.rendered_cicp().filter(|codes| codes[..2] != SRGB_CODES);
    if file.rendered_cicp().is_none_or(|codes| codes[..2] != SRGB_CODES) {
        metadata.colour.icc = Some(file.rendered_icc());
    }
    metadata.declare_upright();
    metadata
}

//! Picture files.

use std::io::Write;
use std::path::Path;

use image::DynamicImage;

use crate::frame::{Channels, Depth, Frame, PixelFormat};
use crate::store::PendingFile;
use crate::{Error, Result};

pub(crate) fn read(path: &Path) -> Result<Frame> {
    let bytes = std::fs::read(path).map_err(|error| Error::file(path, error))?;
    decode(&bytes).map_err(|cause| Error::file(path, cause))
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Frame, String> {
    let format = image::guess_format(bytes).map_err(|_| "not a PNG or JPEG picture")?;
    // The JPEG decoder would fill in what is missing with grey.
    if format == image::ImageFormat::Jpeg && !bytes.windows(2).any(|pair| pair == [0xff, 0xd9]) {
        return Err("the file is cut off".into());
    }
    let image = image::load_from_memory_with_format(bytes, format).map_err(|error| error.to_string())?;
    let (width, height) = (image.width(), image.height());
    let (channels, image): (_, DynamicImage) = match (image.color().has_color(), image.color().has_alpha()) {
        (false, false) => (Channels::Grey, image.into_luma8().into()),
        (false, true) => (Channels::GreyAlpha, image.into_luma_alpha8().into()),
        (true, false) => (Channels::Rgb, image.into_rgb8().into()),
        (true, true) => (Channels::Rgba, image.into_rgba8().into()),
    };
    Frame::new(width, height, PixelFormat::new(channels, Depth::Eight), image.into_bytes())
        .map_err(|error| error.to_string())
}

pub(crate) fn write(path: &Path, frame: &Frame) -> Result<()> {
    let write = || -> Result<(), Box<dyn std::error::Error>> {
        let mut file = PendingFile::create(path)?;
        encode(path, frame, &mut file)?;
        Ok(file.commit()?)
    };
    write().map_err(|cause| Error::file(path, cause))
}

fn encode(path: &Path, frame: &Frame, file: impl Write) -> Result<(), Box<dyn std::error::Error>> {
    let (png, jpeg) = match frame.format().channels {
        Channels::Grey => (png::ColorType::Grayscale, Some(jpeg_encoder::ColorType::Luma)),
        Channels::GreyAlpha => (png::ColorType::GrayscaleAlpha, None),
        Channels::Rgb => (png::ColorType::Rgb, Some(jpeg_encoder::ColorType::Rgb)),
        Channels::Rgba => (png::ColorType::Rgba, None),
    };
    if image::ImageFormat::from_path(path)? == image::ImageFormat::Jpeg {
        let (width, height) = (frame.width().try_into()?, frame.height().try_into()?);
        return Ok(jpeg_encoder::Encoder::new(file, 92).encode(
            frame.data(),
            width,
            height,
            jpeg.ok_or("JPEG has no alpha")?,
        )?);
    }
    let mut encoder = png::Encoder::new(file, frame.width(), frame.height());
    encoder.set_color(png);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(frame.data())?;
    Ok(writer.finish()?)
}

pub(crate) fn is_named_as_picture(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && image::ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

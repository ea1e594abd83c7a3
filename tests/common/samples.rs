//! Textures and comics to upscale.

use std::io::{Cursor, Read, Write};

use image::{DynamicImage, ImageFormat, Rgb, RgbImage};

use super::png_of;

pub const KEY: [u8; 3] = [255, 0, 255];
/// The first entry is the key, the last repeats the second, and the one before it is not used.
pub const PALETTE: [[u8; 3]; 6] =
    [KEY, [200, 30, 30], [20, 20, 90], [240, 220, 60], [110, 25, 60], [200, 30, 30]];

/// Returns the indices of a striped disc on the key, 24 pixels a side.
pub fn sprite_indices() -> Vec<u8> {
    let index = |at: i32| {
        if (at % 24 - 12).pow(2) + (at / 24 - 12).pow(2) > 70 {
            0
        } else {
            [1, 2, 3, 5][at as usize / 96 % 4]
        }
    };
    (0..24 * 24).map(index).collect()
}

pub fn sprite() -> Vec<u8> {
    let mut info = png::Info::with_size(24, 24);
    (info.color_type, info.palette) = (png::ColorType::Indexed, Some(PALETTE.concat().into()));
    png_of(info, &sprite_indices())
}

/// Returns a PNG's palette and its indices.
pub fn indexed(file: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
    let mut indices = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut indices).unwrap();
    (reader.info().palette.as_deref().expect("it has a palette").into(), indices)
}

/// Returns the normals of steep, sharp-edged bumps.
pub fn normal_map() -> RgbImage {
    RgbImage::from_fn(32, 32, |x, y| {
        let [x, y] = [x, y].map(|at| [-0.65, 0.0, 0.65, 0.0][at as usize / 2 % 4]);
        Rgb([x, y, (1f32 - x * x - y * y).sqrt()].map(|part| (127.5 + 127.5 * part).round() as u8))
    })
}

/// Returns how far the worst of a map's vectors is from unit length.
pub fn length_error(map: &RgbImage) -> f32 {
    let length = |pixel: &Rgb<u8>| {
        pixel.0.iter().map(|&level| (f32::from(level) / 127.5 - 1.0).powi(2)).sum::<f32>().sqrt()
    };
    map.pixels().map(|pixel| (length(pixel) - 1.0).abs()).fold(0.0, f32::max)
}

pub fn png_bytes(picture: impl Into<DynamicImage>) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.into().write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

pub fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(
            *name,
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        )
        .unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Returns the names and contents of a zip whose entries are not compressed.
pub fn unzipped(file: &[u8]) -> Vec<(String, Vec<u8>)> {
    let zip = rawzip::ZipArchive::from_slice(file).unwrap();
    let read = |record: Result<rawzip::ZipFileHeaderRecord, _>| {
        let (record, mut content) = (record.unwrap(), Vec::new());
        zip.get_entry(record.wayfinder()).unwrap().data().read_to_end(&mut content).unwrap();
        (String::from_utf8(record.file_path().as_bytes().into()).unwrap(), content)
    };
    zip.entries().map(read).collect()
}

//! The photographs inside the program.

use crate::image::{Frame, PixelFormat, Size};

pub(crate) const GUITAR: &[u8] = include_bytes!("../../assets/guitar.png");
pub(crate) const CIRCUIT: &[u8] = include_bytes!("../../assets/circuit.png");

pub(crate) fn decode(sample: &[u8]) -> Frame {
    let pixels = image::load_from_memory(sample).expect("the bundled samples are valid").into_rgb8();
    Frame::new(pixels.width(), pixels.height(), PixelFormat::RGB8, pixels.into_raw()).expect("they are whole")
}

/// Shrunk and compressed, as on a web page, so that there is plenty for a model to mend.
#[cfg(feature = "viewer")]
pub(crate) fn as_thumbnail(sample: &[u8]) -> Frame {
    const SIDE: u32 = 112;
    const QUALITY: u8 = 55;
    let picture = image::load_from_memory(sample).expect("the bundled samples are valid");
    let mut file = Vec::new();
    picture
        .resize(SIDE, SIDE, image::imageops::CatmullRom)
        .write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(&mut file, QUALITY))
        .expect("JPEG holds them");
    decode(&file)
}

/// The guitar, mirrored until it covers `size`.
pub(crate) fn sample_picture(size: Size) -> Frame {
    let sample = decode(GUITAR);
    let mirror =
        |position: u32, length: u32| (position % (2 * length)).min(2 * length - 1 - position % (2 * length));
    sample.remapped(size, |x, y| (mirror(x, sample.width()), mirror(y, sample.height())))
}

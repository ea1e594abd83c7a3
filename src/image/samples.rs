//! The photographs inside the program.

use super::tile::{Border, Patch};
use super::{Frame, PixelFormat, Rect, Size};

pub(crate) const GUITAR: &[u8] = include_bytes!("../../assets/guitar.png");
const CIRCUIT: &[u8] = include_bytes!("../../assets/circuit.png");

pub(crate) fn decode(sample: &[u8]) -> Frame {
    let pixels = image::load_from_memory(sample).expect("the bundled samples are valid").into_rgb8();
    Frame::new(pixels.width(), pixels.height(), PixelFormat::RGB8, pixels.into_raw()).expect("they are whole")
}

/// Shrinks and compresses a sample as a web page would, so that there is plenty for a model to mend.
fn as_thumbnail(sample: &[u8]) -> Frame {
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

/// The photographs as small JPEGs that drift by, to show what models do.
pub struct Scenery {
    /// It holds two by two samples, which repeat.
    sheet: Frame,
    size: Size,
}

impl Scenery {
    /// Prepares frames of `size`.
    pub fn new(size: Size) -> Self {
        let samples = [GUITAR, CIRCUIT].map(as_thumbnail);
        let side = samples[0].width();
        // Wider than a frame, so that most of a frame's row is one copy.
        let mut sheet = Frame::blank(
            Size::new((size.width + 2 * side).next_multiple_of(2 * side), 2 * side),
            PixelFormat::RGB8,
        );
        let width = sheet.width();
        for (index, pixel) in (0..).zip(sheet.data_mut().chunks_exact_mut(3)) {
            let (x, y) = (index % width, index / width);
            pixel.copy_from_slice(samples[((x / side + y / side) % 2) as usize].pixel(x % side, y % side));
        }
        Self { sheet, size }
    }

    /// Returns the frame at this time.
    pub fn frame(&self, seconds: f64) -> Frame {
        let period = f64::from(self.sheet.height());
        let (x, y) = (30.0 * seconds, 180.0 + 60.0 * (seconds / 4.0).sin());
        let tile = Rect { x: (x % period) as u32, y: y as u32, size: self.size };
        let mut frame = Frame::blank(self.size, PixelFormat::RGB8);
        Patch { picture: self.sheet.plane(), area: tile.into(), border: Border::WRAP }
            .copy_to(frame.data_mut(), 3 * self.size.width as usize);
        frame
    }
}

//! Codes a picture on all cores as its rows arrive. Its size alone decides where it is cut, so the bytes are the same everywhere.

use rayon::prelude::*;

use super::Cause;
use crate::image::Rows;

/// A strip has about this many bytes, which makes a task that stays in a core's cache.
const STRIP_BYTES: usize = 1 << 20;

/// Returns how many rows a strip of `rows` has, in whole `steps`.
pub(super) fn strip_height(rows: &dyn Rows, step: usize) -> usize {
    STRIP_BYTES.div_ceil(rows.size().width as usize * rows.format().bytes()).next_multiple_of(step)
}

/// Gives `code` each strip of `height` rows with the row above it, and gives `write` what that makes, in order.
pub(super) fn in_strips<T: Send>(
    rows: &mut dyn Rows,
    height: usize,
    code: impl Fn(&[u8], &[u8]) -> T + Sync,
    mut write: impl FnMut(T) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let row_bytes = rows.size().width as usize * rows.format().bytes();
    let (strip_bytes, mut above, mut begun) = (height * row_bytes, vec![0; row_bytes], Vec::new());
    while let Some(band) = rows.next_band()? {
        let (end_of_begun, rest) = band.split_at(((strip_bytes - begun.len()) % strip_bytes).min(band.len()));
        begun.extend_from_slice(end_of_begun);
        let whole = rest.chunks_exact(strip_bytes);
        let left_over = whole.remainder();
        let strips = Vec::from_iter(begun.chunks_exact(strip_bytes).chain(whole));
        let ends = Vec::from_iter(
            [&above[..]].into_iter().chain(strips.iter().map(|strip| &strip[strip_bytes - row_bytes..])),
        );
        // A few for each core at a time, so that a picture that comes whole is not held twice.
        let at_once = 4 * rayon::current_num_threads();
        for (strips, ends) in strips.chunks(at_once).zip(ends.chunks(at_once)) {
            let coded: Vec<T> =
                strips.par_iter().zip(ends).map(|(strip, above)| code(above, strip)).collect();
            coded.into_iter().try_for_each(&mut write)?;
        }
        above = ends[strips.len()].to_vec();
        if begun.len() == strip_bytes {
            begun.clear();
        }
        begun.extend_from_slice(left_over);
    }
    if begun.is_empty() { Ok(()) } else { write(code(&above, &begun)) }
}

#[cfg(test)]
mod tests {
    use super::super::{Format, Metadata, PictureEncoder};
    use crate::image::Rows;
    use crate::image::samples::sample_picture;
    use crate::{Channels, Depth, Frame, PixelFormat, Result, Size};

    /// A frame in bands of ever more rows, from the second number on.
    struct Bands(Frame, usize, usize);

    impl Rows for Bands {
        fn size(&self) -> Size {
            self.0.size()
        }

        fn format(&self) -> PixelFormat {
            self.0.format()
        }

        fn next_band(&mut self) -> Result<Option<&mut [u8]>> {
            let start = self.2;
            (self.1, self.2) = (3 * self.1, (start + self.1 * self.0.row_bytes()).min(self.0.data().len()));
            Ok(Some(&mut self.0.data_mut()[start..self.2]).filter(|band| !band.is_empty()))
        }
    }

    fn written(format: Format, frame: &Frame, first_band: usize, threads: usize) -> Vec<u8> {
        let (encoder, mut file) =
            (PictureEncoder::new(format.into(), frame.format(), Metadata::default()), Vec::new());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| encoder.encode(&mut Bands(frame.clone(), first_band, 0), &mut file).is_ok())
            .then_some(file)
            .unwrap()
    }

    #[test]
    fn strips_join_into_one_picture_whose_bytes_depend_on_neither_bands_nor_cores() {
        let photograph = sample_picture(Size::new(3001, 1203));
        for (format, pixels, most_error) in [
            (Format::Png, PixelFormat::RGB8, 0.0),
            (Format::Png, PixelFormat::new(Channels::GreyAlpha, Depth::Sixteen), 0.0),
            (Format::Jpeg, PixelFormat::RGB8, 4.0),
            (Format::Jpeg, PixelFormat::new(Channels::Grey, Depth::Eight), 4.0),
        ] {
            let frame = photograph.clone().converted(pixels).unwrap();
            let file = written(format, &frame, 2000, 1);
            assert!(file == written(format, &frame, 7, 3), "{format}");
            let read = image::load_from_memory(&file).unwrap();
            let error: u64 =
                read.as_bytes().iter().zip(frame.data()).map(|(a, b)| u64::from(a.abs_diff(*b))).sum();
            assert_eq!(read.as_bytes().len(), frame.data().len());
            assert!(error as f64 <= most_error * frame.data().len() as f64, "{format} is {error} out");
            if format == Format::Png {
                let data =
                    super::super::png_chunks::chunks(&file).filter(|chunk| chunk.kind == ::png::chunk::IDAT);
                let stream = Vec::from_iter(data.flat_map(|chunk| chunk.data.to_vec()));
                assert!(fdeflate::decompress_to_vec(&stream).is_ok(), "its checksum is wrong");
            }
        }
    }
}

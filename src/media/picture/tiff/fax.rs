//! The fax codings of black and white pages.

use hayro_ccitt::{DecodeSettings, Decoder, EncodingMode};

use super::DAMAGED;
use crate::Size;
use crate::media::picture::Cause;

#[derive(Clone, Copy)]
pub(super) enum Coding {
    Huffman,
    Group3 { is_two_dimensional: bool },
    Group4,
}

/// Sets the bits of black runs.
struct Painter<'a>(std::slice::ChunksExactMut<'a, u8>, u32);

impl Decoder for Painter<'_> {
    fn push_row(&mut self, changes: &[u32]) {
        let Some(row) = self.0.next() else { return };
        for run in changes.chunks(2) {
            let end = run.get(1).map_or(self.1, |&end| end.min(self.1));
            (run[0]..end).for_each(|x| row[x as usize / 8] |= 0x80 >> (x % 8));
        }
    }
}

pub(super) fn decode(data: &[u8], coding: Coding, size: Size, rows: &mut [u8]) -> Result<(), Cause> {
    let settings = DecodeSettings {
        columns: size.width,
        rows: size.height,
        end_of_block: false,
        end_of_line: matches!(coding, Coding::Group3 { .. }),
        rows_are_byte_aligned: matches!(coding, Coding::Huffman),
        encoding: match coding {
            Coding::Group4 => EncodingMode::Group4,
            Coding::Group3 { is_two_dimensional: true } => EncodingMode::Group3_2D,
            _ => EncodingMode::Group3_1D,
        },
        strict: true,
        cancel: None,
    };
    rows.fill(0);
    let mut painter = Painter(rows.chunks_exact_mut(size.width.div_ceil(8) as usize), size.width);
    let is_whole = hayro_ccitt::decode(data, &mut painter, &settings).is_ok() && painter.0.len() == 0;
    if is_whole { Ok(()) } else { Err(DAMAGED.into()) }
}

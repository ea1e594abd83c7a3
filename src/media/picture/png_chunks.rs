//! A PNG file's chunks. The decoder passes over damaged ones that it can do without, and frames are among those.

use std::io::Read;

use png::chunk::{self, ChunkType};

use super::Cause;

const SIGNATURE_BYTES: usize = 8;

pub(super) struct Chunk<'a> {
    pub kind: ChunkType,
    pub data: &'a [u8],
    crc32: u32,
    /// All of the file that follows this chunk.
    rest: &'a [u8],
}

impl<'a> Chunk<'a> {
    fn first_in(bytes: &'a [u8]) -> Option<Self> {
        let (length, rest) = bytes.split_first_chunk()?;
        let (kind, rest) = rest.split_first_chunk()?;
        let (data, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        let (crc32, rest) = rest.split_first_chunk()?;
        Some(Self { kind: ChunkType(*kind), data, crc32: u32::from_be_bytes(*crc32), rest })
    }

    fn is_sound(&self) -> bool {
        let mut checksum = crc32fast::Hasher::new();
        [&self.kind.0, self.data].into_iter().for_each(|bytes| checksum.update(bytes));
        checksum.finalize() == self.crc32
    }
}

/// Lists the chunks up to the end mark, or to where the file is cut off.
pub(super) fn chunks(file: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    let first = file.get(SIGNATURE_BYTES..).and_then(Chunk::first_in);
    std::iter::successors(first, |last| Chunk::first_in(last.rest).filter(|_| last.kind != chunk::IEND))
}

/// What follows the end mark, if there is one.
pub(super) fn trailer(file: &[u8]) -> Option<&[u8]> {
    chunks(file).last().filter(|last| last.kind == chunk::IEND).map(|last| last.rest)
}

pub(super) fn is_whole(file: &[u8]) -> bool {
    trailer(file).is_some() && chunks(file).all(|chunk| chunk.is_sound())
}

/// Fails if a frame is damaged, or if the file does not hold as many as it states.
pub(super) fn check_frames(file: &[u8]) -> Result<(), Cause> {
    let (mut stated, mut held) = (None, 0);
    for own in chunks(file).filter(|own| [chunk::acTL, chunk::fcTL, chunk::fdAT].contains(&own.kind)) {
        match own.kind {
            _ if !own.is_sound() => return Err("it is damaged: a frame's checksum is wrong".into()),
            chunk::acTL => stated = own.data.first_chunk().map(|&count| u32::from_be_bytes(count)),
            chunk::fcTL => held += 1,
            _ => {}
        }
    }
    match stated {
        _ if trailer(file).is_none() && stated.is_some() => Err(super::guard::CUT_OFF.into()),
        Some(stated) if stated != held => {
            Err(format!("it is damaged: it states {stated} frames, and holds {held}").into())
        }
        None if held > 1 => Err(format!("it is damaged: it holds {held} frames, and states none").into()),
        _ => Ok(()),
    }
}

const LONGEST_TEXT: u64 = 16 << 20;

#[derive(Clone)]
pub(super) struct TextChunk {
    pub kind: ChunkType,
    pub data: Vec<u8>,
}

impl TextChunk {
    pub fn keyword(&self) -> &[u8] {
        self.data.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// Whether it only says what wrote the file, and when.
    pub fn is_routine(&self) -> bool {
        self.keyword() == b"Software" || self.keyword().starts_with(b"date:")
    }

    pub fn text(&self) -> Option<Vec<u8>> {
        let rest = self.data.get(self.keyword().len() + 1..)?;
        let (is_compressed, text) = match self.kind {
            png::chunk::zTXt => (true, rest.get(1..)?),
            png::chunk::iTXt => (*rest.first()? == 1, rest.get(2..)?.splitn(3, |&byte| byte == 0).nth(2)?),
            _ => (false, rest),
        };
        if !is_compressed {
            return Some(text.into());
        }
        let mut plain = Vec::new();
        let length = flate2::read::ZlibDecoder::new(text).take(LONGEST_TEXT).read_to_end(&mut plain).ok()?;
        ((length as u64) < LONGEST_TEXT).then_some(plain)
    }

    /// A line each for its name and its length, and then hexadecimal digits.
    pub fn profile(&self) -> Option<Vec<u8>> {
        let digits: String = String::from_utf8(self.text()?).ok()?.trim_start().lines().skip(2).collect();
        hex::decode(digits.trim()).ok()
    }
}

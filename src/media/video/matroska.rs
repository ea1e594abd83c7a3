//! Just enough Matroska to hand ffmpeg raw frames with their times, which Y4M cannot hold.

use super::projection::{Projection, Surface};
use super::{SECOND, Stream};
use crate::Depth;

/// Every size takes the full eight bytes, which is wasteful but allowed.
fn opening(id: u32, length: u64) -> Vec<u8> {
    [&id.to_be_bytes()[id.leading_zeros() as usize / 8..], &(length | 1 << 56).to_be_bytes()].concat()
}

fn element(id: u32, contents: &[u8]) -> Vec<u8> {
    [&opening(id, contents.len() as u64), contents].concat()
}

fn number(id: u32, value: u64) -> Vec<u8> {
    element(id, &value.to_be_bytes())
}

fn parent(id: u32, children: &[Vec<u8>]) -> Vec<u8> {
    element(id, &children.concat())
}

/// ffmpeg's four-letter code for a layout.
fn fourcc(stream: &Stream) -> [u8; 4] {
    let bits = if stream.layout.depth == Depth::Ten { 10 } else { 8 };
    match (stream.layout.subsampling, bits) {
        (Some([across, down]), _) if stream.has_alpha => {
            [b'Y', b'4', (10 * (across - 1) + down - 1) as u8, bits]
        }
        (None, 8) => *b"Y800",
        (Some([2, 2]), 8) => *b"I420",
        (Some([2, 1]), 8) => *b"Y42B",
        (Some(_), 8) => *b"444P",
        (None, _) => [b'Y', b'1', 0, bits],
        (Some([across, down]), _) => [b'Y', b'3', (10 * (across - 1) + down - 1) as u8, bits],
    }
}

/// The rest of the colour tags go on ffmpeg's command line, which has no words for HDR's.
fn colour(stream: &Stream) -> Vec<u8> {
    let [across, down] = stream.layout.siting_codes();
    let mut children = vec![
        number(0x55b9, 1 + u64::from(stream.tags.is_full_range)),
        number(0x55b7, across),
        number(0x55b8, down),
    ];
    if let Some([pixel, frame]) = stream.tags.light_levels {
        children.extend([number(0x55bc, pixel), number(0x55bd, frame)]);
    }
    if let Some(mastering) = stream.tags.mastering {
        let values: Vec<_> =
            (0x55d1..).zip(mastering).map(|(id, value)| element(id, &value.to_be_bytes())).collect();
        children.push(parent(0x55d0, &values));
    }
    parent(0x55b0, &children)
}

fn projection(Projection { surface, pose }: Projection, width: u32) -> Vec<u8> {
    let (kind, numbers) = match surface {
        Surface::Equirectangular(bounds) => (1, bounds.map(|share| (share * 2f64.powi(32)) as u32).to_vec()),
        Surface::Cubemap(padding) => (2, vec![0, (padding * f64::from(width)).round() as u32]),
    };
    // The details are the body of an MP4 box, which starts with a version and flags.
    let details = Vec::from_iter([0].into_iter().chain(numbers).flat_map(u32::to_be_bytes));
    let angles = (0x7673..).zip(pose).map(|(id, degrees)| element(id, &degrees.to_be_bytes()));
    parent(
        0x7670,
        &Vec::from_iter([number(0x7671, kind), element(0x7672, &details)].into_iter().chain(angles)),
    )
}

/// All that comes before the first frame.
pub(super) fn header(stream: &Stream) -> Vec<u8> {
    const UNKNOWN_LENGTH: u64 = (1 << 56) - 1;
    let (size, [frames, seconds]) = (stream.size, stream.rate.map(u64::from));
    let (width, height) = (number(0xb0, size.width.into()), number(0xba, size.height.into()));
    let stereo = stream.stereo.map(|stereo| number(0x53b8, stereo.code)).unwrap_or_default();
    let sphere = stream.projection.map(|own| projection(own, size.width)).unwrap_or_default();
    let video =
        parent(0xe0, &[width, height, element(0x2e_b524, &fourcc(stream)), colour(stream), stereo, sphere]);
    let (track_number, track_type) = (number(0xd7, 1), number(0x83, 1));
    // A track that names no language is English.
    let language = element(0x22_b59c, b"und");
    let frame_nanoseconds = number(0x23_e383, seconds * 1_000_000_000 / frames);
    let track = parent(
        0xae,
        &[track_number, track_type, element(0x86, b"V_UNCOMPRESSED"), language, frame_nanoseconds, video],
    );
    let tick_nanoseconds = number(0x2a_d7b1, 1_000_000_000 / SECOND as u64);
    [
        parent(0x1a45_dfa3, &[element(0x4282, b"matroska")]),
        opening(0x1853_8067, UNKNOWN_LENGTH),
        parent(0x1549_a966, &[tick_nanoseconds]),
        parent(0x1654_ae6b, &[track]),
    ]
    .concat()
}

/// All that comes before a frame's `bytes`: a cluster of one key frame, on track 1.
pub(super) fn frame_header(time: u64, bytes: usize) -> Vec<u8> {
    let contents = [number(0xe7, time), opening(0xa3, bytes as u64 + 4), vec![0x81, 0, 0, 0x80]].concat();
    [opening(0x1f43_b675, (contents.len() + bytes) as u64), contents].concat()
}

//! The photographs inside the program.

use crate::codec;
use crate::frame::{Frame, Size};

pub(crate) const GUITAR: &[u8] = include_bytes!("../assets/guitar.png");
pub(crate) const CIRCUIT: &[u8] = include_bytes!("../assets/circuit.png");

pub(crate) fn decode(sample: &[u8]) -> Frame {
    codec::decode(sample, codec::MAX_PIXELS).expect("the bundled samples are valid").frame
}

/// The guitar, mirrored until it covers `size`.
pub(crate) fn sample_picture(size: Size) -> Frame {
    let sample = decode(GUITAR);
    let mirror =
        |position: u32, length: u32| (position % (2 * length)).min(2 * length - 1 - position % (2 * length));
    sample.remapped(size, |x, y| (mirror(x, sample.width()), mirror(y, sample.height())))
}

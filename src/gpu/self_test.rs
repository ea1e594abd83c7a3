//! Small patches that show whether a model suits half precision, and whether a driver runs it rightly.

use super::tuning::cache_name;
use super::{Execution, Network, Pace, Source, Target};
use crate::host::cache::{CacheEntry, hash};
use crate::image::samples;
use crate::model::tile::Piece;
use crate::{Control, Frame, Model, PixelFormat, Result, Size, cpu};

/// The patch is wide enough to cross from one of the fused kernel's strips into the next.
pub(super) const PATCH: Size = Size::new(67, 13);
/// Rounding stays far below this many levels, and a broken driver lands far above.
pub(crate) const TOLERANCE: u16 = 8;

/// Whether the model's values stay well within fp16's range, even on a harsh picture.
pub(super) fn suits_half_precision(model: &Model) -> Result<bool> {
    const HEADROOM: f32 = 4.0;
    let entry = CacheEntry::named(&cache_name("range", model.fingerprint, ()));
    if let Some(stored) = entry.load() {
        return Ok(stored == [1]);
    }
    let largest = cpu::Network::new(model).largest_value(harsh_patch().plane())?;
    let suits = largest * HEADROOM < half::f16::MAX.to_f32();
    entry.save(&[suits.into()]);
    Ok(suits)
}

/// Returns how many levels the network's result is from the CPU's.
pub(super) fn error_on_test_patch(network: &Network) -> Result<u16> {
    network.measure_speed(Pace::Batch)?;
    let (model, frame, control) = (&network.model, test_patch(), &Control::default());
    let (pieces, planes) =
        ([Piece::whole(&model.graph, PATCH)], vec![frame.plane(); model.graph.inputs as usize]);
    let [mut expected, mut found] =
        [(); 2].map(|()| Frame::blank(PATCH.scaled(model.scale()), frame.format()));
    let (reference, mut store) = (cpu::Network::new(model), cpu::Store::default());
    reference.run(&planes, &pieces, &mut store, &mut expected.plane_mut(), control)?;
    let pictures = Vec::from_iter(planes.into_iter().map(Source::Host));
    Execution::new(network, &pictures, Vec::new(), Pace::Batch, control)
        .run(&pieces, &mut Target::Host(found.plane_mut()))?;
    Ok(found.max_difference(&expected))
}

/// Strings and frets: fine detail of the kind that models were trained on.
fn test_patch() -> Frame {
    samples::decode(samples::GUITAR).remapped(PATCH, |x, y| (x + 70, y + 150))
}

/// Black and white in stripes, checks and solid blocks, and then fully saturated noise.
fn harsh_patch() -> Frame {
    let mut patch = Frame::blank(Size::new(96, 16), PixelFormat::RGB8);
    for (index, sample) in (0u32..).zip(patch.data_mut()) {
        let (x, y) = (index / 3 % 96, index / 3 / 96);
        let noise = |seed: u32| hash(seed) as u32;
        let pattern = [x, x + y, x / 2 + y / 2, x / 8, noise(index / 3), noise(index)][x as usize / 16];
        *sample = (pattern % 2 * 255) as u8;
    }
    patch
}

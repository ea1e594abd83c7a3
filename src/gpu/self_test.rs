//! Chooses a variant, and trusts it only after it has matched the CPU on this device and driver.

use std::sync::Arc;

use super::caps::Caps;
use super::kernel::{Ablation, Element, Setup};
use super::plan::schedule::{Candidates, Schedule, TYPICAL_TILE};
use super::tuning::cache_name;
use super::{Gpu, Network, Run, Store, Tuning};
use crate::host::cache::{CacheEntry, hash};
use crate::host::lock;
use crate::image::{Depth, Frame, PixelFormat, Rect, Size, samples};
use crate::model::tile::{Piece, Tile};
use crate::{Control, Error, Model, Result, Variant, cpu};

/// Wide enough to cross from one of the fused kernel's strips into the next.
const PATCH: Size = Size::new(67, 13);
/// In levels. Rounding stays far below this, and a broken driver lands far above.
pub(crate) const TOLERANCE: u16 = 8;

/// Why `variant` cannot run `model` within these limits, if it cannot. Touches no device.
pub(crate) fn check_support(model: &Model, variant: Variant, caps: &Caps) -> Result<(), String> {
    let setups = Setup::all().filter(|setup| setup.variant == variant);
    let checks = setups.map(|setup| Candidates::new(&model.graph, setup, PATCH, caps).map(drop));
    checks.reduce(Result::or).expect("a variant has a precision")
}

/// With the variant `wanted`, never another; or, for `None`, with the fastest that passes.
pub(crate) fn compile(
    gpu: &Arc<Gpu>,
    model: &Model,
    wanted: Option<Variant>,
    depth: Depth,
    tuning: &Tuning,
) -> Result<Network> {
    let mut setups = tuning.ranking();
    setups.retain(|setup| wanted.is_none_or(|variant| setup.variant == variant));
    // Half precision has eleven bits, too few for a 16-bit picture.
    if setups.len() > 1 && (matches!(depth, Depth::Sixteen | Depth::Float) || !suits_half_precision(model)?) {
        setups.retain(|setup| setup.element == Element::F32);
    }
    let mut refusal = String::new();
    for setup in setups {
        match tested(gpu, model, setup, tuning)? {
            Ok(network) => return Ok(network),
            Err(why) => {
                refusal = format!(
                    "the variant {} cannot run {} on {}: {why}",
                    setup.variant,
                    model.name(),
                    gpu.caps().name
                )
            }
        }
    }
    Err(Error::Device(refusal))
}

fn whole<'a>(frame: &'a Frame, model: &Model) -> Piece<'a> {
    Piece::new(&model.graph, frame.plane(), Tile::whole(&model.graph, frame.size()))
}

/// Whether the model's values stay well within fp16's range, even on a harsh picture.
fn suits_half_precision(model: &Model) -> Result<bool> {
    const HEADROOM: f32 = 4.0;
    let entry = CacheEntry::named(&cache_name("range", model, ()));
    if let Some(stored) = entry.load() {
        return Ok(stored == [1]);
    }
    let largest = cpu::Network::new(&model.graph).largest_value(&whole(&harsh_patch(), model))?;
    let suits = largest * HEADROOM < half::f16::MAX.to_f32();
    entry.save(&[suits.into()]);
    Ok(suits)
}

/// With the tuned schedule if there is one, or else the planner's. The outer error is a failure of
/// the device; the inner one a verdict on the setup.
pub(super) fn tested(
    gpu: &Arc<Gpu>,
    model: &Model,
    setup: Setup,
    tuning: &Tuning,
) -> Result<Result<Network, String>> {
    let candidates = match Candidates::new(&model.graph, setup, TYPICAL_TILE, gpu.caps()) {
        Ok(candidates) => candidates,
        Err(why) => return Ok(Err(why)),
    };
    let tuned = tuning.schedule(setup).filter(|tuned| candidates.allow(tuned)).cloned();
    let ablations = setup.variant.kernel().ablations;
    let first = checked(gpu, model, setup, tuned.unwrap_or_else(|| candidates.planned(&ablations[0])))?;
    match ablations.iter().find(|ablation| ablation.name == Ablation::PORTABLE) {
        Some(portable) if first.is_err() => checked(gpu, model, setup, candidates.planned(portable)),
        _ => Ok(first),
    }
}

fn checked(
    gpu: &Arc<Gpu>,
    model: &Model,
    setup: Setup,
    schedule: Schedule,
) -> Result<Result<Network, String>> {
    let name = cache_name("checked", model, (&gpu.caps().identity, setup.to_string(), &schedule));
    if let Some(why) = lock(&gpu.failures).get(&name) {
        return Ok(Err(why.clone()));
    }
    let (network, passed) = (Network::new(gpu, model, setup, schedule)?, CacheEntry::named(&name));
    if passed.load().is_none() {
        let error = error_on_test_patch(&network)?;
        if error > TOLERANCE {
            let why = format!("its result is {error} levels away from the CPU's");
            return Ok(Err(lock(&gpu.failures).entry(name).or_insert(why).clone()));
        }
        passed.save(&[]);
    }
    Ok(Ok(network))
}

fn error_on_test_patch(network: &Network) -> Result<u16> {
    let (model, frame) = (&network.model, test_patch());
    let (piece, size) = (whole(&frame, model), PATCH.scaled(model.scale()));
    let [mut expected, mut found] = [(); 2].map(|()| Frame::blank(size, frame.format()));
    cpu::Network::new(&model.graph)
        .run(&[piece], &Control::default(), |_, pixels| expected.data_mut().copy_from_slice(pixels))?;
    network.download(
        Run { piece, store: &mut Store::default(), control: &Control::default() },
        |y, rows, pitch| found.plane_mut().paste(Rect { y, ..Rect::whole(size) }, rows, pitch),
    )?;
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

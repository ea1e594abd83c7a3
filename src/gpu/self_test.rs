//! Chooses a variant, and trusts it only after it has matched the CPU on this device and driver.

use super::tuning::cache_entry;
use super::{Gpu, Job};
use crate::gpu::caps::Caps;
use crate::gpu::kernel::{Element, Setup};
use crate::gpu::plan::schedule::Candidates;
use crate::host::cache::CacheEntry;
use crate::host::cache::hash;
use crate::image::samples;
use crate::image::{Depth, Frame, PixelFormat, Size};
use crate::{Edge, Error, Model, Result, Variant, cpu};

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

impl Gpu {
    /// The variant `wanted`, never another; or, for `None`, the fastest that passes.
    pub fn choose(&mut self, model: &Model, wanted: Option<Variant>, depth: Depth) -> Result<Setup> {
        if let Some(&setup) = self.choices.get(&(model.fingerprint, wanted, depth)) {
            return Ok(setup);
        }
        let mut candidates = self.tuning(model).ranking();
        candidates.retain(|setup| wanted.is_none_or(|variant| setup.variant == variant));
        // Half precision has eleven bits, too few for a 16-bit picture.
        if candidates.len() > 1 && (depth == Depth::Sixteen || !self.suits_half_precision(model)?) {
            candidates.retain(|setup| setup.element == Element::F32);
        }
        let mut refusal = Error::Device("no variant can run".into());
        for setup in candidates {
            match self.approve(model, setup)? {
                Ok(()) => {
                    return Ok(*self.choices.entry((model.fingerprint, wanted, depth)).or_insert(setup));
                }
                Err(why) => refusal = self.refusal(model, setup.variant, &why),
            }
        }
        Err(refusal)
    }

    /// Whether the model's values stay well within fp16's range, even on a harsh picture.
    fn suits_half_precision(&mut self, model: &Model) -> Result<bool> {
        const HEADROOM: f32 = 4.0;
        let entry = CacheEntry::named(&format!(
            "range-{:016x}",
            hash((env!("CARGO_PKG_VERSION"), model.fingerprint))
        ));
        Ok(match entry.load() {
            Some(stored) => stored == [1],
            None => {
                let mut network = cpu::Network::new(&model.graph);
                network.largest = Some(0.0);
                Job { model, variant: None, edge: Edge::Clamp, tile: None }
                    .to_frame(&mut super::Worker::Cpu(&mut network), &harsh_patch())?;
                let suits =
                    network.largest.is_some_and(|largest| largest * HEADROOM < half::f16::MAX.to_f32());
                entry.save(&[suits.into()]);
                suits
            }
        })
    }

    /// The outer error is a failure of the device; the inner one a verdict on the variant.
    pub fn approve(&mut self, model: &Model, setup: Setup) -> Result<Result<(), String>> {
        let schedule = match self.schedule(model, setup) {
            Ok(schedule) => schedule,
            Err(why) => return Ok(Err(why)),
        };
        let passed = cache_entry("checked", model, self.caps(), (setup.to_string(), schedule));
        if passed.load().is_some() {
            return Ok(Ok(()));
        }
        let patch = test_patch();
        let job = Job { model, variant: None, edge: Edge::Clamp, tile: None };
        let expected = job.on_cpu(&patch)?;
        let error = job.to_frame(&mut super::Worker::Gpu(self, setup), &patch)?.max_difference(&expected);
        if error > TOLERANCE {
            return Ok(Err(format!("its result is {error} levels away from the CPU's")));
        }
        passed.save(&[]);
        Ok(Ok(()))
    }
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

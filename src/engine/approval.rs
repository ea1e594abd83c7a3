//! Chooses a variant, and trusts it only after it has matched the CPU on this device and driver.

use super::{Gpu, Job};
use crate::caps::Caps;
use crate::frame::{Depth, Frame, PixelFormat, Size};
use crate::kernel::Element;
use crate::plan::{Plan, Task};
use crate::store::{self, CacheEntry};
use crate::{Edge, Error, Model, Result, Variant, cpu, sample};

/// Wide enough to cross from one of the fused kernel's strips into the next.
const PATCH: Size = Size::new(67, 13);
/// In levels. Rounding stays far below this, and a broken driver lands far above.
const TOLERANCE: u16 = 8;

/// Why `variant` cannot run `model` within these limits, if it cannot. Touches no device.
pub(crate) fn check_support(model: &Model, variant: Variant, caps: &Caps) -> Result<(), String> {
    let task = Task::new(variant, PATCH, PixelFormat::RGB8);
    Plan::new(&model.graph, task, caps).map(drop)
}

impl Gpu {
    /// The variant `wanted`, never another; or, for `None`, the fastest that passes.
    pub fn choose(&mut self, model: &Model, wanted: Option<Variant>, depth: Depth) -> Result<Variant> {
        // Half precision has eleven bits, too few for a 16-bit picture.
        let candidates: Vec<Variant> = match wanted {
            Some(variant) => vec![variant],
            None => {
                let allows_half = depth == Depth::Eight && self.suits_half_precision(model)?;
                Variant::all()
                    .rev()
                    .filter(|variant| allows_half || variant.kernel().element == Element::F32)
                    .collect()
            }
        };
        let mut refusal = Error::Device("no variant can run".into());
        for variant in candidates {
            match self.approve(model, variant)? {
                Ok(()) => return Ok(variant),
                Err(why) => refusal = self.refusal(model, variant, &why),
            }
        }
        Err(refusal)
    }

    /// Whether the model's values stay well within fp16's range, even on a harsh picture.
    fn suits_half_precision(&mut self, model: &Model) -> Result<bool> {
        const HEADROOM: f32 = 4.0;
        if let Some(&known) = self.half_ranges.get(&model.fingerprint) {
            return Ok(known);
        }
        let entry = CacheEntry::named(&format!(
            "range-{:016x}",
            store::hash((env!("CARGO_PKG_VERSION"), model.fingerprint))
        ));
        let suits = match entry.load() {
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
        };
        self.half_ranges.insert(model.fingerprint, suits);
        Ok(suits)
    }

    /// The outer error is a failure of the device; the inner one a verdict on the variant.
    fn approve(&mut self, model: &Model, variant: Variant) -> Result<Result<(), String>> {
        let key = (model.fingerprint, variant);
        if !self.verdicts.contains_key(&key) {
            let verdict = match check_support(model, variant, self.caps()) {
                Ok(()) => self.compare_with_cpu(model, variant)?,
                refused => refused,
            };
            self.verdicts.insert(key, verdict);
        }
        Ok(self.verdicts[&key].clone())
    }

    fn compare_with_cpu(&mut self, model: &Model, variant: Variant) -> Result<Result<(), String>> {
        let release = (env!("CARGO_PKG_VERSION"), env!("SHADER_FINGERPRINT"));
        let key = store::hash((&self.caps().identity, release, model.fingerprint, variant.name()));
        let passed = CacheEntry::named(&format!("checked-{key:016x}"));
        if passed.load().is_some() {
            return Ok(Ok(()));
        }
        let patch = test_patch();
        let job = Job { model, variant: Some(variant), edge: Edge::Clamp, tile: None };
        let expected = job.on_cpu(&patch)?;
        let error = job.to_frame(&mut super::Worker::Gpu(self, variant), &patch)?.max_difference(&expected);
        if error > TOLERANCE {
            return Ok(Err(format!("its result is {error} levels away from the CPU's")));
        }
        passed.save(&[]);
        Ok(Ok(()))
    }
}

/// Strings and frets: fine detail of the kind that models were trained on.
fn test_patch() -> Frame {
    sample::decode(sample::GUITAR).remapped(PATCH, |x, y| (x + 70, y + 150))
}

/// Black and white in stripes, checks and solid blocks, and then fully saturated noise.
fn harsh_patch() -> Frame {
    let mut patch = Frame::blank(Size::new(96, 16), PixelFormat::RGB8);
    for (index, sample) in (0u32..).zip(patch.data_mut()) {
        let (x, y) = (index / 3 % 96, index / 3 / 96);
        let noise = |seed: u32| store::hash(seed) as u32;
        let pattern = [x, x + y, x / 2 + y / 2, x / 8, noise(index / 3), noise(index)][x as usize / 16];
        *sample = (pattern % 2 * 255) as u8;
    }
    patch
}

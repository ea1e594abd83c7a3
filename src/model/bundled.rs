//! The models inside the program, and what each is for.

use std::path::Path;
use std::sync::OnceLock;

use super::import::onnx::{self, External};
use super::import::pytorch::{between, state::State};
use super::{Model, ModelSet};
use crate::host::cache::hash;
use crate::{Error, Result, Size};

/// An ordinary ONNX file, so that any other runtime can check us.
struct File {
    name: &'static str,
    scale: u32,
    bytes: &'static [u8],
    /// The weights that it shares with the model's other scales.
    shared: &'static [u8],
}

fn files() -> impl Iterator<Item = File> {
    let packages = [
        (vkupscale_weights_natural::MODELS, vkupscale_weights_natural::SHARED),
        (vkupscale_weights_steady::MODELS, vkupscale_weights_steady::SHARED),
        (vkupscale_weights::MODELS, &[]),
    ];
    packages.into_iter().flat_map(|(models, shared)| {
        models.iter().map(move |&(name, scale, bytes)| File { name, scale, bytes, shared })
    })
}

impl ModelSet {
    /// The names that need no file, each with what it is for.
    pub const PURPOSES: [(&str, &str); 11] = [
        ("auto", "natural for pictures; for video, steady on a GPU and video on the CPU"),
        ("natural", "any picture: keeps real detail, and cleans noise and compression"),
        ("steady", "any video: cleans it, and adds no flicker"),
        ("fast", "clean pictures and video, at a seventeenth of natural's work"),
        ("quality", "clean photographs and drawings, with nothing invented"),
        ("restore", "compressed, noisy or soft pictures, with nothing invented"),
        ("photo", "badly compressed photographs; smooths them and invents detail"),
        ("art", "anime, comics and drawings; invents detail"),
        ("video", "compressed video, at the speed of fast"),
        ("nearest", "pixel art: each pixel becomes a block"),
        ("bicubic", "a smooth enlargement that adds nothing"),
    ];
}

pub(crate) fn purpose(name: &str) -> Option<&'static str> {
    ModelSet::PURPOSES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

impl Model {
    /// Loads one of the models inside the program: `"natural"`, `"steady"`, `"fast"`, `"quality"` or
    /// `"video"` at scale 2, 3 or 4, `"restore"` at 2 or 4, or `"photo"` or `"art"` at 4.
    pub fn bundled(name: &str, scale: u32) -> Result<Self> {
        let file = files().find(|file| (file.name, file.scale) == (name, scale)).ok_or_else(|| {
            Error::Usage(message!("no bundled model is called {name} and has scale {scale}"))
        })?;
        let (graph, fingerprint) = onnx::load_from(file.bytes, External::Bytes(file.shared))
            .map_err(|cause| Error::file(Path::new(name), cause))?;
        Ok(Self::from_graph(name, graph, fingerprint))
    }

    /// Returns the network that makes a frame of `size` between two others. It is no upscaler, and only
    /// [`crate::bench::run`] takes it from outside.
    pub fn interpolator(size: Size) -> &'static Self {
        static BY_LEVELS: [OnceLock<Model>; 4] = [const { OnceLock::new() }; 4];
        // Things cross more pixels in a larger frame, so each doubling gets a coarser level.
        let more = (size.width.max(size.height) / 400).clamp(1, 8).ilog2();
        BY_LEVELS[more as usize].get_or_init(|| {
            let weights = vkupscale_weights_between::WEIGHTS;
            let graph = State::from_safetensors(weights).and_then(|state| between::load(&state, 4 + more));
            Self::from_graph("between", graph.expect("the bundled network loads"), hash((weights, more)))
        })
    }

    /// Loads every bundled model at each of its scales.
    pub fn all_bundled() -> Vec<Self> {
        Self::bundled_where(|_| true)
    }

    pub(crate) fn bundled_where(has_name: impl Fn(&str) -> bool) -> Vec<Self> {
        // A rayon worker takes on other work while it waits, and that could need the very set that it is loading.
        std::thread::scope(|scope| {
            let load = |file: File| scope.spawn(move || Self::bundled(file.name, file.scale));
            let loading = Vec::from_iter(files().filter(|file| has_name(file.name)).map(load));
            let loaded = loading.into_iter().map(|thread| thread.join().ok().and_then(Result::ok));
            loaded.map(|model| model.expect("the bundled models load")).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn released_models_keep_the_fingerprints_that_stored_jobs_know_them_by() {
        let released = [
            ("fast", &[14083674606522452308, 11977842569026725217, 8009293277125230920][..]),
            ("natural", &[12781276657436986375, 16922188304389260234, 11208779005236299812]),
            ("steady", &[5071462456780859366, 8255189775117342972, 2874289097315665763]),
            ("quality", &[9912610580145056728, 15778022825475265316, 6771730552240039546]),
            ("restore", &[8458841487512447750, 15720421658724882534]),
            ("photo", &[14794429777634166910]),
            ("art", &[15189491200526693975]),
            ("video", &[9482616417583936681, 15432570565027744192, 4496116941758812137]),
        ];
        for (name, fingerprints) in released {
            let found = Model::bundled_where(|own| own == name).into_iter().map(|model| model.fingerprint);
            assert_eq!(Vec::from_iter(found), fingerprints, "new weights need a new name, not {name}");
        }
    }
}

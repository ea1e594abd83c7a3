//! The models inside the program, and what each is for.

use std::path::Path;

use super::Model;
use super::import::onnx;
use crate::host::cache::hash;
use crate::{Error, Result};

/// Name, scale and file. They are ordinary ONNX files, so any other runtime can check us.
static FILES: &[(&str, u32, &[u8])] = &[
    ("fast", 2, include_bytes!("../../weights/fast-x2.onnx")),
    ("fast", 3, include_bytes!("../../weights/fast-x3.onnx")),
    ("fast", 4, include_bytes!("../../weights/fast-x4.onnx")),
    ("quality", 2, include_bytes!("../../weights/quality-x2.onnx")),
    ("quality", 3, include_bytes!("../../weights/quality-x3.onnx")),
    ("quality", 4, include_bytes!("../../weights/quality-x4.onnx")),
    ("restore", 2, include_bytes!("../../weights/restore-x2.onnx")),
    ("restore", 4, include_bytes!("../../weights/restore-x4.onnx")),
    ("photo", 4, include_bytes!("../../weights/photo-x4.onnx")),
    ("art", 4, include_bytes!("../../weights/art-x4.onnx")),
    ("video", 2, include_bytes!("../../weights/video-x2.onnx")),
    ("video", 3, include_bytes!("../../weights/video-x3.onnx")),
    ("video", 4, include_bytes!("../../weights/video-x4.onnx")),
];

/// Every name that needs no file.
pub(super) const PURPOSES: [(&str, &str); 9] = [
    ("auto", "photo or video where the input is compressed, else fast"),
    ("fast", "clean pictures and video, and machines with no GPU"),
    ("quality", "clean photographs and drawings, at ten times the work"),
    ("restore", "compressed, noisy or soft pictures, with nothing invented"),
    ("photo", "compressed photographs, as most JPEGs are; invents detail"),
    ("art", "anime, comics and drawings; invents detail"),
    ("video", "compressed video, at the speed of fast"),
    ("nearest", "pixel art: each pixel becomes a block"),
    ("bicubic", "a smooth enlargement that adds nothing"),
];

pub(crate) fn purpose(name: &str) -> Option<&'static str> {
    PURPOSES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

/// A line for each name.
pub(crate) fn guide() -> String {
    PURPOSES.map(|(name, purpose)| format!("  {name:8} {purpose}")).join("\n")
}

impl Model {
    /// One of the models inside the program: `"fast"`, `"quality"` or `"video"` at scale 2, 3 or 4,
    /// `"restore"` at 2 or 4, or `"photo"` or `"art"` at 4.
    pub fn bundled(name: &str, scale: u32) -> Result<Self> {
        let found = FILES.iter().find(|entry| (entry.0, entry.1) == (name, scale));
        let (_, _, bytes) = found.ok_or_else(|| {
            Error::Usage(format!("no bundled model is called {name} and has scale {scale}"))
        })?;
        let graph = onnx::load(bytes).map_err(|cause| Error::file(Path::new(name), cause))?;
        Ok(Self::from_graph(name, graph, hash(bytes)))
    }

    pub(crate) fn bundled_where(has_name: impl Fn(&str) -> bool) -> impl Iterator<Item = Self> {
        FILES
            .iter()
            .filter(move |entry| has_name(entry.0))
            .map(|&(name, scale, _)| Self::bundled(name, scale).expect("the bundled models load"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn released_models_keep_the_fingerprints_that_stored_jobs_know_them_by() {
        let released = [
            ("fast", &[14083674606522452308, 11977842569026725217, 8009293277125230920][..]),
            ("quality", &[9912610580145056728, 15778022825475265316, 6771730552240039546]),
            ("restore", &[8458841487512447750, 15720421658724882534]),
            ("photo", &[14794429777634166910]),
            ("art", &[15189491200526693975]),
            ("video", &[9482616417583936681, 15432570565027744192, 4496116941758812137]),
        ];
        for (name, fingerprints) in released {
            let found = Model::bundled_where(|own| own == name).map(|model| model.fingerprint);
            assert_eq!(Vec::from_iter(found), fingerprints, "new weights need a new name, not {name}");
        }
    }
}

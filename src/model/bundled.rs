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

/// The fingerprints of the first weights of the models that have been retrained.
const FIRST_FINGERPRINTS: [(&str, u32, u64); 7] = [
    ("quality", 2, 9509726085628090723),
    ("quality", 3, 2159634544564164058),
    ("quality", 4, 17603228503918439891),
    ("art", 4, 3548038194285490860),
    ("video", 2, 1981127838860364956),
    ("video", 3, 7619653711596637838),
    ("video", 4, 10312999930844583141),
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

    /// What a stored job knows this by. It outlasts retraining, so that an upgrade loses no finished frames.
    pub(crate) fn lasting_fingerprint(&self) -> u64 {
        let is_this = |(name, scale, _): &&_| (*name, *scale) == (self.name(), self.scale());
        let first = FIRST_FINGERPRINTS.iter().find(is_this).filter(|_| self.file.is_none());
        first.map_or(self.fingerprint, |entry| entry.2)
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
    fn retraining_changes_no_fingerprint_that_a_stored_job_may_hold() {
        let released = [
            ("fast", &[14083674606522452308, 11977842569026725217, 8009293277125230920][..]),
            ("quality", &[9509726085628090723, 2159634544564164058, 17603228503918439891]),
            ("restore", &[8458841487512447750, 15720421658724882534]),
            ("photo", &[14794429777634166910]),
            ("art", &[3548038194285490860]),
            ("video", &[1981127838860364956, 7619653711596637838, 10312999930844583141]),
        ];
        for (name, fingerprints) in released {
            let found = Model::bundled_where(|own| own == name).map(|model| model.lasting_fingerprint());
            assert_eq!(Vec::from_iter(found), fingerprints, "{name} belongs in FIRST_FINGERPRINTS");
        }
    }
}

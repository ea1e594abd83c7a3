//! Patterns for paths below a named folder, read as a `.gitignore` reads them, but in any case.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

#[derive(Clone, Debug, Default)]
pub(crate) struct Globs(GlobSet);

impl Globs {
    /// A pattern with no folder in it matches at any depth.
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, String> {
        let glob = |pattern: &str| {
            let pattern = pattern.replace('\\', "/");
            let pattern = pattern.trim_end_matches('/');
            let anywhere = if pattern.contains('/') { "" } else { "**/" };
            let pattern = format!("{anywhere}{}", pattern.trim_start_matches("./").trim_start_matches('/'));
            GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build()
        };
        let globs: Result<Vec<_>, _> = patterns.into_iter().map(|pattern| glob(pattern.as_ref())).collect();
        globs.and_then(GlobSet::new).map(Self).map_err(|error| error.kind().to_string())
    }

    /// Lists, in order, the patterns that match `path` or a folder that it lies in.
    pub fn matching(&self, path: &Path) -> Vec<usize> {
        let places = path.ancestors().filter(|place| *place != "");
        Vec::from_iter(std::collections::BTreeSet::from_iter(places.flat_map(|place| self.0.matches(place))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_people_expect() {
        let globs = Globs::new(["ui/**", "*.png", "raw/", r"walls\*_n.*", "./a.jpg"]).unwrap();
        for (path, expected) in [
            ("UI/deep/b.PNG", &[0, 1][..]),
            ("old/ui/b.jpg", &[]),
            ("old/raw/deep/b.jpg", &[2]),
            ("walls/brick_n.dds", &[3]),
            ("walls/old/brick_n.dds", &[]),
            ("a.jpg", &[4]),
            ("b/a.jpg", &[]),
        ] {
            assert_eq!(globs.matching(path.as_ref()), expected, "{path}");
        }
    }
}

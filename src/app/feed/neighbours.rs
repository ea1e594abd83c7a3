//! The pictures beside a lone file, which the arrow keys step through.

use std::path::{Path, PathBuf};

use crate::picture::pictures_in;

pub(crate) struct Neighbours {
    files: Vec<PathBuf>,
    current: usize,
}

impl Neighbours {
    pub fn of(lone: &Path) -> Option<Self> {
        let files = pictures_in(lone.parent()?).ok()?;
        Some(Self { current: files.iter().position(|file| file == lone)?, files })
    }

    pub fn step(&mut self, by: isize) -> &Path {
        self.current = (self.current as isize + by).rem_euclid(self.files.len() as isize) as usize;
        &self.files[self.current]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_file_steps_through_the_pictures_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.png", "b.JPG", "c.png", "notes.txt", "._a.png"] {
            std::fs::write(folder.path().join(name), []).unwrap();
        }
        let mut neighbours = Neighbours::of(&folder.path().join("b.JPG")).unwrap();
        let visited = [0, 1, 1, -1].map(|by| neighbours.step(by).file_name().unwrap().to_owned());
        assert_eq!(visited, ["b.JPG", "c.png", "a.png", "c.png"]);
    }
}

//! Pictures to and from the clipboard. Both can be slow, so neither is for the window's own thread.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use arboard::ImageData;
use tempfile::TempDir;

use crate::app::lock;
use crate::{Error, Frame, PixelFormat, Result, picture};

#[derive(Clone, Default)]
pub(super) struct Clipboard {
    /// On Linux, what was copied lasts as long as this.
    system: Arc<Mutex<Option<arboard::Clipboard>>>,
    /// Where pasted pictures are files, until the window closes, and how many there are.
    pasted: Arc<Mutex<Option<(TempDir, u32)>>>,
}

impl Clipboard {
    fn with<T>(&self, work: impl FnOnce(&mut arboard::Clipboard) -> Result<T, arboard::Error>) -> Result<T> {
        let mut system = lock(&self.system);
        let opened = system.take().map_or_else(arboard::Clipboard::new, Ok);
        opened.and_then(|opened| work(system.insert(opened))).map_err(|error| {
            Error::Usage(
                match error {
                    arboard::Error::ContentNotAvailable => t!("clipboard-empty").into(),
                    error => t!("clipboard-failed", cause = error.to_string()),
                }
                .into(),
            )
        })
    }

    pub fn copy(&self, rgba: &Frame) -> Result<()> {
        let (width, height) = (rgba.width() as usize, rgba.height() as usize);
        self.with(|system| system.set_image(ImageData { width, height, bytes: rgba.data().into() }))
    }

    pub fn copy_text(&self, text: &str) -> Result<()> {
        self.with(|system| system.set_text(text))
    }

    /// The files that were copied, or a new one with the pixels that were.
    pub fn paste(&self) -> Result<Vec<PathBuf>> {
        if let Some(files) =
            self.with(|system| system.get().file_list()).ok().filter(|files| !files.is_empty())
        {
            return Ok(files);
        }
        let ImageData { width, height, bytes } = self.with(arboard::Clipboard::get_image)?;
        let frame = Frame::new(width as u32, height as u32, PixelFormat::RGBA8, bytes.into())?
            .without_alpha_if_all(255);
        let path = self.new_name()?;
        picture::write(frame, &path, None)?;
        Ok(vec![path])
    }

    fn new_name(&self) -> Result<PathBuf> {
        let mut pasted = lock(&self.pasted);
        let new = || TempDir::with_prefix("vkupscale-").map(|folder| (folder, 0));
        let known =
            pasted.take().map_or_else(new, Ok).map_err(|error| Error::file(&std::env::temp_dir(), error))?;
        let (folder, count) = pasted.insert(known);
        *count += 1;
        Ok(folder.path().join(format!("pasted-{count}.png")))
    }

    pub fn was_pasted(&self, file: &Path) -> bool {
        lock(&self.pasted).as_ref().is_some_and(|(folder, _)| file.starts_with(folder))
    }
}

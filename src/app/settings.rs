//! What the window remembers.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::choices::Choices;
use super::storage::{self, StoredPath};
use crate::{Error, Result};

/// The window's least width and height, in points.
pub(super) const SMALLEST_WINDOW: [u32; 2] = [900, 560];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Theme {
    Dark,
    Light,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    pub choices: Choices,
    /// `None` follows the system.
    pub theme: Option<Theme>,
    /// The window's width and height, in points.
    pub window: [u32; 2],
    /// The folder that files were last added from.
    pub input_folder: Option<StoredPath>,
    /// The last that was chosen, even while results go beside their inputs.
    pub output_folder: Option<StoredPath>,
    /// The volume of a clip's sound, in percent.
    pub volume: u8,
    /// The device that upscales, as the command line names it. `None` is the automatic choice.
    pub device: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let choices = Choices::default();
        Self {
            choices,
            theme: None,
            window: [1280, 720],
            input_folder: None,
            output_folder: None,
            volume: 100,
            device: None,
        }
    }
}

impl Settings {
    pub fn path() -> Option<PathBuf> {
        Some(storage::folder()?.join("settings.json"))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let settings: Self = storage::read(path)?;
        if settings.choices.is_sound() {
            Ok(settings)
        } else {
            Err(Error::file(path, t!("stored-out-of-range")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::choices::{Sizing, Unit};
    use crate::picture::Format;
    use crate::video::Container;

    const VERSION_1: &str = r#"{"version": 1, "theme": "light", "window": [1100, 700], "input_folder": "/in",
        "output_folder": "/out", "choices": {"model": "restore", "strength": 0.5, "sizing": "print", "scale": 2.5,
        "width": 800, "fit": [640, 480], "paper": [6.0, 4.0], "unit": "in", "dpi": 240, "format": "jpeg",
        "container": "matroska", "quality": 85, "folder": "/out", "deinterlace": "film", "crops_bars": true,
        "square_pixels": true}}"#;

    fn read(text: &[u8]) -> Result<Settings> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Settings::read(file.path())
    }

    #[test]
    fn version_1_opens_whole() {
        let path = |text: &str| StoredPath(text.into());
        let choices = Choices {
            model: path("restore"),
            strength: 0.5,
            sizing: Sizing::Print,
            scale: Some(2.5),
            width: 800,
            fit: [640, 480],
            paper: [6.0, 4.0],
            unit: Unit::In,
            dpi: 240,
            format: Some(Format::Jpeg),
            container: Some(Container::Matroska),
            quality: Some(85),
            folder: Some(path("/out")),
            deinterlace: crate::Deinterlace::Film,
            crops_bars: true,
            square_pixels: true,
            ..Choices::default()
        };
        let (input_folder, output_folder) = (Some(path("/in")), Some(path("/out")));
        let expected = Settings {
            choices,
            theme: Some(Theme::Light),
            window: [1100, 700],
            input_folder,
            output_folder,
            ..Settings::default()
        };
        assert_eq!(read(VERSION_1.as_bytes()).unwrap(), expected);
    }

    #[test]
    fn further_options_come_back_as_they_were() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut settings) = (folder.path().join("settings.json"), Settings::default());
        for (key, value) in
            [("denoise", "0.35"), ("grain", "4"), ("interpolate", "2x"), ("fill", "true"), ("name", "7")]
        {
            settings.choices.put(key, Some(value));
        }
        storage::Writer::new(path.clone(), &egui::Context::default()).write(&settings);
        assert_eq!(Settings::read(&path).unwrap(), settings);
    }

    #[test]
    fn damage_and_unknown_versions_are_refused() {
        for (sound, damaged) in
            [("1,", "2,"), ("0.5", "7"), ("2.5", "0"), ("240", "0"), ("}}", ""), ("jpeg", "x"), ("240", "[]")]
        {
            let error = read(VERSION_1.replacen(sound, damaged, 1).as_bytes()).unwrap_err().to_string();
            assert!(!error.contains("expected"), "{error}");
        }
    }
}

//! Turns a preset's settings into the side panel's choices.

use std::path::Path;

use super::choices::{Choices, Sizing, Unit};
use super::model_menu::key_of;
use super::storage::StoredPath;
use crate::listing::FormatChoice;
use crate::{Crop, Error, ModelSet, OutputSize, Result, Settings};

/// These settings have fields of their own among the choices.
const FIELDS: [&str; 11] = [
    "model",
    "model-dir",
    "strength",
    "scale",
    "fit",
    "print",
    "format",
    "quality",
    "deinterlace",
    "no-deinterlace",
    "square-pixels",
];

/// A preset's own folder of models is not the window's, so a model from there goes by its file.
fn model_key(name: &Path, folder: Option<&Path>) -> StoredPath {
    let found = folder.and_then(|folder| ModelSet::find(name, folder).ok());
    let file = found.as_ref().and_then(|found| match (found.earlier(), found.models()) {
        ([], [only]) => only.file(),
        _ => None,
    });
    StoredPath(key_of(file.unwrap_or(name)))
}

impl Choices {
    /// Returns the choices that give what `settings` give on the command line. Results keep their place, unless
    /// those name another.
    pub fn replaced_by(&self, settings: &Settings) -> Result<Self> {
        let request = settings.request()?;
        let job = &request.job;
        let is_kept = |key: &str| match key {
            "width" => settings.get("height").is_some(),
            "dpi" => request.paper().is_none(),
            _ => key == "exclude" || Settings::is_for_a_file(key) && !FIELDS.contains(&key),
        };
        let output = request.output.as_deref().and_then(|folder| std::path::absolute(folder).ok());
        let mut choices = Self {
            strength: request.options.strength,
            quality: job.quality,
            folder: output.map(StoredPath).or(self.folder.clone()),
            deinterlace: job.deinterlace,
            crops_bars: job.crop == Some(Crop::Auto),
            square_pixels: job.square_pixels,
            more: settings.only(|key| is_kept(key) && settings.keys().any(|own| own == key)),
            ..Self::default()
        };
        if let Some(name) = &request.model {
            choices.model = model_key(name, request.model_folder.as_deref());
        }
        match request.format {
            Some(FormatChoice::Picture(format)) => choices.format = Some(format),
            Some(FormatChoice::Video(container)) => choices.container = Some(container),
            None => {}
        }
        match (request.paper(), job.size) {
            (Some(inches), _) => {
                let is_metric =
                    inches.iter().any(|side| (side * 100.0 - (side * 100.0).round()).abs() > 1e-6);
                choices.unit = if is_metric { Unit::Cm } else { Unit::In };
                choices.paper = inches.map(|side| (side * choices.unit.to_an_inch() * 1e6).round() / 1e6);
                (choices.sizing, choices.dpi) =
                    (Sizing::Print, job.dpi.map_or(choices.dpi, |dpi| dpi as u16));
            }
            (_, Some(OutputSize::Scale(scale))) => choices.scale = Some(scale),
            (_, Some(OutputSize::Width(width))) => (choices.sizing, choices.width) = (Sizing::Width, width),
            (_, Some(OutputSize::Fit(width, height) | OutputSize::Fill(width, height)))
                if !choices.has_stated_size() =>
            {
                (choices.sizing, choices.fit) = (Sizing::Fit, [width, height])
            }
            _ => {}
        }
        if choices.is_sound() { Ok(choices) } else { Err(Error::Usage(t!("preset-out-of-range").into())) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preset_asks_the_same_of_the_window_as_of_the_command_line() {
        for (is_video, preset) in [
            (false, "model=art,fast scale=2.5 strength=0.5 denoise=0.25 grain=3 format=webp quality=70"),
            (false, "model=fast print=a4 dpi=150 fill=true grey=true name={name}-big tta=true"),
            (false, "model=fast print=8.5x11in crop=auto key=#ff00ff keep-palette=true edge=wrap"),
            (false, "model=fast width=300 height=200 fill=true dpi=72 dds=bc7 spreads=split-rtl"),
            (true, "model=steady height=720 format=mkv codec=libx265 crf=22 interpolate=2x crop=auto"),
            (
                true,
                "model=steady fit=4K no-deinterlace=true square-pixels=true compatible=true start=5 end=9",
            ),
            (true, "model=steady width=1000 deinterlace=film crop=640:360:0:60"),
        ] {
            let mut settings = Settings::default();
            preset
                .split(' ')
                .flat_map(|pair| pair.split_once('='))
                .for_each(|(key, value)| settings.set(key, value).unwrap());
            let again = Choices::default().replaced_by(&settings).unwrap().settings(is_video).unwrap();
            let [asked, expected] = [again, settings]
                .map(|own| own.request().unwrap())
                .map(|own| format!("{:?}", (own.model, own.options, own.job, own.format, own.name)));
            assert_eq!(asked, expected, "{preset}");
        }
    }
}

//! What the user has chosen, and how actions change it. No window needed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Config;
use super::action::{Action, Effect};
use super::choices::Sizing;
use super::feed::{Subject, Transport};
use super::model_menu::{ModelMenu, key_of};
use super::preview::{LEFT, Layout, RIGHT, Recipe, View};
use super::settings::Settings;
use super::storage::StoredPath;
use super::worklist::SaveOptions;
use crate::listing::FormatChoice;
use crate::{Device, Error, ModelSet, OutputSize, Unsupported, Variant};

const USUAL_REFERENCE: &str = "bicubic";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Panel {
    Queue,
    Stages,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ModelsTab {
    Compare,
    Catalogue,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Banner {
    /// Work has succeeded, and may have left a result to show in its folder.
    Done(String, Option<PathBuf>),
    Problem(String),
}

pub(super) struct State {
    pub settings: Settings,
    pub menu: ModelMenu,
    pub view: View,
    pub subject: Option<Subject>,
    /// The model on the left, which the result is compared with.
    pub reference: PathBuf,
    pub variants: [Option<Variant>; 2],
    pub panel: Option<Panel>,
    pub models_tab: Option<ModelsTab>,
    pub is_paused: bool,
    pub runs_every_frame: bool,
    pub shows_help: bool,
    /// Whether the window closes as soon as the queue is done.
    pub is_closing: bool,
    pub message: Option<Banner>,
    /// Whether a GPU upscales, which decides what `auto` is for a clip.
    pub has_gpu: bool,
    /// The options that only the command line can set.
    flags: SaveOptions,
    device: Device,
    /// Why a variant cannot run a model, by the model's fingerprint.
    refusals: RefCell<HashMap<(u64, Variant), Option<Unsupported>>>,
}

impl State {
    pub fn new(config: &Config, mut settings: Settings, device: &Device, context: &egui::Context) -> Self {
        let (mut menu, choices) = (ModelMenu::new(&config.model_folder, context), &mut settings.choices);
        if let Some((name, models)) = &config.model {
            let file =
                if let ([], [only]) = (models.earlier(), models.models()) { only.file() } else { None };
            (choices.model, choices.strength) = (StoredPath(key_of(file.unwrap_or(name))), 1.0);
            menu.put(&choices.model, models.clone());
        }
        if config.model.is_some() || config.scale.is_some() {
            (choices.sizing, choices.scale) = (Sizing::Scale, config.scale);
        }
        match config.format {
            Some(FormatChoice::Picture(format)) => (choices.format, choices.quality) = (Some(format), None),
            Some(FormatChoice::Video(container)) => choices.container = Some(container),
            None => {}
        }
        choices.quality = config.options.quality.or(choices.quality);
        Self {
            settings,
            menu,
            view: View::new(),
            subject: None,
            has_gpu: true,
            reference: USUAL_REFERENCE.into(),
            variants: [None, config.variant],
            panel: config.variant.map(|_| Panel::Stages),
            models_tab: None,
            is_paused: false,
            runs_every_frame: false,
            shows_help: false,
            is_closing: false,
            message: None,
            flags: SaveOptions {
                strip: config.options.strip,
                keep_dates: config.options.keep_dates,
                ..SaveOptions::default()
            },
            device: device.clone(),
            refusals: RefCell::default(),
        }
    }

    pub fn report(&mut self, error: &Error) {
        self.message = Some(Banner::Problem(super::ui::advised(error, error.advice())));
    }

    pub fn model_key(&self, side: usize) -> &Path {
        if side == LEFT { &self.reference } else { &self.settings.choices.model }
    }

    /// `None` while its file is being read.
    pub fn models(&self, side: usize) -> Option<&ModelSet> {
        self.menu.models(self.model_key(side))
    }

    /// What starting work now would do.
    pub fn order(&self) -> SaveOptions {
        let variant = self.variants[RIGHT].map(|variant| variant.to_string());
        SaveOptions { choices: self.settings.choices.clone(), variant, ..self.flags.clone() }
    }

    /// The size that the picture on show is to get.
    pub fn target(&self) -> Option<OutputSize> {
        let (choices, models, subject) =
            (&self.settings.choices, self.models(RIGHT)?, self.subject.as_ref()?);
        let target = choices.target(models);
        Some(match &subject.clip {
            Some(clip) => clip.result_size(&choices.job_options(true), target),
            // The demo is too small for a size in pixels.
            None if subject.path.is_none() && choices.sizing != Sizing::Scale => {
                OutputSize::Scale(models.default_scale().into())
            }
            None => target,
        })
    }

    pub fn recipe(&self, side: usize) -> Option<Recipe> {
        self.recipe_with(side, self.variants[side])
    }

    pub fn recipe_with(&self, side: usize, variant: Option<Variant>) -> Option<Recipe> {
        let subject = self.subject.as_ref()?;
        // As on the command line, `auto` keeps to the model that every variant can run.
        let models = self.models(side)?;
        let models = if variant.is_some() { models.plainest() } else { subject.suited(models, self.has_gpu) };
        let route = models.route(subject.frame.size(), self.target()?);
        let strength = if side == RIGHT { self.settings.choices.strength } else { 1.0 };
        Some(Recipe { variant: variant.filter(|_| !route.passes.is_empty()), strength, route })
    }

    /// The zoom at which each of the result's pixels is one of the window's.
    pub fn actual_zoom(&self) -> f32 {
        self.recipe(RIGHT).map_or(1.0, |recipe| recipe.factor())
    }

    /// Why `variant` cannot make this side.
    pub fn refusal(&self, side: usize, variant: Variant) -> Option<Unsupported> {
        self.recipe_with(side, Some(variant))?.route.passes.iter().find_map(|model| {
            let check = || self.device.supports(model, variant).err();
            *self.refusals.borrow_mut().entry((model.fingerprint(), variant)).or_insert_with(check)
        })
    }

    /// Loads the chosen models, and takes back any choice that cannot be met.
    pub fn settle(&mut self) {
        while let Some((key, error)) = self.menu.receive() {
            self.report(&error);
            if key == self.reference {
                self.reference = USUAL_REFERENCE.into();
            }
            if key == self.settings.choices.model.0 {
                self.settings.choices.model = Settings::default().choices.model;
            }
        }
        self.menu.keep_loaded([&self.reference, &self.settings.choices.model]);
        for side in [LEFT, RIGHT] {
            let variant = self.variants[side].take();
            self.use_variant(side, variant);
        }
    }

    /// Returns whether it can be used.
    fn use_variant(&mut self, side: usize, variant: Option<Variant>) -> bool {
        match variant.and_then(|variant| Some((variant, self.refusal(side, variant)?))) {
            Some((variant, why)) => {
                self.message = Some(Banner::Problem(format!("{variant} cannot run here: {why}")))
            }
            None => self.variants[side] = variant,
        }
        self.variants[side] == variant
    }

    pub fn apply(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::UseVariant(side, variant) => {
                if self.use_variant(side, variant) {
                    self.message = None;
                }
            }
            Action::SetLayout(layout) => self.view.layout = layout,
            Action::NextLayout => {
                self.view.layout = match self.view.layout {
                    Layout::Split => Layout::SideBySide,
                    Layout::SideBySide => Layout::Difference,
                    Layout::Difference => Layout::Split,
                }
            }
            Action::MoveDivider(x) => self.view.move_divider(x),
            Action::Pan(by) => self.view.pan(by),
            Action::ZoomAbout(cursor, factor) => self.view.zoom_about(cursor, factor),
            Action::Zoom(factor) => self.view.zoom_about(self.view.middle(), factor),
            Action::Fit => self.view.fit(),
            Action::ActualSize => self.view.set_zoom(self.actual_zoom()),
            Action::TogglePause => self.is_paused ^= true,
            Action::ToggleEveryFrame => self.runs_every_frame ^= true,
            Action::TogglePanel(panel) => self.panel = Some(panel).filter(|_| self.panel != Some(panel)),
            Action::ToggleHelp => self.shows_help ^= true,
            Action::Escape if self.shows_help => self.shows_help = false,
            Action::Escape => return Some(Effect::Quit),
            Action::Outside(effect) => {
                self.is_paused |=
                    matches!(effect, Effect::Transport(Transport::NextFrame | Transport::PreviousFrame));
                return Some(effect);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use egui::{Event, Key};

    use super::*;
    use crate::{DeviceChoice, Frame, PixelFormat};

    fn showing_a_jpeg() -> State {
        let device = Device::open(&DeviceChoice::Index(0)).unwrap();
        let mut state =
            State::new(&Config::default(), Settings::default(), &device, &egui::Context::default());
        let frame = std::sync::Arc::new(Frame::new(40, 30, PixelFormat::RGB8, vec![0; 3600]).unwrap().into());
        state.subject = Some(Subject { path: Some("a.jpg".into()), frame, clip: None });
        state
    }

    fn press(state: &mut State, key: Key) -> Option<Effect> {
        let modifiers = Default::default();
        let event = Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers };
        state.apply(Action::of_event(&event, false).unwrap())
    }

    #[test]
    fn digits_switch_the_right_side_unless_the_device_cannot() {
        let mut state = showing_a_jpeg();
        assert_eq!(state.recipe(RIGHT).unwrap().route.name(), "natural");
        press(&mut state, Key::Num3);
        assert_eq!(state.variants, [None, Some(Variant::Fp16)]);
        assert_eq!(state.recipe(RIGHT).unwrap().route.name(), "fast");
        state.settings.choices.model = StoredPath("restore".into());
        press(&mut state, Key::Num9);
        assert_eq!(state.variants[RIGHT], Some(Variant::Fp16));
        assert!(matches!(&state.message, Some(Banner::Problem(text)) if text.contains("cannot run here")));
        press(&mut state, Key::Num0);
        assert_eq!((state.variants[RIGHT], state.message), (None, None));
    }

    #[test]
    fn escape_closes_the_help_before_it_quits() {
        let mut state = showing_a_jpeg();
        press(&mut state, Key::Questionmark);
        assert_eq!(press(&mut state, Key::Escape), None);
        assert_eq!(press(&mut state, Key::Escape), Some(Effect::Quit));
    }

    #[test]
    fn one_to_one_is_that_of_the_result() {
        let mut state = showing_a_jpeg();
        press(&mut state, Key::Z);
        assert_eq!(state.view.zoom(), 3.0);
        (state.settings.choices.sizing, state.settings.choices.width) = (Sizing::Width, 100);
        press(&mut state, Key::Z);
        assert_eq!(state.view.zoom(), 2.5);
    }
}

//! What the user has chosen, and how actions change it. No window needed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Config;
use super::action::{Action, Effect};
use super::choices::{Choices, Sizing};
use super::feed::{Subject, Transport, Treatment};
use super::model_menu::{ModelMenu, key_of};
use super::preview::{Finish, LEFT, Layout, RIGHT, Recipe, View};
use super::settings::Settings;
use super::storage::StoredPath;
use super::worklist::{Marks, SaveOptions};
use crate::listing::FormatChoice;
use crate::picture::Format;
use crate::settings::Request;
use crate::{Crop, Device, Error, ModelSet, OutputSize, Route, Size, Unsupported, Variant};

const USUAL_REFERENCE: &str = "bicubic";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Panel {
    Queue,
    Stages,
}

/// What takes the place of the two sides for a while.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Tool {
    /// It has the keys of the models on show.
    Compare(Vec<PathBuf>),
    Crop,
}

/// What a job on the file on show is asked for, with the choices that this was worked out from.
struct Asked {
    choices: Choices,
    is_video: bool,
    marks: Marks,
    request: Rc<Request>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Banner {
    /// Work has succeeded, and may have left a result to show in its folder.
    Done(String, Option<PathBuf>),
    Problem(String),
}

pub(super) struct State {
    pub settings: Settings,
    /// The choices of the file on show, which the controls change. The shell stores them where they belong.
    pub choices: Choices,
    /// The marks of the file on show, and whether that is a video.
    pub marks: Marks,
    pub is_video: bool,
    pub menu: ModelMenu,
    pub view: View,
    pub subject: Option<Subject>,
    /// The model on the left, which the result is compared with.
    pub reference: PathBuf,
    pub variants: [Option<Variant>; 2],
    pub panel: Option<Panel>,
    pub tool: Option<Tool>,
    /// Where each model that is being compared has its tile, in the window's pixels.
    pub tile_corners: Vec<(PathBuf, egui::Pos2)>,
    pub shows_catalogue: bool,
    /// Whether the side panel shows the further options in place of the steps.
    pub shows_options: bool,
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
    asked: RefCell<Option<Asked>>,
    /// Why a variant cannot run a model, by the model's fingerprint.
    refusals: RefCell<HashMap<(u64, Variant), Option<Unsupported>>>,
}

impl State {
    pub fn new(config: &Config, mut settings: Settings, device: &Device, context: &egui::Context) -> Self {
        let (mut menu, choices) = (ModelMenu::new(&config.model_folder, context), &mut settings.choices);
        if let Some((name, models)) = &config.model {
            let file =
                if let ([], [only]) = (models.earlier(), models.models()) { only.file() } else { None };
            (choices.model, choices.then, choices.strength) =
                (StoredPath(key_of(file.unwrap_or(name))), None, 1.0);
            menu.put(&choices.model, models.clone());
        }
        if config.model.is_some() || config.scale.is_some() {
            (choices.sizing, choices.scale) = (Sizing::Scale, config.scale);
            ["width", "height"].into_iter().for_each(|key| choices.more.remove(key));
        }
        match config.format {
            Some(FormatChoice::Picture(format)) => (choices.format, choices.quality) = (Some(format), None),
            Some(FormatChoice::Video(container)) => choices.container = Some(container),
            None => {}
        }
        choices.quality = config.options.quality.or(choices.quality);
        Self {
            choices: settings.choices.clone(),
            marks: Marks::default(),
            is_video: false,
            settings,
            menu,
            view: View::new(),
            subject: None,
            has_gpu: true,
            reference: USUAL_REFERENCE.into(),
            variants: [None, config.variant],
            panel: config.variant.map(|_| Panel::Stages),
            tool: None,
            tile_corners: Vec::new(),
            shows_catalogue: false,
            shows_options: false,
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
            asked: RefCell::default(),
            refusals: RefCell::default(),
        }
    }

    pub fn report(&mut self, error: &Error) {
        self.message = Some(Banner::Problem(super::ui::advised(error, error.advice())));
    }

    /// Returns `None` while a model's file is being read.
    pub fn models(&self, side: usize) -> Option<ModelSet> {
        let first =
            self.menu.models(if side == LEFT { &self.reference } else { &self.choices.model })?.clone();
        match self.choices.then.as_ref().filter(|_| side == RIGHT) {
            Some(then) => Some(first.then(self.menu.models(then)?.clone())),
            None => Some(first),
        }
    }

    /// What starting work now would do to the files that have no choices of their own.
    pub fn order(&self) -> SaveOptions {
        let variant = self.variants[RIGHT].map(|variant| variant.to_string());
        SaveOptions { choices: self.settings.choices.clone(), variant, ..self.flags.clone() }
    }

    /// Returns the settings of the file on show.
    pub fn job_settings(&self) -> crate::Result<crate::Settings> {
        SaveOptions { choices: self.choices.clone(), ..self.order() }.settings(self.is_video, self.marks)
    }

    /// Returns what those settings ask for. A mistake among them is left for the job to report.
    pub fn request(&self) -> Rc<Request> {
        let (mut asked, &Self { is_video, marks, .. }) = (self.asked.borrow_mut(), self);
        asked.take_if(|asked| {
            (&asked.choices, asked.is_video, asked.marks) != (&self.choices, is_video, marks)
        });
        let work_out = || {
            let request = self.job_settings().and_then(|settings| settings.request()).unwrap_or_default();
            Asked { choices: self.choices.clone(), is_video, marks, request: request.into() }
        };
        asked.get_or_insert_with(work_out).request.clone()
    }

    pub fn treatment(&self) -> Treatment {
        let treatment = Treatment::of(&self.request().job);
        if self.is_cropping() { treatment.uncut() } else { treatment }
    }

    pub fn is_cropping(&self) -> bool {
        self.tool == Some(Tool::Crop)
    }

    pub fn compared(&self) -> Option<&[PathBuf]> {
        if let Some(Tool::Compare(keys)) = &self.tool { Some(keys) } else { None }
    }

    /// The scale that the file on show gets when no size is chosen.
    pub fn own_scale(&self) -> Option<u32> {
        let is_dds = self.choices.format == Some(Format::Dds)
            || self.choices.format.is_none() && self.request().job.dds.is_some();
        let is_texture = !self.is_video && is_dds || self.subject.as_ref().is_some_and(Subject::is_texture);
        self.models(RIGHT)
            .map(|models| if is_texture { models.texture_scale() } else { models.default_scale() })
    }

    /// The size that the choices give a part of the picture on show.
    fn target_for(&self, part: Size) -> Option<OutputSize> {
        let (request, subject, own) =
            (self.request(), self.subject.as_ref()?, OutputSize::Scale(self.own_scale()?.into()));
        // The demo is too small for a size in pixels.
        let is_fit = |size: &OutputSize| subject.path.is_some() || matches!(size, OutputSize::Scale(_));
        let target = request.job.size.filter(is_fit).unwrap_or(own);
        Some(subject.clip.as_ref().map_or(target, |clip| clip.result_size(part, &request.job, target)))
    }

    /// The size that the preview gives the picture on show. It does not change while a crop is dragged.
    pub fn target(&self) -> Option<OutputSize> {
        match self.is_cropping() {
            true => Some(OutputSize::Scale(self.own_scale()?.into())),
            false => self.target_for(self.subject.as_ref()?.frame.size()),
        }
    }

    /// Returns the route of the part that is saved, and the size of the result once any overhang is cut off.
    pub fn result(&self) -> Option<(Route, Size)> {
        let subject = self.subject.as_ref()?;
        let part = match self.request().job.crop {
            Some(Crop::Area([width, height, ..])) if !subject.is_cut => Size::new(width, height),
            _ => subject.frame.size(),
        };
        let target = self.target_for(part)?;
        let route = subject.suited(&self.models(RIGHT)?, self.has_gpu).route(part, target);
        let kept = target.kept(route.to).size;
        Some((route, kept))
    }

    pub fn recipe(&self, side: usize) -> Option<Recipe> {
        self.recipe_with(side, self.variants[side])
    }

    pub fn recipe_with(&self, side: usize, variant: Option<Variant>) -> Option<Recipe> {
        let subject = self.subject.as_ref()?;
        // As on the command line, `auto` keeps to the model that every variant can run.
        let models = &self.models(side)?;
        let models = if variant.is_some() { models.plainest() } else { subject.suited(models, self.has_gpu) };
        let route = models.route(subject.frame.size(), self.target()?);
        let finish = Finish::of(&self.request().options);
        let finish = if side == RIGHT { finish } else { finish.plain() };
        Some(Recipe { variant: variant.filter(|_| !route.passes.is_empty()), finish, route })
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
            if key == self.choices.model.0 {
                self.choices.model = Choices::default().model;
            }
            self.choices.then.take_if(|then| then.0 == key);
        }
        let keys = [&*self.reference, &self.choices.model].into_iter().chain(self.choices.then.as_deref());
        self.menu.keep_loaded(&Vec::<&Path>::from_iter(keys));
        for side in [LEFT, RIGHT] {
            let variant = self.variants[side].take();
            self.use_variant(side, variant);
        }
    }

    /// Returns whether it can be used.
    fn use_variant(&mut self, side: usize, variant: Option<Variant>) -> bool {
        match variant.and_then(|variant| Some((variant, self.refusal(side, variant)?))) {
            Some((variant, why)) => {
                self.message = Some(Banner::Problem(t!(
                    "variant-refused",
                    variant = variant.name(),
                    cause = why.to_string()
                )))
            }
            None => self.variants[side] = variant,
        }
        self.variants[side] == variant
    }

    fn use_tool(&mut self, tool: Option<Tool>) {
        match (&self.tool, &tool) {
            (_, Some(Tool::Crop)) if self.subject.as_ref().is_none_or(|subject| subject.path.is_none()) => {
                return;
            }
            (_, Some(Tool::Crop)) => self.view.fit(),
            (Some(Tool::Compare(_)), _) => {}
            // Models differ in details that only the result's own size shows.
            (_, Some(Tool::Compare(_))) if self.view.is_fitted() => self.view.set_zoom(self.actual_zoom()),
            _ => {}
        }
        self.tile_corners.retain(|_| matches!(tool, Some(Tool::Compare(_))));
        (self.view.is_single, self.tool) = (tool.is_some(), tool);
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
            Action::TogglePanel(panel) if self.compared().is_some() => {
                self.use_tool(None);
                self.panel = Some(panel);
            }
            Action::TogglePanel(panel) => self.panel = Some(panel).filter(|_| self.panel != Some(panel)),
            Action::ToggleHelp => self.shows_help ^= true,
            Action::Escape if self.shows_help => self.shows_help = false,
            Action::UseTool(tool) => self.use_tool(tool),
            Action::ToggleCrop => self.use_tool((!self.is_cropping()).then_some(Tool::Crop)),
            Action::Escape if self.tool.is_some() => self.use_tool(None),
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
        state.subject = Some(Subject::of(Some("a.jpg".into()), frame));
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
        state.choices.model = StoredPath("restore".into());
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
        (state.choices.sizing, state.choices.width) = (Sizing::Width, 100);
        press(&mut state, Key::Z);
        assert_eq!(state.view.zoom(), 2.5);
    }
}

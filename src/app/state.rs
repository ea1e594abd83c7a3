//! What the user has chosen, and how keys and the mouse change it. No window needed.

use std::path::PathBuf;

use egui::{Event, Key, Pos2, Vec2};

use super::player::Transport;
use super::view::{Layout, View};
use crate::gpu::caps::Caps;
use crate::gpu::check_support;
use crate::media::video::SECOND;
use crate::model::filters;
use crate::{Model, Variant};

pub(super) const SKIP: i64 = 5 * SECOND;
const ZOOM_STEP: f32 = 1.25;
pub(super) const LEFT: usize = 0;
pub(super) const RIGHT: usize = 1;

/// What one side of the comparison shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Nearest,
    Bicubic,
    /// An index into [`State::models`], and a variant or `auto`.
    Model(usize, Option<Variant>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    Choose(usize, Source),
    /// For the right side.
    UseVariant(Option<Variant>),
    SetLayout(Layout),
    NextLayout,
    MoveDivider(f32),
    Pan(Vec2),
    ZoomAbout(Pos2, f32),
    Zoom(f32),
    Fit,
    ActualSize,
    TogglePause,
    ToggleEveryFrame,
    ToggleOverlay,
    ToggleHelp,
    /// Closes the help, or else quits.
    Escape,
    Outside(Effect),
}

/// What the state cannot do for itself.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Effect {
    Step(isize),
    /// Through a clip if one is open, and otherwise through the files.
    Sideways(isize),
    Transport(Transport),
    Open(Vec<PathBuf>),
    AskOpen,
    Save,
    AskSave,
    TimeVariants,
    ToggleFullScreen,
    Quit,
}

/// For the help panel. [`Action::of_event`] is what acts on them.
pub(super) const KEYS: &[(&str, &str)] = &[
    ("1 to 9, 0", "Right side's variant, or auto"),
    ("C", "Split, side by side, difference"),
    ("Arrows", "Previous or next file"),
    ("Left, Right, Home", "In a clip: 5 seconds back or on, the start"),
    (", and .", "Previous or next frame"),
    ("Wheel, + and -", "Zoom"),
    ("Drag", "Pan, or move the split"),
    ("F, Z", "Fit the window, 1:1"),
    ("F11", "Full screen"),
    ("Space, L", "Pause, loop"),
    ("E", "Run every frame"),
    ("T", "Time every variant"),
    ("I", "Show or hide the figures"),
    ("O", "Open"),
    ("S, Shift+S", "Save the right side, save as"),
    ("?", "These keys"),
    ("Q, Escape", "Quit"),
];

impl Action {
    pub fn transport(transport: Transport) -> Self {
        Self::Outside(Effect::Transport(transport))
    }

    pub fn of_event(event: &Event) -> Option<Self> {
        let Event::Key { key, physical_key, pressed: true, modifiers, .. } = event else { return None };
        Some(match key {
            Key::C => Self::NextLayout,
            Key::F => Self::Fit,
            Key::Z => Self::ActualSize,
            Key::Plus | Key::Equals => Self::Zoom(ZOOM_STEP),
            Key::Minus => Self::Zoom(1.0 / ZOOM_STEP),
            Key::Space => Self::TogglePause,
            Key::E => Self::ToggleEveryFrame,
            Key::I => Self::ToggleOverlay,
            Key::Questionmark | Key::F1 => Self::ToggleHelp,
            Key::Escape => Self::Escape,
            Key::ArrowUp => Self::Outside(Effect::Step(-1)),
            Key::ArrowDown => Self::Outside(Effect::Step(1)),
            Key::ArrowLeft => Self::Outside(Effect::Sideways(-1)),
            Key::ArrowRight => Self::Outside(Effect::Sideways(1)),
            Key::Home => Self::transport(Transport::Seek(i64::MIN)),
            Key::Comma => Self::transport(Transport::PreviousFrame),
            Key::Period => Self::transport(Transport::NextFrame),
            Key::L => Self::transport(Transport::ToggleLoop),
            Key::O => Self::Outside(Effect::AskOpen),
            Key::S if modifiers.shift => Self::Outside(Effect::AskSave),
            Key::S => Self::Outside(Effect::Save),
            Key::T => Self::Outside(Effect::TimeVariants),
            Key::F11 => Self::Outside(Effect::ToggleFullScreen),
            Key::Q => Self::Outside(Effect::Quit),
            // On some keyboards the digits need Shift, so their place counts too.
            _ => match [Some(*key), *physical_key]
                .into_iter()
                .flatten()
                .find_map(|key| key.name().parse().ok())?
            {
                0 => Self::UseVariant(None),
                stage => Self::UseVariant(Some(Variant::all().find(|variant| variant.stage() == stage)?)),
            },
        })
    }
}

/// A model on offer, with the reason for each variant that cannot run it here.
pub(super) struct Offer {
    pub model: Model,
    refusals: Vec<(Variant, String)>,
}

impl Offer {
    pub fn new(model: Model, caps: &Caps) -> Self {
        let refusal = |variant| Some((variant, check_support(&model, variant, caps).err()?));
        Self { refusals: Variant::all().filter_map(refusal).collect(), model }
    }

    pub fn refusal(&self, variant: Variant) -> Option<&str> {
        self.refusals.iter().find(|refusal| refusal.0 == variant).map(|refusal| refusal.1.as_str())
    }

    pub fn label(&self) -> String {
        format!("{} ×{}", self.model.name(), self.model.scale())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Message {
    Done(String),
    Problem(String),
}

pub(super) struct State {
    pub view: View,
    /// Never empty.
    pub models: Vec<Offer>,
    pub sides: [Source; 2],
    pub is_paused: bool,
    pub runs_every_frame: bool,
    pub shows_overlay: bool,
    pub shows_help: bool,
    pub message: Option<Message>,
}

impl State {
    pub fn new(models: Vec<Offer>, variant: Option<Variant>) -> Self {
        let sides = [Source::Bicubic, Source::Model(0, variant)];
        Self {
            view: View::new(),
            models,
            sides,
            is_paused: false,
            runs_every_frame: false,
            shows_overlay: true,
            shows_help: false,
            message: None,
        }
    }

    /// The model and variant that are timed, and set the scale: the right side's, or else the left's.
    pub fn subject(&self) -> (usize, Option<Variant>) {
        match self.sides {
            [_, Source::Model(index, variant)] | [Source::Model(index, variant), _] => (index, variant),
            _ => (0, None),
        }
    }

    /// What makes the right side's pixels at full size.
    pub fn to_save(&self) -> (Model, Option<Variant>) {
        match self.sides[RIGHT] {
            Source::Nearest => (filters::nearest(self.scale()), None),
            Source::Bicubic => (filters::bicubic(self.scale()), None),
            Source::Model(index, variant) => (self.models[index].model.clone(), variant),
        }
    }

    pub fn scale(&self) -> u32 {
        self.models[self.subject().0].model.scale()
    }

    pub fn label(&self, source: Source) -> String {
        match source {
            Source::Nearest => "nearest".into(),
            Source::Bicubic => "bicubic".into(),
            Source::Model(index, variant) => {
                format!("{} · {}", self.models[index].label(), variant.map_or("auto", Variant::name))
            }
        }
    }

    pub fn apply(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::Choose(side, source) => self.choose(side, source),
            Action::UseVariant(variant) => self.choose(RIGHT, Source::Model(self.subject().0, variant)),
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
            Action::ActualSize => self.view.set_zoom(self.scale() as f32),
            Action::TogglePause => self.is_paused ^= true,
            Action::ToggleEveryFrame => self.runs_every_frame ^= true,
            Action::ToggleOverlay => self.shows_overlay ^= true,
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

    fn choose(&mut self, side: usize, source: Source) {
        self.message = match source {
            Source::Model(index, Some(variant)) => self.models[index]
                .refusal(variant)
                .map(|why| Message::Problem(format!("{variant} cannot run here: {why}"))),
            _ => None,
        };
        if self.message.is_none() {
            self.sides[side] = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_matrices() -> State {
        let caps = Caps { matrix: None, mixed_matrix: None, ..Caps::large() };
        State::new(vec![Offer::new(Model::bundled("fast", 3).unwrap(), &caps)], None)
    }

    fn press(state: &mut State, key: Key) -> Option<Effect> {
        let event = Event::Key {
            key,
            physical_key: None,
            pressed: true,
            repeat: false,
            modifiers: Default::default(),
        };
        state.apply(Action::of_event(&event).unwrap())
    }

    #[test]
    fn digits_switch_the_right_side_unless_the_device_cannot() {
        let mut state = without_matrices();
        press(&mut state, Key::Num3);
        assert_eq!(state.sides, [Source::Bicubic, Source::Model(0, Some(Variant::Fp16))]);
        press(&mut state, Key::Num9);
        assert_eq!(state.sides[RIGHT], Source::Model(0, Some(Variant::Fp16)));
        assert!(matches!(&state.message, Some(Message::Problem(text)) if text.contains("matrix units")));
        press(&mut state, Key::Num0);
        assert_eq!((state.sides[RIGHT], state.message), (Source::Model(0, None), None));
    }

    #[test]
    fn escape_closes_the_help_before_it_quits() {
        let mut state = without_matrices();
        press(&mut state, Key::Questionmark);
        assert_eq!(press(&mut state, Key::Escape), None);
        assert_eq!(press(&mut state, Key::Escape), Some(Effect::Quit));
    }

    #[test]
    fn one_to_one_is_the_scale_of_the_model() {
        let mut state = without_matrices();
        press(&mut state, Key::Z);
        assert_eq!(state.view.zoom(), 3.0);
    }
}

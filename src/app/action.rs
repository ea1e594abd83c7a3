//! What keys and controls ask for.

use std::path::PathBuf;

use egui::{Event, Key, Pos2, Vec2};

use super::dialogs::Question;
use super::feed::Transport;
use super::language::Hinted;
use super::preview::{Layout, RIGHT};
use super::state::{Panel, Tool};
use super::worklist::{Answer, Id, Marks};
use crate::Variant;

const ZOOM_STEP: f32 = 1.25;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    /// For one side. `None` is the fastest.
    UseVariant(usize, Option<Variant>),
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
    TogglePanel(Panel),
    ToggleHelp,
    /// Opens a tool over the picture, or with `None` closes it.
    UseTool(Option<Tool>),
    ToggleCrop,
    /// Closes the help or a tool, or else quits.
    Escape,
    Outside(Effect),
}

/// What the state cannot do for itself.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Effect {
    Step(isize),
    /// Through a clip or a file's pages if there are any, and otherwise through the files.
    Sideways(isize),
    TurnTo(usize),
    Transport(Transport),
    Mark(Marks),
    Add(Vec<PathBuf>),
    Ask(Question),
    Show(Id),
    ToggleSelected(Id),
    /// Selects the files from the one on show to this one.
    SelectUpTo(Id),
    /// Gives the selected files choices of their own, or takes those away.
    KeepOwnChoices(bool),
    UsePreset(String),
    SavePreset(String),
    ListPresetsAndDevices,
    /// `None` is the automatic choice.
    UseDevice(Option<String>),
    /// One entry, or all, here and in the next.
    Remove(Option<Id>),
    Cancel(Option<Id>),
    Upscale,
    Retry(Id),
    /// The file on show.
    Save,
    PauseQueue(bool),
    Answer(Answer),
    DecideOnLeftOver {
        resumes: bool,
    },
    ShowInFolder(PathBuf),
    Download(String),
    Paste,
    Copy,
    CopyText(&'static str),
    TimeVariants,
    ToggleFullScreen,
    /// Asks first, if work is under way.
    Quit,
    QuitNow,
}

impl From<Effect> for Action {
    fn from(effect: Effect) -> Self {
        Self::Outside(effect)
    }
}

impl From<Transport> for Action {
    fn from(transport: Transport) -> Self {
        Effect::Transport(transport).into()
    }
}

/// Lists the keys and their meanings, for the help panel. [`Action::of_event`] is what acts on them.
pub(super) fn keys() -> impl Iterator<Item = Hinted<'static>> {
    [
        hinted!("keys-add"),
        hinted!("keys-upscale"),
        hinted!("keys-save"),
        hinted!("keys-clipboard"),
        hinted!("keys-arrows"),
        hinted!("keys-zoom"),
        hinted!("keys-fit"),
        hinted!("keys-drag"),
        hinted!("keys-layout"),
        hinted!("keys-crop"),
        hinted!("keys-pause"),
        hinted!("keys-skip"),
        hinted!("keys-step"),
        hinted!("keys-stages"),
        hinted!("keys-variant"),
        hinted!("keys-time"),
        hinted!("keys-tab"),
        hinted!("keys-full-screen"),
        hinted!("keys-quit"),
    ]
    .into_iter()
}

impl Action {
    /// While a control `has_focus`, the keys that work controls are its own.
    pub fn of_event(event: &Event, has_focus: bool) -> Option<Self> {
        use Key::{ArrowDown, ArrowLeft, ArrowRight, ArrowUp, Escape, Space};
        let (key, physical_key, modifiers) = match event {
            Event::Key { key, physical_key, pressed: true, modifiers, .. } => (key, physical_key, modifiers),
            Event::Copy => return Some(Effect::Copy.into()),
            _ => return None,
        };
        Some(match key {
            Space | Escape | ArrowUp | ArrowDown | ArrowLeft | ArrowRight if has_focus => return None,
            Key::C => Self::NextLayout,
            Key::R => Self::ToggleCrop,
            Key::F => Self::Fit,
            Key::Z => Self::ActualSize,
            Key::Plus | Key::Equals => Self::Zoom(ZOOM_STEP),
            Key::Minus => Self::Zoom(1.0 / ZOOM_STEP),
            Space => Self::TogglePause,
            Key::E => Self::ToggleEveryFrame,
            Key::I => Self::TogglePanel(Panel::Stages),
            Key::Questionmark | Key::F1 => Self::ToggleHelp,
            Escape => Self::Escape,
            ArrowUp => Effect::Step(-1).into(),
            ArrowDown => Effect::Step(1).into(),
            ArrowLeft => Effect::Sideways(-1).into(),
            ArrowRight => Effect::Sideways(1).into(),
            Key::Home => Transport::Seek(i64::MIN).into(),
            Key::Comma => Transport::PreviousFrame.into(),
            Key::Period => Transport::NextFrame.into(),
            Key::L => Transport::ToggleLoop.into(),
            Key::O if modifiers.shift => Effect::Ask(Question::InputFolder).into(),
            Key::O => Effect::Ask(Question::Files).into(),
            Key::S if modifiers.shift => Effect::Ask(Question::OutputName).into(),
            Key::S => Effect::Save.into(),
            Key::Enter if modifiers.command => Effect::Upscale.into(),
            Key::Paste => Effect::Paste.into(),
            Key::T => Effect::TimeVariants.into(),
            Key::F11 => Effect::ToggleFullScreen.into(),
            Key::Q => Effect::Quit.into(),
            // On some keyboards the digits need Shift, so their place counts too.
            _ => match [Some(*key), *physical_key]
                .into_iter()
                .flatten()
                .find_map(|key| key.name().parse().ok())?
            {
                0 => Self::UseVariant(RIGHT, None),
                stage => {
                    Self::UseVariant(RIGHT, Some(Variant::all().find(|variant| variant.stage() == stage)?))
                }
            },
        })
    }
}

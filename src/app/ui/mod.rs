//! The controls. Simple ones change the [`State`] themselves, and the rest report [`Action`]s.

mod catalogue;
mod compare;
mod crop;
mod fonts;
mod inspector;
mod look;
mod models;
mod notices;
mod options;
mod pages;
mod picture;
mod questions;
mod queue;
mod sidebar;
mod size;
mod slider;
mod stages;
mod toolbar;
mod transport;
mod widgets;
mod words;

use egui::{Frame, Margin, Ui, UiBuilder, UiStackInfo};

pub(super) use inspector::Inspector;
pub(super) use look::{Look, icon_pixels};
pub(super) use words::{advised, name_of, pixels};

use super::action::Action;
use super::comparison::Comparison;
use super::devices::DeviceOffer;
use super::engine::Engine;
use super::estimate::Estimate;
use super::feed::Feed;
use super::preview::Preview;
use super::state::{Panel, State};
use super::thumbnails::Thumbnails;
use super::worklist::{Entry, Worklist};

/// What the controls show, but do not change.
pub(super) struct Status<'a> {
    pub preview: &'a Preview,
    pub feed: &'a Feed,
    pub worklist: &'a Worklist,
    pub comparison: &'a Comparison,
    pub estimate: &'a Estimate,
    pub presets: &'a [String],
    pub devices: &'a [DeviceOffer],
    /// Whether the side panel shows the selection's own choices.
    pub has_own_choices: bool,
    pub engine: &'a Engine,
    pub look: &'a Look,
    pub max_pixels: u64,
    pub is_live: bool,
    /// Loading, searching or copying.
    pub is_working: bool,
    pub invites: bool,
}

impl Status<'_> {
    fn chosen_entry(&self) -> Option<&Entry> {
        self.worklist.of_path(self.feed.wanted.as_ref()?)
    }

    /// Tells whether the choices on show are for any pictures, and for any videos.
    fn kinds(&self, state: &State) -> (bool, bool) {
        let is_meant =
            |entry: &&Entry| if self.has_own_choices { entry.is_selected } else { entry.own.is_none() };
        let has = |is_video| {
            state.is_video == is_video
                || self.worklist.entries.iter().filter(is_meant).any(|entry| entry.input.is_video == is_video)
        };
        (has(false), has(true))
    }
}

pub(super) fn has_modal(state: &State, worklist: &Worklist) -> bool {
    state.shows_catalogue || questions::is_any_open(state, worklist)
}

pub(super) fn show(
    ui: &mut Ui,
    state: &mut State,
    status: &Status,
    thumbnails: &mut Thumbnails,
    actions: &mut Vec<Action>,
) {
    // The picture's shader fills the panels. egui must still know their colour, to fade what scrolls.
    let filled = UiStackInfo::default().with_frame(Frame::new().fill(ui.visuals().panel_fill));
    let (ui, plain) = (&mut ui.new_child(UiBuilder::new().ui_stack_info(filled)), Frame::new());
    let bar = plain.inner_margin(Margin::symmetric(10, 8));
    let side = |panel: egui::Panel, width| panel.exact_size(width).resizable(false).frame(plain);
    side(egui::Panel::left("sidebar"), 280.0).show(ui, |ui| sidebar::show(ui, state, status, actions));
    egui::Panel::top("toolbar").frame(bar).show(ui, |ui| toolbar::show(ui, state, status, actions));
    if let Some(panel) = state.panel.filter(|_| state.compared().is_none()) {
        side(egui::Panel::right("panel"), 272.0).show(ui, |ui| match panel {
            Panel::Queue => queue::show(ui, status, thumbnails, actions),
            Panel::Stages => stages::show(ui, state, status, actions),
        });
    }
    let below = egui::Panel::bottom("below").frame(bar).resizable(false);
    match (&status.feed.player, status.feed.pages()) {
        _ if state.is_cropping() => _ = below.show(ui, |ui| crop::bar(ui, state, actions)),
        (Some(player), _) if state.tool.is_none() && player.about.is_some() => {
            below.show(ui, |ui| transport::show(ui, state, status, player, actions));
        }
        (_, Some(pages)) => _ = below.show(ui, |ui| pages::show(ui, pages, actions)),
        _ => {}
    }
    egui::CentralPanel::no_frame().show(ui, |ui| {
        match state.compared() {
            Some(_) => compare::show(ui, state, status, actions),
            None => picture::show(ui, state, status, actions),
        }
        notices::show(ui, state, status, actions);
    });
    catalogue::show(ui.ctx(), state, actions);
    questions::show(ui.ctx(), state, status.worklist, actions);
}

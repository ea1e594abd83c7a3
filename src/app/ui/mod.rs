//! The controls. Simple ones change the [`State`] themselves, and the rest report [`Action`]s.

mod fonts;
mod inspector;
mod look;
mod models;
mod notices;
mod picture;
mod questions;
mod queue;
mod sidebar;
mod size;
mod stages;
mod toolbar;
mod transport;
mod widgets;
mod words;

use egui::{Frame, Margin, Ui, UiBuilder, UiStackInfo};

pub(super) use inspector::Inspector;
pub(super) use look::{Look, icon_pixels};
pub(super) use models::crop_size;
pub(super) use words::{advised, counted, name_of};

use super::action::Action;
use super::engine::Engine;
use super::feed::Feed;
use super::preview::Preview;
use super::sheet::Sheet;
use super::state::{Panel, State};
use super::thumbnails::Thumbnails;
use super::worklist::{Entry, Worklist};

/// What the controls show, but do not change.
pub(super) struct Status<'a> {
    pub preview: &'a Preview,
    pub feed: &'a Feed,
    pub worklist: &'a Worklist,
    pub sheet: Option<&'a Sheet>,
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
}

pub(super) fn has_modal(state: &State, worklist: &Worklist) -> bool {
    state.models_tab.is_some() || questions::is_any_open(state, worklist)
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
    if let Some(panel) = state.panel {
        side(egui::Panel::right("panel"), 272.0).show(ui, |ui| match panel {
            Panel::Queue => queue::show(ui, status, thumbnails, actions),
            Panel::Stages => stages::show(ui, state, status, actions),
        });
    }
    if let Some(player) = &status.feed.player {
        egui::Panel::bottom("transport")
            .frame(bar)
            .show(ui, |ui| transport::show(ui, state, status, player, actions));
    }
    egui::CentralPanel::no_frame().show(ui, |ui| {
        let pixels = |point: egui::Pos2| (point * ui.pixels_per_point()).round();
        state.view.area = egui::Rect::from_min_max(pixels(ui.max_rect().min), pixels(ui.max_rect().max));
        picture::show(ui, state, status, actions);
        notices::show(ui, state, status, actions);
    });
    models::sheet(ui.ctx(), state, status, actions);
    questions::show(ui.ctx(), state, status.worklist, actions);
}

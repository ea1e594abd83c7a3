//! The bar along the top.

use egui::Ui;
use egui_phosphor::regular as symbols;

use super::Status;
use super::widgets::{explained, icon, icon_button, icon_toggle, named, segments, toggle};
use crate::app::action::{Action, Effect};
use crate::app::language::Hinted;
use crate::app::preview::Layout;
use crate::app::settings::Theme;
use crate::app::state::{Panel, State};

/// The buttons on the right take this much room.
const RIGHT_WIDTH: f32 = 288.0;

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        for (layout, symbol, name) in [
            (Layout::Split, symbols::SQUARE_SPLIT_HORIZONTAL, t!("layout.split")),
            (Layout::SideBySide, symbols::COLUMNS, t!("layout.side-by-side")),
            (Layout::Difference, symbols::CIRCLE_HALF, t!("layout.difference")),
        ] {
            if icon_toggle(ui, symbol, name, state.view.shown_layout() == Some(layout)).clicked() {
                actions.extend([Action::UseTool(None), Action::SetLayout(layout)]);
            }
        }
        let is_on = state.is_cropping() || state.marks.crop.is_some();
        let crop = ui.add_enabled_ui(status.chosen_entry().is_some(), |ui| {
            icon_toggle(ui, symbols::CROP, t!("crop"), is_on)
        });
        actions.extend(crop.inner.clicked().then_some(Action::ToggleCrop));
        ui.add_space(4.0);
        let magnified = state.view.zoom() / state.actual_zoom();
        let is_actual = if state.view.is_fitted() { Some(false) } else { (magnified == 1.0).then_some(true) };
        let zooms = [(false, hinted!("zoom-fit")), (true, hinted!("zoom-actual"))];
        actions.extend(
            segments(ui, 92.0, is_actual, &zooms)
                .map(|is_actual| if is_actual { Action::ActualSize } else { Action::Fit }),
        );
        if status.preview.picture_size().is_some() {
            ui.weak(format!("{:.0}%", 100.0 * magnified)).on_hover_text(t!("zoom-how"));
        }
        ui.add_space((ui.available_width() - RIGHT_WIDTH).max(0.0));
        right(ui, state, status, actions);
    });
}

fn right(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    if icon_button(ui, symbols::COPY, t!("copy")).clicked() {
        actions.push(Effect::Copy.into());
    }
    let (symbol, name, other) = if ui.visuals().dark_mode {
        (symbols::SUN, t!("theme.light"), Theme::Light)
    } else {
        (symbols::MOON, t!("theme.dark"), Theme::Dark)
    };
    if icon_button(ui, symbol, name).clicked() {
        state.settings.theme = Some(other);
        ui.ctx().request_repaint();
    }
    if icon_toggle(ui, symbols::KEYBOARD, t!("keys.show"), state.shows_help).clicked() {
        actions.push(Action::ToggleHelp);
    }
    ui.add_space(10.0);
    let queue =
        if status.worklist.active_count() > 0 { symbols::HOURGLASS_MEDIUM } else { symbols::LIST_BULLETS };
    for (panel, symbol, Hinted { text: name, hint }) in
        [(Panel::Queue, queue, hinted!("queue")), (Panel::Stages, symbols::GAUGE, hinted!("stages"))]
    {
        let button =
            toggle(ui, (icon(symbol), name), state.panel == Some(panel) && state.compared().is_none(), 90.0);
        if explained(named(button, name), hint).clicked() {
            actions.push(Action::TogglePanel(panel));
        }
    }
}

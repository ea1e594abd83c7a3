//! The bar along the top.

use egui::Ui;
use egui_phosphor::regular as symbols;

use super::Status;
use super::widgets::{icon, icon_button, icon_toggle, named, segments, toggle};
use crate::app::action::{Action, Effect};
use crate::app::preview::Layout;
use crate::app::settings::Theme;
use crate::app::state::{Panel, State};

/// Of the buttons on the right.
const RIGHT_WIDTH: f32 = 298.0;

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        for (layout, symbol, name) in [
            (Layout::Split, symbols::SQUARE_SPLIT_HORIZONTAL, "Split (C)"),
            (Layout::SideBySide, symbols::COLUMNS, "Side by side (C)"),
            (Layout::Difference, symbols::CIRCLE_HALF, "Difference (C)"),
        ] {
            if icon_toggle(ui, symbol, name, state.view.layout == layout).clicked() {
                actions.push(Action::SetLayout(layout));
            }
        }
        ui.add_space(8.0);
        let magnified = state.view.zoom() / state.actual_zoom();
        let is_actual = if state.view.is_fitted() { Some(false) } else { (magnified == 1.0).then_some(true) };
        let zooms = [
            (false, "Fit", "The whole picture (F)"),
            (true, "1:1", "Each of the result's pixels is one of the screen's (Z)"),
        ];
        actions.extend(
            segments(ui, 92.0, is_actual, &zooms)
                .map(|is_actual| if is_actual { Action::ActualSize } else { Action::Fit }),
        );
        if status.preview.picture_size().is_some() {
            ui.weak(format!("{:.0}%", 100.0 * magnified)).on_hover_text("The wheel zooms, and dragging pans");
        }
        ui.add_space((ui.available_width() - RIGHT_WIDTH).max(0.0));
        right(ui, state, status, actions);
    });
}

fn right(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    if icon_button(ui, symbols::COPY, "Copy the result (Ctrl+C)").clicked() {
        actions.push(Effect::Copy.into());
    }
    let (symbol, name, other) = if ui.visuals().dark_mode {
        (symbols::SUN, "Light theme", Theme::Light)
    } else {
        (symbols::MOON, "Dark theme", Theme::Dark)
    };
    if icon_button(ui, symbol, name).clicked() {
        state.settings.theme = Some(other);
        ui.ctx().request_repaint();
    }
    if icon_toggle(ui, symbols::KEYBOARD, "Keys (?)", state.shows_help).clicked() {
        actions.push(Action::ToggleHelp);
    }
    ui.add_space(10.0);
    let queue =
        if status.worklist.active_count() > 0 { symbols::HOURGLASS_MEDIUM } else { symbols::LIST_BULLETS };
    for (panel, symbol, name, hint) in [
        (Panel::Queue, queue, "Queue", "The files, and how far they are"),
        (
            Panel::Stages,
            symbols::GAUGE,
            "Stages",
            "The GPU programs that can run a model, and their times (I)",
        ),
    ] {
        let button = toggle(ui, (icon(symbol), name), state.panel == Some(panel), 90.0);
        if named(button, name).on_hover_text(hint).clicked() {
            actions.push(Action::TogglePanel(panel));
        }
    }
}

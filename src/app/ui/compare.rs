//! The picture under several models, in tiles that pan and zoom together.

use std::path::{Path, PathBuf};

use egui::{Align, Layout, Rect, RichText, Sense, Stroke, StrokeKind, Ui, UiBuilder, WidgetType, vec2};
use egui_phosphor::regular as symbols;

use super::look::{RADIUS, palette};
use super::widgets::{checkbox, described, explained, icon_button, line, note, show_focus, strong};
use super::words::milliseconds;
use super::{Status, picture};
use crate::app::action::Action;
use crate::app::comparison::Tile;
use crate::app::language::Hinted;
use crate::app::preview::RIGHT;
use crate::app::state::{State, Tool};

const HEADER: f32 = 40.0;
const CAPTION: f32 = 26.0;
const GAP: f32 = 6.0;

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    state.tile_corners.clear();
    let (top, room) =
        ui.max_rect().shrink2(vec2(GAP, 0.0)).split_top_bottom_at_y(ui.max_rect().top() + HEADER);
    let keys = state.compared().unwrap_or_default().to_vec();
    let layout = Layout::right_to_left(Align::Center);
    header(&mut ui.new_child(UiBuilder::new().max_rect(top).layout(layout)), &keys, state, status, actions);

    let cell_of = |columns: usize| room.size() / vec2(columns as f32, keys.len().div_ceil(columns) as f32);
    let columns = (1..=keys.len()).max_by_key(|&columns| cell_of(columns).min_elem() as u32).unwrap_or(1);
    let in_use = state.recipe(RIGHT).map(|recipe| recipe.route.models.name());
    for (index, key) in keys.iter().enumerate() {
        let corner = room.min + cell_of(columns) * vec2((index % columns) as f32, (index / columns) as f32);
        let cell =
            Rect::from_min_size(corner, cell_of(columns) - vec2(0.0, GAP)).shrink2(vec2(GAP / 2.0, 0.0));
        let is_chosen = *key == state.choices.model.0 || key.to_str() == in_use.as_deref();
        tile(ui, cell, key, is_chosen, state, status, actions);
    }
}

fn header(ui: &mut Ui, keys: &[PathBuf], state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    actions.extend(icon_button(ui, symbols::X, t!("close")).clicked().then_some(Action::UseTool(None)));
    state.shows_catalogue |= explained(ui.button(t!("catalogue")), t!("catalogue.hint")).clicked();
    let button = explained(ui.button(t!("compare-which")), t!("compare-which.hint"));
    egui::Popup::menu(&button).close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside).show(|ui| {
        egui::ScrollArea::vertical().max_height(400.0).show(ui, |ui| {
            for offer in state.menu.offers.iter().filter(|offer| offer.key != Path::new("auto")) {
                let (words, is_shown) =
                    (Hinted { text: &offer.name, hint: &offer.purpose }, keys.contains(&offer.key));
                if let Some(is_shown) =
                    ui.add_enabled_ui(!is_shown || keys.len() > 1, |ui| checkbox(ui, words, is_shown)).inner
                {
                    let others = keys.iter().filter(|&key| *key != offer.key);
                    let keys = others.chain(is_shown.then_some(&offer.key)).cloned().collect();
                    actions.push(Action::UseTool(Some(Tool::Compare(keys))));
                }
            }
        });
    });
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.add_space(4.0);
        match status.comparison.is_too_far_out() {
            true => line(ui, RichText::new(t!("zoom-in")).color(palette(ui).warning)),
            false => line(ui, RichText::new(t!("compare-how")).weak()),
        }
    });
}

fn tile(
    ui: &mut Ui,
    cell: Rect,
    key: &Path,
    is_chosen: bool,
    state: &mut State,
    status: &Status,
    actions: &mut Vec<Action>,
) {
    let Some(offer) = state.menu.get(key) else { return };
    let (frame, caption) = cell.split_top_bottom_at_y(cell.bottom() - CAPTION);
    let response = ui.interact(cell, egui::Id::new(key), Sense::click_and_drag());
    let response =
        described(response, WidgetType::Button, &t!("choose-named", name = &offer.name), Some(is_chosen));
    let (colours, density) = (palette(ui), ui.pixels_per_point());
    // Every tile is the same view, moved from the corner of the room.
    let (corner, shift) = (ui.max_rect().min * density, frame.min - ui.max_rect().min);
    state.view.area = Rect::from_min_size(corner.round(), (frame.size() * density).round());
    picture::pan_and_zoom(ui, &response, shift, actions);

    state.tile_corners.push((key.into(), (frame.min * density).round()));

    let remark = match status.comparison.tiles.get(key) {
        Some(Ok(Tile { time: Some(time), .. })) => note(milliseconds(time.as_secs_f64() * 1e3)),
        Some(Err(error)) => note(error.to_string()).color(colours.bad),
        _ if status.comparison.is_too_far_out() => note(""),
        _ => note(t!("working")),
    };

    let corners = egui::CornerRadius { nw: 0, ne: 0, sw: RADIUS, se: RADIUS };
    let fill = if is_chosen {
        colours.tint
    } else if response.hovered() {
        colours.hovered
    } else {
        colours.raised
    };
    ui.painter().rect_filled(caption, corners, fill);
    if is_chosen {
        ui.painter().rect_stroke(cell, corners, Stroke::new(2.0, colours.accent), StrokeKind::Outside);
    }
    let mut inside = ui.new_child(
        UiBuilder::new()
            .max_rect(caption.shrink2(vec2(8.0, 0.0)))
            .layout(Layout::left_to_right(Align::Center)),
    );
    inside
        .allocate_ui(vec2(0.65 * caption.width(), CAPTION), |ui| line(ui, strong(&offer.name)))
        .inner
        .on_hover_text(&offer.purpose);
    inside.with_layout(Layout::right_to_left(Align::Center), |ui| {
        line(ui, remark).on_hover_text(t!("compare-time"))
    });
    show_focus(ui, &response);
    if response.clicked() {
        state.choices.model.0 = key.into();
        actions.push(Action::UseTool(None));
    }
}

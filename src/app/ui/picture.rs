//! What lies over the picture itself: the mouse, the divider and the sides' names.

use egui::{
    Align2, Color32, CursorIcon, FontId, Rect, Response, Sense, Stroke, Ui, Vec2, WidgetType, pos2, vec2,
};

use super::fonts::icons;
use super::look::SCRIM;
use super::slider::adjusted;
use super::widgets::{close_at_click_by_name, described, explained, show_focus};
use super::{Status, crop, models};
use crate::app::action::Action;
use crate::app::preview::{DIFFERENCE_GAIN, LEFT, Layout, RIGHT};
use crate::app::state::{Panel, State};

const GAP: f32 = 12.0;

/// Lets the mouse pan and zoom over `picture`, which shows the view moved by `shift`.
pub(super) fn pan_and_zoom(ui: &Ui, picture: &Response, shift: Vec2, actions: &mut Vec<Action>) {
    if picture.drag_delta() != Vec2::ZERO {
        actions.push(Action::Pan(picture.drag_delta() * ui.pixels_per_point()));
    }
    zoom(ui, picture, shift, actions);
}

fn zoom(ui: &Ui, picture: &Response, shift: Vec2, actions: &mut Vec<Action>) {
    let factor = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 200.0).exp());
    if let Some(cursor) =
        ui.input(|input| input.pointer.latest_pos()).filter(|_| picture.contains_pointer() && factor != 1.0)
    {
        actions.push(Action::ZoomAbout((cursor - shift) * ui.pixels_per_point(), factor));
    }
}

pub(super) fn show(ui: &Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let (area, density) = (ui.max_rect(), ui.pixels_per_point());
    // A crop's corners need room around the picture.
    state.view.margin = if state.is_cropping() { 2.0 * GAP * density } else { 0.0 };
    state.view.area = Rect::from_min_max((area.min * density).round(), (area.max * density).round());
    let picture =
        described(ui.interact(area, "picture".into(), Sense::DRAG), WidgetType::Image, t!("picture"), None);
    match state.is_cropping() && picture.dragged_by(egui::PointerButton::Primary) {
        true => zoom(ui, &picture, Vec2::ZERO, actions),
        false => pan_and_zoom(ui, &picture, Vec2::ZERO, actions),
    }
    crop::overlay(ui, &picture, state, actions);
    let Some(names) = names(state, status).filter(|_| !state.is_cropping()) else { return };
    let (x, top) = (state.view.divider() / density, area.top() + GAP);
    if state.view.layout == Layout::Difference {
        let text =
            t!("difference-between", gain = DIFFERENCE_GAIN, left = &names[LEFT], right = &names[RIGHT]);
        tag(ui, pos2(x, top), Align2::CENTER_TOP, &text, area.width() - GAP, 0.0);
        return;
    }
    let widest = area.width() / 2.0 - 2.0 * GAP;
    tag(ui, area.right_top() + vec2(-GAP, GAP), Align2::RIGHT_TOP, &names[RIGHT], widest, 0.0);
    let reference = tag(ui, pos2(area.left() + GAP, top), Align2::LEFT_TOP, &names[LEFT], widest, 16.0);
    reference_menu(ui, reference, state);
    ui.painter().vline(x, area.y_range(), Stroke::new(2.0, Color32::WHITE));
    if state.view.layout == Layout::Split {
        let grip = Rect::from_x_y_ranges(x - 14.0..=x + 14.0, reference.bottom()..=area.bottom());
        let grip = ui
            .interact(grip, "divider".into(), Sense::DRAG)
            .on_hover_and_drag_cursor(CursorIcon::ResizeHorizontal);
        actions.extend(grip.interact_pointer_pos().map(|cursor| Action::MoveDivider(cursor.x * density)));
        let percent = f64::from(100.0 * (x - area.left()) / area.width()).round();
        let wanted = adjusted(&grip, t!("divider"), percent, 0.0..=100.0, 5.0);
        actions.extend(wanted.map(|percent| {
            Action::MoveDivider((area.left() + area.width() * percent as f32 / 100.0) * density)
        }));
        let centre = pos2(x, area.center().y);
        ui.painter().circle_filled(centre, 14.0, Color32::WHITE);
        for direction in [-1.0, 1.0] {
            let arrow = [vec2(4.0 * direction, -4.5), vec2(8.5 * direction, 0.0), vec2(4.0 * direction, 4.5)];
            ui.painter()
                .line(arrow.map(|corner| centre + corner).into(), Stroke::new(1.8, Color32::from_gray(40)));
        }
    }
}

/// Each side's model, with its variant for those who look at stages.
fn names(state: &State, status: &Status) -> Option<[String; 2]> {
    status.preview.picture_size()?;
    let name = |side: usize| {
        let recipe = state.recipe(side)?;
        let used = status.preview.layers[side].as_ref().and_then(|layer| layer.variant);
        let variant = recipe
            .variant
            .or(used.filter(|_| state.panel == Some(Panel::Stages) && !recipe.route.passes.is_empty()));
        Some(variant.map_or(recipe.route.name(), |variant| format!("{} · {variant}", recipe.route.name())))
    };
    Some([LEFT, RIGHT].map(|side| name(side).unwrap_or(t!("loading").into())))
}

fn reference_menu(ui: &Ui, tag: Rect, state: &mut State) {
    let caret = tag.right_center() - vec2(14.0, 0.0);
    let symbol = egui_phosphor::regular::CARET_DOWN;
    ui.painter().text(caret, Align2::CENTER_CENTER, symbol, icons(13.0), Color32::WHITE);
    let response = ui.interact(tag, "reference".into(), Sense::click());
    let response = described(response, WidgetType::ComboBox, t!("reference"), None);
    show_focus(ui, &response);
    egui::Popup::menu(&explained(response, t!("reference.hint"))).show(|ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        let chosen = egui::ScrollArea::vertical()
            .max_height(400.0)
            .show(ui, |ui| models::list(ui, &state.menu, Some(&state.reference)));
        close_at_click_by_name(ui);
        chosen.inner.into_iter().for_each(|key| state.reference = key);
    });
}

/// Draws a label over the picture, with `spare` room after its text.
fn tag(ui: &Ui, at: egui::Pos2, anchor: Align2, text: &str, widest: f32, spare: f32) -> Rect {
    let padding = vec2(10.0, 5.0);
    let mut job =
        egui::text::LayoutJob::simple_singleline(text.into(), FontId::proportional(13.0), Color32::WHITE);
    job.wrap = egui::text::TextWrapping::truncate_at_width((widest - 2.0 * padding.x - spare).max(20.0));
    let (name, text) = (text, ui.painter().layout_job(job));
    let rect = anchor.anchor_size(at, text.size() + 2.0 * padding + vec2(spare, 0.0));
    described(
        ui.interact(rect, egui::Id::new(("tag", anchor)), Sense::hover()),
        WidgetType::Label,
        name,
        None,
    );
    ui.painter().rect_filled(rect, 6.0, SCRIM);
    ui.painter().galley(rect.min + padding, text, Color32::WHITE);
    rect
}

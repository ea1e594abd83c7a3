//! What lies over the picture itself: the mouse, the divider and the sides' names.

use egui::{Align2, Color32, CursorIcon, Event, FontId, Rect, Sense, Stroke, Ui, pos2, vec2};

use super::{GAP, Status, card};
use crate::app::scene::DIFFERENCE_GAIN;
use crate::app::state::{Action, LEFT, RIGHT, Source, State};
use crate::app::view::Layout;

pub(super) fn show(ui: &Ui, state: &State, status: &Status, actions: &mut Vec<Action>) {
    let (area, density) = (ui.max_rect(), ui.pixels_per_point());
    let picture = ui.interact(area, "picture".into(), Sense::DRAG);
    if picture.drag_delta() != egui::Vec2::ZERO {
        actions.push(Action::Pan(picture.drag_delta() * density));
    }
    let factor = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 200.0).exp());
    if let Some(cursor) =
        ui.input(|input| input.pointer.latest_pos()).filter(|_| picture.contains_pointer() && factor != 1.0)
    {
        actions.push(Action::ZoomAbout(cursor * density, factor));
    }
    if status.stage.picture_size().is_none() {
        let hint = "Drop a picture here, or press O";
        ui.painter().text(
            area.center(),
            Align2::CENTER_CENTER,
            hint,
            FontId::proportional(18.0),
            Color32::GRAY,
        );
        return;
    }

    let name = |side: usize| match (state.sides[side], &status.stage.layers[side]) {
        (Source::Model(index, None), Some(layer)) => {
            format!("{} · {}", state.models[index].label(), layer.variant)
        }
        (source, _) => state.label(source),
    };
    let (x, top) = (state.view.divider() / density, area.top() + GAP);
    if state.view.layout == Layout::Difference {
        return tag(
            ui,
            pos2(x, top),
            Align2::CENTER_TOP,
            format!("{DIFFERENCE_GAIN} × the difference between {} and {}", name(LEFT), name(RIGHT)),
        );
    }
    tag(ui, pos2(x - GAP, top), Align2::RIGHT_TOP, name(LEFT));
    tag(ui, pos2(x + GAP, top), Align2::LEFT_TOP, name(RIGHT));
    ui.painter().vline(x, area.y_range(), Stroke::new(2.0, Color32::WHITE));
    if state.view.layout == Layout::Split {
        let grip = Rect::from_x_y_ranges(x - 14.0..=x + 14.0, area.y_range());
        let grip = ui
            .interact(grip, "divider".into(), Sense::DRAG)
            .on_hover_and_drag_cursor(CursorIcon::ResizeHorizontal);
        // In a slow frame the mouse may have moved on since it let go.
        let release = |event: &Event| {
            if let Event::PointerButton { pos, pressed: false, .. } = event { Some(*pos) } else { None }
        };
        let cursor = grip
            .interact_pointer_pos()
            .map(|latest| ui.input(|input| input.events.iter().find_map(release)).unwrap_or(latest));
        actions.extend(cursor.map(|cursor| Action::MoveDivider(cursor.x * density)));
        let centre = pos2(x, area.center().y);
        ui.painter().circle_filled(centre, 14.0, Color32::WHITE);
        for direction in [-1.0, 1.0] {
            let arrow = [vec2(4.0 * direction, -4.5), vec2(8.5 * direction, 0.0), vec2(4.0 * direction, 4.5)];
            ui.painter()
                .line(arrow.map(|corner| centre + corner).into(), Stroke::new(1.8, Color32::from_gray(40)));
        }
    }
}

fn tag(ui: &Ui, at: egui::Pos2, anchor: Align2, text: String) {
    let padding = vec2(10.0, 5.0);
    let text = ui.painter().layout_no_wrap(text, FontId::proportional(14.0), Color32::WHITE);
    let rect = anchor.anchor_size(at, text.size() + 2.0 * padding);
    ui.painter().rect_filled(rect, 6.0, card().fill);
    ui.painter().galley(rect.min + padding, text, Color32::WHITE);
}

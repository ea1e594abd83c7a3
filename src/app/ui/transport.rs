//! The bar under a clip: playing, seeking, and marking an excerpt.

use egui::{Align, Color32, Layout, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};
use egui_phosphor::regular as symbols;

use super::Status;
use super::look::palette;
use super::widgets::{bar, icon_button, icon_toggle, line, named, note};
use super::words::clock;
use crate::app::action::{Action, Effect};
use crate::app::feed::{Player, Transport};
use crate::app::state::State;
use crate::app::worklist::Marks;

/// A mark's unit, in the player's.
const MILLISECOND: i64 = 1000;

pub(super) fn show(ui: &mut Ui, state: &State, status: &Status, player: &Player, actions: &mut Vec<Action>) {
    if let Some(rest) = player.rest() {
        ui.ctx().request_repaint_after(rest);
    }
    let (span, marks) = (player.span(), status.chosen_entry().map(|entry| entry.input.marks));
    ui.spacing_mut().item_spacing = vec2(2.0, 2.0);
    // Above the buttons and in one scope, so that they keep their places and their ids.
    ui.vertical(|ui| {
        let (Some([start, end]), marks) = (span, marks.unwrap_or_default()) else { return };
        if marks != Marks::default() {
            excerpt(ui, ends(marks, end - start), actions);
        }
        let time = timeline(ui, player.position, [start, end], marks);
        actions.extend(time.map(|time| Transport::Seek(time).into()));
    });
    ui.horizontal(|ui| {
        let (symbol, name) =
            if state.is_paused { (symbols::PLAY, "Play (Space)") } else { (symbols::PAUSE, "Pause (Space)") };
        for (symbol, name, is_enabled, is_on, action) in [
            (symbol, name, true, false, Action::TogglePause),
            (
                symbols::CARET_LEFT,
                "Previous frame (,)",
                span.is_some(),
                false,
                Transport::PreviousFrame.into(),
            ),
            (symbols::CARET_RIGHT, "Next frame (.)", true, false, Transport::NextFrame.into()),
            (
                symbols::REPEAT,
                "Loop (L)",
                span.is_some(),
                player.loops && span.is_some(),
                Transport::ToggleLoop.into(),
            ),
        ] {
            if ui.add_enabled_ui(is_enabled, |ui| icon_toggle(ui, symbol, name, is_on)).inner.clicked() {
                actions.push(action);
            }
        }
        ui.add_space(6.0);
        let time = span.map_or(clock(player.position), |[start, end]| {
            format!("{} / {}", clock(player.position - start), clock(end - start))
        });
        ui.label(RichText::new(time).size(12.0));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if let Some((span, marks)) = span.zip(marks) {
                actions.extend(marking(ui, player, span, marks).map(|marks| Effect::Mark(marks).into()));
            }
            if player.dropped > 0 && ui.available_width() > 90.0 {
                ui.add_space(8.0);
                ui.label(note(format!("{} dropped", player.dropped)))
                    .on_hover_text("Frames that the preview had no time for. All are saved");
            }
        });
    });
}

fn excerpt(ui: &mut Ui, [from, to]: [i64; 2], actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        ui.add_space(6.0);
        let text = format!("Excerpt from {} to {}", clock(from), clock(to));
        line(ui, RichText::new(text).size(12.0).color(palette(ui).accent_text));
        if icon_button(ui, symbols::X, "Save the whole clip").clicked() {
            actions.push(Effect::Mark(Marks::default()).into());
        }
    });
}

/// From the clip's start.
fn ends(marks: Marks, length: i64) -> [i64; 2] {
    [(marks.start, 0), (marks.end, length)]
        .map(|(mark, unmarked)| mark.map_or(unmarked, |mark| mark as i64 * MILLISECOND))
}

/// The frame on show is inside the excerpt, at either end. A mark that is passed by the other is dropped.
fn marking(ui: &mut Ui, player: &Player, [zero, _]: [i64; 2], marks: Marks) -> Option<Marks> {
    let [start, end] =
        [player.position, player.end_time()].map(|time| ((time - zero).max(0) / MILLISECOND) as u64);
    ui.spacing_mut().item_spacing.x = 4.0;
    let is_narrow = ui.available_width() < 170.0;
    let mut button = |symbol, text, hint| {
        if is_narrow { icon_button(ui, symbol, text) } else { ui.button(text) }.on_hover_text(hint).clicked()
    };
    let ended = button(symbols::ARROW_LINE_RIGHT, "End here", "Save only up to this frame");
    let started = button(symbols::ARROW_LINE_LEFT, "Start here", "Save only from this frame on");
    match (started, ended) {
        (true, _) => Some(Marks { start: Some(start), end: marks.end.filter(|&mark| mark > start + 1) }),
        (_, true) => Some(Marks { start: marks.start.filter(|&mark| mark + 1 < end), end: Some(end) }),
        _ => None,
    }
}

/// Returns the time that the mouse asks for.
fn timeline(ui: &mut Ui, position: i64, [start, end]: [i64; 2], marks: Marks) -> Option<i64> {
    // It takes no focus, since the arrow keys seek anyway.
    let (rect, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), 20.0), Sense::CLICK | Sense::DRAG);
    let rail = Rect::from_center_size(rect.center(), vec2(rect.width() - 14.0, 4.0));
    let length = (end - start).max(1);
    let colours = palette(ui);
    let x_of = |time: i64| rail.left() + rail.width() * (time as f64 / length as f64).clamp(0.0, 1.0) as f32;
    if marks == Marks::default() {
        bar(ui, rail, (x_of(position - start) - rail.left()) / rail.width());
    } else {
        let [from, to] = ends(marks, length).map(x_of);
        bar(ui, rail, 0.0);
        let excerpt = Rect::from_x_y_ranges(from..=to.max(from + 2.0), rect.y_range().shrink(3.0));
        let (fill, outline) = (colours.accent.gamma_multiply(0.45), Stroke::new(1.5, colours.accent));
        ui.painter().rect(excerpt, 3.0, fill, outline, egui::StrokeKind::Inside);
    }
    let knob = pos2(x_of(position - start), rect.center().y);
    ui.painter().circle(knob, 6.0, Color32::WHITE, Stroke::new(2.0, colours.accent));
    let has_moved =
        response.drag_delta().x != 0.0 || response.clicked() || ui.input(|input| input.pointer.any_pressed());
    let cursor = named(response, "Timeline").interact_pointer_pos().filter(|_| has_moved)?;
    Some(start + (f64::from((cursor.x - rail.left()) / rail.width()) * length as f64) as i64)
}

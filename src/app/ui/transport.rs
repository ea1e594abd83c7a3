//! The bar under a clip: playing, seeking, and marking an excerpt.

use egui::{Align, Color32, Layout, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};
use egui_phosphor::regular as symbols;

use super::Status;
use super::look::palette;
use super::slider::{adjusted, rail};
use super::widgets::{bar, explained, icon_button, icon_toggle, line, note};
use super::words::clock;
use crate::app::action::{Action, Effect};
use crate::app::feed::{Player, Transport};
use crate::app::language::Hinted;
use crate::app::state::State;
use crate::app::worklist::Marks;
use crate::video::SECOND;

pub(super) fn show(
    ui: &mut Ui,
    state: &mut State,
    status: &Status,
    player: &Player,
    actions: &mut Vec<Action>,
) {
    if let Some(rest) = player.rest() {
        ui.ctx().request_repaint_after(rest);
    }
    let (span, marks) = (player.span(), status.chosen_entry().map(|entry| entry.input.marks));
    ui.spacing_mut().item_spacing = vec2(2.0, 2.0);
    // Above the buttons and in one scope, so that they keep their places and their ids.
    ui.vertical(|ui| {
        let (Some([start, end]), marks) = (span, marks.unwrap_or_default()) else { return };
        if marks.is_excerpt() {
            excerpt(ui, marks, end - start, actions);
        }
        let time = timeline(ui, player.position, [start, end], marks);
        actions.extend(time.map(|time| Transport::Seek(time).into()));
    });
    ui.horizontal(|ui| {
        let (symbol, name) =
            if state.is_paused { (symbols::PLAY, t!("play")) } else { (symbols::PAUSE, t!("pause")) };
        for (symbol, name, is_enabled, is_on, action) in [
            (symbol, name, true, false, Action::TogglePause),
            (
                symbols::CARET_LEFT,
                t!("frame.previous"),
                span.is_some(),
                false,
                Transport::PreviousFrame.into(),
            ),
            (symbols::CARET_RIGHT, t!("frame.next"), true, false, Transport::NextFrame.into()),
            (
                symbols::REPEAT,
                t!("loop"),
                span.is_some(),
                player.loops && span.is_some(),
                Transport::ToggleLoop.into(),
            ),
        ] {
            if ui.add_enabled_ui(is_enabled, |ui| icon_toggle(ui, symbol, name, is_on)).inner.clicked() {
                actions.push(action);
            }
        }
        if player.about.as_ref().is_some_and(|about| about.has_sound) {
            volume(ui, &mut state.settings.volume, player.sound.problem());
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
                ui.label(note(t!("dropped", count = player.dropped))).on_hover_text(t!("dropped.hint"));
            }
        });
    });
}

fn volume(ui: &mut Ui, percent: &mut u8, problem: Option<String>) {
    let symbol = if *percent == 0 || problem.is_some() { symbols::SPEAKER_X } else { symbols::SPEAKER_HIGH };
    let button = icon_button(ui, symbol, t!("sound"));
    let popup = egui::Popup::menu(&button).close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
    popup.align(egui::RectAlign::TOP).show(|ui| {
        ui.set_width(160.0);
        let wanted = rail(ui, hinted!("volume"), 160.0, (*percent).into(), 0..=100);
        *percent = wanted.map_or(*percent, |wanted| wanted as u8);
        problem.map(|cause| ui.label(note(t!("sound-failed", cause = cause)).color(palette(ui).warning)));
    });
}

fn excerpt(ui: &mut Ui, marks: Marks, length: i64, actions: &mut Vec<Action>) {
    let [from, to] = marks.ends(length);
    ui.horizontal(|ui| {
        ui.add_space(6.0);
        let text = t!("excerpt", from = clock(from), to = clock(to));
        line(ui, RichText::new(text).size(12.0).color(palette(ui).accent_text));
        if icon_button(ui, symbols::X, t!("excerpt.none")).clicked() {
            actions.push(Effect::Mark(Marks { start: None, end: None, ..marks }).into());
        }
    });
}

/// The frame on show is inside the excerpt, at either end. A mark that is passed by the other is dropped.
fn marking(ui: &mut Ui, player: &Player, [zero, _]: [i64; 2], marks: Marks) -> Option<Marks> {
    let [start, end] =
        [player.position, player.end_time()].map(|time| ((time - zero).max(0) / Marks::MILLISECOND) as u64);
    ui.spacing_mut().item_spacing.x = 4.0;
    let is_narrow = ui.available_width() < 170.0;
    let mut button = |symbol, Hinted { text, hint }| {
        explained(if is_narrow { icon_button(ui, symbol, text) } else { ui.button(text) }, hint).clicked()
    };
    let ended = button(symbols::ARROW_LINE_RIGHT, hinted!("end-here"));
    let started = button(symbols::ARROW_LINE_LEFT, hinted!("start-here"));
    match (started, ended) {
        (true, _) => {
            Some(Marks { start: Some(start), end: marks.end.filter(|&mark| mark > start + 1), ..marks })
        }
        (_, true) => {
            Some(Marks { start: marks.start.filter(|&mark| mark + 1 < end), end: Some(end), ..marks })
        }
        _ => None,
    }
}

/// Returns the time that the mouse or a screen reader asks for.
fn timeline(ui: &mut Ui, position: i64, [start, end]: [i64; 2], marks: Marks) -> Option<i64> {
    // It takes no focus, since the arrow keys seek anyway.
    let (rect, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), 20.0), Sense::CLICK | Sense::DRAG);
    let rail = Rect::from_center_size(rect.center(), vec2(rect.width() - 14.0, 4.0));
    let length = (end - start).max(1);
    let colours = palette(ui);
    let x_of = |time: i64| rail.left() + rail.width() * (time as f64 / length as f64).clamp(0.0, 1.0) as f32;
    if !marks.is_excerpt() {
        bar(ui, rail, (x_of(position - start) - rail.left()) / rail.width());
    } else {
        let [from, to] = marks.ends(length).map(x_of);
        bar(ui, rail, 0.0);
        let excerpt = Rect::from_x_y_ranges(from..=to.max(from + 2.0), rect.y_range().shrink(3.0));
        let (fill, outline) = (colours.accent.gamma_multiply(0.45), Stroke::new(1.5, colours.accent));
        ui.painter().rect(excerpt, 3.0, fill, outline, egui::StrokeKind::Inside);
    }
    let knob = pos2(x_of(position - start), rect.center().y);
    ui.painter().circle(knob, 6.0, Color32::WHITE, Stroke::new(2.0, colours.accent));
    let has_moved =
        response.drag_delta().x != 0.0 || response.clicked() || ui.input(|input| input.pointer.any_pressed());
    let seconds = |time: i64| time as f64 / SECOND as f64;
    let stated =
        adjusted(&response, t!("timeline"), seconds(position - start).floor(), 0.0..=seconds(length), 5.0);
    let cursor = response.interact_pointer_pos().filter(|_| has_moved);
    let pointed_at = cursor.map(|cursor| f64::from((cursor.x - rail.left()) / rail.width()) * length as f64);
    Some(start + pointed_at.or(stated.map(|seconds| seconds * SECOND as f64))? as i64)
}

//! Sliders, which the mouse, the keys and a screen reader can all move.

use std::ops::RangeInclusive;

use egui::accesskit::{Action, ActionData};
use egui::{Align, Color32, Layout, Rect, Response, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};

use super::look::{ROW_HEIGHT, palette};
use super::widgets::{bar, explained, show_focus};
use crate::app::language::Hinted;

const KNOB: f32 = 7.0;

/// Shows `response` to a screen reader as a slider. Returns the value that this or the arrow keys ask for.
pub(super) fn adjusted(
    response: &Response,
    name: &str,
    value: f64,
    range: RangeInclusive<f64>,
    step: f64,
) -> Option<f64> {
    let (context, id) = (&response.ctx, response.id);
    response.widget_info(|| WidgetInfo::slider(response.enabled(), value, name));
    context.accesskit_node_builder(id, |node| {
        node.set_min_numeric_value(*range.start());
        node.set_max_numeric_value(*range.end());
        node.set_numeric_value_step(step);
        [Action::SetValue, Action::Increment, Action::Decrement]
            .into_iter()
            .for_each(|action| node.add_action(action));
    });
    let has_focus = response.has_focus();
    if has_focus {
        let arrows = egui::EventFilter { horizontal_arrows: true, ..Default::default() };
        context.memory_mut(|memory| memory.set_focus_lock_filter(id, arrows));
    }
    context.input(|input| {
        let count = |action, key| {
            (input.num_accesskit_action_requests(id, action)
                + if has_focus { input.num_presses(key) } else { 0 }) as f64
        };
        let steps =
            count(Action::Increment, egui::Key::ArrowRight) - count(Action::Decrement, egui::Key::ArrowLeft);
        let stated =
            input.accesskit_action_requests(id, Action::SetValue).find_map(|request| match request.data {
                Some(ActionData::NumericValue(value)) if value.is_finite() => Some(value),
                _ => None,
            });
        stated
            .or((steps != 0.0).then_some(value + steps * step))
            .map(|wanted| wanted.clamp(*range.start(), *range.end()))
    })
}

/// Draws a slider of `width` for whole numbers. Returns the new value, if it was moved.
pub(super) fn rail(
    ui: &mut Ui,
    words: Hinted,
    width: f32,
    value: u32,
    range: RangeInclusive<u32>,
) -> Option<u32> {
    let (rect, response) = ui.allocate_exact_size(vec2(width, ROW_HEIGHT), Sense::click_and_drag());
    let (rail, figures) = (rect.x_range().shrink(KNOB), *range.start() as f32..=*range.end() as f32);
    let step = if *range.end() == 100 { 5.0 } else { 1.0 };
    let by_keys = adjusted(
        &response,
        words.text,
        value.into(),
        f64::from(*range.start())..=f64::from(*range.end()),
        step,
    );
    let by_mouse = response.interact_pointer_pos().map(|at| egui::remap_clamp(at.x, rail, figures.clone()));
    let wanted = by_mouse.map(f64::from).or(by_keys).map_or(value, |wanted| wanted.round() as u32);
    let knob = pos2(egui::remap_clamp(wanted as f32, figures, rail), rect.center().y);
    bar(
        ui,
        Rect::from_center_size(rect.center(), vec2(rect.width(), 4.0)),
        (knob.x - rect.left()) / rect.width(),
    );
    ui.painter().circle(knob, KNOB, Color32::WHITE, Stroke::new(2.0, palette(ui).accent));
    show_focus(ui, &response);
    explained(response, words.hint);
    (wanted != value).then_some(wanted)
}

/// Takes a line: its name, the rail, and the `figure` that its value stands for.
pub(super) fn slider(
    ui: &mut Ui,
    words: Hinted,
    value: u32,
    range: RangeInclusive<u32>,
    figure: impl Fn(u32) -> String,
) -> Option<u32> {
    super::widgets::field(ui, words.text, |ui| {
        let wanted = rail(ui, words, ui.available_width() - 52.0, value, range);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.label(figure(wanted.unwrap_or(value))));
        wanted
    })
}

/// Does the same for a share from 0 to 1, in percent.
pub(super) fn share_slider(ui: &mut Ui, words: Hinted, share: f32) -> Option<f32> {
    let percent = slider(ui, words, (100.0 * share).round() as u32, 0..=100, |percent| format!("{percent}%"));
    percent.map(|percent| percent as f32 / 100.0)
}

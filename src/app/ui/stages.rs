//! The variants side by side: what each changes, its time, and the pace of the window.

use egui::{Align, Align2, FontId, Frame, Layout, Margin, RichText, ScrollArea, Stroke, Ui, pos2, vec2};
use egui_phosphor::regular as symbols;

use super::Status;
use super::look::{RADIUS, palette};
use super::widgets::{bar, checkbox, choice, line, note, strong, tile, wide_button};
use super::words::{milliseconds, pixels};
use crate::Variant;
use crate::app::action::{Action, Effect};
use crate::app::language;
use crate::app::preview::{HISTORY, LEFT, RIGHT};
use crate::app::state::State;

pub(super) fn show(ui: &mut Ui, state: &State, status: &Status, actions: &mut Vec<Action>) {
    let padded = |across| Frame::new().inner_margin(Margin::symmetric(across, 0));
    ui.add_space(12.0);
    padded(14).show(ui, |ui| pace(ui, state, status, actions));
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        padded(8).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for variant in [None].into_iter().chain(Variant::all().map(Some)) {
                row(ui, variant, state, status, actions);
            }
        });
        padded(14).show(ui, |ui| {
            let can_run = |variant: &Variant| state.refusal(LEFT, *variant).is_none();
            let variants = Variant::all().filter(can_run).map(|variant| (Some(variant), variant.name()));
            let options = Vec::from_iter([(None, "auto")].into_iter().chain(variants));
            let mut left = state.variants[LEFT];
            if choice(ui, hinted!("left-side"), &mut left, &options) {
                actions.push(Action::UseVariant(LEFT, left));
            }
        });
        ui.add_space(6.0);
    });
}

fn pace(ui: &mut Ui, state: &State, status: &Status, actions: &mut Vec<Action>) {
    let preview = status.preview;
    line(ui, strong(status.engine.device_name(state.variants[RIGHT])));
    let recent = Vec::from_iter(preview.frame_times.iter().rev().take(30));
    let rate = 1e3 * recent.len() as f32 / recent.into_iter().sum::<f32>();
    let pace = match &preview.layers[RIGHT] {
        Some(_) if status.is_live => t!("pace", rate = format!("{rate:.*}", usize::from(rate < 10.0))),
        _ if preview.is_busy() => t!("working").into(),
        _ => t!("at-rest").into(),
    };
    let time = preview.layers[RIGHT]
        .as_ref()
        .map(|layer| "  ·  ".to_owned() + &t!("result-in", time = milliseconds(layer.gpu_ms)));
    line(ui, note(pace + &time.unwrap_or_default()));
    graph(ui, &Vec::from_iter(preview.frame_times.iter().copied()));
    ui.horizontal(|ui| {
        ui.spacing_mut().button_padding.x = 2.0;
        if wide_button(ui, symbols::TIMER, hinted!("time-all"), 96.0).clicked() {
            actions.push(Effect::TimeVariants.into());
        }
        actions.extend(
            checkbox(ui, hinted!("every-frame"), state.runs_every_frame).map(|_| Action::ToggleEveryFrame),
        );
    });
    if let Some((size, _)) = &preview.race {
        ui.label(note(t!("network-alone", size = pixels(*size))));
    }
}

fn graph(ui: &mut Ui, times: &[f32]) {
    let (rect, colours) = (ui.allocate_space(vec2(ui.available_width(), 48.0)).1, palette(ui));
    let (plot, longest) = (rect.shrink(6.0), times.iter().copied().fold(f32::EPSILON, f32::max));
    let x_of = |age: usize| plot.right() - plot.width() * age as f32 / (HISTORY - 1) as f32;
    let point = |(age, ms): (_, &f32)| pos2(x_of(age), plot.bottom() - 0.55 * plot.height() * ms / longest);
    let painter = ui.painter();
    painter.rect_filled(rect, RADIUS, colours.raised);
    painter.line(times.iter().rev().enumerate().map(point).collect(), Stroke::new(1.5, colours.accent_text));
    let mut caption = String::from(t!("frame-time"));
    if let Some(latest) = times.last() {
        painter.circle_filled(point((0, latest)), 2.5, colours.accent_text);
        caption = t!("frame-time-up-to", time = milliseconds(longest.into()));
    }
    let corner = plot.min - vec2(0.0, 2.0);
    painter.text(corner, Align2::LEFT_TOP, caption, FontId::proportional(11.0), colours.weak);
}

fn row(ui: &mut Ui, variant: Option<Variant>, state: &State, status: &Status, actions: &mut Vec<Action>) {
    let (key, name) = variant.map_or((0, "auto"), |variant| (variant.stage(), variant.name()));
    let idea = language::find(&format!("idea-{name}")).unwrap_or(t!("fastest-here"));
    let laps = status.preview.race.as_ref().map_or(&[][..], |race| &race.1);
    let lap = laps.iter().find(|lap| Some(lap.0) == variant).map(|lap| lap.1);
    let slowest = laps.iter().filter_map(|lap| lap.1).fold(f64::EPSILON, f64::max);
    let contents = |ui: &mut Ui, _: &egui::Response| {
        ui.spacing_mut().interact_size.y = 14.0;
        let heading = ui.horizontal(|ui| {
            ui.label(RichText::new(key.to_string()).weak());
            ui.label(strong(name));
            let figure = lap.map(|ms| ms.map_or("…".into(), milliseconds));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| figure.map(|figure| ui.small(figure)));
        });
        if let Some(Some(ms)) = lap {
            let row = heading.response.rect;
            let track = egui::Rect::from_x_y_ranges(
                row.left() + 80.0..=row.right() - 60.0,
                row.y_range().shrink(5.0),
            );
            bar(ui, track, ((ms / slowest) as f32).max(0.02));
        }
        line(ui, note(idea));
    };
    let refusal = variant.and_then(|variant| state.refusal(RIGHT, variant));
    let (size, is_chosen) = (vec2(ui.available_width(), 43.0), state.variants[RIGHT] == variant);
    let add = |ui: &mut Ui| tile(ui, &t!("variant-named", name = name), size, is_chosen, contents);
    let response = ui.add_enabled_ui(refusal.is_none(), add).inner;
    let why_not = refusal.map(|why| t!("variant-refused", variant = name, cause = why.to_string()));
    if response.on_disabled_hover_text(why_not.unwrap_or_default()).clicked() {
        actions.push(Action::UseVariant(RIGHT, variant));
    }
}

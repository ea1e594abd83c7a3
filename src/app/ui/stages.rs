//! The variants side by side: what each changes, its time, and the pace of the window.

use egui::{Align, Align2, FontId, Frame, Layout, Margin, RichText, ScrollArea, Stroke, Ui, pos2, vec2};
use egui_phosphor::regular as symbols;

use super::Status;
use super::look::{RADIUS, palette};
use super::widgets::{bar, choose, field, line, note, strong, tile, wide_button};
use super::words::{milliseconds, pixels};
use crate::Variant;
use crate::app::action::{Action, Effect};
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
            let hint = "The variant for the left side, when that shows a model";
            if field(ui, "Left side", |ui| choose(ui, "Left side", hint, &mut left, &options)) {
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
        Some(_) if status.is_live => format!("{rate:.*} frames a second", usize::from(rate < 10.0)),
        _ if preview.is_busy() => "Working".into(),
        _ => "At rest".into(),
    };
    let time =
        preview.layers[RIGHT].as_ref().map(|layer| format!("  ·  result in {}", milliseconds(layer.gpu_ms)));
    line(ui, note(pace + &time.unwrap_or_default()));
    graph(ui, &Vec::from_iter(preview.frame_times.iter().copied()));
    ui.horizontal(|ui| {
        ui.spacing_mut().button_padding.x = 2.0;
        if wide_button(ui, symbols::TIMER, "Time all", 96.0)
            .on_hover_text("Time every variant on this picture (T)")
            .clicked()
        {
            actions.push(Effect::TimeVariants.into());
        }
        let mut is_on = state.runs_every_frame;
        if ui
            .checkbox(&mut is_on, "Run every frame")
            .on_hover_text("Upscale again and again, to see the pace (E)")
            .changed()
        {
            actions.push(Action::ToggleEveryFrame);
        }
    });
    if let Some((size, _)) = &preview.race {
        ui.label(note(format!("The network alone, on {} pixels", pixels(*size))));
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
    let mut caption = String::from("Frame time");
    if let Some(latest) = times.last() {
        painter.circle_filled(point((0, latest)), 2.5, colours.accent_text);
        caption += &format!(", up to {}", milliseconds(longest.into()));
    }
    let corner = plot.min - vec2(0.0, 2.0);
    painter.text(corner, Align2::LEFT_TOP, caption, FontId::proportional(11.0), colours.weak);
}

fn row(ui: &mut Ui, variant: Option<Variant>, state: &State, status: &Status, actions: &mut Vec<Action>) {
    let (key, name, idea) = variant
        .map_or((0, "auto", "The fastest here"), |variant| (variant.stage(), variant.name(), variant.idea()));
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
    let add = |ui: &mut Ui| tile(ui, &format!("Variant {name}"), size, is_chosen, contents);
    let response = ui.add_enabled_ui(refusal.is_none(), add).inner;
    if response
        .on_disabled_hover_text(format!(
            "It cannot run here: {}",
            refusal.map_or(String::new(), |why| why.to_string())
        ))
        .clicked()
    {
        actions.push(Action::UseVariant(RIGHT, variant));
    }
}

//! The figures: device, sizes, times, and the variants side by side.

use egui::{Align2, Color32, FontId, Rect, RichText, Sense, Stroke, Ui, pos2, vec2};

use super::{ACCENT, Status};
use crate::Variant;
use crate::app::stage::HISTORY;
use crate::app::state::{RIGHT, State};
use crate::image::Size;

const WIDTH: f32 = 270.0;

pub(super) fn show(ui: &mut Ui, state: &State, status: &Status) {
    let stage = status.stage;
    ui.set_width(WIDTH);
    ui.spacing_mut().interact_size.y = 16.0;
    ui.label(RichText::new(status.device).color(Color32::WHITE));
    if let Some(size) = stage.picture_size() {
        let percent = 100.0 * state.view.zoom() / state.scale() as f32;
        ui.label(
            format!("{size} to {}, shown at {percent:.0}%", size.scaled(state.scale())).replace('x', "×"),
        );
    }
    if let Some(layer) = &stage.layers[RIGHT] {
        let recent: Vec<f32> = stage.frame_times.iter().rev().take(30).copied().collect();
        let rate = 1e3 * recent.len() as f32 / recent.iter().sum::<f32>();
        let pace = if status.is_live {
            format!("{rate:.*} frames a second", usize::from(rate < 10.0))
        } else if stage.busy_for().is_some() {
            "working".into()
        } else {
            "at rest".into()
        };
        ui.label(format!("GPU {}  ·  {pace}", milliseconds(layer.timing.gpu_ms)));
        graph(ui, &stage.frame_times.iter().copied().collect::<Vec<_>>());
    } else if stage.busy_for().is_some() {
        ui.label("working");
    }
    if let Some((size, times)) = &stage.race {
        ui.add_space(4.0);
        bars(ui, *size, times);
    }
}

fn milliseconds(ms: f64) -> String {
    format!("{ms:.*} ms", if ms < 1.0 { 3 } else { usize::from(ms < 100.0) })
}

fn graph(ui: &mut Ui, times: &[f32]) {
    let rect = ui.allocate_exact_size(vec2(WIDTH, 44.0), Sense::empty()).0;
    let longest = times.iter().copied().fold(f32::EPSILON, f32::max);
    let point = |(age, ms): (usize, &f32)| {
        pos2(
            rect.right() - WIDTH * age as f32 / (HISTORY - 1) as f32,
            rect.bottom() - 0.62 * rect.height() * ms / longest,
        )
    };
    let painter = ui.painter();
    painter.rect_filled(rect, 4.0, Color32::from_rgb(0x26, 0x29, 0x30));
    painter.line(times.iter().rev().enumerate().map(point).collect(), Stroke::new(1.5, ACCENT));
    if let Some(latest) = times.last() {
        painter.circle_filled(point((0, latest)), 2.5, ACCENT);
    }
    let caption = format!("frame time, up to {}", milliseconds(longest.into()));
    painter.text(
        rect.min + vec2(5.0, 2.0),
        Align2::LEFT_TOP,
        caption,
        FontId::proportional(11.0),
        Color32::GRAY,
    );
}

fn bars(ui: &mut Ui, size: Size, times: &[(Variant, Option<f64>)]) {
    const NAMES: f32 = 58.0;
    const FIGURES: f32 = 62.0;
    ui.label(
        RichText::new(format!("The network on {}×{} pixels", size.width, size.height)).color(Color32::WHITE),
    );
    let slowest = times.iter().filter_map(|entry| entry.1).fold(f64::EPSILON, f64::max);
    for (variant, ms) in times {
        let row = ui.allocate_exact_size(vec2(WIDTH, 15.0), Sense::empty()).0;
        let text = |at, anchor, text: String| {
            ui.painter().text(at, anchor, text, FontId::proportional(12.0), Color32::from_gray(210))
        };
        text(row.left_center(), Align2::LEFT_CENTER, variant.to_string());
        text(row.right_center(), Align2::RIGHT_CENTER, ms.map_or("…".into(), milliseconds));
        let length = ms.map_or(0.0, |ms| ((WIDTH - NAMES - FIGURES) * (ms / slowest) as f32).max(1.5));
        ui.painter().rect_filled(
            Rect::from_min_size(row.min + vec2(NAMES, 2.0), vec2(length, 11.0)),
            2.0,
            ACCENT,
        );
    }
}

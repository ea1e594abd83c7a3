//! The bar under a clip.

use egui::{Button, RichText, Slider, Ui};

use crate::app::player::{Player, Transport};
use crate::app::state::{Action, State};
use crate::media::video::SECOND;

fn clock(time: i64) -> String {
    let hundredths = time.max(0) / (SECOND / 100);
    format!("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100)
}

pub(super) fn show(ui: &mut Ui, state: &State, player: &Player, actions: &mut Vec<Action>) {
    /// For the time and the count of dropped frames.
    const TEXT_WIDTH: f32 = 230.0;
    if let Some(rest) = player.rest() {
        ui.ctx().request_repaint_after(rest);
    }
    let span = player.about.and_then(|about| about.span);
    ui.horizontal(|ui| {
        let play =
            Button::new(if state.is_paused { "Play" } else { "Pause" }).min_size(egui::vec2(56.0, 0.0));
        let buttons = [
            (play, true, "Space", Action::TogglePause),
            (
                Button::new("<"),
                span.is_some(),
                "Previous frame (,)",
                Action::transport(Transport::PreviousFrame),
            ),
            (Button::new(">"), true, "Next frame (.)", Action::transport(Transport::NextFrame)),
            (
                Button::new("Loop").selected(player.loops && span.is_some()),
                span.is_some(),
                "L",
                Action::transport(Transport::ToggleLoop),
            ),
        ];
        for (button, is_enabled, hint, action) in buttons {
            if ui.add_enabled(is_enabled, button).on_hover_text(hint).clicked() {
                actions.push(action);
            }
        }
        let mut text = clock(player.position);
        if let Some([start, end]) = span {
            let mut position = player.position.clamp(start, end);
            ui.spacing_mut().slider_width = (ui.available_width() - TEXT_WIDTH).max(40.0);
            if ui
                .add(
                    Slider::new(&mut position, start..=end)
                        .show_value(false)
                        .smart_aim(false)
                        .trailing_fill(true),
                )
                .changed()
            {
                actions.push(Action::transport(Transport::Seek(position)));
            }
            text = format!("{} / {}", clock(player.position - start), clock(end - start));
        }
        ui.label(text);
        ui.label(RichText::new(format!("{} dropped", player.dropped)).weak());
    });
}

//! The controls. They read the state and report [`Action`]s; only the free area is written back.

mod overlay;
mod picture;
mod toolbar;
mod transport;

use egui::{Align2, Color32, CornerRadius, Frame, Margin, RichText, Ui, vec2};

use super::player::Player;
use super::stage::Stage;
use super::state::{Action, KEYS, Message, State};

const ACCENT: Color32 = Color32::from_rgb(0x4c, 0x8d, 0xff);
const GAP: f32 = 12.0;

pub(super) struct Status<'a> {
    pub stage: &'a Stage,
    pub device: &'a str,
    pub player: Option<&'a Player>,
    pub is_live: bool,
    /// Loading or saving.
    pub is_working: bool,
}

pub(super) fn set_style(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    // The keys belong to the picture: + and - zoom it, not the controls.
    context.options_mut(|options| options.zoom_with_keyboard = false);
    context.all_styles_mut(|style| {
        style.spacing.button_padding = vec2(9.0, 4.0);
        style.spacing.interact_size.y = 24.0;
        style.interaction.selectable_labels = false;
        let visuals = &mut style.visuals;
        visuals.panel_fill = Color32::from_rgb(0x1b, 0x1d, 0x22);
        visuals.selection.bg_fill = Color32::from_rgb(0x2b, 0x5c, 0xc0);
        visuals.selection.stroke.color = Color32::WHITE;
        visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(200);
        visuals.widgets.inactive.fg_stroke.color = Color32::from_gray(220);
        visuals.widgets.inactive.weak_bg_fill = Color32::from_rgb(0x2e, 0x32, 0x3a);
    });
}

fn card() -> Frame {
    Frame::new()
        .fill(Color32::from_rgba_unmultiplied(18, 20, 24, 242))
        .corner_radius(CornerRadius::same(8))
        .inner_margin(Margin::symmetric(12, 9))
}

fn floating(ui: &Ui, name: &str, anchor: Align2, frame: Frame, contents: impl FnOnce(&mut Ui)) {
    let area = egui::Area::new(name.to_owned().into())
        .constrain_to(ui.max_rect())
        .anchor(anchor, -anchor.to_sign() * GAP);
    area.fade_in(false).interactable(false).show(ui.ctx(), |ui| frame.show(ui, contents));
}

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let frame = Frame::new().fill(ui.visuals().panel_fill).inner_margin(Margin::symmetric(10, 8));
    egui::Panel::top("toolbar").frame(frame).show(ui, |ui| toolbar::show(ui, state, actions));
    if let Some(player) = status.player {
        egui::Panel::bottom("transport")
            .frame(frame)
            .show(ui, |ui| transport::show(ui, state, player, actions));
    }
    egui::CentralPanel::no_frame().show(ui, |ui| {
        let pixels = |point: egui::Pos2| (point * ui.pixels_per_point()).round();
        state.view.area = egui::Rect::from_min_max(pixels(ui.max_rect().min), pixels(ui.max_rect().max));
        picture::show(ui, state, status, actions);
        if state.shows_overlay {
            floating(ui, "overlay", Align2::LEFT_BOTTOM, card(), |ui| overlay::show(ui, state, status));
        }
        notice(ui, state, status);
        if state.shows_help {
            floating(ui, "help", Align2::CENTER_CENTER, card().inner_margin(20), help);
        }
    });
}

fn notice(ui: &Ui, state: &State, status: &Status) {
    /// Work that ends sooner is not worth a flicker.
    const SLOW_SECONDS: f32 = 0.3;
    let waited = status.stage.busy_for().filter(|_| !status.is_live);
    if waited.is_some_and(|seconds| seconds < SLOW_SECONDS) {
        ui.ctx().request_repaint_after_secs(SLOW_SECONDS);
    }
    let (text, fill) = match &state.message {
        _ if status.is_working => ("Working…", card().fill),
        Some(Message::Problem(text)) => (text.as_str(), Color32::from_rgb(0x8c, 0x22, 0x28)),
        _ if waited.is_some_and(|seconds| seconds >= SLOW_SECONDS) => ("Upscaling…", card().fill),
        Some(Message::Done(text)) => (text.as_str(), Color32::from_rgb(0x1d, 0x5e, 0x3a)),
        None if status.stage.is_too_far_out() => ("Zoom in to see the upscaled picture", card().fill),
        None => return,
    };
    let width = (ui.max_rect().width() / 2.0).max(200.0);
    floating(ui, "notice", Align2::RIGHT_BOTTOM, card().fill(fill), |ui| {
        ui.label(ui.painter().layout(text.into(), egui::FontId::proportional(13.0), Color32::WHITE, width));
    });
}

fn help(ui: &mut Ui) {
    ui.heading("Keys");
    ui.add_space(6.0);
    egui::Grid::new("keys").spacing(vec2(28.0, 0.0)).show(ui, |ui| {
        for (keys, meaning) in KEYS {
            ui.label(RichText::new(*keys).color(ACCENT));
            ui.label(*meaning);
            ui.end_row();
        }
    });
}

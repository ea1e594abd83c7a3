//! What floats over the picture: the invitation, messages, progress and the keys.

use egui::{Align2, Color32, Frame, Margin, RichText, Ui, vec2};
use egui_phosphor::regular as symbols;

use super::look::{NOTICE_FILL, PROBLEM_FILL, palette};
use super::widgets::{announced, icon, icon_button, main_button, note, progress, strong};
use super::{Status, has_modal, name_of};
use crate::app::action::{Action, Effect, keys};
use crate::app::dialogs::Question;
use crate::app::feed::Failure;
use crate::app::preview::SLOW_SECONDS;
use crate::app::state::{Banner, Panel, State};

const GAP: f32 = 14.0;

fn floating(ui: &Ui, name: &str, anchor: Align2, frame: Frame, contents: impl FnOnce(&mut Ui)) {
    let area = egui::Area::new(name.to_owned().into())
        .constrain_to(ui.max_rect())
        .anchor(anchor, -anchor.to_sign() * GAP);
    area.fade_in(false).show(ui.ctx(), |ui| frame.show(ui, contents));
}

pub(super) fn show(ui: &Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let card = Frame::window(ui.style()).inner_margin(20);
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        let (area, accent) = (ui.max_rect().shrink(8.0), palette(ui).accent);
        ui.painter().rect(area, 12.0, accent.gamma_multiply(0.3), (3.0, accent), egui::StrokeKind::Inside);
    }
    if state.shows_help {
        floating(ui, "help", Align2::CENTER_CENTER, card, |ui| help(ui, actions));
    } else if status.invites
        && state.panel != Some(Panel::Stages)
        && state.tool.is_none()
        && !has_modal(state, status.worklist)
    {
        floating(ui, "invitation", Align2::CENTER_CENTER, card.inner_margin(26), |ui| {
            invitation(ui, status, actions)
        });
    } else if let Some(path) = status.feed.unreadable() {
        floating(ui, "unreadable", Align2::CENTER_CENTER, card, |ui| {
            unreadable(ui, path, status.feed.failure, actions)
        });
    }
    message(ui, state, status, actions);
}

fn unreadable(ui: &mut Ui, path: &std::path::Path, failure: Option<Failure>, actions: &mut Vec<Action>) {
    ui.set_width(300.0);
    ui.vertical_centered(|ui| {
        announced(ui.label(strong(t!("unreadable", name = name_of(path)))));
        if failure == Some(Failure::NoFfmpeg) {
            let command = crate::video::ffmpeg_install_command();
            ui.label(t!("needs-ffmpeg"));
            let code = Frame::new().fill(palette(ui).raised).corner_radius(6).inner_margin(8);
            code.show(ui, |ui| ui.monospace(command));
            if ui.button(t!("needs-ffmpeg.copy")).clicked() {
                actions.push(Effect::CopyText(command).into());
            }
        }
    });
}

fn invitation(ui: &mut Ui, status: &Status, actions: &mut Vec<Action>) {
    ui.set_width(260.0);
    ui.vertical_centered(|ui| {
        ui.add(egui::Image::new((status.look.icon.id(), vec2(52.0, 52.0))));
        ui.add_space(6.0);
        ui.label(strong(t!("invitation")).heading());
        ui.weak(t!("invitation.promise"));
        ui.add_space(10.0);
        if main_button(ui, strong(t!("invitation.choose")), vec2(150.0, 34.0)).clicked() {
            actions.push(Effect::Ask(Question::Files).into());
        }
        ui.label(note(t!("invitation.others")));
    });
}

fn help(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        ui.label(strong(t!("keys")).heading());
        ui.add_space(290.0);
        actions.extend(icon_button(ui, symbols::X, t!("keys.close")).clicked().then_some(Action::ToggleHelp));
    });
    egui::Grid::new("keys").spacing(vec2(20.0, 0.0)).min_row_height(22.0).show(ui, |ui| {
        for key in keys() {
            ui.label(RichText::new(key.text).color(palette(ui).accent_text));
            ui.label(key.hint);
            ui.end_row();
        }
    });
}

fn message(ui: &Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let work = status.preview.work().filter(|_| !status.is_live && state.compared().is_none());
    if work.is_some() {
        ui.ctx().request_repaint_after_secs(SLOW_SECONDS);
    }
    let slow_share = work.filter(|work| work.0 >= SLOW_SECONDS).map(|work| work.1);
    let has_button = matches!(state.message, Some(Banner::Done(_, Some(_))));
    let width = (ui.max_rect().width() - if has_button { 250.0 } else { 125.0 }).clamp(100.0, 560.0);
    let toast = |name: &str, fill: Color32, contents: &mut dyn FnMut(&mut Ui)| {
        let (shadow, margin) = (ui.visuals().popup_shadow, Margin::symmetric(12, 6));
        let frame = Frame::new().fill(fill).shadow(shadow).corner_radius(10).inner_margin(margin);
        floating(ui, name, Align2::CENTER_BOTTOM, frame, |ui| {
            ui.set_style(ui.ctx().style_of(egui::Theme::Dark));
            ui.visuals_mut().widgets.inactive.weak_bg_fill = Color32::from_white_alpha(24);
            ui.horizontal(contents);
        });
    };
    let say = |ui: &mut Ui, text: &str| {
        let font = egui::FontId::proportional(13.0);
        announced(ui.label(ui.painter().layout(text.into(), font, Color32::WHITE, width)));
    };
    let mut is_dismissed = false;
    match (&state.message, slow_share) {
        _ if status.is_working => toast("working", NOTICE_FILL, &mut |ui| say(ui, t!("working"))),
        (Some(Banner::Problem(text)), _) => toast("problem", PROBLEM_FILL, &mut |ui| {
            ui.label(icon(symbols::WARNING).color(Color32::WHITE));
            say(ui, text);
            is_dismissed = icon_button(ui, symbols::X, t!("dismiss")).clicked();
        }),
        (_, Some(share)) => toast("progress", NOTICE_FILL, &mut |ui| {
            say(ui, t!("preview-busy"));
            ui.allocate_ui(vec2(90.0, 4.0), |ui| progress(ui, share));
        }),
        (Some(Banner::Done(text, result)), _) => toast("done", NOTICE_FILL, &mut |ui| {
            ui.label(icon(symbols::CHECK_CIRCLE).color(palette(ui).good));
            say(ui, text);
            if let Some(result) = result.as_ref().filter(|_| ui.button(t!("show-in-folder")).clicked()) {
                actions.push(Effect::ShowInFolder(result.clone()).into());
            }
            is_dismissed = icon_button(ui, symbols::X, t!("dismiss")).clicked();
        }),
        _ if status.preview.is_too_far_out() && state.tool.is_none() => {
            toast("far", NOTICE_FILL, &mut |ui| {
                say(ui, t!("zoom-in"));
                actions.extend(ui.button(t!("zoom-in.do")).clicked().then_some(Action::ActualSize));
            })
        }
        _ => {}
    }
    state.message.take_if(|_| is_dismissed);
}

//! What must be answered before anything else is done.

use egui::{Align, Color32, Frame, Layout, Modal, Ui, vec2};

use super::widgets::{announced, line, main_button, note, progress, strong};
use super::words::name_of;
use crate::app::action::{Action, Effect};
use crate::app::state::State;
use crate::app::worklist::{Answer, Worklist};

const NAMES_SHOWN: usize = 4;

pub(super) fn is_any_open(state: &State, worklist: &Worklist) -> bool {
    state.is_closing || !worklist.questions.is_empty() || !worklist.left_over.orders.is_empty()
}

/// Returns whether Escape or a click outside it has dismissed it.
pub(super) fn modal(
    context: &egui::Context,
    name: &'static str,
    width: f32,
    contents: impl FnOnce(&mut Ui),
) -> bool {
    let frame = Frame::window(&context.global_style()).inner_margin(20);
    let modal = Modal::new(name.into()).frame(frame).backdrop_color(Color32::from_black_alpha(120));
    modal
        .show(context, |ui| {
            ui.set_width(width);
            contents(ui);
        })
        .should_close()
}

/// The first answer is the usual one. `dismissed` stands for Escape.
fn ask<T: Copy>(
    context: &egui::Context,
    name: &'static str,
    title: &str,
    body: impl FnOnce(&mut Ui),
    answers: &[(T, &str)],
    dismissed: Option<T>,
) -> Option<T> {
    let mut given = None;
    let is_dismissed = modal(context, name, 420.0, |ui| {
        announced(ui.label(strong(title).heading()));
        ui.add_space(4.0);
        body(ui);
        ui.add_space(14.0);
        ui.allocate_ui_with_layout(vec2(420.0, 32.0), Layout::right_to_left(Align::Center), |ui| {
            ui.spacing_mut().button_padding.x = 14.0;
            for (index, &(answer, text)) in answers.iter().enumerate() {
                let size = vec2(0.0, 32.0);
                let plain = egui::Button::new(text).min_size(size);
                let button = if index == 0 { main_button(ui, text.into(), size) } else { ui.add(plain) };
                let is_entered = index == 0
                    && ui.memory(|memory| memory.focused().is_none())
                    && ui.input(|input| input.key_pressed(egui::Key::Enter));
                given = given.or((button.clicked() || is_entered).then_some(answer));
            }
        });
    });
    given.or(dismissed.filter(|_| is_dismissed))
}

fn names(ui: &mut Ui, names: impl Iterator<Item = String>, count: usize) {
    ui.spacing_mut().item_spacing.y = 3.0;
    names.take(NAMES_SHOWN).for_each(|name| _ = line(ui, note(name)));
    if count > NAMES_SHOWN {
        ui.label(note(t!("and-more", count = count - NAMES_SHOWN)));
    }
}

pub(super) fn show(
    context: &egui::Context,
    state: &mut State,
    worklist: &Worklist,
    actions: &mut Vec<Action>,
) {
    if let Some(plan) = worklist.questions.front() {
        let count = plan.existing().count();
        let title = t!("existing", count = count);
        let body = |ui: &mut Ui| {
            ui.label(t!("existing.how"));
            names(ui, plan.existing().map(name_of), count);
        };
        let answers = [
            (Answer::KeepBoth, t!("existing.keep-both")),
            (Answer::Replace, t!("existing.replace")),
            (Answer::Skip, t!("existing.skip")),
            (Answer::Cancel, t!("cancel")),
        ];
        actions.extend(
            ask(context, "names", &title, body, &answers, Some(Answer::Cancel))
                .map(|answer| Effect::Answer(answer).into()),
        );
    } else if state.is_closing {
        let body = |ui: &mut Ui| {
            ui.label(t!("closing-how", count = worklist.active_count()));
            ui.add_space(6.0);
            progress(ui, worklist.share_done());
            ui.ctx().request_repaint_after_secs(0.25);
        };
        match ask(
            context,
            "closing",
            t!("closing"),
            body,
            &[(false, t!("closing.stay")), (true, t!("closing.now"))],
            Some(false),
        ) {
            Some(true) => actions.push(Effect::QuitNow.into()),
            Some(false) => state.is_closing = false,
            None => {}
        }
    } else if !worklist.left_over.orders.is_empty() {
        let count = worklist.left_over.inputs().count();
        let body = |ui: &mut Ui| {
            ui.label(t!("left-over-how", count = count));
            names(ui, worklist.left_over.inputs().map(|input| name_of(&input.path)), count);
        };
        let answers = [(true, t!("left-over.finish")), (false, t!("left-over.discard"))];
        let answer = ask(context, "left over", t!("left-over"), body, &answers, None);
        actions.extend(answer.map(|resumes| Effect::DecideOnLeftOver { resumes }.into()));
    }
}

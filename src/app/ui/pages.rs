//! The bar under an animation or a comic, which steps through it.

use egui::Ui;
use egui_phosphor::regular as symbols;

use super::slider::rail;
use super::widgets::icon_button;
use crate::app::action::{Action, Effect};
use crate::app::feed::Pages;

pub(super) fn show(ui: &mut Ui, Pages { index, count, is_comic }: Pages, actions: &mut Vec<Action>) {
    let (previous, next, words, place) = match is_comic {
        true => (
            t!("page.previous"),
            t!("page.next"),
            hinted!("page"),
            t!("page-of", number = index + 1, count = count),
        ),
        false => (
            t!("frame.previous"),
            t!("frame.next"),
            hinted!("frame"),
            t!("frame-of", number = index + 1, count = count),
        ),
    };
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        for (symbol, name, by) in [(symbols::CARET_LEFT, previous, -1), (symbols::CARET_RIGHT, next, 1)] {
            let wanted = index.checked_add_signed(by).filter(|&wanted| wanted < count);
            let is_clicked =
                ui.add_enabled_ui(wanted.is_some(), |ui| icon_button(ui, symbol, name)).inner.clicked();
            actions.extend(wanted.filter(|_| is_clicked).map(|wanted| Effect::TurnTo(wanted).into()));
        }
        let number = rail(ui, words, ui.available_width() - 130.0, index as u32 + 1, 1..=count as u32);
        actions.extend(number.map(|number| Effect::TurnTo(number as usize - 1).into()));
        ui.add_space(6.0);
        ui.label(place);
    });
}

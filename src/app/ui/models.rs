//! Choosing a model by its name.

use std::path::{Path, PathBuf};

use egui::{Ui, vec2};
use egui_phosphor::regular as symbols;

use super::slider::share_slider;
use super::widgets::{explained, field, line, menu, note, strong, tile, wide_button};
use crate::app::action::Action;
use crate::app::comparison::usual_keys;
use crate::app::model_menu::{ModelMenu, Offer};
use crate::app::state::{State, Tool};
use crate::app::storage::StoredPath;

/// Shows the rows of a menu of models. Returns the key of the one that was clicked.
pub(super) fn list(ui: &mut Ui, offered: &ModelMenu, current: Option<&Path>) -> Option<PathBuf> {
    let mut row = |offer: &&Offer| {
        let contents = |ui: &mut Ui, _: &egui::Response| {
            line(ui, strong(&offer.name));
            line(ui, note(&offer.purpose));
        };
        let name = t!("model-named", name = &offer.name);
        tile(ui, &name, vec2(340.0, 44.0), Some(&*offer.key) == current, contents).clicked()
    };
    offered.offers.iter().filter(|offer| row(offer)).last().map(|offer| offer.key.clone())
}

pub(super) fn chooser(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
    let Some(offer) = state.menu.get(&state.choices.model) else { return };
    let mut chosen = None;
    ui.horizontal(|ui| {
        let options = |ui: &mut Ui| chosen = list(ui, &state.menu, Some(&offer.key));
        ui.allocate_ui(vec2(ui.available_width() - 104.0, 28.0), |ui| {
            menu(ui, t!("step-model"), &offer.name, options)
        });
        ui.spacing_mut().button_padding.x = 2.0;
        if wide_button(ui, symbols::SQUARES_FOUR, hinted!("compare"), ui.available_width()).clicked() {
            actions
                .push(Action::UseTool(state.compared().is_none().then(|| Tool::Compare(usual_keys(state)))));
        }
    });
    ui.label(note(if offer.models().is_some() { &offer.purpose } else { t!("loading") }));
    let choices = &mut state.choices;
    chosen.into_iter().for_each(|key| choices.model.0 = key);
    choices.strength = share_slider(ui, hinted!("strength"), choices.strength).unwrap_or(choices.strength);
}

/// Chooses the second link of a chain.
pub(super) fn second_chooser(ui: &mut Ui, state: &mut State) {
    let (offered, then) = (&state.menu, &mut state.choices.then);
    let current = then.as_ref().and_then(|key| offered.get(key)).map_or(t!("then.none"), |offer| &offer.name);
    let options = |ui: &mut Ui| {
        ui.selectable_value(then, None, t!("then.none"));
        if let Some(key) = list(ui, offered, then.as_deref()) {
            *then = Some(StoredPath(key));
        }
    };
    explained(field(ui, t!("then"), |ui| menu(ui, t!("then"), current, options)), t!("then.hint"));
}

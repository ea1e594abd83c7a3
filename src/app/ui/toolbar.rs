//! The bar along the top.

use egui::{Button, ComboBox, RichText, Ui};

use crate::Variant;
use crate::app::state::{Action, Effect, LEFT, RIGHT, Source, State};
use crate::app::view::Layout;

pub(super) fn show(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
    ui.horizontal_wrapped(|ui| {
        let mut button = |ui: &mut Ui, button: Button, hint: &str, action: Action| {
            if ui.add(button).on_hover_text(hint).clicked() {
                actions.push(action);
            }
        };
        button(ui, Button::new("Open"), "Open pictures or models (O)", Action::Outside(Effect::AskOpen));
        button(
            ui,
            Button::new("Save"),
            "Save beside the input (S), or elsewhere (Shift+S)",
            Action::Outside(Effect::Save),
        );
        ui.add_space(14.0);
        for (layout, name) in [
            (Layout::Split, "Split"),
            (Layout::SideBySide, "Side by side"),
            (Layout::Difference, "Difference"),
        ] {
            button(
                ui,
                Button::new(name).selected(state.view.layout == layout),
                "C steps through these",
                Action::SetLayout(layout),
            );
        }
        ui.add_space(14.0);
        button(ui, Button::new("Fit").selected(state.view.is_fitted()), "F", Action::Fit);
        button(
            ui,
            Button::new("1:1").selected(state.view.zoom() == state.scale() as f32),
            "Z",
            Action::ActualSize,
        );
        ui.add_space(14.0);
        button(
            ui,
            Button::new("Time variants"),
            "Time every variant on this picture (T)",
            Action::Outside(Effect::TimeVariants),
        );
        button(
            ui,
            Button::new("Run every frame").selected(state.runs_every_frame),
            "E",
            Action::ToggleEveryFrame,
        );
        button(ui, Button::new("?").selected(state.shows_help), "Keys", Action::ToggleHelp);
        ui.add_space(14.0);
        for (side, name) in [(LEFT, "Left"), (RIGHT, "Right")] {
            // A menu does not wrap by itself.
            if ui.available_size_before_wrap().x < 260.0 {
                ui.end_row();
            }
            ui.label(RichText::new(name).weak());
            actions.extend(source_menus(ui, state, side).map(|source| Action::Choose(side, source)));
        }
    });
}

fn source_menus(ui: &mut Ui, state: &State, side: usize) -> Option<Source> {
    let current = state.sides[side];
    let mut chosen = current;
    let name = if let Source::Model(index, _) = current {
        state.models[index].label()
    } else {
        state.label(current)
    };
    ComboBox::from_id_salt(("source", side)).width(96.0).height(f32::INFINITY).selected_text(name).show_ui(
        ui,
        |ui| {
            for source in [Source::Nearest, Source::Bicubic] {
                ui.selectable_value(&mut chosen, source, state.label(source));
            }
            for (index, offer) in state.models.iter().enumerate() {
                let kept = if let Source::Model(_, variant) = current { variant } else { None };
                let variant = kept.filter(|&variant| offer.refusal(variant).is_none());
                ui.selectable_value(&mut chosen, Source::Model(index, variant), offer.label());
            }
        },
    );
    if let Source::Model(index, variant) = current {
        let menu = ComboBox::from_id_salt(("variant", side)).width(84.0).height(f32::INFINITY);
        menu.selected_text(variant.map_or("auto", Variant::name)).show_ui(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            ui.selectable_value(&mut chosen, Source::Model(index, None), "0  auto");
            for variant in Variant::all() {
                let refusal = state.models[index].refusal(variant);
                let text = format!(
                    "{}  {variant}{}",
                    variant.stage(),
                    refusal.map_or(String::new(), |why| format!(": {why}"))
                );
                ui.add_enabled_ui(refusal.is_none(), |ui| {
                    ui.selectable_value(&mut chosen, Source::Model(index, Some(variant)), text)
                });
            }
        });
    }
    (chosen != current).then_some(chosen)
}

//! Other people's models, to download.

use std::path::PathBuf;

use egui::{Align, Layout, RichText, ScrollArea, Ui, vec2};
use egui_phosphor::regular as symbols;

use super::look::palette;
use super::questions::modal;
use super::widgets::{icon_button, line, main_button, named, note, progress, strong, wide_button};
use crate::app::action::{Action, Effect};
use crate::app::language::Hinted;
use crate::app::model_menu::{Download, ModelMenu, purpose_of};
use crate::app::state::State;
use crate::catalogue::CatalogueEntry;

pub(super) fn show(context: &egui::Context, state: &mut State, actions: &mut Vec<Action>) {
    if !state.shows_catalogue {
        return;
    }
    let size = (context.content_rect().size() - vec2(100.0, 140.0)).min(vec2(720.0, 480.0));
    let is_dismissed = modal(context, "catalogue", size.x, |ui| {
        ui.horizontal(|ui| {
            ui.label(strong(t!("catalogue")).heading());
            ui.add_space(8.0);
            ui.weak(t!("catalogue.hint"));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                state.shows_catalogue &= !icon_button(ui, symbols::X, t!("close")).clicked();
            });
        });
        let area = ScrollArea::vertical().auto_shrink(false).max_height(size.y).min_scrolled_height(size.y);
        if let Some(key) = area.show(ui, |ui| entries(ui, &state.menu, actions)).inner {
            (state.choices.model.0, state.shows_catalogue) = (key, false);
            actions.push(Action::UseTool(None));
        }
    });
    state.shows_catalogue &= !is_dismissed;
}

fn entries(ui: &mut Ui, offered: &ModelMenu, actions: &mut Vec<Action>) -> Option<PathBuf> {
    let complain = |error: &&_| _ = ui.colored_label(palette(ui).bad, format!("{error}"));
    let entries = offered.catalogue.as_ref().inspect_err(complain).ok()?;
    let mut chosen = None;
    for listing in entries {
        let CatalogueEntry { id, author, licence, bytes, .. } = listing;
        ui.separator();
        ui.allocate_ui_with_layout(
            vec2(ui.available_width() - 12.0, 50.0),
            Layout::right_to_left(Align::Center),
            |ui| {
                let download = offered.downloads.get(id);
                match (offered.downloaded(listing), download) {
                    (Some(offer), _) => {
                        if named(
                            main_button(ui, t!("use").into(), vec2(112.0, 28.0)),
                            &t!("use-named", name = id),
                        )
                        .clicked()
                        {
                            chosen = Some(offer.key.clone());
                        }
                    }
                    (_, Some(Download::Running(control, share))) => {
                        if icon_button(ui, symbols::X, t!("download.cancel")).clicked() {
                            control.cancel();
                        }
                        ui.allocate_ui(vec2(78.0, 4.0), |ui| progress(ui, *share));
                    }
                    _ => {
                        let button = wide_button(
                            ui,
                            symbols::DOWNLOAD_SIMPLE,
                            Hinted { text: t!("download"), hint: &listing.url },
                            112.0,
                        );
                        if named(button, &t!("download-named", name = id)).clicked() {
                            actions.push(Effect::Download(id.clone()).into());
                        }
                    }
                }
                ui.vertical(|ui| {
                    ui.spacing_mut().item_spacing.y = 2.0;
                    line(ui, strong(id));
                    match download {
                        Some(Download::Failed(error)) => {
                            line(ui, RichText::new(error.to_string()).small().color(palette(ui).bad))
                        }
                        _ => line(ui, RichText::new(purpose_of(listing)).small()),
                    };
                    let megabytes = bytes.div_ceil(1_000_000);
                    line(ui, note(t!("credit", author = author, licence = licence, megabytes = megabytes)));
                });
            },
        );
    }
    chosen
}

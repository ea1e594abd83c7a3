//! Choosing a model: by name, by eye, or from the catalogue.

use std::path::{Path, PathBuf};

use egui::{Align, Label, Layout, Rect, RichText, ScrollArea, Ui, Vec2, vec2};
use egui_phosphor::regular as symbols;

use super::Status;
use super::look::{RADIUS, palette};
use super::questions::modal;
use super::widgets::{
    field, icon_button, line, main_button, menu, named, note, progress, segments, slider, strong, tile,
    wide_button,
};
use crate::Size;
use crate::app::action::{Action, Effect};
use crate::app::model_menu::{Download, ModelMenu, Offer, purpose_of};
use crate::app::state::{ModelsTab, State};
use crate::catalogue::CatalogueEntry;

const CROP: Vec2 = vec2(188.0, 150.0);
const CARD: Vec2 = vec2(CROP.x + 12.0, CROP.y + 68.0);
const GAP: f32 = 6.0;

/// In pixels, so that the sheet shows results at 1:1.
pub(crate) fn crop_size(context: &egui::Context) -> Size {
    let size = CROP * context.pixels_per_point();
    Size::new(size.x as u32, size.y as u32)
}

/// A offered's rows. Returns the key of the one that was clicked.
pub(super) fn list(ui: &mut Ui, offered: &ModelMenu, current: &Path) -> Option<PathBuf> {
    let mut row = |offer: &&Offer| {
        let contents = |ui: &mut Ui, _: &egui::Response| {
            line(ui, strong(&offer.name));
            line(ui, note(&offer.purpose));
        };
        tile(ui, &format!("Model {}", offer.name), vec2(340.0, 44.0), offer.key == current, contents)
            .clicked()
    };
    offered.offers.iter().filter(|offer| row(offer)).last().map(|offer| offer.key.clone())
}

pub(super) fn chooser(ui: &mut Ui, state: &mut State) {
    let State { menu: offered, settings, models_tab, .. } = state;
    let choices = &mut settings.choices;
    let Some(offer) = offered.get(&choices.model) else { return };
    ui.horizontal(|ui| {
        let options =
            |ui: &mut Ui| list(ui, offered, &offer.key).into_iter().for_each(|key| choices.model.0 = key);
        ui.allocate_ui(vec2(ui.available_width() - 104.0, 28.0), |ui| {
            menu(ui, "Model", &offer.name, options)
        });
        ui.spacing_mut().button_padding.x = 2.0;
        let compare = wide_button(ui, symbols::SQUARES_FOUR, "Compare", ui.available_width());
        if compare.on_hover_text("See this picture under every model, or get more models").clicked() {
            *models_tab = Some(ModelsTab::Compare);
        }
    });
    ui.label(note(if offer.models().is_some() { &offer.purpose } else { "Loading…" }));
    let mut percent = (100.0 * choices.strength).round() as u8;
    let response = field(ui, "Strength", |ui| slider(ui, "Strength", &mut percent, 0..=100, "%"));
    if response.on_hover_text("From a plain enlargement to the model's full effect").changed() {
        choices.strength = f32::from(percent) / 100.0;
    }
}

pub(super) fn sheet(context: &egui::Context, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let Some(tab) = state.models_tab else { return };
    let room = context.content_rect().size() - vec2(100.0, 140.0);
    let columns = ((room.x / (CARD.x + GAP)) as usize).clamp(1, 4);
    let size = vec2(columns as f32 * (CARD.x + GAP) - GAP, room.y.min(2.0 * CARD.y + GAP + 40.0));
    let is_dismissed = modal(context, "models", size.x, |ui| {
        ui.horizontal(|ui| {
            let tabs = [
                (ModelsTab::Compare, "Compare models", "The middle of the view, at 1:1"),
                (ModelsTab::Catalogue, "Get more", "Other people's models"),
            ];
            state.models_tab = segments(ui, 250.0, Some(tab), &tabs).or(state.models_tab);
            ui.add_space(8.0);
            ui.weak(if tab == ModelsTab::Compare {
                "Click the one that you like best."
            } else {
                "Other people made these, and each has its own licence."
            });
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                state.models_tab.take_if(|_| icon_button(ui, symbols::X, "Close").clicked());
            });
        });
        ui.add_space(6.0);
        let area = ScrollArea::vertical().id_salt(tab == ModelsTab::Compare).auto_shrink(false);
        let chosen = area.max_height(size.y).min_scrolled_height(size.y).show(ui, |ui| match tab {
            ModelsTab::Compare => cards(ui, state, status, columns),
            ModelsTab::Catalogue => catalogue(ui, &state.menu, actions),
        });
        if let Some(key) = chosen.inner {
            (state.settings.choices.model.0, state.models_tab) = (key, None);
        }
    });
    state.models_tab.take_if(|_| is_dismissed);
}

fn cards(ui: &mut Ui, state: &State, status: &Status, columns: usize) -> Option<PathBuf> {
    let mut chosen = None;
    for row in state.menu.offers.chunks(columns) {
        ui.horizontal(|ui| {
            for offer in row {
                let is_current = offer.key == state.settings.choices.model.0;
                if tile(ui, &format!("Choose {}", offer.name), CARD, is_current, |ui, _| {
                    card(ui, offer, status)
                })
                .clicked()
                {
                    chosen = Some(offer.key.clone());
                }
            }
        });
    }
    chosen
}

fn card(ui: &mut Ui, offer: &Offer, status: &Status) {
    let frame = ui.allocate_space(CROP).1;
    ui.painter().rect_filled(frame, RADIUS, palette(ui).raised);
    let layout = Layout::centered_and_justified(egui::Direction::TopDown);
    let mut inside = ui.new_child(egui::UiBuilder::new().max_rect(frame.shrink(8.0)).layout(layout));
    inside.shrink_clip_rect(frame);
    match status.sheet.and_then(|sheet| sheet.crops.get(&offer.key)) {
        Some(Ok(crop)) => {
            let whole = crop.size_vec2() / ui.pixels_per_point();
            let shown = whole.min(CROP);
            let image = egui::Image::new(crop).uv(Rect::from_min_size(egui::Pos2::ZERO, shown / whole));
            image.corner_radius(RADIUS).paint_at(ui, Rect::from_center_size(frame.center(), shown));
        }
        Some(Err(error)) => _ = inside.label(RichText::new(error.to_string()).small().color(palette(ui).bad)),
        None => _ = inside.label(note("Working…")),
    }
    ui.add_space(4.0);
    line(ui, strong(&offer.name));
    let font = egui::FontId::proportional(11.5);
    let mut purpose = egui::text::LayoutJob::simple(offer.purpose.clone(), font, palette(ui).weak, CROP.x);
    purpose.wrap.max_rows = 2;
    ui.add(Label::new(ui.painter().layout_job(purpose)));
}

fn catalogue(ui: &mut Ui, offered: &ModelMenu, actions: &mut Vec<Action>) -> Option<PathBuf> {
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
                        if named(main_button(ui, "Use".into(), vec2(112.0, 28.0)), &format!("Use {id}"))
                            .clicked()
                        {
                            chosen = Some(offer.key.clone());
                        }
                    }
                    (_, Some(Download::Running(control, share))) => {
                        if icon_button(ui, symbols::X, "Cancel the download").clicked() {
                            control.cancel();
                        }
                        ui.allocate_ui(vec2(78.0, 4.0), |ui| progress(ui, *share));
                    }
                    _ => {
                        let button = wide_button(ui, symbols::DOWNLOAD_SIMPLE, "Download", 112.0)
                            .on_hover_text(&listing.url);
                        if named(button, &format!("Download {id}")).clicked() {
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
                    line(ui, note(format!("By {author}  ·  Licence {licence}  ·  {megabytes} MB")));
                });
            },
        );
    }
    chosen
}

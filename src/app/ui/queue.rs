//! The files, and how far each is.

use egui::{
    Align, Align2, Frame, Layout, Margin, Response, RichText, ScrollArea, Sense, Ui, Vec2, WidgetType, vec2,
};
use egui_phosphor::regular as symbols;

use super::fonts::icons;
use super::look::{RADIUS, palette};
use super::widgets::{described, icon_button, line, named, note, progress, strong, tile};
use super::words::{name_of, pixels, roughly};
use crate::app::action::{Action, Effect};
use crate::app::thumbnails::Thumbnails;
use crate::app::worklist::{Entry, Health, Id, Status, Worklist};
use crate::{Error, Outcome, Size};

const ROW_HEIGHT: f32 = 52.0;
const THUMBNAIL: f32 = 40.0;

pub(super) fn show(
    ui: &mut Ui,
    status: &super::Status,
    thumbnails: &mut Thumbnails,
    actions: &mut Vec<Action>,
) {
    let (worklist, chosen) = (status.worklist, status.chosen_entry());
    let frame = Frame::new().inner_margin(Margin::symmetric(14, 10));
    if worklist.entries.is_empty() {
        ui.centered_and_justified(|ui| ui.weak(t!("queue.empty")));
        return;
    }
    frame.show(ui, |ui| header(ui, worklist, actions));
    if let Some(entry) = chosen.filter(|entry| entry.result().is_some() || entry.problem().is_some()) {
        egui::Panel::bottom("details").resizable(false).frame(frame).show(ui, |ui| details(ui, entry));
    }
    ui.spacing_mut().item_spacing.y = 0.0;
    let mut area = ScrollArea::vertical().auto_shrink(false);
    if let Some(offset) = offset_to_reveal(ui, worklist, chosen.map(|entry| entry.id)) {
        area = area.vertical_scroll_offset(offset);
    }
    let shown = area.show_rows(ui, ROW_HEIGHT, worklist.entries.len(), |ui, rows| {
        for entry in &worklist.entries[rows] {
            ui.push_id(entry.id, |ui| {
                Frame::new().inner_margin(Margin::symmetric(8, 0)).show(ui, |ui| {
                    let size = vec2(ui.available_width(), ROW_HEIGHT);
                    let is_chosen = chosen.is_some_and(|chosen| chosen.id == entry.id);
                    let contents = |ui: &mut Ui, response: &Response| {
                        let (corner, is_pointed_at) = (ui.max_rect().min, response.contains_pointer());
                        row(ui, entry, worklist, thumbnails, is_chosen || is_pointed_at, actions);
                        if !is_chosen {
                            selector(ui, corner, entry, is_pointed_at, actions);
                        }
                    };
                    let name = t!("show-named", name = name_of(&entry.input.path));
                    if tile(ui, &name, size, is_chosen || entry.is_selected, contents).clicked() {
                        actions.push(Action::from(match ui.input(|input| input.modifiers) {
                            keys if keys.shift => Effect::SelectUpTo(entry.id),
                            keys if keys.command => Effect::ToggleSelected(entry.id),
                            _ => Effect::Show(entry.id),
                        }));
                    }
                })
            });
        }
    });
    ui.data_mut(|data| {
        data.insert_temp("queue's place".into(), (chosen.map(|entry| entry.id), shown.state.offset.y))
    });
}

/// Returns the scroll offset that reveals a row which the keys have chosen out of sight.
fn offset_to_reveal(ui: &Ui, worklist: &Worklist, chosen: Option<Id>) -> Option<f32> {
    let (before, offset) = ui.data(|data| data.get_temp::<(Option<Id>, f32)>("queue's place".into()))?;
    let top = ROW_HEIGHT * worklist.position(chosen.filter(|_| chosen != before)?)? as f32;
    Some(offset.max(top + ROW_HEIGHT - ui.available_height()).min(top))
}

fn header(ui: &mut Ui, worklist: &Worklist, actions: &mut Vec<Action>) {
    let Some(tally) = &worklist.tally else {
        ui.horizontal(|ui| {
            ui.label(strong(t!("files", count = worklist.entries.len())));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let clear = ui
                    .add(egui::Button::selectable(false, t!("queue.clear")))
                    .on_hover_text(t!("queue.clear-hint"));
                actions.extend(clear.clicked().then_some(Effect::Remove(None).into()));
            });
        });
        return;
    };
    let (done, share) = (tally.finished(), worklist.share_done());
    ui.horizontal(|ui| {
        ui.label(strong(t!("queue-done", done = done, count = done + worklist.active_count())));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if icon_button(ui, symbols::X_CIRCLE, t!("queue.cancel")).clicked() {
                actions.push(Effect::Cancel(None).into());
            }
            let (symbol, name) = if worklist.is_paused {
                (symbols::PLAY, t!("queue.go-on"))
            } else {
                (symbols::PAUSE, t!("queue.pause"))
            };
            if icon_button(ui, symbol, name).clicked() {
                actions.push(Effect::PauseQueue(!worklist.is_paused).into());
            }
        });
    });
    progress(ui, share);
    ui.label(note(match tally.time_left(share) {
        _ if worklist.is_paused => t!("paused").into(),
        Some(left) => t!("queue-left", time = roughly(left)),
        None => t!("queue.starting").into(),
    }));
    if !worklist.is_paused {
        ui.ctx().request_repaint_after_secs(0.25);
    }
}

/// Without the name of the file, where the row has that.
fn reason(entry: &Entry, error: &Error) -> String {
    let text = super::advised(error, error.advice());
    text.strip_prefix(&format!("{}: ", entry.input.path.display())).map_or(text.clone(), String::from)
}

fn row(
    ui: &mut Ui,
    entry: &Entry,
    worklist: &Worklist,
    thumbnails: &mut Thumbnails,
    is_pointed_at: bool,
    actions: &mut Vec<Action>,
) {
    let (colours, name) = (palette(ui), name_of(&entry.input.path));
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        let square = ui.allocate_space(Vec2::splat(THUMBNAIL)).1;
        ui.painter().rect_filled(square, RADIUS, colours.hovered);
        match thumbnails.get(&entry.input) {
            Some(texture) => egui::Image::new(texture).corner_radius(RADIUS).paint_at(ui, square),
            None => {
                let symbol = if entry.input.is_video { symbols::FILM_STRIP } else { symbols::IMAGE };
                ui.painter().text(square.center(), Align2::CENTER_CENTER, symbol, icons(20.0), colours.weak);
            }
        }
        ui.add_space(3.0);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            for (symbol, verb, effect) in buttons(entry, is_pointed_at) {
                if named(icon_button(ui, symbol, verb), &t!("name-and-value", name = verb, value = &name))
                    .clicked()
                {
                    actions.push(effect.into());
                }
            }
            ui.vertical(|ui| {
                ui.add_space(3.0);
                line(ui, &name);
                let (text, colour) = match (&entry.status, entry.share_done()) {
                    (_, Some(share)) => {
                        ui.add_space(6.0);
                        return progress(ui, share);
                    }
                    (Status::Ready, _) if let Some(error) = entry.problem() => {
                        (reason(entry, error), colours.bad)
                    }
                    (Status::Ready, _) if matches!(entry.health, Health::Unknown(_)) => {
                        (t!("file.checking").into(), colours.weak)
                    }
                    (Status::Ready, _) => (readiness(entry), colours.weak),
                    (Status::Planned | Status::Queued(_), _) => (
                        if worklist.is_paused { t!("paused") } else { t!("file.waiting") }.into(),
                        colours.weak,
                    ),
                    (Status::Saved(_, Outcome { width, height, notices, .. }), _) => {
                        let saved = t!("file-saved", size = pixels(Size::new(*width, *height)));
                        (
                            if notices.is_empty() {
                                saved
                            } else {
                                saved + t!("comma") + t!("file.has-note")
                            },
                            colours.good,
                        )
                    }
                    (Status::Skipped(_), _) => (t!("file.skipped").into(), colours.weak),
                    (Status::Failed(error), _) => (reason(entry, error), colours.bad),
                    (Status::Cancelled, _) => (t!("file.cancelled").into(), colours.weak),
                };
                line(ui, RichText::new(text).small().color(colour));
            });
        });
    });
}

fn readiness(entry: &Entry) -> String {
    let marks = entry.input.marks;
    let parts = [
        (true, t!("file.ready")),
        (marks.is_excerpt(), t!("file.excerpt")),
        (marks.crop.is_some(), t!("file.cropped")),
        (entry.own.is_some(), t!("file.own-choices")),
    ];
    Vec::from_iter(parts.into_iter().filter(|part| part.0).map(|part| part.1)).join(t!("comma"))
}

/// A box on the corner of the thumbnail, for selecting with no key held.
fn selector(ui: &mut Ui, corner: egui::Pos2, entry: &Entry, is_pointed_at: bool, actions: &mut Vec<Action>) {
    let rect = egui::Rect::from_min_size(corner - Vec2::splat(3.0), Vec2::splat(16.0));
    let name = t!("select-named", name = name_of(&entry.input.path));
    let response = ui.interact(rect.expand(3.0), ui.id().with("selector"), Sense::click());
    let response = described(response, WidgetType::Checkbox, &name, Some(entry.is_selected))
        .on_hover_text(t!("file.select-hint"));
    if entry.is_selected || is_pointed_at || response.has_focus() {
        let colours = palette(ui);
        let outline = if response.has_focus() { colours.accent_text } else { colours.weak };
        let fill = if entry.is_selected { colours.accent } else { colours.panel };
        ui.painter().rect(rect, 4.0, fill, (1.0, outline), egui::StrokeKind::Inside);
        let tick = if entry.is_selected { symbols::CHECK } else { "" };
        ui.painter().text(rect.center(), Align2::CENTER_CENTER, tick, icons(12.0), egui::Color32::WHITE);
    }
    actions.extend(response.clicked().then_some(Effect::ToggleSelected(entry.id).into()));
}

/// Lists a row's buttons from the right, so that the one that is always there keeps its place.
fn buttons(entry: &Entry, is_pointed_at: bool) -> impl Iterator<Item = (&'static str, &'static str, Effect)> {
    let main = match (&entry.status, entry.result()) {
        _ if entry.is_active() => Some((symbols::X, t!("cancel"), Effect::Cancel(Some(entry.id)))),
        (_, Some(result)) => {
            Some((symbols::FOLDER_OPEN, t!("show-in-folder"), Effect::ShowInFolder(result.into())))
        }
        (Status::Ready, _) => None,
        _ => Some((symbols::ARROW_CLOCKWISE, t!("file.retry"), Effect::Retry(entry.id))),
    };
    let remove = (symbols::MINUS_CIRCLE, t!("file.remove"), Effect::Remove(Some(entry.id)));
    main.into_iter().chain((is_pointed_at && !entry.is_active()).then_some(remove))
}

fn details(ui: &mut Ui, entry: &Entry) {
    if let Some(result) = entry.result() {
        ui.label(RichText::new(name_of(result)).small());
        line(ui, note(t!("file-in", folder = result.parent().unwrap_or(result).display().to_string())));
    }
    match &entry.status {
        Status::Saved(_, outcome) => {
            line(ui, note(t!("file-made-by", model = &outcome.model, device = &outcome.device)));
            for notice in &outcome.notices {
                let text = super::advised(t!("file-note", note = notice.to_string()), notice.advice());
                ui.label(RichText::new(text).small().color(palette(ui).warning));
            }
        }
        _ if let Some(error) = entry.problem() => {
            let text = t!("name-and-value", name = name_of(&entry.input.path), value = reason(entry, error));
            ScrollArea::vertical()
                .max_height(160.0)
                .show(ui, |ui| ui.label(RichText::new(text).small().color(palette(ui).bad)));
        }
        _ => {}
    }
}

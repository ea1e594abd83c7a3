//! The files, and how far each is.

use egui::{Align, Align2, Frame, Layout, Margin, Response, RichText, ScrollArea, Ui, Vec2, vec2};
use egui_phosphor::regular as symbols;

use super::fonts::icons;
use super::look::{RADIUS, palette};
use super::widgets::{icon_button, line, named, note, progress, strong, tile};
use super::words::{counted, name_of, pixels, roughly};
use crate::app::action::{Action, Effect};
use crate::app::thumbnails::Thumbnails;
use crate::app::worklist::{Entry, Id, Marks, Status, Worklist};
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
        ui.centered_and_justified(|ui| ui.weak("Files that you add appear here."));
        return;
    }
    frame.show(ui, |ui| header(ui, worklist, actions));
    if let Some(entry) =
        chosen.filter(|entry| entry.result().is_some() || matches!(entry.status, Status::Failed(_)))
    {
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
                        row(
                            ui,
                            entry,
                            worklist,
                            thumbnails,
                            is_chosen || response.contains_pointer(),
                            actions,
                        )
                    };
                    if tile(ui, &format!("Show {}", name_of(&entry.input.path)), size, is_chosen, contents)
                        .clicked()
                    {
                        actions.push(Effect::Show(entry.id).into());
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
            ui.label(strong(counted(worklist.entries.len(), "file")));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let clear = ui
                    .add(egui::Button::selectable(false, "Clear"))
                    .on_hover_text("Empty this list. No file is deleted");
                actions.extend(clear.clicked().then_some(Effect::Remove(None).into()));
            });
        });
        return;
    };
    let (done, share) = (tally.finished(), worklist.share_done());
    ui.horizontal(|ui| {
        ui.label(strong(format!("{done} of {} done", done + worklist.active_count())));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if icon_button(ui, symbols::X_CIRCLE, "Cancel all").clicked() {
                actions.push(Effect::Cancel(None).into());
            }
            let (symbol, name) = if worklist.is_paused {
                (symbols::PLAY, "Go on")
            } else {
                (symbols::PAUSE, "Pause the queue")
            };
            if icon_button(ui, symbol, name).clicked() {
                actions.push(Effect::PauseQueue(!worklist.is_paused).into());
            }
        });
    });
    progress(ui, share);
    ui.label(note(match tally.time_left(share) {
        _ if worklist.is_paused => "Paused".into(),
        Some(left) => format!("About {} left", roughly(left)),
        None => "Starting…".into(),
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
                if named(icon_button(ui, symbol, verb), &format!("{verb}: {name}")).clicked() {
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
                    (Status::Ready, _) if entry.input.marks != Marks::default() => {
                        ("Ready, an excerpt".into(), colours.weak)
                    }
                    (Status::Ready, _) => ("Ready".into(), colours.weak),
                    (Status::Planned | Status::Queued(_), _) => {
                        (if worklist.is_paused { "Paused" } else { "Waiting" }.into(), colours.weak)
                    }
                    (Status::Saved(_, Outcome { width, height, notices, .. }), _) => {
                        let remark = if notices.is_empty() { "" } else { ", with a note" };
                        (format!("Saved, {}{remark}", pixels(Size::new(*width, *height))), colours.good)
                    }
                    (Status::Skipped(_), _) => ("Skipped: it was there".into(), colours.weak),
                    (Status::Failed(error), _) => (reason(entry, error), colours.bad),
                    (Status::Cancelled, _) => ("Cancelled".into(), colours.weak),
                };
                line(ui, RichText::new(text).small().color(colour));
            });
        });
    });
}

/// Lists a row's buttons from the right, so that the one that is always there keeps its place.
fn buttons(entry: &Entry, is_pointed_at: bool) -> impl Iterator<Item = (&'static str, &'static str, Effect)> {
    let main = match (&entry.status, entry.result()) {
        _ if entry.is_active() => Some((symbols::X, "Cancel", Effect::Cancel(Some(entry.id)))),
        (_, Some(result)) => {
            Some((symbols::FOLDER_OPEN, "Show in folder", Effect::ShowInFolder(result.into())))
        }
        (Status::Ready, _) => None,
        _ => Some((symbols::ARROW_CLOCKWISE, "Retry", Effect::Retry(entry.id))),
    };
    let remove = (symbols::MINUS_CIRCLE, "Take off the list", Effect::Remove(Some(entry.id)));
    main.into_iter().chain((is_pointed_at && !entry.is_active()).then_some(remove))
}

fn details(ui: &mut Ui, entry: &Entry) {
    if let Some(result) = entry.result() {
        ui.label(RichText::new(name_of(result)).small());
        line(ui, note(format!("In {}", result.parent().unwrap_or(result).display())));
    }
    match &entry.status {
        Status::Saved(_, outcome) => {
            line(ui, note(format!("Made by {} on {}", outcome.model, outcome.device)));
            for notice in &outcome.notices {
                let text = super::advised(format!("Note: {notice}"), notice.advice());
                ui.label(RichText::new(text).small().color(palette(ui).warning));
            }
        }
        Status::Failed(error) => {
            let text = format!("{} failed: {}", name_of(&entry.input.path), reason(entry, error));
            ScrollArea::vertical()
                .max_height(160.0)
                .show(ui, |ui| ui.label(RichText::new(text).small().color(palette(ui).bad)));
        }
        _ => {}
    }
}

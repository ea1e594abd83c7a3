//! The path from files to results: add, choose a model, a size, a format and a place, and upscale.

use egui::{Button, Frame, Margin, RichText, ScrollArea, Ui, vec2};
use egui_phosphor::regular as symbols;

use super::look::{ROW_HEIGHT, palette};
use super::slider::slider;
use super::widgets::{
    checkbox, choice, explained, field, icon, icon_button, line, main_button, menu, named, note, segments,
    strong, wide_button,
};
use super::words::{name_of, roughly};
use super::{Status, models, options, size};
use crate::app::action::{Action, Effect};
use crate::app::choices::Choices;
use crate::app::dialogs::Question;
use crate::app::language::Hinted;
use crate::app::state::State;
use crate::app::worklist::Status as Progress;
use crate::picture::Format;
use crate::video::Container;
use crate::{Deinterlace, Error};

const MARGIN: Margin = Margin::symmetric(14, 12);

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let frame = Frame::new().inner_margin(MARGIN);
    // In the order that Tab should follow, so the room of the last controls is kept for them by hand.
    let room = ui.available_height() - if status.estimate.is_asked() { 116.0 } else { 96.0 };
    ScrollArea::vertical().id_salt(state.shows_options).max_height(room).auto_shrink(false).show(ui, |ui| {
        frame.show(ui, |ui| {
            if state.shows_options {
                scope(ui, status, actions);
                return options::show(ui, state, status, actions);
            }
            step(ui, 1, t!("step-files"), |ui| files(ui, actions));
            scope(ui, status, actions);
            step(ui, 2, t!("step-model"), |ui| models::chooser(ui, state, actions));
            step(ui, 3, t!("step-size"), |ui| size::show(ui, state, status));
            step(ui, 4, t!("step-save"), |ui| saving(ui, state, status, actions));
        });
    });
    ui.painter().hline(ui.max_rect().x_range(), ui.max_rect().top() + room, (1.0, palette(ui).line));
    frame.inner_margin(Margin { top: 0, bottom: 0, ..MARGIN }).show(ui, |ui| {
        fold(ui, state, actions);
        estimate(ui, status);
        upscale(ui, state, status, actions);
    });
}

fn step(ui: &mut Ui, number: u8, title: &str, contents: impl FnOnce(&mut Ui)) {
    if number > 1 {
        ui.add_space(6.0);
    }
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 18.0;
        ui.horizontal(|ui| {
            let centre = ui.allocate_space(vec2(18.0, 18.0)).1.center();
            ui.painter().circle_filled(centre, 9.0, palette(ui).tint);
            let font = egui::FontId::proportional(11.0);
            ui.painter().text(centre, egui::Align2::CENTER_CENTER, number, font, palette(ui).accent_text);
            ui.label(strong(title));
        });
    });
    // Its controls keep their ids when others come and go above them.
    ui.scope_builder(egui::UiBuilder::new().id(egui::Id::new(("step", number))), contents);
}

fn files(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        let width = (ui.available_width() - 40.0) / 2.0;
        ui.spacing_mut().button_padding.x = 2.0;
        for (symbol, words, question) in [
            (symbols::PLUS, hinted!("add-files"), Question::Files),
            (symbols::FOLDER, hinted!("add-folder"), Question::InputFolder),
        ] {
            if wide_button(ui, symbol, words, width).clicked() {
                actions.push(Effect::Ask(question).into());
            }
        }
        if icon_button(ui, symbols::CLIPBOARD, t!("paste")).clicked() {
            actions.push(Effect::Paste.into());
        }
    });
}

/// Says whose choices the panel shows, once there is more than one file.
fn scope(ui: &mut Ui, status: &Status, actions: &mut Vec<Action>) {
    let entries = &status.worklist.entries;
    let Some(shown) = status.chosen_entry().filter(|_| entries.len() > 1 || status.has_own_choices) else {
        return;
    };
    let count = entries.iter().filter(|entry| entry.is_selected || entry.id == shown.id).count();
    let own = Hinted { text: &t!("scope-own", count = count), hint: t!("scope-own.hint") };
    let options = [(false, hinted!("scope-shared")), (true, own)];
    let clicked = segments(ui, ui.available_width(), Some(status.has_own_choices), &options);
    actions.extend(clicked.map(|keeps| Effect::KeepOwnChoices(keeps).into()));
}

fn saving(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    field(ui, t!("place"), |ui| place(ui, state, actions));
    let (has_pictures, has_videos) = status.kinds(state);
    if has_pictures {
        picture_format(
            ui,
            if has_videos { t!("format-of-pictures") } else { t!("format") },
            &mut state.choices,
        );
    }
    if has_videos {
        container(ui, &mut state.choices);
    }
    if state.subject.as_ref().and_then(|subject| subject.clip.as_ref()).is_some_and(|clip| clip.hides_film) {
        ui.label(note(t!("looks-like-film")).color(palette(ui).warning));
        if ui.button(t!("fields.film")).clicked() {
            state.choices.deinterlace = Deinterlace::Film;
        }
    }
}

fn place(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
    let folder = &mut state.choices.folder;
    let (current, hint) = match folder {
        Some(folder) => (name_of(folder), folder.display().to_string()),
        None => (t!("place.beside").into(), t!("place.hint").into()),
    };
    let options = |ui: &mut Ui| {
        ui.selectable_value(folder, None, t!("place.beside"));
        if let Some(last) = &state.settings.output_folder {
            ui.selectable_value(folder, Some(last.clone()), name_of(last))
                .on_hover_text(last.display().to_string());
        }
        if ui.selectable_label(false, t!("place.choose")).clicked() {
            actions.push(Effect::Ask(Question::OutputFolder).into());
        }
    };
    explained(menu(ui, t!("place"), &current, options), &hint);
}

fn picture_format(ui: &mut Ui, text: &str, choices: &mut Choices) {
    let formats = [
        (None, t!("same-as-original")),
        (Some(Format::Png), "PNG"),
        (Some(Format::Jpeg), "JPEG"),
        (Some(Format::Webp), "WebP"),
        (Some(Format::Avif), "AVIF"),
        (Some(Format::Tiff), "TIFF"),
        (Some(Format::Bmp), "BMP"),
        (Some(Format::Tga), "TGA"),
        (Some(Format::Dds), "DDS"),
        (Some(Format::Gif), "GIF"),
    ];
    if choice(ui, Hinted { text, hint: t!("format.hint") }, &mut choices.format, &formats) {
        choices.quality = None;
    }
    if choices.format == Some(Format::Webp)
        && let Some(is_lossless) =
            field(ui, "", |ui| checkbox(ui, hinted!("lossless"), choices.quality.is_none()))
    {
        choices.quality = (!is_lossless).then_some(85);
    }
    if let Some(quality) = choices.quality.or(choices.format.and_then(Format::usual_quality))
        && let Some(wanted) =
            slider(ui, hinted!("quality"), quality.into(), 1..=100, |quality| quality.to_string())
    {
        choices.quality = Some(wanted as u8);
    }
}

fn container(ui: &mut Ui, choices: &mut Choices) {
    let containers = [
        (None, t!("same-as-original")),
        (Some(Container::Mp4), "MP4"),
        (Some(Container::Matroska), "MKV"),
        (Some(Container::Mov), "MOV"),
        (Some(Container::Webm), "WebM"),
        (Some(Container::Y4m), t!("container.y4m")),
    ];
    let is_compatible = choices.more.get("compatible").is_some();
    let mut shown = if is_compatible { Some(Container::Mp4) } else { choices.container };
    if choice(ui, hinted!("container"), &mut shown, &containers) {
        choices.container = shown;
        // What suits one container may not suit the next.
        ["compatible", "codec", "crf"].into_iter().for_each(|key| choices.more.remove(key));
    }
}

/// Swaps the steps for the further options, and tells how many of those are in force.
fn fold(ui: &mut Ui, state: &mut State, actions: &mut Vec<Action>) {
    let count = options::count_changed(&state.choices);
    let (symbol, text) = match (state.shows_options, count) {
        (true, _) => (symbols::CARET_LEFT, t!("options-back").into()),
        (_, 0) => (symbols::SLIDERS_HORIZONTAL, t!("options").into()),
        _ => (symbols::SLIDERS_HORIZONTAL, t!("options-changed", count = count)),
    };
    let colour = if count > 0 && !state.shows_options { palette(ui).accent_text } else { palette(ui).text };
    let contents = (icon(symbol).color(colour), RichText::new(&text).color(colour), egui::Atom::grow());
    let button =
        Button::new(contents).frame_when_inactive(false).min_size(vec2(ui.available_width(), ROW_HEIGHT));
    if named(ui.add(button), &text).clicked() {
        state.shows_options ^= true;
        actions.extend(state.shows_options.then_some(Effect::ListPresetsAndDevices.into()));
    }
}

fn estimate(ui: &mut Ui, status: &Status) {
    let text = match &status.estimate.answer {
        _ if !status.estimate.is_asked() => return,
        None => note(t!("estimate-waiting")),
        Some(Ok(time)) => note(t!("estimate", time = roughly(*time))),
        Some(Err(Error::Cancelled)) => note(t!("estimate-unknown")),
        Some(Err(error)) => note(error.to_string()).color(palette(ui).bad),
    };
    line(ui, text);
}

fn upscale(ui: &mut Ui, state: &State, status: &Status, actions: &mut Vec<Action>) {
    let (order, worklist) = (state.order(), status.worklist);
    let due = Vec::from_iter(worklist.due(&order));
    let (text, why_not) = match &due[..] {
        [] if worklist.active_count() > 0 => (
            if worklist.is_paused { t!("paused") } else { t!("upscale.busy") }.into(),
            t!("upscale.add-more"),
        ),
        [] if !worklist.entries.is_empty() => (t!("upscale.all-saved").into(), t!("upscale.add-or-change")),
        [] => (t!("upscale").into(), t!("add-first")),
        [only] if only.input.marks.is_excerpt() => (t!("upscale.excerpt").into(), ""),
        [only] if matches!(only.status, Progress::Ready) => (t!("upscale").into(), ""),
        [only] if matches!(only.status, Progress::Failed(_)) => (t!("upscale.retry").into(), ""),
        [_] => (t!("upscale.again").into(), ""),
        _ => (t!("upscale-files", count = due.len()), ""),
    };
    let button = |ui: &mut Ui| {
        ui.add_enabled_ui(!due.is_empty(), |ui| {
            main_button(ui, strong(text).size(15.0), vec2(ui.available_width(), 40.0))
        })
        .inner
    };
    let button = ui.scope_builder(egui::UiBuilder::new().id(egui::Id::new("upscale")), button).inner;
    if explained(button, t!("upscale.hint")).on_disabled_hover_text(why_not).clicked() {
        actions.push(Effect::Upscale.into());
    }
}

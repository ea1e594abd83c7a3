//! The path from files to results: add, choose a model, a size, a format and a place, and upscale.

use egui::{Frame, Margin, RichText, ScrollArea, Ui, vec2};
use egui_phosphor::regular as symbols;

use super::look::palette;
use super::widgets::{choose, field, icon_button, main_button, menu, note, slider, strong, wide_button};
use super::words::{counted, name_of};
use super::{Status, models, size};
use crate::Deinterlace;
use crate::app::action::{Action, Effect};
use crate::app::choices::Choices;
use crate::app::dialogs::Question;
use crate::app::settings::Settings;
use crate::app::state::State;
use crate::app::worklist::Status as Progress;
use crate::picture::Format;
use crate::video::Container;

const MARGIN: Margin = Margin::symmetric(14, 12);

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let frame = Frame::new().inner_margin(MARGIN);
    // In the order that Tab should follow, so the last button's room is kept for it by hand.
    let room = ui.available_height() - 64.0;
    ScrollArea::vertical().max_height(room).auto_shrink(false).show(ui, |ui| {
        frame.show(ui, |ui| {
            step(ui, 1, "Files", |ui| files(ui, actions));
            step(ui, 2, "Model", |ui| models::chooser(ui, state));
            step(ui, 3, "Size", |ui| size::show(ui, state, status));
            step(ui, 4, "Save as", |ui| saving(ui, state, status, actions));
        });
    });
    ui.painter().hline(ui.max_rect().x_range(), ui.max_rect().top() + room, (1.0, palette(ui).line));
    frame
        .inner_margin(Margin { top: 6, bottom: 0, ..MARGIN })
        .show(ui, |ui| upscale(ui, state, status, actions));
}

fn step(ui: &mut Ui, number: u8, title: &str, contents: impl FnOnce(&mut Ui)) {
    if number > 1 {
        ui.add_space(10.0);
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
    contents(ui);
}

fn files(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        let width = (ui.available_width() - 40.0) / 2.0;
        ui.spacing_mut().button_padding.x = 2.0;
        for (symbol, text, hint, question) in [
            (symbols::PLUS, "Add files", "Pictures, videos, comics or models (O)", Question::Files),
            (
                symbols::FOLDER,
                "Add folder",
                "All its pictures and videos, in subfolders too (Shift+O)",
                Question::InputFolder,
            ),
        ] {
            if wide_button(ui, symbol, text, width).on_hover_text(hint).clicked() {
                actions.push(Effect::Ask(question).into());
            }
        }
        if icon_button(ui, symbols::CLIPBOARD, "Paste a picture (Ctrl+V)").clicked() {
            actions.push(Effect::Paste.into());
        }
    });
}

fn saving(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let has = |is_video: bool| status.worklist.entries.iter().any(|entry| entry.input.is_video == is_video);
    let has_videos = has(true) || status.feed.player.is_some();
    field(ui, "Place", |ui| place(ui, &mut state.settings, actions));
    if has(false) || !has_videos {
        picture_format(ui, if has_videos { "Pictures" } else { "Format" }, &mut state.settings.choices);
    }
    if has_videos {
        video(ui, &mut state.settings.choices);
        let clip = state.subject.as_ref().and_then(|subject| subject.clip.as_ref());
        let hides_film = clip.is_some_and(|clip| clip.hides_film);
        if hides_film {
            ui.label(
                note("This looks like film on a DVD. “Restore film frames” brings them back.")
                    .color(palette(ui).warning),
            );
        }
    }
}

fn place(ui: &mut Ui, settings: &mut Settings, actions: &mut Vec<Action>) {
    const BESIDE: &str = "Beside the original";
    let folder = &mut settings.choices.folder;
    let (current, hint) = match folder {
        Some(folder) => (name_of(folder), folder.display().to_string()),
        None => (
            BESIDE.into(),
            "The name gains its size, as in photo_x3.jpg. An original is never replaced".into(),
        ),
    };
    let options = |ui: &mut Ui| {
        ui.selectable_value(folder, None, BESIDE);
        if let Some(last) = &settings.output_folder {
            ui.selectable_value(folder, Some(last.clone()), name_of(last))
                .on_hover_text(last.display().to_string());
        }
        if ui.selectable_label(false, "Choose a folder…").clicked() {
            actions.push(Effect::Ask(Question::OutputFolder).into());
        }
    };
    menu(ui, "Place", &current, options).on_hover_text(hint);
}

fn picture_format(ui: &mut Ui, name: &str, choices: &mut Choices) {
    let formats = [
        (None, "Same as the original"),
        (Some(Format::Png), "PNG"),
        (Some(Format::Jpeg), "JPEG"),
        (Some(Format::Webp), "WebP"),
        (Some(Format::Avif), "AVIF"),
        (Some(Format::Tiff), "TIFF"),
        (Some(Format::Bmp), "BMP"),
        (Some(Format::Tga), "TGA"),
        (Some(Format::Dds), "DDS"),
    ];
    let hint = "PNG loses nothing. JPEG opens everywhere. WebP and AVIF are smaller";
    if field(ui, name, |ui| choose(ui, "Format", hint, &mut choices.format, &formats)) {
        choices.quality = None;
    }
    if choices.format == Some(Format::Webp) {
        let mut is_lossless = choices.quality.is_none();
        if field(ui, "", |ui| ui.checkbox(&mut is_lossless, "Without loss")).changed() {
            choices.quality = (!is_lossless).then_some(85);
        }
    }
    if let Some(mut quality) = choices.quality.or(choices.format.and_then(Format::usual_quality)) {
        let response = field(ui, "Quality", |ui| slider(ui, "Quality", &mut quality, 1..=100, ""));
        if response.on_hover_text("Higher keeps more detail, in a larger file").changed() {
            choices.quality = Some(quality);
        }
    }
}

fn video(ui: &mut Ui, choices: &mut Choices) {
    let containers = [
        (None, "Same as the original"),
        (Some(Container::Mp4), "MP4"),
        (Some(Container::Matroska), "MKV"),
        (Some(Container::Mov), "MOV"),
        (Some(Container::Webm), "WebM"),
        (Some(Container::Y4m), "Y4M, uncompressed"),
    ];
    let hint = "MP4 plays everywhere. MKV keeps every kind of sound and subtitle";
    field(ui, "Video", |ui| choose(ui, "Video", hint, &mut choices.container, &containers));
    let ways = [
        (Deinterlace::Auto, "Deinterlace if marked"),
        (Deinterlace::Fields, "Always deinterlace"),
        (Deinterlace::Film, "Restore film frames"),
        (Deinterlace::Off, "Leave as they are"),
    ];
    let hint = "DVDs and tapes weave two moments into each frame, which shows as combing";
    field(ui, "Fields", |ui| choose(ui, "Fields", hint, &mut choices.deinterlace, &ways));
    ui.spacing_mut().interact_size.y = 20.0;
    ui.horizontal(|ui| {
        ui.checkbox(&mut choices.crops_bars, "Cut off bars")
            .on_hover_text("Finds black bars, and leaves them out");
        ui.add_space(8.0);
        ui.checkbox(&mut choices.square_pixels, "Square pixels")
            .on_hover_text("Stores the shape that it has on screen, for programs that show DVDs squeezed");
    });
}

fn upscale(ui: &mut Ui, state: &State, status: &Status, actions: &mut Vec<Action>) {
    let order = state.order();
    let due = Vec::from_iter(status.worklist.due(&order));
    let (text, why_not) = match &due[..] {
        [] if status.worklist.active_count() > 0 => {
            let doing = if status.worklist.is_paused { "Paused" } else { "Upscaling…" };
            (doing.into(), "Add more files, and they can join the queue")
        }
        [] if !status.worklist.entries.is_empty() => {
            ("All saved".into(), "Add files, or change a choice above")
        }
        [] => ("Upscale".into(), "Add a picture or a video first"),
        [only] if only.input.marks != Default::default() => ("Upscale the excerpt".into(), ""),
        [only] if matches!(only.status, Progress::Ready) => ("Upscale".into(), ""),
        [only] if matches!(only.status, Progress::Failed(_)) => ("Try again".into(), ""),
        [_] => ("Upscale again".into(), ""),
        _ => (format!("Upscale {}", counted(due.len(), "file")), ""),
    };
    let text: RichText = strong(text).size(15.0);
    let button = ui
        .add_enabled_ui(!due.is_empty(), |ui| main_button(ui, text, vec2(ui.available_width(), 40.0)))
        .inner;
    if button
        .on_hover_text("Make and save the results (Ctrl+Enter)")
        .on_disabled_hover_text(why_not)
        .clicked()
    {
        actions.push(Effect::Upscale.into());
    }
}

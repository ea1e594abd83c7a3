//! The further options, in sections of which one is open at a time.

use egui::{Align, Button, Layout, Ui, vec2};
use egui_phosphor::regular as symbols;

use super::look::{ROW_HEIGHT, palette};
use super::slider::{share_slider, slider};
use super::widgets::{checkbox, choice, explained, field, icon, menu, named, note, strong, text_field};
use super::{Status, models};
use crate::app::action::{Action, Effect};
use crate::app::choices::Choices;
use crate::app::language::Hinted;
use crate::app::preview::RIGHT;
use crate::app::state::State;
use crate::video::Container;
use crate::{Deinterlace, DeviceChoice};

/// These keys have controls: one list for each section that has any, and then those among the steps.
const LOOK: &[&str] = &["denoise", "grain", "tta"];
const CLIPS: &[&str] = &["interpolate", "codec", "crf", "compatible"];
const TEXTURES: &[&str] = &["edge", "alpha", "texture", "keep-palette", "key", "dds"];
const COMICS: &[&str] = &["spreads", "grey", "ignore-damage"];
const NAMES: &[&str] = &["name"];
const IN_THE_STEPS: &[&str] = &["fill", "width", "height"];

const WORST_CRF: u32 = 51;
const MOST_GRAIN: u32 = 20;

fn count_of(choices: &Choices, keys: &[&str]) -> usize {
    choices.more.keys().filter(|key| keys.contains(key)).count()
}

/// Counts the fields of [`Choices`] that the section on clips has changed.
fn count_of_clip_fields(choices: &Choices) -> usize {
    [choices.deinterlace != Deinterlace::Auto, choices.crops_bars, choices.square_pixels]
        .into_iter()
        .map(usize::from)
        .sum()
}

pub(super) fn count_changed(choices: &Choices) -> usize {
    choices.more.keys().count() - count_of(choices, IN_THE_STEPS)
        + usize::from(choices.then.is_some())
        + count_of_clip_fields(choices)
}

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status, actions: &mut Vec<Action>) {
    let choices = &state.choices;
    let changed = [
        count_of(choices, LOOK) + usize::from(choices.then.is_some()),
        count_of(choices, CLIPS) + count_of_clip_fields(choices),
        count_of(choices, TEXTURES),
        count_of(choices, COMICS),
        count_of(choices, NAMES),
    ];
    let usual = if state.is_video { t!("section.clips") } else { t!("section.look") };
    let section = |ui: &mut Ui, title, changed, contents: &mut dyn FnMut(&mut Ui)| {
        section(ui, title, usual, changed, contents)
    };
    section(ui, t!("section.look"), changed[0], &mut |ui| look(ui, state));
    section(ui, t!("section.clips"), changed[1], &mut |ui| clips(ui, &mut state.choices));
    section(ui, t!("section.textures"), changed[2], &mut |ui| textures(ui, &mut state.choices));
    section(ui, t!("section.comics"), changed[3], &mut |ui| comics(ui, &mut state.choices));
    section(ui, t!("section.names"), changed[4], &mut |ui| names(ui, &mut state.choices));
    section(ui, t!("section.presets"), 0, &mut |ui| presets(ui, status, actions));
    section(ui, t!("section.device"), 0, &mut |ui| device(ui, state, status, actions));
    others(ui, &mut state.choices);
}

/// The `usual` one is open until another is clicked.
fn section(
    ui: &mut Ui,
    title: &'static str,
    usual: &'static str,
    changed: usize,
    contents: &mut dyn FnMut(&mut Ui),
) {
    let id = egui::Id::new("open section");
    let is_open = ui.data(|data| data.get_temp(id)).unwrap_or(usual) == title;
    ui.scope_builder(egui::UiBuilder::new().id(egui::Id::new(title)), |ui| {
        let caret =
            icon(if is_open { symbols::CARET_DOWN } else { symbols::CARET_RIGHT }).color(palette(ui).weak);
        let count = note(if changed > 0 { t!("section-changed", count = changed) } else { String::new() });
        let header =
            Button::new((caret, strong(title), egui::Atom::grow(), count.color(palette(ui).accent_text)));
        ui.spacing_mut().button_padding.x = 4.0;
        let response = named(
            ui.add(header.frame_when_inactive(false).min_size(vec2(ui.available_width(), ROW_HEIGHT))),
            title,
        );
        ui.ctx().accesskit_node_builder(response.id, |node| node.set_expanded(is_open));
        if response.clicked() {
            ui.data_mut(|data| data.insert_temp(id, if is_open { "" } else { title }));
            ui.ctx().request_repaint();
        }
        if is_open {
            ui.spacing_mut().button_padding.x = 10.0;
            contents(ui);
            ui.separator();
        }
    });
    ui.add_space(-4.0);
}

/// A checkbox that gives `key` the `value`.
fn switch(ui: &mut Ui, choices: &mut Choices, words: Hinted, key: &str, value: &str) {
    if let Some(is_on) = checkbox(ui, words, choices.more.get(key) == Some(value)) {
        choices.put(key, is_on.then_some(value));
    }
}

/// A menu of values for `key`, where the first name stands for none. Returns whether it changed.
fn pick(
    ui: &mut Ui,
    choices: &mut Choices,
    words: Hinted,
    key: &str,
    none: &str,
    options: &[(&str, &str)],
) -> bool {
    let stated = choices.more.get(key).map(String::from);
    // A preset may have a value that is not on offer.
    let other =
        stated.as_deref().filter(|&own| options.iter().all(|option| option.0 != own)).map(|own| (own, own));
    let values = options.iter().copied().chain(other).map(|(value, name)| (Some(value), name));
    let mut value = stated.as_deref();
    let has_changed =
        choice(ui, words, &mut value, &Vec::from_iter([(None, none)].into_iter().chain(values)));
    if has_changed {
        choices.put(key, value);
    }
    has_changed
}

/// A line of text for `key`. What is typed counts as soon as it is sound, and until then its fault is shown.
fn typed(ui: &mut Ui, choices: &mut Choices, words: Hinted, key: &str, example: &str) {
    let id = egui::Id::new(("typed", key));
    let draft =
        ui.data(|data| data.get_temp::<String>(id)).filter(|_| ui.memory(|memory| memory.has_focus(id)));
    let mut text = draft.unwrap_or(choices.more.get(key).unwrap_or_default().into());
    let response = field(ui, words.text, |ui| text_field(ui, id, &mut text, example, ui.available_width()));
    let response = explained(named(response, words.text), words.hint);
    if text.is_empty() {
        choices.more.remove(key);
    } else if response.has_focus()
        && let Err(error) = choices.more.set(key, &text)
    {
        ui.label(note(error.to_string()).color(palette(ui).bad));
    }
    ui.data_mut(|data| data.insert_temp(id, text));
}

fn look(ui: &mut Ui, state: &mut State) {
    let (options, choices) = (&state.request().options, &mut state.choices);
    if let Some(share) = share_slider(ui, hinted!("denoise"), options.denoise) {
        choices.put("denoise", (share < 1.0).then_some(share));
    }
    if let Some(levels) =
        slider(ui, hinted!("grain"), options.grain.round() as u32, 0..=MOST_GRAIN, |levels| {
            levels.to_string()
        })
    {
        choices.put("grain", (levels > 0).then_some(levels));
    }
    models::second_chooser(ui, state);
    switch(ui, &mut state.choices, hinted!("tta"), "tta", "true");
}

fn clips(ui: &mut Ui, choices: &mut Choices) {
    let rates = [("2x", t!("rate.twice")), ("30", "30"), ("50", "50"), ("60", "60"), ("120", "120")];
    pick(ui, choices, hinted!("rate"), "interpolate", t!("same-as-original"), &rates);
    let codecs: &[_] = match choices.container {
        Some(Container::Webm) => &[("libvpx-vp9", "VP9"), ("libsvtav1", "AV1")],
        Some(Container::Mov) => &[("libx264", "H.264"), ("libx265", "H.265"), ("prores_ks", "ProRes")],
        _ => &[("libx264", "H.264"), ("libx265", "H.265"), ("libsvtav1", "AV1"), ("libvpx-vp9", "VP9")],
    };
    let is_compatible = choices.more.get("compatible").is_some();
    ui.add_enabled_ui(choices.container != Some(Container::Y4m), |ui| {
        if ui
            .add_enabled_ui(!is_compatible, |ui| {
                pick(ui, choices, hinted!("codec"), "codec", t!("automatic"), codecs)
            })
            .inner
        {
            choices.more.remove("crf");
        }
        ui.add_enabled_ui(choices.more.get("codec") != Some("prores_ks"), |ui| crf(ui, choices));
    });
    if let Some(is_on) = checkbox(ui, hinted!("compatible"), is_compatible) {
        choices.put("compatible", is_on.then_some(true));
        ["codec", "audio-codec"].into_iter().for_each(|key| choices.more.remove(key));
        choices.container.take_if(|container| *container != Container::Mp4);
    }
    let ways = [
        (Deinterlace::Auto, t!("fields.auto")),
        (Deinterlace::Fields, t!("fields.always")),
        (Deinterlace::Film, t!("fields.film")),
        (Deinterlace::Off, t!("as-they-are")),
    ];
    choice(ui, hinted!("fields"), &mut choices.deinterlace, &ways);
    if let Some(is_on) = checkbox(ui, hinted!("crop-bars"), choices.crops_bars) {
        choices.crops_bars = is_on;
        choices.more.remove("crop");
    }
    choices.square_pixels =
        checkbox(ui, hinted!("square-pixels"), choices.square_pixels).unwrap_or(choices.square_pixels);
}

/// A lower factor is better, so the slider runs from the highest.
fn crf(ui: &mut Ui, choices: &mut Choices) {
    let usual = match (choices.more.get("codec"), choices.container) {
        (Some("libx265"), _) => 20,
        (Some("libvpx-vp9" | "libsvtav1"), _) | (None, Some(Container::Webm)) => 28,
        _ => 18,
    };
    let stated = choices
        .more
        .get("crf")
        .and_then(|crf| crf.parse::<f32>().ok())
        .map(|crf| (crf as u32).min(WORST_CRF));
    let figure =
        |place| if stated.is_some() { format!("CRF {}", WORST_CRF - place) } else { t!("usual").into() };
    if let Some(place) =
        slider(ui, hinted!("crf"), WORST_CRF - stated.unwrap_or(usual), 0..=WORST_CRF - 1, figure)
    {
        choices.put("crf", Some(WORST_CRF - place).filter(|&crf| crf != usual));
    }
}

fn textures(ui: &mut Ui, choices: &mut Choices) {
    switch(ui, choices, hinted!("wrap"), "edge", "wrap");
    switch(ui, choices, hinted!("normal-map"), "texture", "normal");
    switch(ui, choices, hinted!("separate-alpha"), "alpha", "separate");
    switch(ui, choices, hinted!("keep-palette"), "keep-palette", "true");
    typed(ui, choices, hinted!("key-colour"), "key", "#ff00ff");
    let kinds =
        [("bc1", "BC1"), ("bc3", "BC3"), ("bc4", "BC4"), ("bc5", "BC5"), ("bc7", "BC7"), ("rgba", "RGBA")];
    pick(ui, choices, hinted!("dds"), "dds", t!("automatic"), &kinds);
}

fn comics(ui: &mut Ui, choices: &mut Choices) {
    let ways = [
        ("split", t!("spreads.split")),
        ("split-rtl", t!("spreads.split-rtl")),
        ("rotate", t!("spreads.rotate")),
    ];
    pick(ui, choices, hinted!("spreads"), "spreads", t!("as-they-are"), &ways);
    switch(ui, choices, hinted!("grey"), "grey", "true");
    switch(ui, choices, hinted!("ignore-damage"), "ignore-damage", "true");
}

fn names(ui: &mut Ui, choices: &mut Choices) {
    typed(ui, choices, hinted!("name"), "name", "{name}_{model}");
    ui.label(note(t!("name-parts", parts = "{name} {model} {scale} {width} {height}")));
}

fn presets(ui: &mut Ui, status: &Status, actions: &mut Vec<Action>) {
    let id = egui::Id::new("preset's name");
    let mut text = ui.data(|data| data.get_temp::<String>(id)).unwrap_or_default();
    let options = |ui: &mut Ui| {
        for name in status.presets.iter().filter(|name| ui.selectable_label(false, *name).clicked()) {
            actions.push(Effect::UsePreset(name.clone()).into());
        }
    };
    let current = if status.presets.is_empty() { t!("preset.none") } else { t!("preset.choose") };
    ui.add_enabled_ui(!status.presets.is_empty(), |ui| {
        field(ui, t!("preset"), |ui| menu(ui, t!("preset"), current, options))
    });
    ui.allocate_ui_with_layout(
        vec2(ui.available_width(), ROW_HEIGHT),
        Layout::left_to_right(Align::Center),
        |ui| {
            let response = text_field(ui, id, &mut text, t!("preset.name"), ui.available_width() - 98.0);
            let response = named(response, t!("preset.name"));
            let is_entered = response.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter));
            let (name, button) =
                (text.trim(), Button::new(t!("preset.save")).min_size(vec2(92.0, ROW_HEIGHT)));
            if (ui.add_enabled(!name.is_empty(), button).clicked() || is_entered) && !name.is_empty() {
                actions.push(Effect::SavePreset(name.into()).into());
            }
        },
    );
    ui.label(note(t!("preset.shared")));
    ui.data_mut(|data| data.insert_temp(id, text));
}

fn device(ui: &mut Ui, state: &State, status: &Status, actions: &mut Vec<Action>) {
    let in_use = status.engine.device_name(state.variants[RIGHT]);
    let offers = status.devices.iter().map(|offer| (Some(offer.key.as_str()), offer.name.as_str()));
    let mut options = Vec::from_iter([(None, t!("automatic"))].into_iter().chain(offers));
    let is_chosen = |key: &&str| key.parse() == Ok(status.engine.choice.clone());
    let mut key = options.iter().filter_map(|option| option.0).find(is_chosen);
    // The command line may have named it in another way.
    if key.is_none() && status.engine.choice != DeviceChoice::Auto {
        key = options.push_mut((Some(""), in_use)).0;
    }
    if choice(ui, hinted!("device"), &mut key, &options) {
        actions.push(Effect::UseDevice(key.map(String::from)).into());
    }
    ui.label(note(t!("device-in-use", name = in_use)));
}

/// Tells of the settings that a preset has brought and that have no control, and lets all go.
fn others(ui: &mut Ui, choices: &mut Choices) {
    let known = [LOOK, CLIPS, TEXTURES, COMICS, NAMES, IN_THE_STEPS].concat();
    let stated = |key| format!("{key} = {}", choices.more.get(key).unwrap_or_default());
    let others = Vec::from_iter(choices.more.keys().filter(|key| !known.contains(key)).map(stated));
    ui.add_space(6.0);
    if !others.is_empty() {
        ui.label(note(t!("options-from-preset", settings = others.join(t!("comma")))));
    }
    if count_changed(choices) > 0 && ui.button(t!("options-reset")).clicked() {
        let Choices { then, deinterlace, crops_bars, square_pixels, .. } = Choices::default();
        let more = choices.more.only(|key| IN_THE_STEPS.contains(&key));
        *choices = Choices { then, deinterlace, crops_bars, square_pixels, more, ..choices.clone() };
    }
}

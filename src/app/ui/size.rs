//! Choosing how large the results are.

use egui::{DragValue, RichText, Ui};

use super::Status;
use super::look::{ROW_HEIGHT, palette};
use super::widgets::{choose, line, menu, named, segments};
use super::words::pixels;
use crate::Size;
use crate::app::choices::{Choices, DPIS, PAPER_SIDES, SCALES, SIDES, Sizing, Unit};
use crate::app::preview::RIGHT;
use crate::app::state::State;

const SCREENS: [([u32; 2], &str); 5] = [
    ([1280, 720], "720p"),
    ([1920, 1080], "1080p"),
    ([2560, 1440], "1440p"),
    ([3840, 2160], "4K"),
    ([7680, 4320], "8K"),
];
const PAPERS: [([f64; 2], Unit, &str); 7] = [
    ([15.0, 10.0], Unit::Cm, "Photo, 15 × 10 cm"),
    ([6.0, 4.0], Unit::In, "Photo, 6 × 4 in"),
    ([10.0, 8.0], Unit::In, "Photo, 10 × 8 in"),
    ([11.0, 8.5], Unit::In, "Letter"),
    ([29.7, 21.0], Unit::Cm, "A4"),
    ([42.0, 29.7], Unit::Cm, "A3"),
    ([70.0, 50.0], Unit::Cm, "Poster, 70 × 50 cm"),
];

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status) {
    let own_scale = state.models(RIGHT).map_or(1, |models| models.default_scale());
    let choices = &mut state.settings.choices;
    let ways = [
        (Sizing::Scale, "Scale", "So many times larger"),
        (Sizing::Width, "Width", "So many pixels across"),
        (Sizing::Fit, "Fit in", "As large as fits on a screen"),
        (Sizing::Print, "Print", "As large as fits on paper, either way round"),
    ];
    choices.sizing =
        segments(ui, ui.available_width(), Some(choices.sizing), &ways).unwrap_or(choices.sizing);
    match choices.sizing {
        Sizing::Scale => _ = ui.horizontal(|ui| scale(ui, choices, own_scale)),
        Sizing::Width => _ = ui.horizontal(|ui| width(ui, choices)),
        Sizing::Fit => _ = ui.horizontal(|ui| fit(ui, choices)),
        Sizing::Print => print(ui, choices),
    }
    outcome(ui, state, status);
}

/// Half-typed figures are not tried.
fn figure(ui: &mut Ui, name: &str, width: f32, field: DragValue) -> bool {
    let response =
        ui.add_sized([width, ROW_HEIGHT], field.update_while_editing(false).clamp_existing_to_range(false));
    named(response, name).on_hover_text(format!("{name}: click to type, or drag")).changed()
}

fn scale(ui: &mut Ui, choices: &mut Choices, own_scale: u32) {
    let mut scale = choices.scale.unwrap_or(own_scale.into());
    let usual = [
        (2.0, "2×", "Twice"),
        (3.0, "3×", "Three times"),
        (4.0, "4×", "Four times"),
        (8.0, "8×", "Eight times"),
    ];
    choices.scale = segments(ui, ui.available_width() - 68.0, Some(scale), &usual).or(choices.scale);
    let field = DragValue::new(&mut scale).range(SCALES).speed(0.02).max_decimals(2).suffix("×");
    if figure(ui, "Any scale", 62.0, field.custom_formatter(|scale, _| scale.to_string())) {
        choices.scale = Some(scale);
    }
}

fn width(ui: &mut Ui, choices: &mut Choices) {
    let usual = [(1920, "1920", "Full HD"), (2560, "2560", "1440p"), (3840, "3840", "4K")];
    choices.width =
        segments(ui, ui.available_width() - 88.0, Some(choices.width), &usual).unwrap_or(choices.width);
    figure(ui, "Any width", 82.0, DragValue::new(&mut choices.width).range(SIDES).speed(4).suffix(" px"));
}

fn fit(ui: &mut Ui, choices: &mut Choices) {
    let [width, height] = &mut choices.fit;
    figure(ui, "Widest", 62.0, DragValue::new(width).range(SIDES).speed(4));
    ui.weak("×");
    figure(ui, "Tallest", 62.0, DragValue::new(height).range(SIDES).speed(4));
    let current = SCREENS.iter().find(|screen| screen.0 == choices.fit).map_or("Custom", |screen| screen.1);
    menu(ui, "Screen", current, |ui| {
        SCREENS.into_iter().for_each(|(size, name)| _ = ui.selectable_value(&mut choices.fit, size, name))
    });
}

fn print(ui: &mut Ui, choices: &mut Choices) {
    ui.horizontal(|ui| {
        let mut paper = (choices.paper, choices.unit);
        let current =
            PAPERS.iter().find(|usual| (usual.0, usual.1) == paper).map_or("Custom", |usual| usual.2);
        menu(ui, "Paper", current, |ui| {
            PAPERS
                .into_iter()
                .for_each(|(sides, unit, name)| _ = ui.selectable_value(&mut paper, (sides, unit), name))
        });
        (choices.paper, choices.unit) = paper;
    });
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        ui.spacing_mut().button_padding.x = 5.0;
        for (name, side) in ["Paper's width", "Paper's height"].into_iter().zip(&mut choices.paper) {
            let field = DragValue::new(side).range(PAPER_SIDES).speed(0.1).max_decimals(1);
            figure(ui, name, 52.0, field.custom_formatter(|side, _| side.to_string()));
        }
        let units = [(Unit::Cm, "cm"), (Unit::In, "in")];
        ui.allocate_ui(egui::vec2(58.0, ROW_HEIGHT), |ui| {
            choose(ui, "Unit", "Centimetres or inches", &mut choices.unit, &units)
        });
        let dpi = DragValue::new(&mut choices.dpi).range(DPIS).suffix(" dpi");
        figure(ui, "Pixels an inch", ui.available_width(), dpi);
    });
}

fn outcome(ui: &mut Ui, state: &State, status: &Status) {
    let Some((subject, recipe)) =
        state.subject.as_ref().filter(|subject| subject.path.is_some()).zip(state.recipe(RIGHT))
    else {
        return;
    };
    let [from, to] = [recipe.route.from, recipe.route.to];
    let [across, down] = subject.clip.as_ref().map_or([1, 1], |clip| clip.side_steps);
    let to = Size::new(
        to.width.saturating_add(across - 1) / across * across,
        to.height.saturating_add(down - 1) / down * down,
    );
    line(ui, RichText::new(format!("{}  →  {} pixels", pixels(from), pixels(to))).size(12.5));
    if recipe.route.largest(from).area() as u64 > status.max_pixels {
        ui.label(RichText::new("That is more pixels than can be saved.").small().color(palette(ui).bad));
    } else if recipe.factor() < 1.0 {
        ui.label(RichText::new("That is smaller than the original.").small().color(palette(ui).warning));
    }
}

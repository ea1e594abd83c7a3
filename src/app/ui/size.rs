//! Choosing how large the results are.

use egui::{DragValue, RichText, Ui};

use super::Status;
use super::look::{ROW_HEIGHT, palette};
use super::widgets::{checkbox, choose, figure, line, menu, note, segments};
use super::words::pixels;
use crate::Size;
use crate::app::choices::{Choices, DPIS, PAPER_SIDES, SCALES, SIDES, Sizing, Unit};
use crate::app::language::Hinted;
use crate::app::state::State;

const SCREENS: [([u32; 2], &str); 5] = [
    ([1280, 720], "720p"),
    ([1920, 1080], "1080p"),
    ([2560, 1440], "1440p"),
    ([3840, 2160], "4K"),
    ([7680, 4320], "8K"),
];

fn papers() -> [([f64; 2], Unit, &'static str); 7] {
    [
        ([15.0, 10.0], Unit::Cm, t!("paper.photo-15")),
        ([6.0, 4.0], Unit::In, t!("paper.photo-6")),
        ([10.0, 8.0], Unit::In, t!("paper.photo-10")),
        ([11.0, 8.5], Unit::In, "Letter"),
        ([29.7, 21.0], Unit::Cm, "A4"),
        ([42.0, 29.7], Unit::Cm, "A3"),
        ([70.0, 50.0], Unit::Cm, t!("paper.poster")),
    ]
}

pub(super) fn show(ui: &mut Ui, state: &mut State, status: &Status) {
    let (own_scale, choices) = (state.own_scale().unwrap_or(1), &mut state.choices);
    let ways = [
        (Sizing::Scale, hinted!("size-scale")),
        (Sizing::Width, hinted!("size-width")),
        (Sizing::Fit, hinted!("size-fit")),
        (Sizing::Print, hinted!("size-print")),
    ];
    let current = (!choices.has_stated_size()).then_some(choices.sizing);
    if let Some(sizing) = segments(ui, ui.available_width(), current, &ways) {
        choices.sizing = sizing;
        ["width", "height"].into_iter().for_each(|key| choices.more.remove(key));
    }
    match choices.sizing {
        _ if choices.has_stated_size() => _ = ui.label(note(t!("size-from-preset"))),
        Sizing::Scale => _ = ui.horizontal(|ui| scale(ui, choices, own_scale)),
        Sizing::Width => _ = ui.horizontal(|ui| width(ui, choices)),
        Sizing::Fit => _ = ui.horizontal(|ui| fit(ui, choices)),
        Sizing::Print => print(ui, choices),
    }
    if choices.is_box()
        && let Some(fills) = checkbox(ui, hinted!("fill"), choices.more.get("fill").is_some())
    {
        choices.put("fill", fills.then_some(true));
    }
    outcome(ui, state, status);
}

fn scale(ui: &mut Ui, choices: &mut Choices, own_scale: u32) {
    let mut scale = choices.scale.unwrap_or(own_scale.into());
    let hint = t!("size-scale.hint");
    let usual = [(2.0, "2×"), (3.0, "3×"), (4.0, "4×"), (8.0, "8×")]
        .map(|(scale, text)| (scale, Hinted { text, hint }));
    choices.scale = segments(ui, ui.available_width() - 68.0, Some(scale), &usual).or(choices.scale);
    let field = DragValue::new(&mut scale).range(SCALES).speed(0.02).max_decimals(2).suffix("×");
    if figure(ui, t!("any-scale"), 62.0, field.custom_formatter(|scale, _| scale.to_string())) {
        choices.scale = Some(scale);
    }
}

fn width(ui: &mut Ui, choices: &mut Choices) {
    let usual = [(1920, "1920", "Full HD"), (2560, "2560", "1440p"), (3840, "3840", "4K")]
        .map(|(width, text, hint)| (width, Hinted { text, hint }));
    choices.width =
        segments(ui, ui.available_width() - 88.0, Some(choices.width), &usual).unwrap_or(choices.width);
    figure(ui, t!("any-width"), 82.0, DragValue::new(&mut choices.width).range(SIDES).speed(4).suffix(" px"));
}

fn fit(ui: &mut Ui, choices: &mut Choices) {
    let [width, height] = &mut choices.fit;
    figure(ui, t!("widest"), 62.0, DragValue::new(width).range(SIDES).speed(4));
    ui.weak("×");
    figure(ui, t!("tallest"), 62.0, DragValue::new(height).range(SIDES).speed(4));
    let current =
        SCREENS.iter().find(|screen| screen.0 == choices.fit).map_or(t!("custom"), |screen| screen.1);
    menu(ui, t!("screen"), current, |ui| {
        SCREENS.into_iter().for_each(|(size, name)| _ = ui.selectable_value(&mut choices.fit, size, name))
    });
}

fn print(ui: &mut Ui, choices: &mut Choices) {
    ui.horizontal(|ui| {
        let mut paper = (choices.paper, choices.unit);
        let current =
            papers().iter().find(|usual| (usual.0, usual.1) == paper).map_or(t!("custom"), |usual| usual.2);
        menu(ui, t!("paper"), current, |ui| {
            papers()
                .into_iter()
                .for_each(|(sides, unit, name)| _ = ui.selectable_value(&mut paper, (sides, unit), name))
        });
        (choices.paper, choices.unit) = paper;
    });
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        ui.spacing_mut().button_padding.x = 5.0;
        for (name, side) in [t!("paper.width"), t!("paper.height")].into_iter().zip(&mut choices.paper) {
            let field = DragValue::new(side).range(PAPER_SIDES).speed(0.1).max_decimals(1);
            figure(ui, name, 52.0, field.custom_formatter(|side, _| side.to_string()));
        }
        let units = [(Unit::Cm, "cm"), (Unit::In, "in")];
        ui.allocate_ui(egui::vec2(58.0, ROW_HEIGHT), |ui| {
            choose(ui, hinted!("unit"), &mut choices.unit, &units)
        });
        let dpi = DragValue::new(&mut choices.dpi).range(DPIS).suffix(" dpi");
        figure(ui, t!("dpi"), ui.available_width(), dpi);
    });
}

fn outcome(ui: &mut Ui, state: &State, status: &Status) {
    let Some((subject, (route, to))) = state
        .subject
        .as_ref()
        .filter(|subject| subject.path.is_some() && subject.path == status.feed.wanted)
        .zip(state.result())
    else {
        return;
    };
    let [across, down] = subject.clip.as_ref().map_or([1, 1], |clip| clip.side_steps);
    let to = Size::new(
        to.width.saturating_add(across - 1) / across * across,
        to.height.saturating_add(down - 1) / down * down,
    );
    line(ui, RichText::new(t!("size-outcome", from = pixels(route.from), to = pixels(to))).size(12.5));
    if route.largest(route.from).area() as u64 > status.max_pixels {
        ui.label(RichText::new(t!("size-too-large")).small().color(palette(ui).bad));
    } else if route.to.height < route.from.height {
        ui.label(RichText::new(t!("size-smaller")).small().color(palette(ui).warning));
    }
}

//! The parts that the panels are made of.

use egui::accesskit::Role;
use egui::{
    Align, Button, Color32, ComboBox, DragValue, Label, Layout, Rect, Response, RichText, Sense, Stroke,
    StrokeKind, Ui, Vec2, WidgetInfo, WidgetType, vec2,
};

use super::fonts::icons;
use super::look::{RADIUS, ROW_HEIGHT, palette};
use crate::app::language::Hinted;

pub(super) fn icon(symbol: &str) -> RichText {
    RichText::new(symbol).font(icons(16.0))
}

pub(super) fn strong(text: impl Into<String>) -> RichText {
    RichText::new(text).variation(b"wght", 600.0)
}

pub(super) fn note(text: impl Into<String>) -> RichText {
    RichText::new(text).small().weak()
}

/// Gives a control the name that its icon, or the text beside it, stands for.
pub(super) fn named(response: Response, name: &str) -> Response {
    response.ctx.accesskit_node_builder(response.id, |node| node.set_label(name));
    response
}

/// Tells a screen reader what a control is that we draw ourselves.
pub(super) fn described(response: Response, kind: WidgetType, name: &str, is_on: Option<bool>) -> Response {
    response.widget_info(|| WidgetInfo {
        selected: is_on,
        ..WidgetInfo::labeled(kind, response.enabled(), name)
    });
    response
}

/// Gives a control its tooltip, which a screen reader gets as its description.
pub(super) fn explained(response: Response, hint: &str) -> Response {
    response.ctx.accesskit_node_builder(response.id, |node| node.set_description(hint));
    response.on_hover_text(hint)
}

/// A screen reader reads this text out when it appears.
pub(super) fn announced(response: Response) -> Response {
    response.ctx.accesskit_node_builder(response.id, |node| node.set_live(egui::accesskit::Live::Polite));
    response
}

pub(super) fn icon_button(ui: &mut Ui, symbol: &str, name: &str) -> Response {
    let response = icon_toggle(ui, symbol, name, false);
    ui.ctx().accesskit_node_builder(response.id, |node| node.clear_toggled());
    response
}

pub(super) fn icon_toggle(ui: &mut Ui, symbol: &str, name: &str, is_on: bool) -> Response {
    let padding = std::mem::replace(&mut ui.spacing_mut().button_padding, vec2(5.0, 4.0));
    let response = toggle(ui, icon(symbol), is_on, ROW_HEIGHT);
    ui.spacing_mut().button_padding = padding;
    named(response, name).on_hover_text(name)
}

/// Quieter than what is chosen in a menu.
pub(super) fn toggle<'a>(
    ui: &mut Ui,
    contents: impl egui::IntoAtoms<'a>,
    is_on: bool,
    width: f32,
) -> Response {
    let quiet = egui::style::Selection {
        bg_fill: palette(ui).tint,
        stroke: Stroke::new(1.0, palette(ui).accent_text),
    };
    let usual = std::mem::replace(&mut ui.visuals_mut().selection, quiet);
    let response = ui.add(Button::selectable(is_on, contents).min_size(vec2(width, ROW_HEIGHT)));
    ui.visuals_mut().selection = usual;
    response
}

/// With its icon and its text centred in `width`.
pub(super) fn wide_button(ui: &mut Ui, symbol: &str, Hinted { text, hint }: Hinted, width: f32) -> Response {
    let button = Button::new((egui::Atom::grow(), icon(symbol), text, egui::Atom::grow())).gap(5.0);
    explained(named(ui.add(button.min_size(vec2(width, ROW_HEIGHT))), text), hint)
}

/// Returns its new state, if it was clicked.
pub(super) fn checkbox(ui: &mut Ui, Hinted { text, hint }: Hinted, mut is_on: bool) -> Option<bool> {
    let add = |ui: &mut Ui| {
        ui.spacing_mut().interact_size.y = 20.0;
        ui.visuals_mut().widgets.inactive.bg_stroke = Stroke::new(1.0, palette(ui).weak.gamma_multiply(0.6));
        let widgets = &mut ui.visuals_mut().widgets;
        // With a button's corners it would look like a radio button.
        for look in [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active] {
            look.corner_radius = 3.into();
        }
        ui.checkbox(&mut is_on, text)
    };
    explained(ui.scope(add).inner, hint).changed().then_some(is_on)
}

/// A line of text of `width`, which shows `example` while it is empty.
pub(super) fn text_field(
    ui: &mut Ui,
    id: egui::Id,
    text: &mut String,
    example: &str,
    width: f32,
) -> Response {
    let add = |ui: &mut Ui| {
        ui.visuals_mut().selection.stroke.color = palette(ui).accent_text;
        ui.visuals_mut().selection.bg_fill = palette(ui).tint;
        let edit = egui::TextEdit::singleline(text).id(id).hint_text(example).vertical_align(Align::Center);
        ui.add_sized([width, ROW_HEIGHT], edit)
    };
    ui.scope(add).inner
}

/// Returns whether it changed. Half-typed figures are not tried.
pub(super) fn figure(ui: &mut Ui, name: &str, width: f32, field: DragValue) -> bool {
    let response =
        ui.add_sized([width, ROW_HEIGHT], field.update_while_editing(false).clamp_existing_to_range(false));
    named(response, name).on_hover_text(t!("figure", name = name)).changed()
}

/// The one that most people want.
pub(super) fn main_button(ui: &mut Ui, text: RichText, size: Vec2) -> Response {
    let accent = palette(ui).accent;
    ui.scope(|ui| {
        let widgets = &mut ui.visuals_mut().widgets;
        let lighter = accent.lerp_to_gamma(Color32::WHITE, 0.14);
        (widgets.inactive.weak_bg_fill, widgets.hovered.weak_bg_fill, widgets.active.weak_bg_fill) =
            (accent, lighter, lighter);
        widgets.noninteractive.weak_bg_fill = accent;
        ui.add(
            Button::new((egui::Atom::grow(), text.color(Color32::WHITE), egui::Atom::grow())).min_size(size),
        )
    })
    .inner
}

/// One of a few, side by side, each with a tooltip. Returns the one that was clicked.
pub(super) fn segments<T: PartialEq + Copy>(
    ui: &mut Ui,
    width: f32,
    current: Option<T>,
    options: &[(T, Hinted)],
) -> Option<T> {
    const INSET: f32 = 2.0;
    let (track, colours) = (ui.allocate_space(vec2(width, ROW_HEIGHT)).1, palette(ui));
    ui.painter().rect_filled(track, RADIUS, colours.raised);
    let font = egui::TextStyle::Button.resolve(ui.style());
    let lay_out = |text: &str| ui.painter().layout_no_wrap(text.into(), font.clone(), Color32::PLACEHOLDER);
    let texts = Vec::from_iter(options.iter().map(|option| lay_out(option.1.text)));
    let spare =
        (width - 2.0 * INSET - texts.iter().map(|text| text.size().x).sum::<f32>()) / options.len() as f32;
    let (mut left, mut clicked) = (track.left() + INSET, None);
    for (&(value, Hinted { text: name, hint }), text) in options.iter().zip(texts) {
        let rect = Rect::from_x_y_ranges(left..=left + text.size().x + spare, track.y_range().shrink(INSET));
        let response = ui.interact(rect, ui.id().with(("segment", name)), Sense::click());
        let response =
            explained(described(response, WidgetType::RadioButton, name, Some(current == Some(value))), hint);
        let (fill, colour) = match () {
            () if current == Some(value) => (colours.accent, Color32::WHITE),
            () if response.hovered() => (colours.hovered, colours.text),
            () => (Color32::TRANSPARENT, colours.text),
        };
        ui.painter().rect_filled(rect, RADIUS - 1, fill);
        ui.painter().galley(rect.center() - text.size() / 2.0, text, colour);
        show_focus(ui, &response);
        (left, clicked) = (rect.right(), clicked.or(response.clicked().then_some(value)));
    }
    clicked
}

pub(super) fn show_focus(ui: &Ui, response: &Response) {
    if response.has_focus() {
        let outline = Stroke::new(1.5, palette(ui).accent_text);
        ui.painter().rect_stroke(response.rect, RADIUS, outline, StrokeKind::Inside);
    }
    if response.gained_focus() {
        response.scroll_to_me(None);
    }
}

/// A name, and a control that takes the rest of the line.
pub(super) fn field<T>(ui: &mut Ui, name: &str, control: impl FnOnce(&mut Ui) -> T) -> T {
    ui.horizontal(|ui| {
        ui.allocate_ui_with_layout(vec2(60.0, ROW_HEIGHT), Layout::left_to_right(Align::Center), |ui| {
            ui.set_width(60.0);
            ui.label(RichText::new(name).weak());
        });
        control(ui)
    })
    .inner
}

/// It takes the rest of the line.
pub(super) fn menu(ui: &mut Ui, name: &str, current: &str, options: impl FnOnce(&mut Ui)) -> Response {
    let caret = |ui: &Ui, rect: Rect, _: &egui::style::WidgetVisuals, _| {
        let symbol = egui_phosphor::regular::CARET_DOWN;
        ui.painter().text(rect.center(), egui::Align2::CENTER_CENTER, symbol, icons(13.0), palette(ui).weak);
    };
    let menu = ComboBox::from_id_salt(name).width(ui.available_width()).height(400.0).truncate().icon(caret);
    let shown = menu.selected_text(current).show_ui(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 1.0;
        options(ui);
        close_at_click_by_name(ui);
    });
    named(shown.response, &t!("name-and-value", name = name, value = current))
}

/// egui closes a menu at a click of the mouse, but not at a screen reader's.
pub(super) fn close_at_click_by_name(ui: &mut Ui) {
    let is_click = |event: &egui::Event| matches!(event, egui::Event::AccessKitActionRequest(request) if request.action == egui::accesskit::Action::Click);
    let (id, frame) = (ui.id().with("last open"), ui.ctx().cumulative_frame_nr());
    let was_open = ui.data(|data| data.get_temp::<u64>(id)).is_some_and(|last| last + 1 == frame);
    ui.data_mut(|data| data.insert_temp(id, frame));
    if was_open && ui.input(|input| input.events.iter().any(is_click)) {
        ui.close();
    }
}

/// A menu of `options` for `value`. Returns whether it changed.
pub(super) fn choose<T: PartialEq + Copy>(
    ui: &mut Ui,
    Hinted { text: name, hint }: Hinted,
    value: &mut T,
    options: &[(T, &str)],
) -> bool {
    let before = *value;
    let current = options.iter().find(|option| option.0 == *value).map_or("", |option| option.1);
    let list =
        |ui: &mut Ui| options.iter().for_each(|&(option, text)| _ = ui.selectable_value(value, option, text));
    explained(menu(ui, name, current, list), hint);
    *value != before
}

/// Does the same as [`choose`], on a line of its own after its name.
pub(super) fn choice<T: PartialEq + Copy>(
    ui: &mut Ui,
    words: Hinted,
    value: &mut T,
    options: &[(T, &str)],
) -> bool {
    field(ui, words.text, |ui| choose(ui, words, value, options))
}

/// Filled from the left by `share`.
pub(super) fn bar(ui: &Ui, rect: Rect, share: f32) {
    ui.painter().rect_filled(rect, 2.0, palette(ui).hovered);
    let done = rect.with_max_x(rect.left() + rect.width() * share.clamp(0.0, 1.0));
    ui.painter().rect_filled(done, 2.0, palette(ui).accent);
}

pub(super) fn progress(ui: &mut Ui, share: f64) {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 4.0), Sense::hover());
    bar(ui, rect, share as f32);
    ui.ctx().accesskit_node_builder(response.id, |node| {
        node.set_role(Role::ProgressIndicator);
        node.set_label(t!("progress"));
        node.set_numeric_value((100.0 * share).round());
        node.set_min_numeric_value(0.0);
        node.set_max_numeric_value(100.0);
    });
}

/// Cut short if it must be. It then shows whole in a tooltip.
pub(super) fn line(ui: &mut Ui, text: impl Into<RichText>) -> Response {
    ui.add(Label::new(text.into()).truncate())
}

/// A part of the window that acts as one button, with `contents` on it.
pub(super) fn tile(
    ui: &mut Ui,
    name: &str,
    size: Vec2,
    is_chosen: bool,
    contents: impl FnOnce(&mut Ui, &Response),
) -> Response {
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    if is_chosen || response.contains_pointer() && ui.is_enabled() {
        let fill = if is_chosen { palette(ui).tint } else { palette(ui).raised };
        ui.painter().rect_filled(rect, RADIUS + 2, fill);
    }
    show_focus(ui, &response);
    let mut inside =
        ui.new_child(egui::UiBuilder::new().max_rect(rect.shrink(6.0)).layout(Layout::top_down(Align::Min)));
    inside.spacing_mut().item_spacing.y = 2.0;
    contents(&mut inside, &response);
    described(response, WidgetType::Button, name, Some(is_chosen))
}

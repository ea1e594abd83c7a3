//! Cropping by dragging or by figures, and the shade over what is cut off.

use egui::{
    Align, Color32, CursorIcon, DragValue, Layout, Pos2, Rect, Response, Stroke, StrokeKind, Ui, Vec2, pos2,
    vec2,
};

use super::widgets::{figure, main_button};
use crate::app::action::{Action, Effect};
use crate::app::state::State;
use crate::app::worklist::Marks;
use crate::{OutputSize, Size};

const SHADE: Color32 = Color32::from_black_alpha(165);
/// An edge is caught from this many points away.
const REACH: f32 = 9.0;

/// A drag that is under way, in the picture's pixels.
#[derive(Clone, Copy)]
struct Drag {
    from: Pos2,
    before: Rect,
    /// These say whether the left, top, right and bottom edges follow the pointer.
    edges: [bool; 4],
}

impl Drag {
    /// Catches the edges near `at`, or else all of the crop around it, or else starts a new one.
    fn starting(at: Pos2, crop: Option<Rect>, whole: Rect, reach: Vec2) -> Self {
        let before = crop.unwrap_or(whole);
        let gaps = [at.x - before.left(), at.y - before.top(), before.right() - at.x, before.bottom() - at.y];
        let is_caught =
            |edge: usize| gaps[edge].abs() <= reach[edge % 2] && gaps[edge] < gaps[(edge + 2) % 4];
        let edges = std::array::from_fn(is_caught);
        if before.expand2(reach).contains(at) && edges.contains(&true) {
            Self { from: at, before, edges }
        } else if crop.is_some_and(|crop| crop.contains(at)) {
            Self { from: at, before, edges: [true; 4] }
        } else {
            Self { from: at, before: Rect::from_pos(at), edges: [false, false, true, true] }
        }
    }

    fn to(self, at: Pos2, whole: Rect) -> Rect {
        let (Rect { min, max }, by) = (self.before, at - self.from);
        if self.edges == [true; 4] {
            return self.before.translate(by.round().max(whole.min - min).min(whole.max - max));
        }
        let moved = |corner: Pos2, [across, down]: [bool; 2]| corner + by * vec2(across.into(), down.into());
        let [left, top, right, bottom] = self.edges;
        Rect::from_two_pos(
            whole.clamp(moved(min, [left, top])).round(),
            whole.clamp(moved(max, [right, bottom])).round(),
        )
    }

    fn cursor(self) -> CursorIcon {
        match self.edges {
            _ if self.before.area() == 0.0 => CursorIcon::Crosshair,
            [true, true, true, true] => CursorIcon::Move,
            [_, false, _, false] => CursorIcon::ResizeHorizontal,
            [false, _, false, _] => CursorIcon::ResizeVertical,
            [left, top, ..] if left == top => CursorIcon::ResizeNwSe,
            _ => CursorIcon::ResizeNeSw,
        }
    }
}

fn rect_of([width, height, x, y]: [u32; 4]) -> Rect {
    Rect::from_min_size(pos2(x as f32, y as f32), vec2(width as f32, height as f32))
}

fn whole_of(Size { width, height }: Size) -> [u32; 4] {
    [width, height, 0, 0]
}

/// Returns the action that keeps `area`. A clip's chroma cannot be cut between its samples.
fn marking(state: &State, area: [u32; 4]) -> Option<Action> {
    let subject = state.subject.as_ref()?;
    let (steps, whole) =
        (subject.clip.as_ref().map_or([1, 1], |clip| clip.side_steps), whole_of(subject.frame.size()));
    let area: [u32; 4] = std::array::from_fn(|index| {
        area[index] - if area[index] == whole[index] { 0 } else { area[index] % steps[index % 2] }
    });
    let marks = Marks { crop: Some(area).filter(|_| area != whole), ..state.marks };
    (area[0] > 0 && area[1] > 0 && marks != state.marks).then(|| Effect::Mark(marks).into())
}

/// Returns what a size that is to be filled keeps of `part`.
fn kept(state: &State, part: Rect) -> Option<Rect> {
    matches!(state.request().job.size?, OutputSize::Fill(..) | OutputSize::FillPrint(..)).then_some(())?;
    let Size { width, height } = state.result()?.1;
    let shape = vec2(width as f32 / state.view.pixel_aspect, height as f32);
    Some(Rect::from_center_size(part.center(), shape * (part.size() / shape).min_elem()))
}

/// Shades what will not be saved, and while cropping lets `picture` be dragged over.
pub(super) fn overlay(ui: &Ui, picture: &Response, state: &State, actions: &mut Vec<Action>) {
    let Some(subject) = state.subject.as_ref().filter(|subject| subject.path.is_some()) else { return };
    let (whole, density, steps) =
        (rect_of(whole_of(subject.frame.size())), ui.pixels_per_point(), state.view.steps());
    let is_cropping = state.is_cropping() && !subject.is_cut;
    let crop = state.marks.crop.filter(|_| is_cropping).map(rect_of);
    let (part, origins) = (crop.unwrap_or(whole), state.view.origins());
    let sides = ui.max_rect().split_left_right_at_x(state.view.divider() / density);
    for (origin, side) in origins.into_iter().zip(<[Rect; 2]>::from(sides)) {
        let on_screen = |rect: Rect| {
            Rect::from_min_size(origin + steps * rect.min.to_vec2(), steps * rect.size()) / density
        };
        let painter = ui.painter_at(side);
        shade(&painter, on_screen(whole), on_screen(part), SHADE);
        if let Some(kept) = kept(state, part) {
            shade(&painter, on_screen(part), on_screen(kept), SHADE.gamma_multiply(0.8));
        }
        if is_cropping {
            outline(&painter, on_screen(part));
        }
    }
    if !is_cropping {
        return;
    }
    let in_picture = |at: Pos2| ((at * density - origins[0]) / steps).to_pos2();
    let start = |at: Pos2| Drag::starting(in_picture(at), crop, whole, Vec2::splat(REACH * density) / steps);
    if picture.dragged_by(egui::PointerButton::Primary) {
        let (pressed, id) = (ui.input(|input| input.pointer.press_origin()), picture.id.with("drag"));
        let started = pressed.filter(|_| picture.drag_started()).map(start);
        let drag =
            ui.data_mut(|data| started.inspect(|&drag| _ = data.insert_temp(id, drag)).or(data.get_temp(id)));
        if let Some((drag, at)) = drag.zip(picture.interact_pointer_pos()) {
            let Rect { min, max } = drag.to(in_picture(at), whole);
            actions.extend(marking(
                state,
                [max.x - min.x, max.y - min.y, min.x, min.y].map(|length| length as u32),
            ));
            ui.ctx().set_cursor_icon(drag.cursor());
        }
    } else if let Some(at) = picture.hover_pos() {
        ui.ctx().set_cursor_icon(start(at).cursor());
    }
}

fn shade(painter: &egui::Painter, outer: Rect, inner: Rect, colour: Color32) {
    let beside = outer.with_min_y(inner.top()).with_max_y(inner.bottom());
    let bands = [
        outer.with_max_y(inner.top()),
        outer.with_min_y(inner.bottom()),
        beside.with_max_x(inner.left()),
        beside.with_min_x(inner.right()),
    ];
    for band in bands.into_iter().filter(|band| band.size().min_elem() >= 1.0) {
        painter.rect_filled(band, 0.0, colour);
    }
}

fn outline(painter: &egui::Painter, rect: Rect) {
    painter.rect_stroke(rect, 0.0, Stroke::new(1.5, Color32::WHITE), StrokeKind::Inside);
    for corner in [rect.left_top(), rect.right_top(), rect.left_bottom(), rect.right_bottom()] {
        painter.circle(corner, 5.0, Color32::WHITE, Stroke::new(1.0, Color32::from_gray(40)));
    }
}

/// The crop in figures, for those who need it exact or cannot drag.
pub(super) fn bar(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
    let Some(subject) = &state.subject else { return };
    let whole = whole_of(subject.frame.size());
    let mut area = state.marks.crop.unwrap_or(whole);
    let step = subject.clip.as_ref().map_or(1, |clip| clip.side_steps[0]);
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        ui.spacing_mut().button_padding.x = 4.0;
        for (index, words) in
            [hinted!("crop-width"), hinted!("crop-height"), hinted!("crop-left"), hinted!("crop-top")]
                .into_iter()
                .enumerate()
        {
            let range = u32::from(index < 2)..=whole[index % 2].saturating_sub(area[(index + 2) % 4]);
            ui.weak(words.text);
            let field = DragValue::new(&mut area[index]).range(range).speed(step);
            if figure(ui, words.hint, 46.0, field) && !subject.is_cut {
                actions.extend(marking(state, area));
            }
        }
        ui.spacing_mut().button_padding.x = 8.0;
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            actions.extend(
                main_button(ui, t!("crop-done").into(), Vec2::ZERO)
                    .clicked()
                    .then_some(Action::UseTool(None)),
            );
            if ui.add_enabled(state.marks.crop.is_some(), egui::Button::new(t!("crop-none"))).clicked() {
                actions.push(Effect::Mark(Marks { crop: None, ..state.marks }).into());
            }
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drag_draws_moves_or_resizes_and_stays_inside_the_picture() {
        let (whole, crop) = (rect_of([100, 80, 0, 0]), Some(rect_of([40, 30, 20, 20])));
        for (crop, from, to, expected) in [
            (None, [70.2, 60.4], [10.0, -9.0], [60, 60, 10, 0]),
            (None, [101.0, 40.0], [81.0, 5.0], [80, 80, 0, 0]),
            (crop, [40.0, 35.0], [500.0, 30.0], [40, 30, 60, 15]),
            (crop, [21.0, 49.0], [11.0, 59.0], [50, 40, 10, 20]),
            (crop, [60.0, 35.0], [5.0, 35.0], [15, 30, 5, 20]),
            (crop, [80.0, 60.0], [90.0, 70.0], [10, 10, 80, 60]),
        ] {
            let drag = Drag::starting(from.into(), crop, whole, Vec2::splat(3.0));
            assert_eq!(drag.to(to.into(), whole), rect_of(expected), "from {from:?}");
        }
    }
}

//! Where the picture lies in the window. Plain geometry, in the window's physical pixels.

use egui::{Pos2, Rect, Vec2, pos2, vec2};

use super::DIFFERENCE_GAIN;
use crate::display::Scene;
use crate::{Layer, Size};

/// One input pixel may cover at most this many of the window's, across.
const MAX_ZOOM: f32 = 192.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Split,
    SideBySide,
    Difference,
}

#[derive(Clone, Debug)]
pub(crate) struct View {
    pub layout: Layout,
    /// Whether the result is shown alone, whatever the layout.
    pub is_single: bool,
    /// The part of the window that the controls leave free.
    pub area: Rect,
    /// A picture that is fitted keeps this far from the area's edges.
    pub margin: f32,
    /// The picture's size at its true shape, where a unit is the height of an input pixel.
    picture: Vec2,
    /// An input pixel's width over its height.
    pub pixel_aspect: f32,
    /// The zoom, and the point of the picture in the middle of a pane. `None` follows the window.
    chosen: Option<(f32, Pos2)>,
    /// The divider's place, as a share of the area's width.
    split: f32,
}

impl View {
    pub fn new() -> Self {
        let area = Rect::from_min_size(Pos2::ZERO, Vec2::splat(1.0));
        let picture = Vec2::splat(1.0);
        Self {
            layout: Layout::Split,
            is_single: false,
            area,
            margin: 0.0,
            picture,
            pixel_aspect: 1.0,
            chosen: None,
            split: 0.5,
        }
    }

    /// A picture of the same size keeps the view, so that a reloaded file can be compared.
    pub fn show(&mut self, picture: Size, pixel_aspect: f32) {
        let picture = vec2(picture.width as f32 * pixel_aspect, picture.height as f32);
        self.pixel_aspect = pixel_aspect;
        if picture != self.picture {
            (self.picture, self.chosen) = (picture, None);
        }
    }

    pub fn shown_layout(&self) -> Option<Layout> {
        (!self.is_single).then_some(self.layout)
    }

    /// The rectangles in which the picture is centred: one, or two side by side.
    fn frames(&self) -> Vec<Rect> {
        match self.shown_layout() {
            Some(Layout::SideBySide) => {
                <[Rect; 2]>::from(self.area.split_left_right_at_x(self.divider())).into()
            }
            _ => vec![self.area],
        }
    }

    fn fitting_zoom(&self) -> f32 {
        (self.frames()[0].shrink(self.margin).size().max(Vec2::splat(1.0)) / self.picture)
            .min_elem()
            .min(MAX_ZOOM)
    }

    /// Window pixels for each input pixel.
    pub fn zoom(&self) -> f32 {
        self.chosen.map_or_else(|| self.fitting_zoom(), |chosen| chosen.0)
    }

    fn centre(&self) -> Pos2 {
        self.chosen.map_or((self.picture / 2.0).to_pos2(), |chosen| chosen.1)
    }

    /// The middle of the first pane.
    pub fn middle(&self) -> Pos2 {
        self.frames()[0].center()
    }

    pub fn is_fitted(&self) -> bool {
        self.chosen.is_none()
    }

    pub fn fit(&mut self) {
        self.chosen = None;
    }

    pub fn set_zoom(&mut self, zoom: f32) {
        self.place(zoom, self.centre());
    }

    /// Keeps the point under `cursor` where it is.
    pub fn zoom_about(&mut self, cursor: Pos2, factor: f32) {
        let frame = self.frames().into_iter().rfind(|frame| frame.min.x <= cursor.x).unwrap_or(self.area);
        let (offset, before) = (cursor - frame.center(), self.zoom());
        let after = (before * factor).clamp((self.fitting_zoom() / 4.0).min(1.0), MAX_ZOOM);
        self.place(after, self.centre() + offset / before - offset / after);
    }

    pub fn pan(&mut self, by: Vec2) {
        self.place(self.zoom(), self.centre() - by / self.zoom());
    }

    /// Some of the picture always stays in sight.
    fn place(&mut self, zoom: f32, centre: Pos2) {
        self.chosen = Some((zoom, centre.clamp(Pos2::ZERO, self.picture.to_pos2())));
    }

    /// Where the left side ends and the right begins.
    pub fn divider(&self) -> f32 {
        let share = match self.shown_layout() {
            Some(Layout::Split) => self.split,
            Some(_) => 0.5,
            None => 0.0,
        };
        (self.area.min.x + share * self.area.width()).round()
    }

    pub fn move_divider(&mut self, x: f32) {
        self.split = ((x - self.area.min.x) / self.area.width().max(1.0)).clamp(0.0, 1.0);
    }

    /// Where the picture's top left corner lies, on each side of the divider.
    pub fn origins(&self) -> [Pos2; 2] {
        let frames = self.frames();
        // Whole pixels, so that at 1:1 each of the picture's lands on one of the window's.
        [frames[0], frames[frames.len() - 1]]
            .map(|frame| (frame.center() - self.centre().to_vec2() * self.zoom()).round())
    }

    /// `layers` are the whole picture and the two sides.
    pub fn scene<'a>(&self, layers: [Option<&'a Layer>; 3]) -> Scene<'a> {
        Scene {
            layers,
            origins: self.origins(),
            divider: self.divider(),
            zoom: self.zoom(),
            pixel_aspect: self.pixel_aspect,
            difference_gain: if self.shown_layout() == Some(Layout::Difference) {
                DIFFERENCE_GAIN
            } else {
                0.0
            },
            area: self.area,
        }
    }

    /// Returns the same view in another part of the window.
    pub fn moved(&self, corner: Pos2) -> Self {
        Self { area: Rect::from_min_size(corner, self.area.size()), ..self.clone() }
    }

    /// Returns how one of the picture's pixels is scaled in the window.
    pub fn steps(&self) -> Vec2 {
        vec2(self.pixel_aspect, 1.0) * self.zoom()
    }

    /// The part of the picture in sight, grown on each side by `slack` times its size.
    pub fn visible(&self, slack: f32) -> crate::Rect {
        let reach =
            (self.frames()[0].size().max(Vec2::ZERO) * (0.5 + slack) + Vec2::splat(1.0)) / self.zoom();
        let in_pixels = |point: Pos2| pos2(point.x / self.pixel_aspect, point.y);
        let end = in_pixels(self.picture.to_pos2()).round();
        let min = in_pixels(self.centre() - reach).floor().clamp(Pos2::ZERO, end - Vec2::splat(1.0));
        let max = in_pixels(self.centre() + reach).ceil().clamp(min + Vec2::splat(1.0), end);
        let size = Size::new((max.x - min.x) as u32, (max.y - min.y) as u32);
        crate::Rect { x: min.x as u32, y: min.y as u32, size }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn view(width: u32, height: u32) -> View {
        let mut view = View { area: Rect::from_min_max(pos2(0.0, 40.0), pos2(1000.0, 640.0)), ..View::new() };
        view.show(Size::new(width, height), 1.0);
        view
    }

    #[test]
    fn a_fitted_picture_is_centred_and_follows_the_window() {
        let mut view = view(200, 200);
        assert_eq!((view.zoom(), view.origins()[0]), (3.0, pos2(200.0, 40.0)));
        view.area.max.x = 400.0;
        assert_eq!((view.zoom(), view.origins()[0]), (2.0, pos2(0.0, 140.0)));
    }

    #[test]
    fn zooming_keeps_the_point_under_the_cursor_in_every_layout() {
        let mut random = fastrand::Rng::with_seed(4);
        for layout in [Layout::Split, Layout::SideBySide, Layout::Difference] {
            for _ in 0..100 {
                let mut view = View { layout, ..view(500, 600) };
                let cursor = pos2(260.0 + 480.0 * random.f32(), 50.0 + 580.0 * random.f32());
                let origin = |view: &View| view.origins()[usize::from(cursor.x >= view.divider())];
                let point = (cursor - origin(&view)) / view.zoom();
                view.zoom_about(cursor, 1.0 + random.f32());
                assert!((origin(&view) + point * view.zoom()).distance(cursor) < 2.2);
            }
        }
    }

    #[test]
    fn the_picture_cannot_be_dragged_out_of_sight() {
        let mut view = view(200, 200);
        view.pan(vec2(1e6, -1e6));
        assert_eq!(view.origins()[0], pos2(500.0, -260.0));
        assert!(crate::Rect::whole(Size::new(200, 200)).contains(view.visible(0.0)));
    }

    #[test]
    fn only_a_window_of_a_huge_picture_is_visible_at_one_to_one() {
        let mut view = view(30_000, 20_000);
        assert_eq!(view.visible(0.0).size, Size::new(30_000, 20_000));
        view.set_zoom(3.0);
        assert_eq!(view.visible(0.0), crate::Rect { x: 14_833, y: 9_899, size: Size::new(334, 202) });
    }

    #[test]
    fn a_dvd_has_its_true_shape() {
        let mut view = view(1, 1);
        view.show(Size::new(720, 576), 64.0 / 45.0);
        assert!((view.zoom() - 1000.0 / 1024.0).abs() < 1e-4);
        assert_eq!(view.visible(0.0).size, Size::new(720, 576));
    }

    #[test]
    fn the_divider_moves_only_in_the_split() {
        let mut view = view(200, 200);
        view.move_divider(250.0);
        assert_eq!(view.divider(), 250.0);
        view.layout = Layout::SideBySide;
        assert_eq!(view.divider(), 500.0);
    }
}

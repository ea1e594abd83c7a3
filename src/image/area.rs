//! Rectangles that may reach beyond a picture on any side.

use std::ops::Range;

use super::{Rect, Size};

/// The positions from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: i64,
    pub end: i64,
}

impl Span {
    pub fn new(start: i64, end: i64) -> Self {
        Self { start, end }
    }

    pub fn length(self) -> u32 {
        (self.end - self.start).clamp(0, u32::MAX.into()) as u32
    }

    pub fn range(self) -> Range<i64> {
        self.start..self.end
    }

    pub fn within(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    /// The fewest parts of at most `most` positions, as alike as they can be.
    pub fn parts(self, most: u32) -> impl Iterator<Item = Self> {
        let step = self.length().div_ceil(self.length().div_ceil(most).max(1)).max(1);
        self.range()
            .step_by(step as usize)
            .map(move |start| Self::new(start, start + i64::from(step)).within(self))
    }
}

/// The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Area {
    pub x: Span,
    pub y: Span,
}

impl From<Rect> for Area {
    fn from(Rect { x, y, size }: Rect) -> Self {
        let span = |start: u32, length: u32| Span::new(start.into(), i64::from(start) + i64::from(length));
        Self { x: span(x, size.width), y: span(y, size.height) }
    }
}

impl From<Size> for Area {
    fn from(size: Size) -> Self {
        Rect::whole(size).into()
    }
}

impl Area {
    pub fn size(self) -> Size {
        Size::new(self.x.length(), self.y.length())
    }

    pub fn is_empty(self) -> bool {
        self.size().area() == 0
    }

    /// Returns the position of its first pixel.
    pub fn corner(self) -> [i64; 2] {
        [self.x.start, self.y.start]
    }

    pub fn contains(self, [x, y]: [i64; 2]) -> bool {
        self.x.range().contains(&x) && self.y.range().contains(&y)
    }

    /// Lists the positions of its pixels, row by row.
    pub fn pixels(self) -> impl Iterator<Item = [i64; 2]> {
        self.y.range().flat_map(move |y| self.x.range().map(move |x| [x, y]))
    }

    /// Returns it as a rectangle. It must not reach above or to the left of the picture.
    pub fn rect(self) -> Rect {
        Rect { x: self.x.start as u32, y: self.y.start as u32, size: self.size() }
    }

    /// Returns where it lies when counted from the first pixel of `outer`.
    pub fn relative_to(self, outer: Self) -> Self {
        let along = |span: Span, outer: Span| Span::new(span.start - outer.start, span.end - outer.start);
        Self { x: along(self.x, outer.x), y: along(self.y, outer.y) }
    }

    /// Makes the same change on both axes.
    pub fn map(self, change: impl Fn(Span) -> Span) -> Self {
        if self.is_empty() { Self::default() } else { Self { x: change(self.x), y: change(self.y) } }
    }

    pub fn grown(self, margin: i64) -> Self {
        self.map(|span| Span::new(span.start - margin, span.end + margin))
    }

    pub fn shifted(self, by: i64) -> Self {
        self.map(|span| Span::new(span.start + by, span.end + by))
    }

    pub fn scaled(self, factor: u32) -> Self {
        self.map(|span| Span::new(span.start * i64::from(factor), span.end * i64::from(factor)))
    }

    /// The smallest that covers this one when it is scaled by `factor`.
    pub fn divided(self, factor: u32) -> Self {
        let factor = i64::from(factor);
        self.map(|span| Span::new(span.start.div_euclid(factor), (span.end + factor - 1).div_euclid(factor)))
    }

    pub fn within(self, other: Self) -> Self {
        // `map` gives every empty area the same value.
        Self { x: self.x.within(other.x), y: self.y.within(other.y) }.map(|span| span)
    }

    /// The smallest that holds both.
    pub fn around(self, other: Self) -> Self {
        let both = |a: Span, b: Span| Span::new(a.start.min(b.start), a.end.max(b.end));
        match (self.is_empty(), other.is_empty()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self { x: both(self.x, other.x), y: both(self.y, other.y) },
        }
    }
}

//! How large a result is to be.

use super::{Rect, Size};

/// How large a result is to be.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum OutputSize {
    /// The result is this many times as wide and as tall as the input.
    Scale(f64),
    /// This many pixels across, in the input's shape.
    Width(u32),
    /// This many pixels down, in the input's shape.
    Height(u32),
    /// This width and height, whatever the input's shape.
    Exactly(u32, u32),
    /// The result is as large as fits inside this width and height, in the input's shape.
    Fit(u32, u32),
    /// The result is as large as fits on a sheet of this size, which may be turned to suit the input.
    Print(u32, u32),
    /// The result covers this width and height, and a job cuts the overhang off evenly.
    Fill(u32, u32),
    /// The same for a sheet of this size, which may be turned to suit the input.
    FillPrint(u32, u32),
}

impl OutputSize {
    pub(crate) fn size(self, input: Size) -> Size {
        self.size_for([input.width, input.height].map(f64::from))
    }

    pub(crate) fn size_for(self, [width, height]: [f64; 2]) -> Size {
        let fit = |across: u32, down: u32| (f64::from(across) / width).min(f64::from(down) / height);
        let factor = match self {
            Self::Scale(factor) => factor,
            Self::Width(wanted) => f64::from(wanted) / width,
            Self::Height(wanted) => f64::from(wanted) / height,
            Self::Fit(across, down) => fit(across, down),
            Self::Print(one, other) => fit(one, other).max(fit(other, one)),
            Self::Fill(..) | Self::FillPrint(..) => {
                let filled = self.filled([width, height]).expect("it fills");
                (f64::from(filled.width) / width).max(f64::from(filled.height) / height)
            }
            Self::Exactly(width, height) => return Size::new(width.max(1), height.max(1)),
        };
        let side = |length: f64| ((length * factor).round() as u32).max(1);
        Size::new(side(width), side(height))
    }

    /// Returns the size that is to be filled by a picture of this shape, if any is.
    pub(crate) fn filled(self, [width, height]: [f64; 2]) -> Option<Size> {
        let (across, down) = match self {
            Self::FillPrint(one, other) if width != height && (one > other) != (width > height) => {
                (other, one)
            }
            Self::Fill(across, down) | Self::FillPrint(across, down) => (across, down),
            _ => return None,
        };
        Some(Size::new(across.max(1), down.max(1)))
    }

    /// Returns the part that a job keeps of an enlarged picture.
    pub fn kept(self, enlarged: Size) -> Rect {
        let size =
            self.filled([enlarged.width, enlarged.height].map(f64::from)).unwrap_or(enlarged).min(enlarged);
        Rect { x: (enlarged.width - size.width) / 2, y: (enlarged.height - size.height) / 2, size }
    }

    /// Returns the size that a job's result has, with any overhang cut off.
    pub(crate) fn final_size(self, input: Size) -> Size {
        self.kept(self.size(input)).size
    }

    /// Whether it is a screen or a sheet, and so is measured in square pixels.
    pub(crate) fn is_box(self) -> bool {
        matches!(self, Self::Fit(..) | Self::Print(..) | Self::Fill(..) | Self::FillPrint(..))
    }

    /// How much a model must enlarge `input` by.
    pub(crate) fn factor(self, input: Size) -> f64 {
        let needed = self.size(input).largest_ratio_to(input);
        // Rounding a side up must not call for a larger model.
        if let Self::Scale(factor) = self { needed.min(factor) } else { needed }
    }

    /// What is added to a derived name, after an underscore.
    pub(crate) fn label(self) -> String {
        match self {
            Self::Scale(factor) => format!("x{factor}"),
            Self::Width(width) => format!("w{width}"),
            Self::Height(height) => format!("h{height}"),
            Self::Exactly(width, height) => format!("w{width}h{height}"),
            Self::Fit(width, height) => format!("fit{width}x{height}"),
            Self::Print(width, height) => format!("print{width}x{height}"),
            Self::Fill(width, height) => format!("fill{width}x{height}"),
            Self::FillPrint(width, height) => format!("fillprint{width}x{height}"),
        }
    }

    /// The reverse of [`Self::label`].
    pub(crate) fn of_label(label: &str) -> Option<Self> {
        let (kind, figures) = label.split_at(label.find(|letter: char| letter.is_ascii_digit())?);
        let target = match (kind, figures.split_once(['h', 'x'])) {
            ("x", None) => Self::Scale(figures.parse().ok().filter(|factor: &f64| factor.is_finite())?),
            ("w", None) => Self::Width(figures.parse().ok()?),
            ("h", None) => Self::Height(figures.parse().ok()?),
            ("w", Some((width, height))) => Self::Exactly(width.parse().ok()?, height.parse().ok()?),
            ("fit", Some((width, height))) => Self::Fit(width.parse().ok()?, height.parse().ok()?),
            ("print", Some((width, height))) => Self::Print(width.parse().ok()?, height.parse().ok()?),
            ("fill", Some((width, height))) => Self::Fill(width.parse().ok()?, height.parse().ok()?),
            ("fillprint", Some((width, height))) => {
                Self::FillPrint(width.parse().ok()?, height.parse().ok()?)
            }
            _ => return None,
        };
        (target.label() == label).then_some(target)
    }
}

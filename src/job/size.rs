//! How large a result is to be.

use crate::image::Size;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OutputSize {
    Scale(f64),
    Width(u32),
    Height(u32),
    Exactly(Size),
}

impl OutputSize {
    pub fn size(self, input: Size) -> Size {
        let (width, height) = (f64::from(input.width), f64::from(input.height));
        let factor = match self {
            Self::Scale(factor) => factor,
            Self::Width(wanted) => f64::from(wanted) / width,
            Self::Height(wanted) => f64::from(wanted) / height,
            Self::Exactly(size) => return size,
        };
        let side = |length: f64| ((length * factor).round() as u32).max(1);
        Size::new(side(width), side(height))
    }

    /// How much a model must enlarge `input` by.
    pub fn factor(self, input: Size) -> f64 {
        let size = self.size(input);
        let needed = (f64::from(size.width) / f64::from(input.width))
            .max(f64::from(size.height) / f64::from(input.height));
        // Rounding a side up must not call for a larger model.
        if let Self::Scale(factor) = self { needed.min(factor) } else { needed }
    }

    /// What is added to a derived name, after an underscore.
    pub fn label(self) -> String {
        match self {
            Self::Scale(factor) => format!("x{factor}"),
            Self::Width(width) => format!("w{width}"),
            Self::Height(height) => format!("h{height}"),
            Self::Exactly(size) => format!("w{}h{}", size.width, size.height),
        }
    }

    /// The reverse of [`Self::label`].
    pub fn of_label(label: &str) -> Option<Self> {
        let (kind, figures) = label.split_at_checked(1)?;
        let target = match (kind, figures.split_once('h')) {
            ("x", None) => Self::Scale(figures.parse().ok().filter(|factor: &f64| factor.is_finite())?),
            ("w", None) => Self::Width(figures.parse().ok()?),
            ("h", None) => Self::Height(figures.parse().ok()?),
            ("w", Some((width, height))) => {
                Self::Exactly(Size::new(width.parse().ok()?, height.parse().ok()?))
            }
            _ => return None,
        };
        (target.label() == label).then_some(target)
    }
}

//! How large a result is to be.

use crate::frame::Size;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target {
    Scale(f64),
    Width(u32),
    Height(u32),
    Exactly(Size),
}

impl Target {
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

    /// Whether some target has this label.
    pub fn is_label(text: &[u8]) -> bool {
        matches!(text, [b'x' | b'w' | b'h', b'0'..=b'9', rest @ ..] if rest.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'h')))
    }
}

//! How one side of the comparison is made.

use crate::{Route, Variant};

#[derive(Clone, PartialEq)]
pub(crate) struct Recipe {
    pub route: Route,
    pub variant: Option<Variant>,
    pub strength: f32,
}

impl Recipe {
    pub fn differs_only_in_strength(&self, other: &Self) -> bool {
        (&self.route, self.variant) == (&other.route, other.variant)
    }

    /// Returns how many rows of the result each row of the picture becomes.
    pub fn factor(&self) -> f32 {
        self.route.to.height as f32 / self.route.from.height as f32
    }
}

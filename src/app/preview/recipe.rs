//! How one side of the comparison is made.

use crate::{Alpha, Edge, Options, Route, Variant};

#[derive(Clone, PartialEq)]
pub(crate) struct Recipe {
    pub route: Route,
    pub variant: Option<Variant>,
    pub finish: Finish,
}

/// The options that change a model's pixels. Most of them have sliders.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Finish {
    strength: f32,
    denoise: f32,
    grain: f32,
    average_turns: bool,
    edge: Edge,
    alpha: Alpha,
}

impl Default for Finish {
    fn default() -> Self {
        Self::of(&Options::default())
    }
}

impl Finish {
    pub fn of(&Options { strength, denoise, grain, average_turns, edge, alpha, .. }: &Options) -> Self {
        Self { strength, denoise, grain, average_turns, edge, alpha }
    }

    /// Keeps only what says how the picture is to be understood.
    pub fn plain(self) -> Self {
        Self { edge: self.edge, alpha: self.alpha, ..Self::default() }
    }

    pub fn with_variant(self, variant: Option<Variant>) -> Options {
        let mut options = Options::default();
        (options.strength, options.denoise, options.grain) = (self.strength, self.denoise, self.grain);
        (options.average_turns, options.edge, options.alpha) = (self.average_turns, self.edge, self.alpha);
        options.variant = variant;
        options
    }
}

impl Recipe {
    pub fn differs_only_in_finish(&self, other: &Self) -> bool {
        (&self.route, self.variant) == (&other.route, other.variant)
    }

    /// Returns how many rows of the result each row of the picture becomes.
    pub fn factor(&self) -> f32 {
        self.route.to.height as f32 / self.route.from.height as f32
    }
}

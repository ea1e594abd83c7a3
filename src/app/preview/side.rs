//! Makes the layers of one side of the comparison.

use super::Recipe;
use crate::app::engine::Engine;
use crate::{Control, Image, Layer, Model, Preview, Rect, Result, Upscaler, Variant};

pub(super) struct Side {
    engine: Engine,
    /// The passes that `upscalers` have compiled. Only one route's weights are kept, since they may be large.
    passes: Vec<Model>,
    upscalers: Vec<(Option<Variant>, Upscaler)>,
}

impl Side {
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.clone(), passes: Vec::new(), upscalers: Vec::new() }
    }

    pub fn paint(
        &mut self,
        image: &Image,
        region: Rect,
        recipe: &Recipe,
        is_rough: bool,
        control: &Control,
    ) -> Result<Layer> {
        let Recipe { route, variant, finish } = recipe;
        if self.passes != route.passes {
            (self.passes, self.upscalers) = (route.passes.clone(), Vec::new());
        }
        let index = self.upscalers.iter().position(|known| known.0 == *variant).unwrap_or_else(|| {
            let (device, used) = self.engine.preview_device(*variant);
            self.upscalers
                .push((*variant, Upscaler::on(&device, route.models.clone(), finish.with_variant(used))));
            self.upscalers.len() - 1
        });
        let plain = &self.upscalers[index].1;
        let upscaler = plain.with_options(finish.with_variant(plain.options().variant));
        upscaler.draw(Preview { image, route, region, is_rough }, &self.engine.window, control)
    }
}

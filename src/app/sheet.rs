//! The same crop under every model on offer.

use std::collections::HashMap;
use std::path::PathBuf;

use egui::TextureHandle;

use super::engine::Engine;
use super::mailbox::Mailbox;
use super::preview::RIGHT;
use super::state::State;
use super::thumbnails::texture;
use crate::{Control, Frame, ModelSet, Preview, Rect, Result, Size, Upscaler};

pub(super) struct Sheet {
    /// The finished crops, by the models' keys.
    pub crops: HashMap<PathBuf, Result<TextureHandle>>,
    /// How many models it was started for.
    pub count: usize,
    made: Mailbox<(PathBuf, Result<Frame>)>,
    control: Control,
}

impl Sheet {
    /// Starts making crops of about `size`, from the middle of what is in sight.
    pub fn start(state: &State, engine: &Engine, size: Size, context: &egui::Context) -> Option<Self> {
        let (subject, target, factor) =
            (state.subject.clone()?, state.target()?, state.recipe(RIGHT)?.factor());
        let side = |length: u32| (length as f32 / factor).ceil() as u32;
        let wanted = Size::new(side(size.width), side(size.height));
        let region = Rect::whole(subject.frame.size()).part_about(state.view.visible(0.0).centre(), wanted);
        let offers = Vec::from_iter(
            state.menu.offers.iter().map(|offer| (offer.key.clone(), offer.models().cloned())),
        );

        let made = Mailbox::new(context);
        let sheet = Self { crops: HashMap::new(), count: offers.len(), made, control: Control::default() };
        let (outbox, control, folder) =
            (sheet.made.outbox(), sheet.control.clone(), state.menu.folder.clone());
        let (device, has_gpu) = (engine.device(None), state.has_gpu);
        std::thread::spawn(move || {
            for (key, models) in offers.into_iter().take_while(|_| !control.is_cancelled()) {
                let crop = models.map_or_else(|| ModelSet::find(&key, &folder), Ok).and_then(|models| {
                    let route = &subject.suited(&models, has_gpu).route(subject.frame.size(), target);
                    let preview = Preview { image: &subject.frame, route, region, is_rough: true };
                    Upscaler::on(&device, models, Default::default()).preview(preview, &control)
                });
                outbox.post((key, crop));
            }
        });
        Some(sheet)
    }

    pub fn receive(&mut self, context: &egui::Context) {
        while let Some((key, crop)) = self.made.take() {
            self.crops.insert(key, crop.map(|crop| texture(context, &crop)));
        }
    }
}

impl Drop for Sheet {
    fn drop(&mut self) {
        self.control.cancel();
    }
}

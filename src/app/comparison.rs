//! The part in sight under several models, each with its time.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::engine::Engine;
use super::feed::Subject;
use super::mailbox::{Mailbox, Outbox};
use super::preview::{Finish, RIGHT};
use super::state::State;
use crate::display::Scene;
use crate::{Control, Device, Image, Layer, ModelSet, OutputSize, Preview, Rect, Result, Upscaler, Variant};

const FOR_PICTURES: [&str; 6] = ["natural", "quality", "restore", "photo", "art", "fast"];
const FOR_CLIPS: [&str; 6] = ["steady", "video", "natural", "art", "fast", "bicubic"];
/// A tile's result has at most this many pixels. Beyond that, one has to zoom in.
const MOST_PIXELS: f32 = 8e6;
/// How much is upscaled beyond each side of a tile, as a share of its size.
const SLACK: f32 = 0.2;
/// A model's first run also compiles it. One that was quicker than this is repeated, for a fair time.
const WORTH_REPEATING: Duration = Duration::from_secs(2);

/// What all tiles show.
#[derive(Clone)]
struct Request {
    subject: Subject,
    target: OutputSize,
    finish: Finish,
    region: Option<Rect>,
    keys: Vec<PathBuf>,
    control: Control,
}

pub(super) struct Tile {
    layer: Layer,
    /// `None` until it has been timed for what is in sight now.
    pub time: Option<Duration>,
}

enum Letter {
    Overview(Result<Layer>),
    Tile(PathBuf, Result<Tile>),
}

pub(super) struct Comparison {
    /// The models on show, by their keys.
    pub tiles: HashMap<PathBuf, Result<Tile>>,
    /// The picture as it is, which shows wherever a tile has nothing yet.
    overview: Option<Layer>,
    asked: Option<Request>,
    /// `None` among these lets the models go.
    requests: Option<Sender<Option<Request>>>,
    thread: Option<JoinHandle<()>>,
    made: Mailbox<(Control, Letter)>,
}

/// Lists the models that suit the picture on show. The chosen one is always among them.
pub(super) fn usual_keys(state: &State) -> Vec<PathBuf> {
    let is_clip = state.subject.as_ref().is_some_and(|subject| subject.clip.is_some());
    let mut keys = if is_clip { FOR_CLIPS } else { FOR_PICTURES }.map(PathBuf::from);
    let chosen = &*state.choices.model;
    if chosen != Path::new("auto") && !keys.iter().any(|key| key == chosen) {
        keys[keys.len() - 1] = chosen.into();
    }
    keys.into()
}

impl Comparison {
    pub fn start(engine: &Engine, folder: &Path, context: &egui::Context) -> Self {
        let ((requests, inbox), made) = (channel(), Mailbox::new(context));
        let (device, variant) = engine.preview_device(None);
        let (outbox, engine) = (made.outbox(), engine.clone());
        let mut painter = Painter {
            device,
            variant,
            engine,
            folder: folder.into(),
            loaded: HashMap::new(),
            shown: None,
            outbox,
        };
        let thread = std::thread::spawn(move || {
            for request in inbox {
                match request {
                    Some(request) => painter.serve(&request),
                    None => (painter.loaded, painter.shown) = Default::default(),
                }
            }
        });
        Self {
            tiles: HashMap::new(),
            overview: None,
            asked: None,
            requests: Some(requests),
            thread: Some(thread),
            made,
        }
    }

    pub fn is_too_far_out(&self) -> bool {
        self.asked.as_ref().is_some_and(|asked| asked.region.is_none())
    }

    /// Asks for what is in sight under the models of `keys`, unless that has been asked already.
    pub fn show(&mut self, state: &State, keys: &[PathBuf]) -> Option<()> {
        let (subject, target, recipe) = (state.subject.clone()?, state.target()?, state.recipe(RIGHT)?);
        let (visible, factor) = (state.view.visible(0.0), recipe.factor());
        let fits = |region: &Rect| region.size.area() as f32 * factor * factor <= MOST_PIXELS;
        let region = [state.view.visible(SLACK), visible].into_iter().find(fits);
        let finish = recipe.finish;
        if let Some(asked) = &self.asked {
            let is_same_picture = Arc::ptr_eq(&asked.subject.frame, &subject.frame);
            let is_covered = asked.region.map_or(region.is_none(), |covered| covered.contains(visible));
            if is_same_picture
                && is_covered
                && asked.keys == keys
                && (asked.target, asked.finish) == (target, finish)
            {
                return None;
            }
            asked.control.cancel();
            self.tiles.retain(|key, _| is_same_picture && keys.contains(key));
            self.tiles.values_mut().flatten().for_each(|tile| tile.time = None);
            self.overview.take_if(|_| !is_same_picture);
        }
        let request =
            Request { subject, target, finish, region, keys: keys.into(), control: Control::default() };
        self.requests.as_ref()?.send(Some(self.asked.insert(request).clone())).ok()
    }

    /// Stops the work, and gives its memory back.
    pub fn close(&mut self) {
        if let Some((asked, requests)) = self.asked.take().zip(self.requests.as_ref()) {
            asked.control.cancel();
            let _ = requests.send(None);
            (self.tiles, self.overview) = Default::default();
        }
    }

    pub fn receive(&mut self) {
        while let Some((control, letter)) = self.made.take() {
            match letter {
                Letter::Overview(layer) => self.overview = layer.ok().filter(|_| self.asked.is_some()),
                Letter::Tile(..) if control.is_cancelled() => {}
                Letter::Tile(key, tile) => _ = self.tiles.insert(key, tile),
            }
        }
    }

    /// Returns a scene for each tile, and before them an empty one that fills the window.
    pub fn scenes(&self, state: &State) -> Vec<Scene<'_>> {
        let tiles = state.tile_corners.iter().map(|(key, corner)| {
            let layer = self.tiles.get(key).and_then(|tile| tile.as_ref().ok()).map(|tile| &tile.layer);
            state.view.moved(*corner).scene([self.overview.as_ref(), None, layer])
        });
        [Scene { area: egui::Rect::ZERO, ..state.view.scene([None; 3]) }].into_iter().chain(tiles).collect()
    }
}

impl Drop for Comparison {
    fn drop(&mut self) {
        self.close();
        self.requests = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// The thread's own side of a [`Comparison`].
struct Painter {
    device: Device,
    variant: Option<Variant>,
    engine: Engine,
    folder: PathBuf,
    loaded: HashMap<PathBuf, Loaded>,
    /// The picture whose overview has been sent.
    shown: Option<Arc<Image>>,
    outbox: Outbox<(Control, Letter)>,
}

struct Loaded {
    models: ModelSet,
    upscaler: Upscaler,
    has_run: bool,
}

impl Painter {
    fn serve(&mut self, request: &Request) {
        let Request { subject: Subject { frame, .. }, control, keys, .. } = request;
        if !control.is_cancelled()
            && !self.shown.replace(frame.clone()).is_some_and(|last| Arc::ptr_eq(&last, frame))
        {
            self.outbox.post((control.clone(), Letter::Overview(self.engine.overview(frame))));
        }
        self.loaded.retain(|key, _| keys.contains(key));
        let Some(region) = request.region else { return };
        let mut untimed = Vec::from_iter(keys);
        while !untimed.is_empty() && !control.is_cancelled() {
            untimed.retain(|&key| {
                let tile = control.check().and_then(|()| self.paint(key, request, region));
                let is_untimed = tile.as_ref().is_ok_and(|tile| tile.time.is_none());
                self.outbox.post((control.clone(), Letter::Tile(key.clone(), tile))) && is_untimed
            });
        }
    }

    fn paint(&mut self, key: &Path, request: &Request, region: Rect) -> Result<Tile> {
        let Request { subject, target, finish, control, .. } = request;
        let loaded = match self.loaded.entry(key.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let models = ModelSet::find(key, &self.folder)?;
                let upscaler = Upscaler::on(&self.device, models.clone(), finish.with_variant(self.variant));
                place.insert(Loaded { models, upscaler, has_run: false })
            }
        };
        let route =
            &subject.suited(&loaded.models, !self.engine.uses_cpu(None)).route(subject.frame.size(), *target);
        let upscaler = loaded.upscaler.with_options(finish.with_variant(self.variant));
        let (start, preview) =
            (Instant::now(), Preview { image: &subject.frame, route, region, is_rough: true });
        let layer = upscaler.draw(preview, &self.engine.window, control)?;
        let has_run = std::mem::replace(&mut loaded.has_run, true);
        Ok(Tile { layer, time: Some(start.elapsed()).filter(|&time| has_run || time > WORTH_REPEATING) })
    }
}

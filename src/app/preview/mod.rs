//! Keeps the images on the device in step with what the window should show.

mod recipe;
mod side;
mod view;
mod worker;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub(super) use recipe::{Finish, Recipe};
pub(super) use view::{Layout, View};

use super::engine::Engine;
use super::feed::Subject;
use crate::app::lock;
use crate::display::Scene;
use crate::{Control, Error, Image, Layer, Model, ModelSet, OutputSize, Rect, Result, Size, Variant};
use worker::{Race, Reply, Request, Worker};

pub(super) const LEFT: usize = 0;
pub(super) const RIGHT: usize = 1;
pub(super) const DIFFERENCE_GAIN: f32 = 8.0;
pub(super) const HISTORY: usize = 120;
/// Work that ends sooner is not worth a notice, nor cancelling for a slider's next step.
pub(super) const SLOW_SECONDS: f32 = 0.3;
/// A picture up to this size is upscaled whole, so that panning never has to wait.
const SMALL_PICTURE: usize = 512 * 512;
/// How much is upscaled beyond each side of the window, as a share of its size.
const SLACK: f32 = 0.15;

/// A variant, and its milliseconds.
pub(super) type Lap = (Variant, Option<f64>);

/// What the last request asked for.
struct Asked {
    frame: Arc<Image>,
    region: Option<Rect>,
    sides: [Option<Recipe>; 2],
    number: u64,
    at: Instant,
    share_done: Arc<Mutex<f64>>,
    is_answered: bool,
}

pub(super) struct Preview {
    worker: Worker,
    engine: Engine,
    asked: Option<Asked>,
    /// A reply that [`Preview::wait`] took out of the queue.
    awaited: Option<Reply>,
    /// The picture on show, and its overview.
    shown: Option<(Arc<Image>, Layer)>,
    pub layers: [Option<Layer>; 2],
    /// Milliseconds between the latest finished frames, the newest last.
    pub frame_times: VecDeque<f32>,
    pub frames_finished: u64,
    finished_at: Instant,
    /// What was timed, and each variant's time once it is known.
    pub race: Option<(Size, Vec<Lap>)>,
}

impl Preview {
    pub fn new(engine: &Engine, context: &egui::Context) -> Self {
        let context = context.clone();
        Self {
            worker: Worker::start(engine, move || context.request_repaint()),
            engine: engine.clone(),
            asked: None,
            awaited: None,
            shown: None,
            layers: [None, None],
            frame_times: VecDeque::new(),
            frames_finished: 0,
            finished_at: Instant::now(),
            race: None,
        }
    }

    /// How many seconds the unanswered request has been waiting, and how much of it is done.
    pub fn work(&self) -> Option<(f32, f64)> {
        let asked = self.asked.as_ref().filter(|asked| !asked.is_answered)?;
        Some((asked.at.elapsed().as_secs_f32(), *lock(&asked.share_done)))
    }

    pub fn is_busy(&self) -> bool {
        self.work().is_some()
    }

    pub fn picture_size(&self) -> Option<Size> {
        self.shown.as_ref().map(|shown| shown.0.size())
    }

    pub fn is_too_far_out(&self) -> bool {
        self.asked.as_ref().is_some_and(|asked| asked.region.is_none())
    }

    /// Sleeps until the worker has something, if it has been asked for anything.
    pub fn wait(&mut self) {
        if self.is_busy() && self.awaited.is_none() {
            self.awaited = self.worker.replies.recv().ok();
        }
    }

    /// Takes in what the worker has finished, and returns its last failure.
    pub fn receive(&mut self, is_live: bool) -> Result<()> {
        let mut outcome = Ok(());
        let mut report = |error: Error| outcome = Err(error);
        for reply in self.awaited.take().into_iter().chain(self.worker.replies.try_iter()) {
            match (reply, &mut self.asked) {
                (Reply::Overview(frame, Ok(overview)), _) => {
                    (self.shown, self.layers) = (Some((frame, overview)), [None, None])
                }
                (Reply::Overview(_, Err(error)), _) => report(error),
                (Reply::Early(number, side, layer), Some(asked)) if asked.number == number => {
                    let place = |&Layer { place: [x, y, width, height], .. }: &Layer| {
                        egui::Rect::from_min_size([x, y].into(), [width, height].into())
                    };
                    if self.layers[side].as_ref().is_none_or(|old| !place(old).contains_rect(place(&layer))) {
                        self.layers[side] = Some(layer);
                    }
                }
                (Reply::Sides(number, layers), Some(asked)) if asked.number == number => {
                    asked.is_answered = true;
                    self.layers = layers.map(|layer| layer?.map_err(&mut report).ok());
                    let since = if is_live && self.frames_finished > 0 { self.finished_at } else { asked.at };
                    self.frame_times.push_back(since.elapsed().as_secs_f32() * 1e3);
                    self.frame_times.drain(..self.frame_times.len().saturating_sub(HISTORY));
                    (self.finished_at, self.frames_finished) = (Instant::now(), self.frames_finished + 1);
                }
                (Reply::Early(..) | Reply::Sides(..), _) => {}
                (Reply::Timed(variant, time), _) => {
                    let Some((_, laps)) = &mut self.race else { continue };
                    let ms = time.map_err(&mut report).ok();
                    laps.retain(|lap| lap.0 != variant || ms.is_some());
                    laps.iter_mut().filter(|lap| lap.0 == variant).for_each(|lap| lap.1 = ms);
                }
            }
        }
        outcome
    }

    /// Asks for `subject` as `sides` make it, unless that has been asked already and is not wanted `again`.
    /// A moving picture is upscaled whole and keeps its first overview.
    pub fn show(&mut self, subject: &Subject, sides: [Option<Recipe>; 2], view: &View, again: bool) {
        let (frame, is_moving) = (&subject.frame, subject.is_moving());
        // Until a new picture's overview arrives, the window's own view still holds the old one.
        let mut view = view.clone();
        view.show(frame.size(), subject.pixel_aspect());
        let (visible, work) = (view.visible(0.0), self.work());
        let whole = (is_moving || frame.size().area() <= SMALL_PICTURE).then(|| Rect::whole(frame.size()));
        let can_show = |recipe: &Recipe, size| self.engine.window.can_show(recipe.route.largest(size));
        let mut regions = whole.into_iter().chain([view.visible(SLACK), visible]);
        let region = regions.find(|region| sides.iter().flatten().all(|side| can_show(side, region.size)));
        if let Some(asked) = &self.asked {
            let is_alike = |side: usize| match (&asked.sides[side], &sides[side]) {
                (Some(old), Some(new)) => old.differs_only_in_finish(new),
                (old, new) => old.is_none() && new.is_none(),
            };
            let finish = |sides: &[Option<Recipe>; 2]| sides[RIGHT].as_ref().map(|recipe| recipe.finish);
            let is_sliding = work.is_some_and(|(seconds, _)| seconds < SLOW_SECONDS);
            let is_current = Arc::ptr_eq(&asked.frame, frame)
                && is_alike(LEFT)
                && is_alike(RIGHT)
                && (is_sliding || finish(&asked.sides) == finish(&sides))
                && asked.region.map_or(region.is_none(), |covered| covered.contains(visible));
            if is_current && !(again && asked.is_answered) {
                return;
            }
            // One model's pixels must not stand under another's name.
            self.layers
                .iter_mut()
                .enumerate()
                .for_each(|(side, layer)| _ = layer.take_if(|_| !is_alike(side)));
        }
        let has_overview = self
            .shown
            .as_ref()
            .is_some_and(|(shown, _)| Arc::ptr_eq(shown, frame) || is_moving && shown.size() == frame.size());
        if work.is_none() && self.finished_at.elapsed().as_secs() >= 1 {
            self.finished_at = Instant::now(); // A rest is not a slow frame.
        }
        let centre = (!is_moving && !again).then(|| visible.centre());
        let needs_overview = !has_overview;
        let request = Request { frame: frame.clone(), needs_overview, region, centre, sides: sides.clone() };
        let share_done = Arc::new(Mutex::new(0.0));
        let heard = share_done.clone();
        let number = self
            .worker
            .paint(request, Control::default().with_progress(move |progress| *lock(&heard) = progress.share));
        let (frame, at) = (frame.clone(), Instant::now());
        self.asked = Some(Asked { frame, region, sides, number, at, share_done, is_answered: false });
    }

    /// Times `variants` of `model`, on what is being upscaled now.
    pub fn start_race(&mut self, model: Model, variants: Vec<Variant>) -> Result<()> {
        let Some(Asked { frame, region: Some(region), .. }) = &self.asked else {
            return Err(Error::Usage(t!("race-needs-zoom").into()));
        };
        let route =
            ModelSet::from(model.clone()).route(frame.size(), OutputSize::Scale(model.scale().into()));
        let recipe = Recipe { route, variant: None, finish: Finish::default() };
        self.race = Some((region.size, variants.iter().map(|&variant| (variant, None)).collect()));
        self.worker.time(Race { frame: frame.clone(), region: *region, recipe, variants });
        Ok(())
    }

    pub fn scene(&self, view: &View) -> Scene<'_> {
        view.scene([
            self.shown.as_ref().map(|shown| &shown.1),
            self.layers[LEFT].as_ref(),
            self.layers[RIGHT].as_ref(),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::Config;
    use crate::{Device, DeviceChoice, Frame, PixelFormat};

    #[test]
    fn a_side_shows_only_what_it_is_named_for() {
        let frame = Arc::new(Image::from(Frame::new(9, 7, PixelFormat::RGB8, vec![9; 189]).unwrap()));
        let subject = Subject::of(Some("a.png".into()), frame);
        let recipe = |name| {
            let route = ModelSet::built_in(name).unwrap().route(subject.frame.size(), OutputSize::Scale(2.0));
            Some(Recipe { route, variant: None, finish: Finish::default() })
        };
        let window = Device::open(&DeviceChoice::Index(0)).unwrap();
        let mut preview = Preview::new(
            &Engine::new(&window, None, &Config { max_device_memory: u64::MAX, ..Config::default() }),
            &egui::Context::default(),
        );
        preview.show(&subject, ["bicubic", "fast"].map(recipe), &View::new(), false);
        while preview.is_busy() {
            preview.wait();
            preview.receive(false).unwrap();
        }
        assert!(preview.layers[RIGHT].is_some());
        preview.show(&subject, ["bicubic", "nearest"].map(recipe), &View::new(), false);
        assert!(preview.layers[LEFT].is_some() && preview.layers[RIGHT].is_none());
    }
}

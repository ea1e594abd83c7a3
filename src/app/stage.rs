//! Keeps the images on the device in step with what the window should show.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::canvas::{Rendering, can_hold};
use super::scene::Scene;
use super::state::{Message, Source, State};
use super::worker::{Race, Reply, Request, Worker};
use crate::gpu::caps::DeviceKind;
use crate::gpu::vk::LogicalDevice;
use crate::image::Rect;
use crate::image::{Frame, Size};
use crate::model::filters;
use crate::{Error, Result, Variant};

/// A picture up to this size is upscaled whole, so that panning never has to wait.
const SMALL_PICTURE: usize = 512 * 512;
/// How much is upscaled beyond each side of the window, as a share of its size.
const SLACK: f32 = 0.15;
pub(super) const HISTORY: usize = 120;

/// A variant, and its milliseconds.
pub(super) type Lap = (Variant, Option<f64>);

/// What the last request asked for.
struct Asked {
    frame: Arc<Frame>,
    region: Option<Rect>,
    sides: [Source; 2],
    number: u64,
    at: Instant,
    is_answered: bool,
}

pub(super) struct Stage {
    worker: Worker,
    device: Arc<LogicalDevice>,
    asked: Option<Asked>,
    /// A reply that [`Stage::wait`] took out of the queue.
    early: Option<Reply>,
    /// The picture on show, and its overview.
    shown: Option<(Arc<Frame>, Rendering)>,
    pub layers: [Option<Rendering>; 2],
    /// Milliseconds between the latest finished frames, the newest last.
    pub frame_times: VecDeque<f32>,
    pub frames_finished: u64,
    finished_at: Instant,
    /// What was timed, and each variant's time once it is known.
    pub race: Option<(Size, Vec<Lap>)>,
}

impl Stage {
    pub fn new(device: &Arc<LogicalDevice>, wake: impl Fn() + Send + 'static) -> Result<Self> {
        Ok(Self {
            worker: Worker::start(device, wake)?,
            device: device.clone(),
            asked: None,
            early: None,
            shown: None,
            layers: [None, None],
            frame_times: VecDeque::new(),
            frames_finished: 0,
            finished_at: Instant::now(),
            race: None,
        })
    }

    /// How long the unanswered request has been waiting, in seconds.
    pub fn busy_for(&self) -> Option<f32> {
        self.asked.as_ref().filter(|asked| !asked.is_answered).map(|asked| asked.at.elapsed().as_secs_f32())
    }

    pub fn picture_size(&self) -> Option<Size> {
        self.shown.as_ref().map(|shown| shown.0.size())
    }

    pub fn is_too_far_out(&self) -> bool {
        self.asked.as_ref().is_some_and(|asked| asked.region.is_none())
    }

    /// Sleeps until the worker has something, if it has been asked for anything.
    pub fn wait(&mut self) {
        if self.busy_for().is_some() && self.early.is_none() {
            self.early = self.worker.replies.recv().ok();
        }
    }

    /// Takes in what the worker has finished.
    pub fn receive(&mut self, state: &mut State, is_live: bool) {
        let mut report = |error: Error| state.message = Some(Message::Problem(error.to_string()));
        for reply in self.early.take().into_iter().chain(self.worker.replies.try_iter()) {
            match reply {
                Reply::Overview(frame, Ok(overview)) => {
                    (self.shown, self.layers) = (Some((frame, overview)), [None, None])
                }
                Reply::Overview(_, Err(error)) => report(error),
                Reply::Sides(number, layers) => {
                    let Some(asked) = self.asked.as_mut().filter(|asked| asked.number == number) else {
                        continue;
                    };
                    asked.is_answered = true;
                    self.layers = layers.map(|layer| layer?.map_err(&mut report).ok());
                    let since = if is_live && self.frames_finished > 0 { self.finished_at } else { asked.at };
                    self.frame_times.push_back(since.elapsed().as_secs_f32() * 1e3);
                    self.frame_times.drain(..self.frame_times.len().saturating_sub(HISTORY));
                    (self.finished_at, self.frames_finished) = (Instant::now(), self.frames_finished + 1);
                }
                Reply::Timed(variant, time) => {
                    let Some((_, times)) = &mut self.race else { continue };
                    match time {
                        Ok(ms) => times
                            .iter_mut()
                            .filter(|entry| entry.0 == variant)
                            .for_each(|entry| entry.1 = Some(ms)),
                        Err(error) => {
                            times.retain(|entry| entry.0 != variant);
                            report(error);
                        }
                    }
                }
            }
        }
    }

    /// Asks for `frame` as `state` wants it, unless that has been asked already. A `moving`
    /// picture is upscaled whole and keeps its first overview.
    pub fn show(&mut self, frame: &Arc<Frame>, moving: bool, state: &State) {
        // Until a new picture's overview arrives, the window's own view still holds the old one.
        let mut view = state.view.clone();
        view.show(frame.size());
        let whole = (moving || frame.size().area() <= SMALL_PICTURE).then(|| Rect::whole(frame.size()));
        let mut choices = whole.into_iter().chain([view.visible(SLACK), view.visible(0.0)]);
        let region = choices.find(|region| can_hold(region.size, state.scale(), self.device.caps()));
        let is_current = self.asked.as_ref().is_some_and(|asked| {
            let is_covered =
                asked.region.map_or(region.is_none(), |covered| covered.contains(view.visible(0.0)));
            let is_due = state.runs_every_frame && asked.is_answered;
            Arc::ptr_eq(&asked.frame, frame) && asked.sides == state.sides && is_covered && !is_due
        });
        if is_current {
            return;
        }
        // One source's pixels must not stand under another's name.
        for (side, layer) in self.layers.iter_mut().enumerate() {
            layer
                .take_if(|_| self.asked.as_ref().is_some_and(|asked| asked.sides[side] != state.sides[side]));
        }
        let is_software = self.device.caps().kind == DeviceKind::Software;
        let for_one_channel = if is_software { Variant::Packed } else { Variant::Blocked };
        let sides = state.sides.map(|source| match source {
            Source::Nearest => (filters::identity(), Some(Variant::Packed)),
            Source::Bicubic => (filters::bicubic(state.scale()), Some(for_one_channel)),
            Source::Model(index, variant) => (state.models[index].model.clone(), variant),
        });
        let has_overview = self
            .shown
            .as_ref()
            .is_some_and(|(shown, _)| Arc::ptr_eq(shown, frame) || moving && shown.size() == frame.size());
        if self.busy_for().is_none() && self.finished_at.elapsed().as_secs() >= 1 {
            self.finished_at = Instant::now(); // A rest is not a slow frame.
        }
        let number =
            self.worker.paint(Request { frame: frame.clone(), needs_overview: !has_overview, region, sides });
        self.asked = Some(Asked {
            frame: frame.clone(),
            region,
            sides: state.sides,
            number,
            at: Instant::now(),
            is_answered: false,
        });
    }

    /// Times every variant on what is being upscaled now.
    pub fn start_race(&mut self, state: &mut State) {
        let Some(Asked { frame, region: Some(region), .. }) = &self.asked else {
            state.message = Some(Message::Problem("Zoom in first: nothing is being upscaled".into()));
            return;
        };
        let offer = &state.models[state.subject().0];
        let variants: Vec<Variant> =
            Variant::all().filter(|&variant| offer.refusal(variant).is_none()).collect();
        self.race = Some((region.size, variants.iter().map(|&variant| (variant, None)).collect()));
        self.worker.time(Race {
            frame: frame.clone(),
            region: *region,
            model: offer.model.clone(),
            variants,
        });
        state.shows_overlay = true;
    }

    pub fn scene(&self) -> Scene<'_> {
        Scene {
            overview: self.shown.as_ref().map(|(frame, layer)| (layer, frame.size())),
            sides: self.layers.each_ref().map(Option::as_ref),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::state::{LEFT, Offer, RIGHT};
    use crate::image::PixelFormat;
    use crate::testing::{device, noise, on_cpu};

    #[test]
    fn the_right_side_shows_and_saves_only_what_it_is_named_for() {
        let (device, frame) = (
            device().gpu().unwrap().unwrap().device.clone(),
            Arc::new(noise(Size::new(9, 7), PixelFormat::RGB8, 1)),
        );
        let mut state =
            State::new(vec![Offer::new(crate::Model::bundled("fast", 2).unwrap(), device.caps())], None);
        let mut stage = Stage::new(&device, || ()).unwrap();
        stage.show(&frame, false, &state);
        while stage.busy_for().is_some() {
            stage.wait();
            stage.receive(&mut state, false);
        }
        assert!(stage.layers[RIGHT].is_some());
        state.sides = [state.sides[LEFT], Source::Nearest];
        stage.show(&frame, false, &state);
        assert!(stage.layers[LEFT].is_some() && stage.layers[RIGHT].is_none());

        let saved = on_cpu(&state.to_save().0, &frame);
        assert!((0..18 * 14).all(|at| saved.pixel(at % 18, at / 18) == frame.pixel(at % 18 / 2, at / 36)));
    }
}

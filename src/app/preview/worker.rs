//! The thread that runs the networks, so that the window never waits for one.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::side::Side;
use super::{LEFT, RIGHT, Recipe};
use crate::app::engine::Engine;
use crate::app::lock;
use crate::{Control, Error, Image, Layer, Rect, Result, Size, Variant};

/// Work that takes less is not worth showing in parts.
const QUICK: Duration = Duration::from_millis(400);
/// The first square of slow work has sides of this many input pixels.
const FIRST_PART_SIDE: u32 = 48;

pub(super) struct Request {
    pub frame: Arc<Image>,
    /// Whether the picture is new, and should be shown as it is while the sides are made.
    pub needs_overview: bool,
    /// `None` when too much of the picture is in sight to upscale.
    pub region: Option<Rect>,
    /// Slow work starts here. A moving picture has no centre, since its sides appear whole and together.
    pub centre: Option<[u32; 2]>,
    pub sides: [Option<Recipe>; 2],
}

pub(super) struct Race {
    pub frame: Arc<Image>,
    pub region: Rect,
    pub recipe: Recipe,
    pub variants: Vec<Variant>,
}

enum Task {
    Paint(u64, Request, Control),
    Time(Race),
}

/// The numbers are those of requests.
pub(super) enum Reply {
    Overview(Arc<Image>, Result<Layer>),
    /// A side, or its middle, while the rest is still being made.
    Early(u64, usize, Layer),
    Sides(u64, [Option<Result<Layer>>; 2]),
    /// A variant's time for the network alone, in milliseconds.
    Timed(Variant, Result<f64>),
}

pub(super) struct Worker {
    tasks: Option<Sender<Task>>,
    pub replies: Receiver<Reply>,
    /// The number of the only request still wanted, and the way to cancel it.
    latest: (u64, Control),
    stop: Control,
    lap: Arc<Mutex<Control>>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(engine: &Engine, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let ((tasks, inbox), (outbox, replies)) = (channel(), channel());
        let stop = Control::default();
        let reply = Box::new(move |reply| {
            let _ = outbox.send(reply);
            wake();
        });
        let (sides, engine) = ([Side::new(engine), Side::new(engine)], engine.clone());
        let mut painter = Painter { sides, engine, stop: stop.clone(), lap: Arc::default(), reply };
        let lap = painter.lap.clone();
        let thread = Some(std::thread::spawn(move || painter.serve(&inbox)));
        Self { tasks: Some(tasks), replies, latest: (0, Control::default()), stop, lap, thread }
    }

    /// Replaces any earlier request, and returns this one's number. `control` hears of the right side's progress.
    pub fn paint(&mut self, request: Request, control: Control) -> u64 {
        self.latest.1.cancel();
        self.latest = (self.latest.0 + 1, control);
        // A slow variant must not hold up a still picture. A moving one would never let it finish.
        let (interrupts, lap) = (request.centre.is_some(), lock(&self.lap));
        self.send(Task::Paint(self.latest.0, request, self.latest.1.clone()));
        if interrupts {
            lap.cancel();
        }
        self.latest.0
    }

    pub fn time(&self, race: Race) {
        self.send(Task::Time(race));
    }

    fn send(&self, task: Task) {
        if let Some(tasks) = &self.tasks {
            let _ = tasks.send(task);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.latest.1.cancel();
        self.stop.cancel();
        lock(&self.lap).cancel();
        self.tasks = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// The thread's own side of a [`Worker`].
struct Painter {
    /// Each side has its own, so that one's upload overlaps the other's network.
    sides: [Side; 2],
    engine: Engine,
    stop: Control,
    /// Interrupts the variant that is being timed.
    lap: Arc<Mutex<Control>>,
    reply: Box<dyn Fn(Reply) + Send + Sync>,
}

impl Painter {
    fn serve(&mut self, inbox: &Receiver<Task>) {
        let mut race: Option<Race> = None;
        loop {
            let lap = Control::default();
            *lock(&self.lap) = lap.clone();
            if self.stop.is_cancelled() {
                return;
            }
            // A race takes turns with the picture, one variant at a time.
            let first = if race.is_some() { None } else { inbox.recv().ok() };
            for task in first.into_iter().chain(inbox.try_iter()).collect::<Vec<_>>() {
                match task {
                    Task::Paint(number, request, control) => self.paint(number, &request, &control),
                    Task::Time(new) => race = Some(new),
                }
            }
            race.take_if(|race| race.variants.is_empty());
            if let Some(race) = &mut race {
                match self.time(race, race.variants[0], &lap) {
                    Err(Error::Cancelled) => {}
                    time => (self.reply)(Reply::Timed(race.variants.remove(0), time)),
                }
            }
        }
    }

    fn paint(&mut self, number: u64, request: &Request, control: &Control) {
        let Request { frame, needs_overview, region, centre, sides } = request;
        if *needs_overview && !control.is_cancelled() {
            (self.reply)(Reply::Overview(frame.clone(), self.engine.overview(frame)));
        }
        let side = |own: &mut Side, side: usize, control: &Control| {
            let recipe = sides[side].as_ref()?;
            let region =
                region.filter(|region| self.engine.window.can_show(recipe.route.largest(region.size)))?;
            let show = |layer: &Layer| (self.reply)(Reply::Early(number, side, layer.clone()));
            Some(control.check().and_then(|()| match *centre {
                Some(centre) => {
                    let share = paint_middle(own, frame, region, centre, recipe, control, &show)?;
                    own.paint(frame, region, recipe, false, &control.part(share, 1.0)).inspect(show)
                }
                None => own.paint(frame, region, recipe, false, control),
            }))
        };
        let [left, right] = &mut self.sides;
        let layers = std::thread::scope(|scope| {
            let left = scope.spawn(|| side(left, LEFT, &control.silent()));
            let right = side(right, RIGHT, control);
            [left.join().expect("painting does not panic"), right]
        });
        if !control.is_cancelled() {
            (self.reply)(Reply::Sides(number, layers));
        }
    }

    fn time(&mut self, race: &Race, variant: Variant, control: &Control) -> Result<f64> {
        let (start, mut times) = (Instant::now(), Vec::new());
        let recipe = Recipe { variant: Some(variant), ..race.recipe.clone() };
        // The first run also compiles the kernel and finds the tile size, so it does not count.
        while times.len() < 2 || start.elapsed() < Duration::from_millis(250) {
            times
                .push(self.sides[RIGHT].paint(&race.frame, race.region, &recipe, false, control)?.network_ms);
        }
        times[1..].sort_by(f64::total_cmp);
        Ok(times[times.len().div_ceil(2)])
    }
}

/// Shows ever larger squares about `centre`, for as long as all of `region` would be slow. Each has four
/// times the area of the last, so they add a third to the work at most. Returns their share of it.
fn paint_middle(
    own: &mut Side,
    frame: &Image,
    region: Rect,
    centre: [u32; 2],
    recipe: &Recipe,
    control: &Control,
    show: &dyn Fn(&Layer),
) -> Result<f64> {
    let (mut side, mut done) = (FIRST_PART_SIDE, 0.0);
    loop {
        let part = region.part_about(centre, Size::new(side, side));
        let share = part.size.area() as f64 / region.size.area() as f64;
        if share > 0.25 || recipe.route.passes.is_empty() {
            return Ok(done);
        }
        let end = done + 0.75 * share;
        let layer = own.paint(frame, part, recipe, true, &control.part(done, end))?;
        if layer.gpu_ms / share < QUICK.as_secs_f64() * 1e3 {
            return Ok(end);
        }
        show(&layer);
        (side, done) = (2 * side, end);
    }
}

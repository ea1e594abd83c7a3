//! The thread that runs the networks, so that the window never waits for one.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::canvas::{Canvas, Rendering, can_hold};
use super::state::{LEFT, RIGHT};
use crate::gpu::vk::LogicalDevice;
use crate::host::median;
use crate::image::Rect;
use crate::image::{Frame, Size};
use crate::model::filters;
use crate::{Control, Device, Model, Result, Variant};

/// Every device can hold a layer this large.
const OVERVIEW_SIDE: u32 = 4096;

pub(super) struct Request {
    pub frame: Arc<Frame>,
    /// Whether the picture is new, and should be shown as it is while the sides are made.
    pub needs_overview: bool,
    /// `None` when too much of the picture is in sight to upscale.
    pub region: Option<Rect>,
    pub sides: [(Model, Option<Variant>); 2],
}

pub(super) struct Race {
    pub frame: Arc<Frame>,
    pub region: Rect,
    pub model: Model,
    pub variants: Vec<Variant>,
}

enum Order {
    Paint(u64, Request, Control),
    Time(Race),
}

pub(super) enum Reply {
    Overview(Arc<Frame>, Result<Rendering>),
    /// With the number of its request. A side is `None` if there was no region.
    Sides(u64, [Option<Result<Rendering>>; 2]),
    /// A variant's time for the network alone, in milliseconds.
    Timed(Variant, Result<f64>),
}

pub(super) struct Worker {
    orders: Option<Sender<Order>>,
    pub replies: Receiver<Reply>,
    /// The number of the only request still wanted, and the way to cancel it.
    latest: (u64, Control),
    stop: Control,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(device: &Arc<LogicalDevice>, wake: impl Fn() + Send + 'static) -> Result<Self> {
        let ((orders, inbox), (outbox, replies)) = (channel(), channel());
        let (shared, stop) = (Device::wrapping(device)?, Control::default());
        let reply = Box::new(move |reply| {
            let _ = outbox.send(reply);
            wake();
        });
        let mut desk = Desk {
            canvases: [Canvas::new(&shared)?, Canvas::new(&shared)?],
            device: device.clone(),
            stop: stop.clone(),
            reply,
        };
        Ok(Self {
            orders: Some(orders),
            replies,
            latest: (0, Control::default()),
            stop,
            thread: Some(std::thread::spawn(move || desk.serve(&inbox))),
        })
    }

    /// Replaces any earlier request, and returns this one's number.
    pub fn paint(&mut self, request: Request) -> u64 {
        self.latest.1.cancel();
        self.latest = (self.latest.0 + 1, Control::default());
        self.send(Order::Paint(self.latest.0, request, self.latest.1.clone()));
        self.latest.0
    }

    pub fn time(&self, race: Race) {
        self.send(Order::Time(race));
    }

    fn send(&self, order: Order) {
        if let Some(orders) = &self.orders {
            let _ = orders.send(order);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.latest.1.cancel();
        self.stop.cancel();
        self.orders = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// The thread's own side of a [`Worker`].
struct Desk {
    /// One for each side, so that one's upload overlaps the other's network.
    canvases: [Canvas; 2],
    device: Arc<LogicalDevice>,
    stop: Control,
    reply: Box<dyn Fn(Reply) + Send>,
}

impl Desk {
    fn serve(&mut self, inbox: &Receiver<Order>) {
        let mut race: Option<Race> = None;
        while !self.stop.is_cancelled() {
            // A race takes turns with the picture, one variant at a time.
            let first = if race.is_some() { None } else { inbox.recv().ok() };
            for order in first.into_iter().chain(inbox.try_iter()).collect::<Vec<_>>() {
                match order {
                    Order::Paint(number, request, control) => self.paint(number, &request, &control),
                    Order::Time(new) => race = Some(new),
                }
            }
            race.take_if(|race| race.variants.is_empty());
            if let Some(race) = &mut race {
                let variant = race.variants.remove(0);
                if let Some(time) = self.time(race, variant).transpose() {
                    (self.reply)(Reply::Timed(variant, time));
                }
            }
        }
    }

    fn paint(
        &mut self,
        number: u64,
        Request { frame, needs_overview, region, sides }: &Request,
        control: &Control,
    ) {
        let wanted = || !control.is_cancelled();
        if *needs_overview && wanted() {
            let factor = frame.width().max(frame.height()).div_ceil(OVERVIEW_SIDE);
            let shrunk = (factor > 1).then(|| shrink(frame, factor));
            let small = shrunk.as_ref().unwrap_or(frame);
            let layer = self.canvases[LEFT].paint(
                small,
                Rect::whole(small.size()),
                &filters::identity(),
                Some(Variant::Packed),
                control,
            );
            layer
                .transpose()
                .into_iter()
                .for_each(|layer| (self.reply)(Reply::Overview(frame.clone(), layer)));
        }
        let side = |canvas: &mut Canvas, (model, variant): &(Model, Option<Variant>)| {
            let region = region
                .filter(|region| wanted() && can_hold(region.size, model.scale(), self.device.caps()))?;
            canvas.paint(frame, region, model, *variant, control).transpose()
        };
        let [left, right] = &mut self.canvases;
        let layers = std::thread::scope(|scope| {
            let left = scope.spawn(|| side(left, &sides[LEFT]));
            let right = side(right, &sides[RIGHT]);
            [left.join().expect("painting does not panic"), right]
        });
        if wanted() {
            (self.reply)(Reply::Sides(number, layers));
        }
    }

    fn time(&mut self, race: &Race, variant: Variant) -> Result<Option<f64>> {
        let (start, mut times) = (Instant::now(), Vec::new());
        // The first run also compiles the kernel and finds the tile size, so it does not count.
        while times.len() < 2 || start.elapsed() < Duration::from_millis(250) {
            let Some(layer) = self.canvases[RIGHT].paint(
                &race.frame,
                race.region,
                &race.model,
                Some(variant),
                &self.stop,
            )?
            else {
                return Ok(None);
            };
            times.push(layer.timing.network_ms);
        }
        Ok(Some(median(times.into_iter().skip(1))))
    }
}

/// The mean of each square of `factor` pixels.
fn shrink(frame: &Frame, factor: u32) -> Frame {
    use rayon::prelude::*;
    let (format, size) =
        (frame.format(), Size::new(frame.width().div_ceil(factor), frame.height().div_ceil(factor)));
    let mut small = Frame::blank(size, format);
    small.data_mut().par_chunks_exact_mut(format.bytes()).enumerate().for_each(|(index, pixel)| {
        let (left, top) = (index as u32 % size.width * factor, index as u32 / size.width * factor);
        let mut sum = [0.0; 4];
        for tap in 0..factor * factor {
            let (x, y) =
                ((left + tap % factor).min(frame.width() - 1), (top + tap / factor).min(frame.height() - 1));
            sum.iter_mut().zip(format.unpack(frame.pixel(x, y))).for_each(|(sum, value)| *sum += value);
        }
        format.pack(sum.map(|sum| sum / (factor * factor) as f32), pixel);
    });
    small
}

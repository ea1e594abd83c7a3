//! The thread that decodes a clip a few frames ahead of the window.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

use super::Treatment;
use crate::video::{VideoInfo, VideoReader};
use crate::{Error, Image};

const FRAMES_AHEAD: usize = 4;

pub(super) enum Delivery {
    About(Arc<VideoInfo>),
    Frame(i64, Image),
    End,
    Failure(Error),
}

/// A time to read from, and where the frames go. The reading ends when their receiver is dropped.
type Seek = (Option<i64>, SyncSender<Delivery>);

pub(super) struct Reel {
    orders: Sender<Seek>,
    pub deliveries: Receiver<Delivery>,
}

impl Reel {
    pub fn start(
        path: PathBuf,
        treatment: Treatment,
        from: Option<i64>,
        max_pixels: u64,
        wake: impl Fn() + Send + 'static,
    ) -> Self {
        let ((orders, inbox), (outbox, deliveries)) = (channel::<Seek>(), sync_channel(FRAMES_AHEAD));
        std::thread::spawn(move || {
            let send =
                |outbox: &SyncSender<Delivery>, delivery| outbox.send(delivery).map(|()| wake()).is_ok();
            let mut clip = match VideoReader::open(&path, &treatment.options(max_pixels)) {
                Ok(clip) => clip,
                Err(error) => {
                    send(&outbox, Delivery::Failure(error));
                    return;
                }
            };
            send(&outbox, Delivery::About(clip.info().into()));
            let mut order = Some((from, outbox));
            while let Some((time, outbox)) = order {
                let last = clip.read(time, |time, frame| send(&outbox, Delivery::Frame(time, frame)));
                send(&outbox, last.map_or_else(Delivery::Failure, |()| Delivery::End));
                // Of several seeks that have piled up, only the last matters.
                order = inbox.recv().ok().map(|next| inbox.try_iter().last().unwrap_or(next));
            }
        });
        Self { orders, deliveries }
    }

    /// The next delivery is the frame that is on show at `time`.
    pub fn seek(&mut self, time: i64) {
        let (outbox, deliveries) = sync_channel(FRAMES_AHEAD);
        self.deliveries = deliveries;
        let _ = self.orders.send((Some(time), outbox));
    }
}

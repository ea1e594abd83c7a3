//! The thread that decodes a clip a few frames ahead of the window.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

use crate::image::Frame;
use crate::media::video::{Clip, Reading, Stream, TimedFrame};
use crate::{Control, Error, Result};

const FRAMES_AHEAD: usize = 4;

/// What a clip says of itself.
#[derive(Clone, Copy)]
pub(super) struct About {
    /// Its first and last moments, if it is a file and so can be read again.
    pub span: Option<[i64; 2]>,
    pub frame_time: i64,
    pub has_sound: bool,
}

pub(super) enum Piece {
    About(About),
    Frame(i64, Shown),
    End,
    Failure(Error),
}

/// Its planes are joined only if it is shown, so that dropping a frame saves time.
pub(super) struct Shown(TimedFrame, Arc<Stream>);

impl Shown {
    pub fn to_frame(&self) -> Result<Frame> {
        let planes: Vec<_> = self.0.planes.iter().map(Frame::plane).collect();
        self.1.format().join(&planes, &Control::default())
    }
}

/// Where the pieces of one reading go. When its receiver is dropped, that reading ends.
type Order = (Option<i64>, SyncSender<Piece>);

pub(super) struct Reel {
    orders: Sender<Order>,
    pub pieces: Receiver<Piece>,
}

impl Reel {
    pub fn start(path: PathBuf, max_pixels: u64, wake: impl Fn() + Send + 'static) -> Self {
        let ((orders, inbox), (outbox, pieces)) = (channel::<Order>(), sync_channel(FRAMES_AHEAD));
        std::thread::spawn(move || {
            let send = |outbox: &SyncSender<Piece>, piece| outbox.send(piece).map(|()| wake()).is_ok();
            let mut clip = match Clip::open(&path, Reading::default(), max_pixels) {
                Ok(clip) => clip,
                Err(error) => {
                    send(&outbox, Piece::Failure(error));
                    return;
                }
            };
            let span = clip.span.filter(|_| clip.is_file());
            let about = About { span, frame_time: clip.stream.time_of(1), has_sound: clip.has_sound() };
            send(&outbox, Piece::About(about));
            let mut order = Some((None, outbox));
            while let Some((time, outbox)) = order {
                let last = read(&mut clip, time, &|piece| send(&outbox, piece));
                send(&outbox, last.map_or_else(Piece::Failure, |()| Piece::End));
                // Of several seeks that have piled up, only the last matters.
                order = inbox.recv().ok().map(|next| inbox.try_iter().last().unwrap_or(next));
            }
        });
        Self { orders, pieces }
    }

    /// The next piece is the frame that is on show at `time`.
    pub fn seek(&mut self, time: i64) {
        let (outbox, pieces) = sync_channel(FRAMES_AHEAD);
        self.pieces = pieces;
        let _ = self.orders.send((Some(time), outbox));
    }
}

fn read(clip: &mut Clip, from: Option<i64>, send: &dyn Fn(Piece) -> bool) -> Result<()> {
    let (mut source, stream) = (clip.read(from)?, Arc::new(clip.stream.clone()));
    let piece = |frame: TimedFrame| Piece::Frame(frame.time, Shown(frame, stream.clone()));
    let (mut on_show, mut is_empty) = (None, true);
    while let Some(frame) = source.next()? {
        is_empty = false;
        if from.is_some_and(|from| frame.time <= from) {
            on_show = Some(frame);
        } else if !on_show.take().into_iter().chain([frame]).all(|frame| send(piece(frame))) {
            break;
        }
    }
    if let Some(last) = on_show {
        send(piece(last));
    }
    if is_empty && from.is_none() { Err(Error::file(&clip.path, "it holds no frames")) } else { Ok(()) }
}

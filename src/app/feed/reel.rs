//! The thread that decodes a clip a few frames ahead of the window.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

use crate::media::video::{Clip, Reading, Stream, TimedFrame};
use crate::{Crop, Deinterlace, Error, Image, Result};

const FRAMES_AHEAD: usize = 4;

/// The choices that change a clip's frames before they are upscaled.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Treatment {
    pub deinterlace: Deinterlace,
    pub crop: Option<Crop>,
}

/// What a clip says of itself.
pub(crate) struct About {
    pub stream: Stream,
    /// Its first and last moments, if it is a file and so can be read again.
    pub span: Option<[i64; 2]>,
    pub has_sound: bool,
    pub hides_film: bool,
    /// What a result's sides are rounded up to.
    pub side_steps: [u32; 2],
}

impl About {
    fn of(clip: &Clip) -> Self {
        Self {
            stream: clip.stream.clone(),
            span: clip.span.filter(|_| clip.is_file()),
            has_sound: clip.has_sound(),
            hides_film: clip.hides_film(),
            side_steps: if clip.is_rgb() { [2, 2] } else { clip.stream.layout.subsampling.unwrap_or([1, 1]) },
        }
    }

    pub fn frame_time(&self) -> i64 {
        self.stream.time_of(1)
    }
}

pub(super) enum Piece {
    About(Arc<About>),
    Frame(i64, Image),
    End,
    Failure(Error),
}

/// Where the pieces of one reading go. When its receiver is dropped, that reading ends.
type Order = (Option<i64>, SyncSender<Piece>);

pub(super) struct Reel {
    orders: Sender<Order>,
    pub pieces: Receiver<Piece>,
}

impl Reel {
    pub fn start(
        path: PathBuf,
        treatment: Treatment,
        from: Option<i64>,
        max_pixels: u64,
        wake: impl Fn() + Send + 'static,
    ) -> Self {
        let ((orders, inbox), (outbox, pieces)) = (channel::<Order>(), sync_channel(FRAMES_AHEAD));
        std::thread::spawn(move || {
            let send = |outbox: &SyncSender<Piece>, piece| outbox.send(piece).map(|()| wake()).is_ok();
            let mut clip = match open(&path, treatment, max_pixels) {
                Ok(clip) => clip,
                Err(error) => {
                    send(&outbox, Piece::Failure(error));
                    return;
                }
            };
            send(&outbox, Piece::About(About::of(&clip).into()));
            let mut order = Some((from, outbox));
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

fn open(path: &Path, Treatment { deinterlace, crop }: Treatment, max_pixels: u64) -> Result<Clip> {
    let mut clip = Clip::open(path, Reading { deinterlace, ..Reading::default() }, max_pixels)?;
    // A pipe cannot be searched for bars.
    crop.filter(|_| clip.is_file()).map_or(Ok(()), |crop| clip.crop_for_preview(crop))?;
    Ok(clip)
}

fn read(clip: &mut Clip, from: Option<i64>, send: &dyn Fn(Piece) -> bool) -> Result<()> {
    let ((mut source, mut first), stream) =
        (clip.read_from_before(from.unwrap_or(i64::MIN))?, Some(clip.stream.format()));
    let piece = |frame: TimedFrame| Piece::Frame(frame.time, Image { planes: frame.planes, planar: stream });
    let (mut on_show, mut is_empty) = (None, true);
    while let Some(frame) = first.take().map_or_else(|| source.next(), |first| Ok(Some(first)))? {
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

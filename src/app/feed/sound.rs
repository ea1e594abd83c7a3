//! Keeps a clip's sound in step with its picture, whose clock leads.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::speaker;
use crate::app::lock;
use crate::video::{SECOND, SoundReader};

/// Sound that has strayed this far from the picture jumps back into step. Smaller jumps would only be clicks.
const TOLERANCE: i64 = SECOND / 64;
const LONGEST_LAG: i64 = SECOND / 2;
/// The decoder hands samples over in so many pieces a second, and works a second ahead.
const PIECES: usize = 50;

/// What the window tells the thread that plays, and hears from it.
#[derive(Default)]
struct Shared {
    gain: f32,
    /// How long after its time a frame reaches the screen, in microseconds.
    lag: i64,
    problem: Option<String>,
}

#[derive(Default)]
pub(crate) struct Sound {
    shared: Arc<Mutex<Shared>>,
    /// The sound plays until this is dropped.
    playing: Option<Sender<()>>,
}

impl Sound {
    /// Plays the sound from so many `microseconds` after the start, which were due at `due`.
    pub(super) fn play(&mut self, video: &Path, microseconds: i64, due: Instant) {
        let ((playing, stop), video, shared) = (channel(), video.to_owned(), self.shared.clone());
        self.playing = Some(playing);
        std::thread::spawn(move || {
            let start = |rate: u32| {
                let mut reader = SoundReader::open(&video, microseconds, rate)?;
                let (outbox, pieces) = sync_channel(PIECES);
                let piece = move || {
                    Some(Vec::from_iter(reader.by_ref().take(rate as usize / PIECES)))
                        .filter(|piece| !piece.is_empty())
                };
                std::thread::spawn(move || {
                    std::iter::from_fn(piece).try_for_each(|piece| outbox.send(piece))
                });
                Ok(Track::new(pieces, rate, due, shared.clone()))
            };
            let problem = speaker::play(start, &stop).err().map(|cause| cause.to_string());
            lock(&shared).problem = problem;
        });
    }

    pub(super) fn stop(&mut self) {
        self.playing = None;
    }

    /// Loudness is heard as about the cube root of the gain.
    pub fn set_volume(&self, percent: u8) {
        lock(&self.shared).gain = (f32::from(percent.min(100)) / 100.0).powi(3);
    }

    pub(super) fn note_lag(&self, lag: i64) {
        let mean = &mut lock(&self.shared).lag;
        *mean += (lag.clamp(0, LONGEST_LAG) - *mean) / 8;
    }

    /// Tells why nothing was heard the last time.
    pub fn problem(&self) -> Option<String> {
        lock(&self.shared).problem.clone()
    }
}

/// The samples of one run, from a start or a seek to the next pause.
pub(super) struct Track {
    pieces: Receiver<Vec<[f32; 2]>>,
    piece: std::vec::IntoIter<[f32; 2]>,
    rate: i64,
    /// When the first sample was due.
    due: Instant,
    taken: i64,
    is_in_step: bool,
    shared: Arc<Mutex<Shared>>,
}

impl Track {
    fn new(pieces: Receiver<Vec<[f32; 2]>>, rate: u32, due: Instant, shared: Arc<Mutex<Shared>>) -> Self {
        Self {
            pieces,
            piece: Default::default(),
            rate: rate.into(),
            due,
            taken: 0,
            is_in_step: false,
            shared,
        }
    }

    /// Returns `None` if the decoder is behind, or has ended.
    fn next(&mut self) -> Option<[f32; 2]> {
        if self.piece.len() == 0 {
            self.piece = self.pieces.try_recv().ok()?.into_iter();
        }
        self.taken += 1;
        self.piece.next()
    }

    /// Fills `samples`, of which the first will be heard at `moment`.
    pub fn fill(&mut self, samples: &mut [[f32; 2]], moment: Instant) {
        let Shared { gain, lag, .. } = *lock(&self.shared);
        let time = moment.saturating_duration_since(self.due).as_micros() as i64 - lag;
        let first = time * self.rate / SECOND;
        // A slow preview's lag varies, and following it closely would chop the sound up.
        self.is_in_step &= (first - self.taken).abs() * SECOND <= (TOLERANCE + lag / 10) * self.rate;
        for (sample, wanted) in samples.iter_mut().zip(first..) {
            while !self.is_in_step && self.taken < wanted && self.next().is_some() {}
            self.is_in_step |= self.taken == wanted;
            let own = if self.is_in_step { self.next() } else { None };
            self.is_in_step = own.is_some();
            *sample = own.unwrap_or_default().map(|level| level * gain);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn each_sample_is_heard_at_its_time_whenever_it_was_decoded() {
        let ((outbox, pieces), due) = (channel(), Instant::now());
        let shared = Arc::new(Mutex::new(Shared { gain: 0.5, ..Shared::default() }));
        let mut track = Track::new(pieces, 1000, due, shared.clone());
        let mut heard_at = |milliseconds| {
            let mut samples = [[-1.0; 2]; 10];
            track.fill(&mut samples, due + Duration::from_millis(milliseconds));
            2.0 * samples[0][0]
        };
        assert_eq!(heard_at(50), 0.0, "nothing has been decoded");
        outbox.send(Vec::from_iter((0..2000).map(|index| [index as f32; 2]))).unwrap();
        assert_eq!([60, 70, 85].map(&mut heard_at), [60.0, 70.0, 80.0], "a small error is let be");
        assert_eq!(heard_at(200), 200.0, "a large one is made up for");
        lock(&shared).lag = SECOND / 10;
        assert_eq!([210, 300, 310].map(&mut heard_at), [0.0, 0.0, 210.0], "it waits for a late picture");
    }
}

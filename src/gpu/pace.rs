//! How much work a submission may hold, from the speed that has been measured.

use std::sync::Mutex;

use crate::host::lock;

/// In multiply-adds. The slowest GPU takes a few milliseconds over it.
const FIRST_WORK: u64 = 1 << 24;
/// A shorter run is mostly overhead.
const TELLING_MS: f64 = 10.0;

/// How long the device may keep others waiting.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace {
    /// Short enough to cancel within a second. Windows resets a GPU after two.
    Batch,
    /// The window's own frames share the queue.
    Interactive,
    /// Only the device's limits count, so that a test knows its tiles.
    #[cfg(test)]
    Unlimited,
}

impl Pace {
    /// For a submission, and for a tile.
    pub(super) fn ms(self) -> [f64; 2] {
        match self {
            Self::Batch => [200.0, 600.0],
            Self::Interactive => [40.0, 40.0],
            #[cfg(test)]
            Self::Unlimited => [f64::INFINITY; 2],
        }
    }
}

/// Of one network on one device, in multiply-adds a millisecond.
#[derive(Default)]
pub(super) struct Speed(Mutex<Option<f64>>);

impl Speed {
    pub fn note(&self, work: u64, ms: f64) {
        let (mut speed, new) = (lock(&self.0), work as f64 / ms.max(1e-3));
        if work > 0 && speed.is_none_or(|old| new > old || ms > TELLING_MS) {
            *speed = Some(new);
        }
    }

    /// A power of four, so that tiles, and with them recordings, seldom change.
    pub fn work_within(&self, ms: f64) -> u64 {
        match *lock(&self.0) {
            _ if ms.is_infinite() => u64::MAX,
            // Below the first, overhead would pass for slowness and shrink the work further still.
            Some(speed) => FIRST_WORK.max(4f64.powf((speed * ms).log(4.0).floor()) as u64),
            None => FIRST_WORK,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_slows_down_is_believed_at_once_and_a_small_tile_is_not() {
        let speed = Speed::default();
        assert_eq!(speed.work_within(200.0), FIRST_WORK);
        speed.note(1 << 30, 1.0);
        speed.note(1 << 10, 0.1);
        assert_eq!(speed.work_within(200.0), 1 << 36);
        speed.note(1 << 30, 128.0);
        assert_eq!(speed.work_within(200.0), 1 << 30);
        speed.note(1 << 10, 500.0);
        assert_eq!(speed.work_within(200.0), FIRST_WORK);
    }
}

//! Using less memory after it has run out, and more again once things have gone well for a while.

use super::plan::{MOST_TILES_IN_FLIGHT, SMALLEST_TILE};

pub(super) struct Backoff {
    pub tiles_at_once: usize,
    pub tile_pixels: usize,
    /// The pixels of the largest tile that has failed.
    largest_failure: usize,
    /// Since the last change, and how many make it time for the next.
    successes: usize,
    patience: usize,
    has_just_relaxed: bool,
}

impl Backoff {
    pub fn new() -> Self {
        Self {
            tiles_at_once: MOST_TILES_IN_FLIGHT,
            tile_pixels: usize::MAX,
            largest_failure: 0,
            successes: 0,
            patience: 4,
            has_just_relaxed: false,
        }
    }

    /// Keeps to one tile at a time, and then to smaller ones. Returns whether that is worth another try.
    pub fn note_failure(&mut self, pixels: usize) -> bool {
        self.successes = 0;
        // The shortage is a lasting one, and each try costs work.
        if std::mem::take(&mut self.has_just_relaxed) {
            self.patience = self.patience.saturating_mul(4);
        }
        if std::mem::replace(&mut self.tiles_at_once, 1) > 1 {
            return true;
        }
        self.largest_failure = self.largest_failure.max(pixels);
        self.tile_pixels = self.tile_pixels.min(pixels / 2).max(SMALLEST_TILE);
        pixels > SMALLEST_TILE
    }

    /// Returns whether it has relaxed.
    pub fn note_success(&mut self) -> bool {
        self.successes += 1;
        if self.tiles_at_once == MOST_TILES_IN_FLIGHT || self.successes < self.patience {
            return false;
        }
        (self.successes, self.has_just_relaxed) = (0, true);
        match self.tile_pixels {
            usize::MAX => self.tiles_at_once = MOST_TILES_IN_FLIGHT,
            pixels if 2 * pixels >= self.largest_failure => self.tile_pixels = usize::MAX,
            pixels => self.tile_pixels = 2 * pixels,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many tries fail in so many pictures of a megapixel, with room for tiles of `room` pixels.
    fn failures(backoff: &mut Backoff, pictures: usize, room: usize) -> usize {
        let mut count = 0;
        for _ in 0..pictures {
            while let pixels = backoff.tile_pixels.min(1 << 20)
                && pixels > room
            {
                assert!(backoff.note_failure(pixels));
                count += 1;
            }
            backoff.note_success();
        }
        count
    }

    #[test]
    fn tiles_grow_again_after_a_passing_shortage_and_seldom_try_in_a_lasting_one() {
        let mut backoff = Backoff::new();
        assert_eq!((failures(&mut backoff, 1, 1 << 17), backoff.tile_pixels), (4, 1 << 17));
        failures(&mut backoff, 16, usize::MAX);
        assert_eq!((backoff.tile_pixels, backoff.tiles_at_once), (usize::MAX, MOST_TILES_IN_FLIGHT));
        assert!(failures(&mut backoff, 10_000, 1 << 17) < 12);
    }
}

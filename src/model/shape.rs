//! The size of a feature map, relative to the picture that it is made from.

/// `up` pixels across for each `down` of the picture's, in lowest terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scale {
    pub up: u32,
    pub down: u32,
}

impl Scale {
    pub const ONE: Self = Self { up: 1, down: 1 };

    pub fn times(self, up: u32, down: u32) -> Self {
        let (up, down) = (self.up * up, self.down * down);
        let common = num_integer::gcd(up, down);
        Self { up: up / common, down: down / common }
    }

    /// Returns where a position in the picture lies at this scale, rounded down.
    pub fn of(self, position: i64) -> i64 {
        (position * i64::from(self.up)).div_euclid(self.down.into())
    }

    pub fn ratio(self) -> f64 {
        f64::from(self.up) / f64::from(self.down)
    }
}

impl std::fmt::Display for Scale {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.down == 1 {
            write!(formatter, "{}", self.up)
        } else {
            write!(formatter, "{}/{}", self.up, self.down)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub channels: u32,
    pub scale: Scale,
    /// How many pixels wider and taller than the scaled picture it is.
    pub excess: i32,
    /// Whether it is zero outside its own size. If not, it is computed from the picture's continuation.
    pub is_bounded: bool,
    /// Whether it has a thumbnail's size, whatever its scale. A tile then makes all of it.
    pub is_thumbnail: bool,
}

impl Shape {
    /// Returns a shape of the picture's own size.
    pub fn of_picture(channels: u32) -> Self {
        Self { channels, scale: Scale::ONE, excess: 0, is_bounded: false, is_thumbnail: false }
    }

    /// Returns how many pixels it has for each of the picture's. For a thumbnail that is the most.
    pub fn pixels(self) -> f64 {
        if self.is_thumbnail { 1.0 / 256.0 } else { self.scale.ratio().powi(2) }
    }

    /// Returns how many numbers it has for each pixel of the picture.
    pub fn values(self) -> f64 {
        f64::from(self.channels) * self.pixels()
    }
}

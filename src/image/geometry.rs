//! Sizes and rectangles.

/// A width and a height in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Size {
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
}

impl Size {
    /// Makes a size from its sides.
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    /// Returns the number of pixels.
    pub fn area(self) -> usize {
        (self.width as usize).saturating_mul(self.height as usize)
    }

    /// Multiplies both sides.
    pub fn scaled(self, factor: u32) -> Self {
        Self::new(self.width.saturating_mul(factor), self.height.saturating_mul(factor))
    }

    /// Returns how many times larger than `other` it is, on the axis where that is most.
    pub fn largest_ratio_to(self, other: Self) -> f64 {
        (f64::from(self.width) / f64::from(other.width)).max(f64::from(self.height) / f64::from(other.height))
    }

    /// Swaps the sides.
    pub fn transposed(self) -> Self {
        Self::new(self.height, self.width)
    }

    /// Takes the shorter of each side.
    pub fn min(self, other: Self) -> Self {
        Self::new(self.width.min(other.width), self.height.min(other.height))
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=16384).contains(side));
        text.split_once(['x', 'X', '×'])
            .and_then(|(width, height)| Some(Self::new(side(width)?, side(height)?)))
            .ok_or_else(|| "expected WIDTHxHEIGHT, each from 1 to 16384".into())
    }
}

/// A rectangle of a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Rect {
    /// Its first column.
    pub x: u32,
    /// Its first row.
    pub y: u32,
    /// Its width and height.
    pub size: Size,
}

impl Rect {
    /// Returns all of a picture of `size`.
    pub fn whole(size: Size) -> Self {
        Self { x: 0, y: 0, size }
    }

    /// Returns the same part of a picture that is `factor` times as large.
    pub fn scaled(self, factor: u32) -> Self {
        Self { x: self.x * factor, y: self.y * factor, size: self.size.scaled(factor) }
    }

    /// Returns the pixel in its middle.
    pub fn centre(self) -> [u32; 2] {
        [self.x + self.size.width / 2, self.y + self.size.height / 2]
    }

    /// As much of `size` as it has room for, as near to `centre` as that can lie.
    pub fn part_about(self, [x, y]: [u32; 2], size: Size) -> Self {
        let size = size.min(self.size);
        Self {
            x: x.saturating_sub(size.width / 2).clamp(self.x, self.x + self.size.width - size.width),
            y: y.saturating_sub(size.height / 2).clamp(self.y, self.y + self.size.height - size.height),
            size,
        }
    }

    /// Whether all of `other` lies inside it.
    pub fn contains(self, other: Self) -> bool {
        (self.x <= other.x && other.x + other.size.width <= self.x + self.size.width)
            && (self.y <= other.y && other.y + other.size.height <= self.y + self.size.height)
    }

    /// Tiles that cover this rectangle, row by row. Those on the far sides may be smaller.
    pub fn tiles(self, tile: Size) -> impl Iterator<Item = Rect> {
        let Size { width, height } = self.size;
        (0..height).step_by(tile.height as usize).flat_map(move |y| {
            (0..width).step_by(tile.width as usize).map(move |x| Rect {
                x: self.x + x,
                y: self.y + y,
                size: tile.min(Size::new(width - x, height - y)),
            })
        })
    }
}

//! Cutting a picture into tiles, and extending each by the halo that the model needs.

use rayon::prelude::*;

use super::{Area, Plane, Size};

/// One core cannot copy as fast as the bus, but waking another is not worth less than this.
pub(crate) const BYTES_A_THREAD: usize = 1 << 18;

/// What lies beyond the border of a picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edge {
    /// The border pixels go on for ever.
    #[default]
    Clamp,
    /// The picture repeats, as a texture does.
    Wrap,
}

impl Edge {
    /// The pixel of a line of `length` that stands at `position`, which may lie outside it.
    pub(crate) fn resolve(self, position: i64, length: u32) -> u32 {
        match self {
            Self::Clamp => position.clamp(0, i64::from(length) - 1) as u32,
            Self::Wrap => position.rem_euclid(length.into()) as u32,
        }
    }
}

/// How a model continues a picture: by an [`Edge`], or as some models' own runtimes do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Border {
    Edge(Edge),
    /// Mirrored up to a multiple of so many pixels, and all that mirrored in turn.
    Reflect(u32),
}

impl Border {
    pub const CLAMP: Self = Self::Edge(Edge::Clamp);
    pub const WRAP: Self = Self::Edge(Edge::Wrap);

    pub fn resolve(self, position: i64, length: u32) -> u32 {
        let mirror = |position: i64, length: u32| {
            let last = i64::from(length) - 1;
            last - (position.rem_euclid((2 * last).max(1)) - last).abs()
        };
        match self {
            Self::Edge(edge) => edge.resolve(position, length),
            Self::Reflect(multiple) => {
                mirror(mirror(position, length.next_multiple_of(multiple)), length) as u32
            }
        }
    }
}

/// A part of a picture, which may reach beyond it.
#[derive(Clone, Copy)]
pub(crate) struct Patch<'a> {
    pub picture: Plane<'a>,
    pub area: Area,
    pub border: Border,
}

impl Patch<'_> {
    /// Whether any pixel is less than opaque.
    pub fn has_transparency(&self) -> bool {
        let (Self { picture, area, border }, format) = (*self, self.picture.format);
        format.has_alpha()
            && area.y.range().any(|y| {
                let row = picture.row(border.resolve(y, picture.size.height));
                area.x.range().any(|x| {
                    let alpha =
                        (border.resolve(x, picture.size.width) as usize + 1) * format.channel_count() - 1;
                    format.depth.value(row, alpha) < format.depth.full_scale()
                })
            })
    }

    /// Writes it in rows that are `pitch` bytes apart.
    pub fn copy_to(&self, target: &mut [u8], pitch: usize) {
        let Self { picture, area, border } = *self;
        let (bytes, [left, top], width) = (picture.format.bytes(), area.corner(), i64::from(area.x.length()));
        let inside = (-left).clamp(0, width)..(i64::from(picture.size.width) - left).clamp(0, width);
        let pitch = pitch.max(1);
        let rows = target.par_chunks_exact_mut(pitch).take(area.y.length() as usize);
        rows.enumerate().with_min_len(BYTES_A_THREAD / pitch + 1).for_each(|(y, row)| {
            let source = picture.row(border.resolve(top + y as i64, picture.size.height));
            let mut copy = |x: i64, count: i64| {
                let from = border.resolve(left + x, picture.size.width) as usize * bytes;
                let length = count as usize * bytes;
                row[x as usize * bytes..][..length].copy_from_slice(&source[from..][..length]);
            };
            copy(inside.start, inside.end - inside.start);
            (0..inside.start).chain(inside.end..width).for_each(|x| copy(x, 1));
        });
    }
}

/// The largest tile that `fits` accepts among those that split `picture` evenly, or `None` if not
/// even one pixel fits. Wide tiles are preferred, because finished rows can leave memory.
pub(crate) fn largest_tile(picture: Size, mut fits: impl FnMut(Size) -> bool) -> Option<Size> {
    const WIDEST_ASPECT: u32 = 32;
    let (mut across, mut down) = (1u32, 1u32);
    loop {
        let tile = Size::new(picture.width.div_ceil(across), picture.height.div_ceil(down));
        if fits(tile) {
            return Some(tile);
        }
        if tile.area() == 1 {
            return None;
        }
        let count = if tile.height > (tile.width / WIDEST_ASPECT).max(1) { &mut down } else { &mut across };
        *count += count.div_ceil(4);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Channels, Depth, Frame, PixelFormat, Rect};

    fn window_of_two_by_two(edge: Edge) -> Vec<u8> {
        let frame =
            Frame::new(2, 2, PixelFormat::new(Channels::Grey, Depth::Eight), vec![1, 2, 3, 4]).unwrap();
        let mut pixels = vec![0; 12];
        let tile = Rect { x: 1, y: 0, size: Size::new(2, 1) };
        Patch { picture: frame.plane(), area: Area::from(tile).grown(1), border: Border::Edge(edge) }
            .copy_to(&mut pixels, 4);
        pixels
    }

    #[test]
    fn a_window_extends_the_picture_by_its_edge_rule() {
        assert_eq!(window_of_two_by_two(Edge::Clamp), [1, 2, 2, 2, 1, 2, 2, 2, 3, 4, 4, 4]);
        assert_eq!(window_of_two_by_two(Edge::Wrap), [3, 4, 3, 4, 1, 2, 1, 2, 3, 4, 3, 4]);
    }

    #[test]
    fn reflection_leaves_out_the_border_pixel_and_never_ends() {
        let line =
            |multiple, length| Vec::from_iter((-3..7).map(|x| Border::Reflect(multiple).resolve(x, length)));
        assert_eq!(line(1, 3), [1, 2, 1, 0, 1, 2, 1, 0, 1, 2]);
        assert_eq!(line(4, 3), [1, 2, 1, 0, 1, 2, 1, 2, 1, 0]);
        assert_eq!(line(1, 1), [0; 10]);
    }

    #[test]
    fn chosen_tiles_fit_and_cover_each_pixel_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let picture = Size::new(random.u32(1..300), random.u32(1..300));
            let limit = random.usize(1..20_000);
            let tile = largest_tile(picture, |tile| tile.area() <= limit).unwrap();
            assert!(tile.area() <= limit);
            let mut covered = vec![0; picture.area()];
            for Rect { x, y, size } in Rect::whole(picture).tiles(tile) {
                for y in y..y + size.height {
                    (x..x + size.width).for_each(|x| covered[(y * picture.width + x) as usize] += 1);
                }
            }
            assert!(covered.iter().all(|&count| count == 1), "{picture} in tiles of {tile}");
        }
        assert_eq!(largest_tile(Size::new(90, 7), |_| false), None);
    }
}

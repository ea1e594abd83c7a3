//! How one frame of a video differs from the one before: hardly, by motion, or by a cut.

use super::Plane;

/// Animation holds a drawing for up to so many frames. Anything that stands longer is meant to.
pub(crate) const LONGEST_RUN: usize = 4;
/// A repeat differs by less than this many levels in any block, and by less than this share of the changes around it.
const REPEAT_NOISE: f32 = 4.0;
const REPEAT_SHARE: f32 = 0.2;
/// The side of a block in which a small thing that moves still shows.
const BLOCK_SIDE: usize = 32;
/// A thumbnail has this size, whatever its frame's shape. It is matched in blocks, each sought so far around.
const THUMBNAIL: [usize; 2] = [64, 36];
const BLOCK: [usize; 2] = [16, 12];
const SEARCH: [usize; 2] = [12, 8];
/// Across a cut, what matching leaves is about as strong as the pictures' detail. Fast motion leaves up to two thirds of that.
const LEFT_BY_A_CUT: f32 = 0.75;
/// Detail counts as this many levels stronger, so that noise in a flat picture is no cut.
const LEAST_DETAIL: f32 = 2.0;

/// Returns the mean difference, in 8-bit levels, in the block of two grey pictures that differs most.
pub(crate) fn largest_difference(earlier: Plane, later: Plane) -> f32 {
    if (earlier.size, earlier.format) != (later.size, later.format) {
        return f32::INFINITY;
    }
    let (depth, width, height) = (later.format.depth, later.size.width as usize, later.size.height as usize);
    let (columns, run) = (width.div_ceil(BLOCK_SIDE), BLOCK_SIDE * depth.bytes());
    let mut sums = vec![0; columns * height.div_ceil(BLOCK_SIDE)];
    for y in 0..height {
        let [first, second] = [earlier, later].map(|frame| frame.row(y as u32).chunks(run));
        for (sum, (a, b)) in sums[y / BLOCK_SIDE * columns..].iter_mut().zip(first.zip(second)) {
            *sum += match depth.bytes() {
                1 => a.iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>(),
                _ => (0..a.len() / 2).map(|x| u32::from(depth.level(a, x).abs_diff(depth.level(b, x)))).sum(),
            };
        }
    }
    let block = (BLOCK_SIDE.min(width) * BLOCK_SIDE.min(height)) as f32;
    sums.into_iter().max().unwrap_or(0) as f32 / block * 255.0 / depth.full_scale()
}

/// Returns how many of the frames after `first` only repeat it. Each frame comes with its difference from the one before.
pub(crate) fn repeats((first, arrival): (Plane, f32), later: &[(Plane, f32)]) -> usize {
    // A run is a change, some frames with next to none, and a change again.
    let mut noise = 0f32;
    let run = later.iter().take(LONGEST_RUN).enumerate().position(|(index, &(_, change))| {
        let ends_run = index > 0 && noise < REPEAT_NOISE.min(REPEAT_SHARE * arrival.min(change));
        noise = noise.max(change);
        ends_run
    });
    // The last drawing before a cut stands until then, with its own frames.
    run.filter(|&repeats| !is_cut(first, later[repeats].0)).unwrap_or(0)
}

/// Finds the two frames to interpolate between, for a moment just after `frames[at]`. Frames that only repeat a
/// drawing are passed over, for which it looks up to four frames each way. Each frame is a plane of 8-bit luma.
pub fn drawings_around(frames: &[Plane], at: usize) -> [usize; 2] {
    let change = |index: usize| {
        index.checked_sub(1).map_or(f32::INFINITY, |last| largest_difference(frames[last], frames[index]))
    };
    let frames = Vec::from_iter((0..frames.len()).map(|index| (frames[index], change(index))));
    let starts = at.saturating_sub(LONGEST_RUN - 1)..frames.len().min(at + 1);
    let mut runs = starts.map(|start| [start, start + 1 + repeats(frames[start], &frames[start + 1..])]);
    runs.find(|run| run[1] > at).unwrap_or([at; 2]).map(|index| index.min(frames.len().saturating_sub(1)))
}

/// Whether two pictures show different shots, so that nothing lies between them.
pub(crate) fn is_cut(earlier: Plane, later: Plane) -> bool {
    if earlier.size != later.size {
        return true;
    }
    let [first, second] = [earlier, later].map(Thumbnail::of);
    let limit = LEFT_BY_A_CUT * (first.detail() + second.detail() + 2.0 * LEAST_DETAIL);
    // Most frames match well enough where they stand.
    [[0, 0], SEARCH]
        .into_iter()
        .all(|search| first.left_by(&second, search) + second.left_by(&first, search) > limit)
}

/// A picture's brightness in 8-bit levels, with its border repeated as far as a search goes.
struct Thumbnail(Vec<f32>);

type Block = [f32; BLOCK[0] * BLOCK[1]];

/// Returns the mean of a block, and how far its values are from that on average.
fn mean_and_spread(block: &Block) -> [f32; 2] {
    // Sums that are kept apart by column become vector code.
    let mean = |term: &dyn Fn([f32; BLOCK[0]]) -> [f32; BLOCK[0]]| {
        let rows = block.as_chunks().0.iter().map(|&row| term(row));
        let columns = rows.fold([0.0; BLOCK[0]], |sums, row| std::array::from_fn(|x| sums[x] + row[x]));
        columns.iter().sum::<f32>() / block.len() as f32
    };
    let centre = mean(&|row| row);
    [centre, mean(&|row| row.map(|value| (value - centre).abs()))]
}

impl Thumbnail {
    const PITCH: usize = THUMBNAIL[0] + 2 * SEARCH[0];

    fn of(picture: Plane) -> Self {
        const SAMPLES: usize = 4;
        let (format, sides) = (picture.format, [picture.size.width, picture.size.height]);
        let cell = |index: usize| {
            let sample = |number: usize| {
                let [x, y] =
                    [(0, index % Self::PITCH, number % SAMPLES), (1, index / Self::PITCH, number / SAMPLES)]
                        .map(|(axis, at, own)| {
                            let cell = at.saturating_sub(SEARCH[axis]).min(THUMBNAIL[axis] - 1);
                            ((2 * (cell * SAMPLES + own) + 1) * sides[axis] as usize
                                / (2 * THUMBNAIL[axis] * SAMPLES)) as u32
                        });
                let [red, green, blue, _] = format.unpack(picture.pixel(x, y));
                (red + 2.0 * green + blue) / 4.0
            };
            255.0 * (0..SAMPLES * SAMPLES).map(sample).sum::<f32>() / (SAMPLES * SAMPLES) as f32
        };
        Self((0..Self::PITCH * (THUMBNAIL[1] + 2 * SEARCH[1])).map(cell).collect())
    }

    fn block(&self, [x, y]: [usize; 2]) -> Block {
        let mut block = [0.0; _];
        for (row, own) in
            block.chunks_exact_mut(BLOCK[0]).zip(self.0[y * Self::PITCH + x..].chunks(Self::PITCH))
        {
            row.copy_from_slice(&own[..BLOCK[0]]);
        }
        block
    }

    /// Returns the mean of what `measure` says of each block's corner.
    fn over_blocks(measure: impl Fn([usize; 2]) -> f32) -> f32 {
        let [across, down] = [0, 1].map(|axis| THUMBNAIL[axis] / BLOCK[axis]);
        let corner =
            |index: usize| [SEARCH[0] + index % across * BLOCK[0], SEARCH[1] + index / across * BLOCK[1]];
        (0..across * down).map(corner).map(measure).sum::<f32>() / (across * down) as f32
    }

    fn detail(&self) -> f32 {
        Self::over_blocks(|corner| mean_and_spread(&self.block(corner))[1])
    }

    /// Returns how much its blocks differ from their best matches in `other`. A change of light counts for little.
    fn left_by(&self, other: &Self, [across, down]: [usize; 2]) -> f32 {
        Self::over_blocks(|[x, y]| {
            let own = self.block([x, y]);
            let places = (y - down..=y + down).flat_map(|y| (x - across..=x + across).map(move |x| [x, y]));
            let left = places.map(|place| {
                let theirs = other.block(place);
                let [mean, spread] =
                    mean_and_spread(&std::array::from_fn(|index| own[index] - theirs[index]));
                spread + mean.abs() / 4.0
            });
            left.fold(f32::INFINITY, f32::min)
        })
    }
}

//! Keeps what stands still in an animation still in its result.
//!
//! A large model sees far, so whatever moves would stir the texture that it draws all over the frame.

use super::Frame;
use crate::Edge;

/// In input pixels. Beyond this, a change has no bearing on what a pixel should look like.
const REACH: i64 = 6;

/// The last frame and its result.
#[derive(Default)]
pub(crate) struct Stillness(Option<[Frame; 2]>);

/// For each pixel, whether any within [`REACH`] differs.
fn stirred(earlier: &Frame, later: &Frame, edge: Edge) -> Vec<bool> {
    let [width, height] = [later.width(), later.height()].map(i64::from);
    let [earlier_pixels, pixels] = [earlier, later].map(|frame| frame.data().chunks(later.format().bytes()));
    let differs = Vec::from_iter(earlier_pixels.zip(pixels).map(|(a, b)| a != b));
    let around = move |at: i64, length: i64| {
        (at - REACH..=at + REACH)
            .map(move |at| if edge == Edge::Wrap { at.rem_euclid(length) } else { at.clamp(0, length - 1) })
    };
    let places = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let at = |map: &[bool], x: i64, y: i64| map[(y * width + x) as usize];
    let in_rows = Vec::from_iter(places().map(|(x, y)| around(x, width).any(|x| at(&differs, x, y))));
    places().map(|(x, y)| around(y, height).any(|y| at(&in_rows, x, y))).collect()
}

impl Stillness {
    /// `result` is made from `frame`. All frames have one size and format, and so have all results.
    pub fn steadied(&mut self, frame: Frame, mut result: Frame, edge: Edge) -> Frame {
        if let Some([earlier, earlier_result]) = self.0.take() {
            let (stirred, bytes) = (stirred(&earlier, &frame, edge), result.format().bytes());
            let [width, height, large_width, large_height] =
                [frame.width(), frame.height(), result.width(), result.height()].map(|side| side as usize);
            let pixels = result.data_mut().chunks_mut(bytes).zip(earlier_result.data().chunks(bytes));
            for (index, (pixel, earlier_pixel)) in pixels.enumerate() {
                let x = index % large_width * width / large_width;
                let y = index / large_width * height / large_height;
                if !stirred[y * width + x] {
                    pixel.copy_from_slice(earlier_pixel);
                }
            }
        }
        self.0 = Some([frame, result.clone()]);
        result
    }
}

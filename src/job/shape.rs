//! The size and the pixel aspect of a video's result.

use super::{JobOptions, Medium, OutputSize};
use crate::image::planar;
use crate::media::video::{Clip, Container, Ratio, Stream, Y4mWriter, nearest_ratio};
use crate::{Message, Size};

/// The pixel aspect that gives `to` the shape on screen that `from` has with `pixel_aspect`.
fn same_shape([wide, high]: Ratio, from: Size, to: Size) -> Ratio {
    let product = |factors: [u32; 3]| factors.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    nearest_ratio([[wide, from.width, to.height], [high, from.height, to.width]].map(product), 65_535)
}

impl JobOptions {
    /// A box to fit into is measured in square pixels.
    pub(super) fn squares_pixels(&self) -> bool {
        self.square_pixels || self.compatible || self.size.is_some_and(OutputSize::is_box)
    }

    /// `target` for a stream whose shape on screen is to be kept with square pixels.
    pub(crate) fn video_size(&self, target: OutputSize, from: &Stream) -> OutputSize {
        let [wide, high] = from.pixel_aspect.map(f64::from);
        let is_square_already = wide == high && (self.square_pixels || !target.is_box());
        let shape = [f64::from(from.size.width) * wide / high, from.size.height.into()];
        let filled = target.filled(shape);
        if filled.is_none()
            && (!self.squares_pixels() || is_square_already || matches!(target, OutputSize::Exactly(..)))
        {
            return target;
        }
        let Size { width, height } = filled.unwrap_or(target.size_for(shape));
        // Even sides now need no pixel aspect later, and smaller ones still fit.
        let [width, height] = [width, height].map(|side| (side - side % 2).max(2));
        OutputSize::Exactly(width, height)
    }

    pub(super) fn output_stream(
        &self,
        clip: &Clip,
        wanted: Size,
        medium: Medium,
        notices: &mut Vec<Message>,
    ) -> Stream {
        let from = &clip.stream;
        let mut stream = Stream { size: wanted, layout: from.layout.nameable(), ..clip.retimed() };
        if self.squares_pixels() {
            stream.pixel_aspect = [1, 1];
        } else if matches!(self.size, Some(OutputSize::Exactly(..)))
            && from.pixel_aspect[0] != from.pixel_aspect[1]
        {
            // Whoever names both sides for a DVD means to fit its picture there, and not to stretch it again.
            stream.pixel_aspect = same_shape(from.pixel_aspect, from.size, wanted);
        }
        match medium {
            Medium::Video(Container::Y4m) => {
                return Stream { layout: Y4mWriter::nearest(stream.layout), ..stream };
            }
            Medium::Frames(_) => stream.layout.subsampling = stream.layout.subsampling.map(|_| [1, 1]),
            // What every player can show.
            _ if clip.is_rgb() && !(stream.has_alpha && medium == Medium::Video(Container::Mov)) => {
                (stream.layout.subsampling, stream.layout.siting) = (Some([2, 2]), planar::LEFT)
            }
            _ => {}
        }
        let [across, down] =
            if self.compatible { [2, 2] } else { stream.layout.subsampling.unwrap_or([1, 1]) };
        stream.size = Size::new(wanted.width.next_multiple_of(across), wanted.height.next_multiple_of(down));
        if stream.size != wanted {
            let even = stream.size;
            if !self.squares_pixels() {
                stream.pixel_aspect = same_shape(stream.pixel_aspect, wanted, even);
            }
            notices.push(message!(
                "encoders need even sides, so {wanted} became {even}, with the same shape on screen"
            ));
        }
        stream
    }
}

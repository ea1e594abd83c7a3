//! The CPU's result, against which a benchmark's pixels are checked.

use crate::upscale::{Backend, Pass};
use crate::{Frame, Rect, Result, Size};

/// This much work takes a CPU some seconds. The whole of a large model's picture would take it minutes.
const MOST_MULTIPLY_ADDS: f64 = 1.2e12;

pub(super) struct Reference {
    /// The part of the result that is checked.
    place: Rect,
    pixels: Frame,
    /// A network that sees the whole picture can make no part cheaply, so it is checked on this smaller picture.
    smaller: Option<Frame>,
}

impl Reference {
    pub fn new(on_cpu: &dyn Backend, picture: &Frame) -> Result<Self> {
        let share =
            MOST_MULTIPLY_ADDS / (on_cpu.model().graph.multiply_adds() as f64 * picture.size().area() as f64);
        Self::of_share(on_cpu, picture, share)
    }

    /// Makes `share` of the result at the far corner, which is made last and so inherits any earlier fault.
    fn of_share(on_cpu: &dyn Backend, picture: &Frame, share: f64) -> Result<Self> {
        let far_corner = [picture.width(), picture.height()];
        let [width, height] = far_corner.map(|side| (f64::from(side) * share.min(1.0).sqrt()).ceil() as u32);
        let region = Rect::whole(picture.size()).part_about(far_corner, Size::new(width, height));
        let is_apart = share < 1.0 && on_cpu.model().graph.sees_whole_picture();
        let smaller = is_apart.then(|| picture.cropped(region)).transpose()?;
        let region = if is_apart { Rect::whole(region.size) } else { region };
        let pixels = Pass::new(on_cpu, smaller.as_ref().unwrap_or(picture).plane()).to_frame(region)?;
        Ok(Self { place: region.scaled(on_cpu.model().scale()), pixels, smaller })
    }

    /// `result` is what `backend` made of the picture.
    pub fn max_error(&self, backend: &dyn Backend, result: &Frame) -> Result<u16> {
        let own = self
            .smaller
            .as_ref()
            .map(|own| Pass::new(backend, own.plane()).to_frame(Rect::whole(own.size())))
            .transpose()?;
        let result = own.as_ref().unwrap_or(result);
        Ok(result.plane().part(self.place).to_frame()?.max_difference(&self.pixels))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;
    use crate::image::samples::sample_picture;

    #[test]
    fn a_fault_is_found_in_the_far_corner_and_anywhere_in_a_small_picture() {
        let on_cpu = crate::cpu::Network::new(&Model::bundled("fast", 2).unwrap());
        let picture = sample_picture(Size::new(41, 30));
        let mut result = Pass::new(&on_cpu, picture.plane()).to_frame(Rect::whole(picture.size())).unwrap();
        let references = [Reference::new(&on_cpu, &picture), Reference::of_share(&on_cpu, &picture, 0.1)];
        let errors = |result: &Frame| {
            references
                .each_ref()
                .map(|reference| reference.as_ref().unwrap().max_error(&on_cpu, result).unwrap())
        };
        assert_eq!(errors(&result), [0, 0]);
        result.data_mut()[0] ^= 4;
        assert_eq!(errors(&result), [4, 0]);
        *result.data_mut().last_mut().unwrap() ^= 8;
        assert_eq!(errors(&result), [8, 8]);
    }
}

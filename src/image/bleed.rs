//! Fully transparent pixels hold any colour at all, and a filter would smear it into the visible
//! ones. So they first take on the colour of what is visible beside them.

use super::{Frame, Plane};
use crate::host::memory;
use crate::{Edge, Result};

/// Further than any model's filters carry a colour that matters.
pub(crate) const REACH: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Pixel {
    Hidden,
    /// The pixel lies in the ring that is being filled.
    Next,
    Coloured,
}

/// `None` if nothing needs it.
pub(crate) fn bleed(picture: Plane, edge: Edge) -> Result<Option<Frame>> {
    let (format, width, height) = (picture.format, picture.size.width, picture.size.height);
    if !format.has_alpha() {
        return Ok(None);
    }
    memory::check_room(2 * picture.size.area())?;
    let is_clear = |pixel| format.depth.value(pixel, format.channel_count() - 1) == 0.0;
    let state = |pixel| if is_clear(pixel) { Pixel::Hidden } else { Pixel::Coloured };
    let mut states: Vec<Pixel> =
        (0..height).flat_map(|y| picture.row(y).chunks_exact(format.bytes())).map(state).collect();
    let neighbours = |index: usize| {
        let (x, y) = ((index % width as usize) as i64, (index / width as usize) as i64);
        (0..9).map(move |i| {
            edge.resolve(y + i / 3 - 1, height) as usize * width as usize
                + edge.resolve(x + i % 3 - 1, width) as usize
        })
    };
    let is_on_shore = |&index: &usize| {
        states[index] == Pixel::Hidden && neighbours(index).any(|near| states[near] == Pixel::Coloured)
    };
    let mut ring: Vec<usize> = (0..states.len()).filter(is_on_shore).collect();
    if ring.is_empty() {
        return Ok(None);
    }

    let mut frame = picture.to_frame()?;
    let pixels = frame.data_mut();
    for _ in 0..REACH {
        for &index in &ring {
            let (mut sum, mut total) = ([0.0; 3], 0.0);
            for near in neighbours(index).filter(|&near| states[near] == Pixel::Coloured) {
                let rgba = format.unpack(&pixels[near * format.bytes()..]);
                // A barely visible pixel's colour is barely reliable.
                let weight = rgba[3].max(1e-3);
                sum.iter_mut().zip(rgba).for_each(|(sum, value)| *sum += weight * value);
                total += weight;
            }
            format.pack(
                [sum[0] / total, sum[1] / total, sum[2] / total, 0.0],
                &mut pixels[index * format.bytes()..],
            );
        }
        ring.iter().for_each(|&index| states[index] = Pixel::Coloured);
        let around = std::mem::take(&mut ring).into_iter().flat_map(neighbours);
        for near in around {
            if states[near] == Pixel::Hidden {
                states[near] = Pixel::Next;
                ring.push(near);
            }
        }
    }
    Ok(Some(frame))
}

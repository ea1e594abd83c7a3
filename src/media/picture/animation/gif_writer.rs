//! Writes a GIF. What stands still keeps its colours from frame to frame, whatever palette each frame gets.

use std::collections::HashMap;
use std::io::Write;

use color_quant::NeuQuant;
use gif::DisposalMethod;

use super::{Cause, Frames, Outline, clock};
use crate::{Frame, PixelFormat, Size};

/// Of 30 settings, where 1 is the slowest and the best.
const QUANTISING_SPEED: i32 = 5;
/// The quantiser learns too little from fewer pixels.
const FEWEST_SAMPLES: usize = 1 << 16;
/// In hundredths of a second. Browsers show a frame with a shorter delay for [`FALLBACK_DELAY`].
const SHORTEST_DELAY: u32 = 2;
const FALLBACK_DELAY: u32 = 10;
/// One entry stands for transparency.
const MOST_COLOURS: usize = 255;
/// How many entries may go to colours that are on screen already and have to be painted again.
const MOST_KEPT_COLOURS: usize = 192;

/// GIF knows only clear and solid, and `None` is clear.
type Pixel = Option<[u8; 3]>;

fn pixels_of(frame: Frame) -> crate::Result<Vec<Pixel>> {
    let frame = frame.converted(PixelFormat::RGBA8)?;
    let colour = |&[red, green, blue, alpha]: &[u8; 4]| (alpha >= 128).then_some([red, green, blue]);
    Ok(frame.data().as_chunks().0.iter().map(colour).collect())
}

/// With `keeps_delays`, they are a GIF's own already, and play as they did.
pub(super) fn write(
    outline: Outline,
    frames: Frames,
    keeps_delays: bool,
    output: impl Write,
) -> Result<(), Cause> {
    let (width, height) = (outline.size.width.try_into()?, outline.size.height.try_into()?);
    let (mut encoder, mut hundredths) = (gif::Encoder::new(output, width, height, &[])?, clock(100.0));
    if outline.frames > 1 {
        let repeats = outline.plays.checked_sub(1).and_then(|repeats| repeats.try_into().ok());
        encoder.set_repeat(repeats.map_or(gif::Repeat::Infinite, gif::Repeat::Finite))?;
    }
    let (mut screen, mut waiting) = (Screen::new(outline.size), Vec::<(Vec<Pixel>, u32)>::new());
    let is_short = |delay: u32| delay < SHORTEST_DELAY && !keeps_delays;
    for frame in frames {
        let (frame, stated) = frame?;
        let delay = if stated[0] == 0 && !keeps_delays { FALLBACK_DELAY } else { hundredths(stated) };
        match waiting.last_mut() {
            // A frame that would be too short lasts through the next one's time too.
            Some((_, shown)) if is_short(*shown) => *shown += delay,
            _ => waiting.push((pixels_of(frame)?, delay)),
        }
        if let [(pixels, shown), (next, next_shown)] = &waiting[..]
            && !is_short(*next_shown)
        {
            encoder.write_frame(&screen.paint(pixels, Some(next), *shown))?;
            waiting.remove(0);
        }
    }
    // A second frame that still waits is too short, and gives its time to the first.
    if let Some((pixels, _)) = waiting.first() {
        encoder.write_frame(&screen.paint(pixels, None, waiting.iter().map(|frame| frame.1).sum()))?;
    }
    Ok(encoder.into_inner().map(drop)?)
}

/// What a viewer shows, pixel by pixel.
struct Screen {
    size: Size,
    /// The colour that each pixel had to have when it last changed, and the one that it got.
    painted: Vec<Option<[[u8; 3]; 2]>>,
    is_cleared: bool,
}

impl Screen {
    fn new(size: Size) -> Self {
        Self { size, painted: vec![None; size.area()], is_cleared: true }
    }

    /// The colour that a pixel was given before, if it is still right for `wanted`.
    fn kept(&self, index: usize, wanted: [u8; 3]) -> Option<[u8; 3]> {
        let [before, given] = self.painted[index]?;
        (0..3).all(|channel| before[channel].abs_diff(wanted[channel]) <= 1).then_some(given)
    }

    /// The frame that brings `pixels` on screen. It is transparent wherever the screen is right already.
    fn paint(&mut self, pixels: &[Pixel], next: Option<&[Pixel]>, delay: u32) -> gif::Frame<'static> {
        let (mut changed, mut kept) = (Vec::new(), HashMap::new());
        for (index, &colour) in
            pixels.iter().enumerate().filter_map(|(index, pixel)| Some((index, pixel.as_ref()?)))
        {
            match self.kept(index, colour) {
                Some(given) if self.is_cleared => *kept.entry(given).or_insert(0) += 1,
                Some(_) => {}
                None => changed.push(colour),
            }
        }
        let may_be_painted_again = pixels.contains(&None) && next.is_some();
        let mut palette = Palette::new(kept, &changed, may_be_painted_again);
        let clear = palette.colours.len() as u8;
        let indices = pixels.iter().enumerate().map(|(index, &pixel)| {
            let Some(wanted) = pixel else {
                self.painted[index] = None;
                return clear;
            };
            let kept = self.kept(index, wanted);
            if kept.is_some() && !self.is_cleared {
                return clear;
            }
            let entry = palette.index_of(kept.unwrap_or(wanted));
            let reference =
                self.painted[index].filter(|_| kept.is_some()).map_or(wanted, |[before, _]| before);
            self.painted[index] = Some([reference, palette.colours[usize::from(entry)]]);
            entry
        });
        let buffer = Vec::from_iter(indices);
        // Only clearing the screen can make a solid pixel clear again.
        self.is_cleared = next
            .is_none_or(|next| pixels.iter().zip(next).any(|(now, then)| now.is_some() && then.is_none()));
        gif::Frame {
            delay: delay.try_into().unwrap_or(u16::MAX),
            dispose: if self.is_cleared { DisposalMethod::Background } else { DisposalMethod::Keep },
            transparent: (next.is_some() || buffer.contains(&clear)).then_some(clear),
            width: self.size.width as u16,
            height: self.size.height as u16,
            palette: Some([palette.colours.concat(), vec![0; 3]].concat()),
            buffer: buffer.into(),
            ..gif::Frame::default()
        }
    }
}

struct Palette {
    colours: Vec<[u8; 3]>,
    known: HashMap<[u8; 3], u8>,
}

impl Palette {
    /// `kept` counts the pixels of each colour that must be painted again as it was.
    fn new(kept: HashMap<[u8; 3], usize>, changed: &[[u8; 3]], may_be_painted_again: bool) -> Self {
        let mut kept = Vec::from_iter(kept);
        kept.sort_by_key(|&(colour, count)| (std::cmp::Reverse(count), colour));
        let mut distinct = changed.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        kept.truncate(MOST_KEPT_COLOURS.max(MOST_COLOURS.saturating_sub(distinct.len())));
        let room = MOST_COLOURS - kept.len();
        if distinct.len() > room {
            let count = if may_be_painted_again { room.min(MOST_KEPT_COLOURS) } else { room };
            let samples = changed.iter().cycle().take(changed.len().max(FEWEST_SAMPLES));
            let samples = Vec::from_iter(samples.flat_map(|&[red, green, blue]| [red, green, blue, u8::MAX]));
            distinct = NeuQuant::new(QUANTISING_SPEED, count, &samples).color_map_rgb().as_chunks().0.into();
        }
        Self {
            colours: kept.into_iter().map(|entry| entry.0).chain(distinct).collect(),
            known: HashMap::new(),
        }
    }

    fn index_of(&mut self, colour: [u8; 3]) -> u8 {
        let distance = |entry: &[u8; 3]| {
            (0..3).map(|channel| u32::from(entry[channel].abs_diff(colour[channel])).pow(2)).sum::<u32>()
        };
        let entries = (0..=u8::MAX).zip(&self.colours);
        let nearest = || entries.min_by_key(|(_, entry)| distance(entry)).map_or(0, |(index, _)| index);
        *self.known.entry(colour).or_insert_with(nearest)
    }
}

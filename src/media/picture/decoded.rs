//! A picture as a decoder hands it over.

use image::{ColorType, ImageDecoder};

use super::colour;
use super::guard::allocate;
use super::indexed::Indexed;
use super::metadata::Metadata;
use crate::image::turn::Turn;
use crate::media::Cause;
use crate::{Channels, Depth, Frame, Message, PixelFormat, Rect, Result, Size};

/// A decoded file. Its pixels are upright.
#[derive(Clone)]
pub(crate) struct Picture {
    pub frame: Frame,
    pub metadata: Metadata,
    pub is_lossy: bool,
    pub has_palette: bool,
    /// The pixels as numbers in their palette, where the format's reader gives those.
    pub indexed: Option<Indexed>,
    /// What the file held that is not here.
    pub notices: Vec<Message>,
}

impl Picture {
    pub(super) fn new(frame: Frame, metadata: Metadata) -> Self {
        Self { frame, metadata, is_lossy: false, has_palette: false, indexed: None, notices: Vec::new() }
    }

    /// A picture with a palette of greys becomes a grey one, so that no model can tint it.
    pub fn with_grey_palette_as_grey(self) -> Result<Self> {
        let format = self.frame.format();
        let is_grey = |pixel: &[u8]| matches!(format.unpack(pixel), [red, green, blue, _] if red == green && green == blue);
        if !(self.has_palette
            && format.has_colour()
            && self.frame.data().chunks_exact(format.bytes()).all(is_grey))
        {
            return Ok(self);
        }
        self.into_grey()
    }

    pub fn into_grey(mut self) -> Result<Self> {
        self.frame = self.metadata.make_grey(self.frame.format())(self.frame)?;
        Ok(Self { indexed: None, has_palette: false, ..self })
    }

    pub fn cropped(mut self, part: Rect) -> Result<Self> {
        if part.size != self.frame.size() {
            self.metadata.crop(self.frame.size(), part);
            self.change_pixels(|frame| frame.cropped(part))?;
        }
        Ok(self)
    }

    pub fn turned(mut self, turn: Turn) -> Result<Self> {
        self.metadata.turn(turn);
        self.change_pixels(|frame| turn.apply(frame.plane())).map(|()| self)
    }

    pub(super) fn change_pixels(&mut self, change: impl Fn(&Frame) -> Result<Frame>) -> Result<()> {
        let frames = self.indexed.iter_mut().map(|indexed| &mut indexed.indices).chain([&mut self.frame]);
        frames.into_iter().try_for_each(|frame| change(frame).map(|changed| *frame = changed))
    }

    /// The pixels as a display that assumes sRGB should get them.
    pub fn into_srgb(mut self) -> Frame {
        if let Some(convert) = colour::to_srgb(&self.metadata.colour, self.frame.format()) {
            convert(self.frame.data_mut());
        }
        self.frame
    }
}

pub(super) fn with_image_crate(mut decoder: impl ImageDecoder, max_pixels: u64) -> Result<Picture, Cause> {
    let (channels, depth) = match decoder.color_type() {
        ColorType::L8 => (Channels::Grey, Depth::Eight),
        ColorType::La8 => (Channels::GreyAlpha, Depth::Eight),
        ColorType::Rgb8 => (Channels::Rgb, Depth::Eight),
        ColorType::Rgba8 => (Channels::Rgba, Depth::Eight),
        ColorType::L16 => (Channels::Grey, Depth::Sixteen),
        ColorType::La16 => (Channels::GreyAlpha, Depth::Sixteen),
        ColorType::Rgb16 => (Channels::Rgb, Depth::Sixteen),
        ColorType::Rgba16 => (Channels::Rgba, Depth::Sixteen),
        _ => return Err("floating-point samples are not supported".into()),
    };
    let (width, height) = decoder.dimensions();
    let mut frame = allocate(Size::new(width, height), PixelFormat::new(channels, depth), max_pixels)?;
    let mut metadata = Metadata::default();
    metadata.colour.icc = decoder.icc_profile()?;
    decoder.set_limits(image::Limits::no_limits())?;
    decoder.read_image(frame.data_mut())?;
    Ok(Picture::new(frame, metadata))
}

//! A frame of video as its planes, and where each plane's samples lie.

use std::sync::{Arc, Mutex};

use super::colour::Ycbcr;
use crate::image::resample::{Grid, Resampler, Resampling};
use crate::{Channels, Control, Depth, Edge, Frame, PixelFormat, Result, Size};

/// Y, Cb and Cr, each a grey picture; or Y alone.
pub(crate) type Planes = Vec<Frame>;

/// Pixels across and down for each chroma sample. `None` for grey video.
pub(crate) type Subsampling = Option<[u32; 2]>;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub(crate) struct PlaneLayout {
    pub subsampling: Subsampling,
    /// A chroma sample lies this far into its pixels, as a share of their width and height.
    pub siting: [f64; 2],
    pub depth: Depth,
}

/// Sitings that formats can name: with ffmpeg's name, and Matroska's two codes.
const SITINGS: [([f64; 2], &str, [u64; 2]); 4] = [
    (LEFT, "left", [1, 2]),
    (CENTRE, "center", [2, 2]),
    (TOP_LEFT, "topleft", [1, 1]),
    ([0.5, 0.25], "top", [2, 1]),
];
pub(crate) const LEFT: [f64; 2] = [0.25, 0.5];
pub(crate) const CENTRE: [f64; 2] = [0.5, 0.5];
pub(crate) const TOP_LEFT: [f64; 2] = [0.25, 0.25];

pub(crate) fn siting_named(name: &str) -> Option<[f64; 2]> {
    SITINGS.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
}

impl PlaneLayout {
    /// Returns it with a siting that a file can state. Turning a picture can leave it with none.
    pub fn nameable(self) -> Self {
        Self { siting: SITINGS[self.siting_index()].0, ..self }
    }

    fn siting_index(self) -> usize {
        SITINGS.iter().position(|entry| entry.0 == self.siting).unwrap_or(0)
    }

    pub(crate) fn siting_name(self) -> &'static str {
        SITINGS[self.siting_index()].1
    }

    pub(crate) fn siting_codes(self) -> [u64; 2] {
        SITINGS[self.siting_index()].2
    }

    /// ffmpeg's name for it.
    pub(crate) fn name(self) -> String {
        let family = match self.subsampling {
            None => "gray",
            Some([1, _]) => "yuv444p",
            Some([_, 1]) => "yuv422p",
            Some(_) => "yuv420p",
        };
        format!("{family}{}", if self.depth == Depth::Ten { "10le" } else { "" })
    }

    /// Each plane's place on a picture of `size`.
    pub fn grids(self, size: Size) -> Vec<Grid> {
        let chroma = self.subsampling.map(|steps| {
            let anchors = [0, 1].map(|axis| if steps[axis] > 1 { self.siting[axis] } else { 0.5 });
            Grid { picture: size, steps, anchors }
        });
        [Some(Grid::of_pixels(size)), chroma, chroma].into_iter().flatten().collect()
    }

    pub fn blank(self, size: Size) -> Result<Planes> {
        let format = PixelFormat::new(Channels::Grey, self.depth);
        self.grids(size).iter().map(|grid| Frame::try_blank(grid.size(), format)).collect()
    }
}

/// How the planes of a video's frame make a picture: Y, Cb and Cr, or Y alone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlanarFormat {
    pub(crate) layout: PlaneLayout,
    pub(crate) coding: Ycbcr,
}

impl PlanarFormat {
    /// `subsampling` is the pixels across and down for each chroma sample: `[2, 2]` for 4:2:0.
    /// Chroma lies as in MPEG-2 and its successors, beside the left pixels.
    pub fn new(coding: Ycbcr, subsampling: [u32; 2], depth: Depth) -> Self {
        let subsampling = Some(subsampling.map(|step| step.max(1)));
        Self { layout: PlaneLayout { subsampling, siting: LEFT, depth }, coding }
    }

    /// Puts chroma at `siting` among its pixels, as a share of their width and height. JPEG's is `[0.5,
    /// 0.5]`.
    pub fn sited(self, siting: [f64; 2]) -> Self {
        let siting = siting.map(|share| if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) });
        Self { layout: PlaneLayout { siting, ..self.layout }, ..self }
    }

    /// Returns the format of a picture that has all three of its channels at every pixel.
    pub(crate) fn joined(self) -> PixelFormat {
        PixelFormat { coding: Some(self.coding), ..PixelFormat::new(Channels::Rgb, self.layout.depth) }
    }

    /// Lists how each plane of a frame of `size` becomes its channel of the joined picture.
    pub(crate) fn joining(self, size: Size) -> impl Iterator<Item = Resampling> {
        self.layout.grids(size).into_iter().enumerate().map(move |(channel, grid)| Resampling {
            channels: Some([0, channel]),
            ..Resampling::new(Resampler::Bicubic, [grid, Grid::of_pixels(size)], Edge::Clamp)
        })
    }

    /// Lists how each channel of a joined picture of size `from` becomes its plane of a frame of size `to`.
    pub(crate) fn splitting(self, [from, to]: [Size; 2]) -> impl Iterator<Item = Resampling> {
        self.layout.grids(to).into_iter().enumerate().map(move |(channel, grid)| Resampling {
            channels: Some([channel, 0]),
            ..Resampling::new(Resampler::Bicubic, [Grid::of_pixels(from), grid], Edge::Clamp)
        })
    }

    /// Returns the picture as RGB, or as grey where there is only luma. A fourth plane is alpha.
    pub(crate) fn decode(self, planes: &[Frame]) -> Result<Frame> {
        if let [colours @ .., alpha] = planes
            && colours.len() == 3
        {
            let mut picture =
                self.decode(colours)?.converted(PixelFormat::new(Channels::Rgba, self.layout.depth))?;
            picture.plane_mut().set_channel(3, alpha.plane());
            return Ok(picture);
        }
        let (size, format) = (planes[0].size(), self.joined());
        let mut joined = Frame::try_blank(size, format)?;
        if planes.len() == 1 {
            joined.data_mut().chunks_exact_mut(format.bytes()).for_each(|pixel| format.pack([0.5; 4], pixel));
        }
        for (plane, joining) in planes.iter().zip(self.joining(size)) {
            joining.apply(plane.plane(), &mut joined.plane_mut(), &Control::default())?;
        }
        let rgb = joined.recoded(None);
        if planes.len() == 1 { rgb.plane().channel(0) } else { Ok(rgb) }
    }

    /// Does the reverse of [`Self::decode`], with a fourth plane for alpha.
    pub(crate) fn encode_with_alpha(self, picture: Frame) -> Result<Planes> {
        let picture = picture.converted(PixelFormat::new(Channels::Rgba, self.layout.depth))?;
        let alpha = picture.plane().channel(3)?;
        Ok(self.encode(picture)?.into_iter().chain([alpha]).collect())
    }

    /// Does the reverse of [`Self::decode`]. Any alpha is dropped.
    pub(crate) fn encode(self, picture: Frame) -> Result<Planes> {
        let mut planes = self.layout.blank(picture.size())?;
        let coded =
            picture.converted(PixelFormat::new(Channels::Rgb, self.layout.depth))?.recoded(Some(self.coding));
        for (plane, splitting) in planes.iter_mut().zip(self.splitting([coded.size(); 2])) {
            splitting.apply(coded.plane(), &mut plane.plane_mut(), &Control::default())?;
        }
        Ok(planes)
    }
}

/// A picture, or one frame of a video with its planes as they were decoded.
#[derive(Clone, Debug)]
pub struct Image {
    pub(crate) planes: Planes,
    /// This is `None` for a picture, which is one plane.
    pub(crate) planar: Option<PlanarFormat>,
    /// This chooses its grain.
    pub(crate) seed: u64,
    /// With this, it stands for a moment after its planes, which a preview interpolates.
    pub(crate) towards: Option<Arc<Towards>>,
}

/// The next frame of a video, and the share of the way to it.
#[derive(Debug)]
pub(crate) struct Towards {
    pub next: Planes,
    pub share: f32,
    /// The first preview leaves the interpolated image here for the others.
    pub made: Mutex<Option<Arc<Image>>>,
}

impl From<Frame> for Image {
    fn from(frame: Frame) -> Self {
        Self { planes: vec![frame], planar: None, seed: 0, towards: None }
    }
}

impl Image {
    /// Returns its size in pixels.
    pub fn size(&self) -> Size {
        self.planes[0].size()
    }

    /// Returns it as eight-bit RGBA, in which each pixel is the mean of a square with sides of `factor`.
    pub fn overview(&self, factor: u32) -> Result<Frame> {
        let decoded = self.planar.map(|format| format.decode(&self.planes)).transpose()?;
        decoded.as_ref().unwrap_or(&self.planes[0]).shrunk(factor).converted(PixelFormat::RGBA8)
    }
}

//! A frame of video as its planes, and where each plane's samples lie.

use rayon::prelude::*;

use super::colour::Ycbcr;
use super::{Plane, PlaneMut};
use crate::image::resample::{self, Grid};
use crate::image::{Channels, Depth, Frame, PixelFormat, Size};
use crate::{Control, Edge, Result};

/// Y, Cb and Cr, each a grey picture; or Y alone.
pub(crate) type Planes = Vec<Frame>;

/// Pixels across and down for each chroma sample. `None` for grey video.
pub(crate) type Subsampling = Option<[u32; 2]>;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub(crate) struct PlaneLayout {
    pub subsampling: Subsampling,
    /// Where a chroma sample lies among its pixels, as a share of their width and height.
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
    /// The same with a siting that a file can state. Turning a picture can leave it with none.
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
        Self {
            layout: PlaneLayout {
                subsampling: Some(subsampling.map(|step| step.max(1))),
                siting: LEFT,
                depth,
            },
            coding,
        }
    }

    /// With chroma at `siting` among its pixels, as a share of their width and height: `[0.5, 0.5]` is JPEG's.
    pub fn sited(self, siting: [f64; 2]) -> Self {
        Self {
            layout: PlaneLayout {
                siting: siting.map(|share| if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) }),
                ..self.layout
            },
            ..self
        }
    }

    /// One picture with chroma at every pixel, still coded as Y, Cb and Cr.
    pub(crate) fn join(self, planes: &[Plane], control: &Control) -> Result<Frame> {
        let (size, depth) = (planes[0].size, self.layout.depth);
        let mut full = PlaneLayout { subsampling: Some([1, 1]), ..self.layout }.blank(size)?;
        for ((&plane, grid), result) in planes.iter().zip(self.layout.grids(size)).zip(&mut full) {
            resample::regrid(
                plane,
                [grid, Grid::of_pixels(size)],
                Edge::Clamp,
                &mut result.plane_mut(),
                control,
            )?;
        }
        let format = PixelFormat { coding: Some(self.coding), ..PixelFormat::new(Channels::Rgb, depth) };
        let mut joined = Frame::try_blank(size, format)?;
        joined.data_mut().par_chunks_exact_mut(format.bytes()).enumerate().with_min_len(1 << 14).for_each(
            |(index, pixel)| {
                for (channel, plane) in full.iter().enumerate() {
                    depth.set_value(
                        pixel,
                        channel,
                        if channel < planes.len() {
                            depth.value(plane.data(), index)
                        } else {
                            depth.full_scale() / 2.0
                        },
                    );
                }
            },
        );
        Ok(joined)
    }

    /// As RGB, or as grey where there is only luma.
    pub(crate) fn decode(self, planes: &Planes) -> Result<Frame> {
        let rgb =
            self.join(&Vec::from_iter(planes.iter().map(Frame::plane)), &Control::default())?.recoded(None);
        if planes.len() == 1 { rgb.plane().channel(0) } else { Ok(rgb) }
    }

    /// The reverse of [`Self::decode`]. Any alpha is dropped.
    pub(crate) fn encode(self, picture: Frame) -> Result<Planes> {
        let mut planes = self.layout.blank(picture.size())?;
        let coded =
            picture.converted(PixelFormat::new(Channels::Rgb, self.layout.depth))?.recoded(Some(self.coding));
        self.split(
            &coded,
            &mut Vec::from_iter(planes.iter_mut().map(Frame::plane_mut)),
            &Control::default(),
        )?;
        Ok(planes)
    }

    /// The reverse of [`Self::join`], resampling to the size of `planes`.
    pub(crate) fn split(self, joined: &Frame, planes: &mut [PlaneMut], control: &Control) -> Result<()> {
        let (size, depth) = (joined.size(), self.layout.depth);
        let mut full = Frame::try_blank(size, PixelFormat::new(Channels::Grey, depth))?;
        for (channel, grid) in self.layout.grids(planes[0].size).into_iter().enumerate() {
            full.data_mut().par_chunks_exact_mut(depth.bytes()).enumerate().with_min_len(1 << 14).for_each(
                |(index, sample)| depth.set_value(sample, 0, depth.value(joined.data(), 3 * index + channel)),
            );
            resample::regrid(
                full.plane(),
                [Grid::of_pixels(size), grid],
                Edge::Clamp,
                &mut planes[channel],
                control,
            )?;
        }
        Ok(())
    }
}

//! How the frames of a 360° or 180° video lie on a sphere.

use serde_json::Value;

use super::ffprobe::Track;
use crate::media::Cause;

/// Every length is a share of the frame's side, so that it holds at any size.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Projection {
    pub(super) surface: Surface,
    /// Yaw, pitch and roll, in degrees.
    pub(super) pose: [f64; 3],
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(super) enum Surface {
    /// With how much of the whole sphere's map is missing at the top, the bottom, the left and the right.
    Equirectangular([f64; 4]),
    /// It is a cube map, with this padding around each face.
    Cubemap(f64),
}

impl Projection {
    /// Fails with the name of a projection that cannot be written again.
    pub(super) fn of(track: &Track) -> Result<Option<Self>, Cause> {
        let is_mapping = |entry: &&Value| entry["side_data_type"] == "Spherical Mapping";
        let Some(entry) = track.side_data_list.iter().find(is_mapping) else { return Ok(None) };
        let number = |name: &str| entry[name].as_f64().unwrap_or(0.0);
        let bounds = |names: [&str; 2], side: u32| {
            let pixels = names.map(number);
            // ffprobe rounds the first bound up and the second down, so equal ones come out unequal.
            let is_even = (pixels[0] - pixels[1]).abs() <= 2.0;
            let pixels = if is_even { [pixels[0].midpoint(pixels[1]); 2] } else { pixels };
            pixels.map(|bound| bound / (f64::from(side) + pixels[0] + pixels[1]))
        };
        let surface = match entry["projection"].as_str().unwrap_or_default() {
            "equirectangular" | "tiled equirectangular" => {
                let [top, bottom] = bounds(["bound_top", "bound_bottom"], track.height);
                let [left, right] = bounds(["bound_left", "bound_right"], track.width);
                Surface::Equirectangular([top, bottom, left, right])
            }
            "half equirectangular" => Surface::Equirectangular([0.0, 0.0, 0.25, 0.25]),
            "cubemap" => Surface::Cubemap(number("padding") / f64::from(track.width)),
            "rectilinear" => return Ok(None),
            other => return Err(other.into()),
        };
        Ok(Some(Self { surface, pose: ["yaw", "pitch", "roll"].map(number) }))
    }
}

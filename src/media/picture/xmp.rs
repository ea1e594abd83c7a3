//! XMP packets, edited in place, so that all that we do not know stays as it was.

use std::ops::Range;

use memchr::memmem;

use super::density::Density;
use crate::Size;
use crate::image::turn::Turn;

const TIFF: &str = "http://ns.adobe.com/tiff/1.0/";
const EXIF: &str = "http://ns.adobe.com/exif/1.0/";
const PANORAMA: &str = "http://ns.google.com/photos/1.0/panorama/";
pub(super) const DIMENSIONS: &str = "http://ns.adobe.com/xap/1.0/sType/Dimensions#";
const CAMERA: &str = "http://ns.google.com/photos/1.0/camera/";
/// These point to more of the file: a clip, a gain map, or a second packet. Those are not carried over.
const POINTERS: [&str; 3] = [
    "http://ns.google.com/photos/1.0/container/",
    "http://ns.adobe.com/hdr-gain-map/1.0/",
    "http://ns.adobe.com/xmp/note/",
];

/// These hold whole pictures: thumbnails, a depth map, and an unedited copy.
const PICTURES: [&str; 3] = [
    "http://ns.adobe.com/xap/1.0/g/img/",
    "http://ns.google.com/photos/1.0/depthmap/",
    "http://ns.google.com/photos/1.0/image/",
];

#[derive(Clone)]
pub(super) struct Xmp(Vec<u8>);

/// It is written as an attribute or as an element.
pub(super) struct Property<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub whole: Range<usize>,
    pub value: Option<(&'a str, Range<usize>)>,
}

/// A part of a packet, and the text that takes its place.
pub(super) type Edit = (Range<usize>, String);

impl Xmp {
    pub fn new(packet: &[u8]) -> Option<Self> {
        let end = packet.iter().rposition(|&byte| byte != 0)?;
        Some(Self(packet[..=end].into()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Finds the orientation without parsing, since viewers turn a picture even by a packet that is not well
    /// formed.
    fn orientation_at(&self) -> Option<usize> {
        const NAME: &[u8] = b"tiff:Orientation";
        let start = memmem::find(&self.0, NAME)? + NAME.len();
        (start..self.0.len())
            .find(|&at| !self.0[at].is_ascii_whitespace() && !b"=\"'>".contains(&self.0[at]))
            .filter(|&at| self.0[at].is_ascii_digit())
    }

    pub fn orientation(&self) -> Option<Turn> {
        Turn::of_exif((self.0[self.orientation_at()?] - b'0').into())
    }

    pub fn make_upright(&mut self) {
        if let Some(at) = self.orientation_at() {
            self.0[at] = b'1';
        }
    }

    /// Corrects all that is counted in pixels.
    pub fn resize(&mut self, from: Size, to: Size, density: Option<Density>) {
        let edit = |property: Property| {
            let is_motion = ["MotionPhoto", "MicroVideo"].iter().any(|name| property.name.starts_with(name));
            if POINTERS.contains(&property.namespace) || property.namespace == CAMERA && is_motion {
                return Some((property.whole, String::new()));
            }
            let (value, place) = property.value.clone()?;
            Some((place, corrected(&property, value, from, to, density)?))
        };
        self.edit(|node| properties(node).filter_map(edit).collect());
    }

    /// Drops what describes only the whole picture, and states the size of the part.
    pub fn crop(&mut self, whole: Size, part: Size) {
        let is_of_whole = |own: &Property| {
            PICTURES.contains(&own.namespace) || own.namespace == PANORAMA || own.name == "Thumbnails"
        };
        self.edit(|node| {
            properties(node).filter(is_of_whole).map(|own| (own.whole, String::new())).collect()
        });
        self.resize(whole, part, None);
    }

    /// A packet that is not well formed is left as it is.
    pub fn edit(&mut self, edits_in: impl for<'a> Fn(roxmltree::Node<'a, 'a>) -> Vec<Edit>) {
        let Some(document) =
            str::from_utf8(&self.0).ok().and_then(|text| roxmltree::Document::parse(text).ok())
        else {
            return;
        };
        let mut edits = Vec::from_iter(document.descendants().flat_map(edits_in));
        edits.sort_by_key(|(place, _)| place.start);
        let (mut packet, mut done) = (Vec::new(), 0);
        for (place, text) in edits {
            if place.start >= done {
                packet.extend([&self.0[done..place.start], text.as_bytes()].concat());
                done = place.end;
            }
        }
        packet.extend(&self.0[done..]);
        self.0 = packet;
    }
}

pub(super) fn properties<'a>(node: roxmltree::Node<'a, 'a>) -> impl Iterator<Item = Property<'a>> {
    let text = node.first_child().filter(roxmltree::Node::is_text);
    let (tag, value) = (node.tag_name(), text.and_then(|text| Some((text.text()?, text.range()))));
    let element =
        tag.namespace().map(|namespace| Property { namespace, name: tag.name(), whole: node.range(), value });
    element.into_iter().chain(node.attributes().filter_map(|attribute| {
        let (name, value) = (attribute.name(), Some((attribute.value(), attribute.range_value())));
        Some(Property { namespace: attribute.namespace()?, name, whole: attribute.range(), value })
    }))
}

fn corrected(
    property: &Property,
    value: &str,
    from: Size,
    to: Size,
    density: Option<Density>,
) -> Option<String> {
    let scaled = |from: u32, to: u32| {
        Some((value.trim().parse::<f64>().ok()? * f64::from(to) / f64::from(from)).round().to_string())
    };
    let dots = density.filter(|density| density.is_per_inch).map(|density| density.across_and_down);
    let resolution = |axis: usize| Some(format!("{}/1000", (dots?[axis] * 1000.0).round()));
    let is_side = |side: u32| value.trim().parse() == Ok(side);
    match (property.namespace, property.name) {
        (TIFF, "ImageWidth") | (EXIF, "PixelXDimension") => Some(to.width.to_string()),
        (TIFF, "ImageLength") | (EXIF, "PixelYDimension") => Some(to.height.to_string()),
        (TIFF, "XResolution") => resolution(0),
        (TIFF, "YResolution") => resolution(1),
        (TIFF, "ResolutionUnit") => dots.map(|_| "2".into()),
        (PANORAMA, "CroppedAreaImageWidthPixels" | "FullPanoWidthPixels" | "CroppedAreaLeftPixels") => {
            scaled(from.width, to.width)
        }
        (PANORAMA, "CroppedAreaImageHeightPixels" | "FullPanoHeightPixels" | "CroppedAreaTopPixels") => {
            scaled(from.height, to.height)
        }
        // The size that faces were marked on. A page's size has the same names.
        (DIMENSIONS, "w") if is_side(from.width) => Some(to.width.to_string()),
        (DIMENSIONS, "h") if is_side(from.height) => Some(to.height.to_string()),
        _ => None,
    }
}

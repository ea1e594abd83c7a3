//! The regions that XMP marks on a picture, such as faces. They are stated for its pixels as those are stored.

use std::ops::Range;

use super::xmp::{DIMENSIONS, Edit, Property, properties};
use crate::image::turn::Turn;
use crate::{Rect, Size};

const MWG_REGIONS: &str = "http://www.metadataworkinggroup.com/schemas/regions/";
const AREA: &str = "http://ns.adobe.com/xmp/sType/Area#";
const MICROSOFT_REGION: &str = "http://ns.microsoft.com/photo/1.2/t/Region#";

fn written(share: f64) -> String {
    ((share * 1e6).round() / 1e6).to_string()
}

/// Returns the way to a field's text and place, by its namespace and name.
fn fields_of<'a>(node: roxmltree::Node<'a, 'a>) -> impl Fn(&str, &str) -> Option<(&'a str, Range<usize>)> {
    // A structure's fields are its attributes or its children.
    let fields = Vec::from_iter(properties(node).filter(|own| own.whole != node.range()).chain(
        node.children().flat_map(|child| properties(child).filter(move |own| own.whole == child.range())),
    ));
    move |namespace: &str, name: &str| {
        let found = fields.iter().find(|own| own.namespace == namespace && own.name == name);
        found.and_then(|Property { value, .. }| value.clone())
    }
}

/// Returns the edits that state the regions in `node` for a part of the picture, and drop those outside it.
pub(super) fn cropped<'a>(node: roxmltree::Node<'a, 'a>, whole: Size, part: Rect) -> Vec<Edit> {
    let axes = [[part.x, part.size.width, whole.width], [part.y, part.size.height, whole.height]]
        .map(|axis| axis.map(f64::from));
    // The first two numbers are a place, and the other two a size.
    let moved = |index: usize, share: f64| {
        let [start, length, all] = axes[index % 2];
        (share * all - if index < 2 { start } else { 0.0 }) / length
    };
    let (field, mut edits, mut centre) = (fields_of(node), Vec::new(), Vec::new());
    for (index, name) in ["x", "y", "w", "h"].into_iter().enumerate() {
        if let Some((text, place)) = field(AREA, name)
            && let Ok(share) = text.trim().parse()
        {
            edits.push((place, written(moved(index, share))));
            centre.extend((index < 2).then(|| moved(index, share)));
        }
    }
    if let Some((text, place)) = field(MICROSOFT_REGION, "Rectangle") {
        let shares = text.split(',').filter_map(|number| number.trim().parse().ok());
        let numbers = Vec::from_iter(shares.enumerate().map(|(index, share)| moved(index, share)));
        centre.extend(numbers.iter().zip(numbers.iter().skip(2)).map(|(start, length)| start + length / 2.0));
        edits.push((place, Vec::from_iter(numbers.into_iter().map(written)).join(", ")));
    }
    let is_outside = centre.iter().any(|share| !(0.0..=1.0).contains(share));
    let region = node.ancestors().find(|outer| is_outside && outer.tag_name().name() == "li");
    region.map_or(edits, |region| vec![(region.range(), String::new())])
}

/// Returns the edits that move the regions in `node` with the pixels.
pub(super) fn turned<'a>(node: roxmltree::Node<'a, 'a>, turn: Turn) -> Vec<Edit> {
    let field = fields_of(node);
    let (mut edits, mut swapped) = (Vec::new(), Vec::from([["w", "h"].map(|name| field(AREA, name))]));
    if node.ancestors().any(|outer| outer.has_tag_name((MWG_REGIONS, "AppliedToDimensions"))) {
        swapped.push(["w", "h"].map(|name| field(DIMENSIONS, name)));
    }
    for pair in swapped.into_iter().filter(|_| turn.swaps_axes()) {
        if let [Some((width, width_place)), Some((height, height_place))] = pair {
            edits.extend([(width_place, height.into()), (height_place, width.into())]);
        }
    }
    if let [Some(x), Some(y)] = ["x", "y"].map(|name| field(AREA, name))
        && let (Ok(across), Ok(down)) = (x.0.trim().parse(), y.0.trim().parse())
    {
        edits.extend([x.1, y.1].into_iter().zip(turn.of_point([across, down]).map(written)));
    }
    if let Some((text, place)) = field(MICROSOFT_REGION, "Rectangle")
        && let [left, top, width, height] =
            Vec::from_iter(text.split(',').filter_map(|number| number.trim().parse::<f64>().ok()))[..]
    {
        let [one, other] = [[left, top], [left + width, top + height]].map(|corner| turn.of_point(corner));
        let numbers = [
            one[0].min(other[0]),
            one[1].min(other[1]),
            (one[0] - other[0]).abs(),
            (one[1] - other[1]).abs(),
        ];
        edits.push((place, numbers.map(written).join(", ")));
    }
    edits
}

//! The regions that XMP marks on a picture, such as faces. They are stated for its pixels as those are stored.

use super::xmp::{DIMENSIONS, Edit, Property, properties};
use crate::image::turn::Turn;

const MWG_REGIONS: &str = "http://www.metadataworkinggroup.com/schemas/regions/";
const AREA: &str = "http://ns.adobe.com/xmp/sType/Area#";
const MICROSOFT_REGION: &str = "http://ns.microsoft.com/photo/1.2/t/Region#";

fn written(share: f64) -> String {
    ((share * 1e6).round() / 1e6).to_string()
}

/// The edits that move the regions in `node` with the pixels.
pub(super) fn turned<'a>(node: roxmltree::Node<'a, 'a>, turn: Turn) -> Vec<Edit> {
    // A structure's fields are its attributes or its children.
    let fields = Vec::from_iter(properties(node).filter(|own| own.whole != node.range()).chain(
        node.children().flat_map(|child| properties(child).filter(move |own| own.whole == child.range())),
    ));
    let field = |namespace: &str, name: &str| {
        let found = fields.iter().find(|own| own.namespace == namespace && own.name == name);
        found.and_then(|Property { value, .. }| value.clone())
    };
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

//! Keeps a comic's `ComicInfo.xml` true of its new pages. All else in it stays as it was.

use std::ops::Range;

use roxmltree::{Document, Node};

use crate::Size;

/// A page of the new comic.
#[derive(Clone, Copy)]
pub(super) struct Page {
    /// It is `None` for a page that was copied.
    pub size: Option<Size>,
    pub bytes: usize,
}

/// `pages` has what each old page became, in reading order. Returns `None` if the file is not well formed.
pub(super) fn corrected(file: &[u8], pages: &[Vec<Page>]) -> Option<Vec<u8>> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(file);
    let document = Document::parse(&text).ok().filter(|_| !is_malformed)?;
    let count_before =
        Vec::from_iter(pages.iter().scan(0, |count, new| Some(std::mem::replace(count, *count + new.len()))));
    let edit = |node: Node| match node.tag_name().name() {
        "PageCount" if pages.iter().any(|new| new.len() != 1) => {
            Some((node.first_child()?.range(), pages.iter().map(Vec::len).sum::<usize>().to_string()))
        }
        "Page" => {
            let old: usize = node.attribute("Image")?.trim().parse().ok()?;
            let new = pages
                .get(old)?
                .iter()
                .zip(0..)
                .map(|(page, half)| described(node, *page, count_before[old], half));
            let before = &text[..node.range().start];
            Some((node.range(), Vec::from_iter(new).join(&before[before.trim_end().len()..])))
        }
        _ => None,
    };
    let text = edited(&text, 0..text.len(), document.descendants().filter_map(edit));
    let mark = encoding_rs::Encoding::for_bom(file).map_or(0, |found| found.1);
    let to_bytes = if encoding == encoding_rs::UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    let body = if encoding == encoding_rs::UTF_8 {
        text.into_bytes()
    } else {
        text.encode_utf16().flat_map(to_bytes).collect()
    };
    Some([&file[..mark], &body].concat())
}

/// Returns the `Page` element for a new page, which is the first or the second `half` of an old one.
fn described(old: Node, page: Page, count_before: usize, half: usize) -> String {
    let edit = |attribute: roxmltree::Attribute| {
        let value = match attribute.name() {
            "Image" => (count_before + half).to_string(),
            "ImageSize" => page.bytes.to_string(),
            "ImageWidth" => page.size?.width.to_string(),
            "ImageHeight" => page.size?.height.to_string(),
            "DoublePage" if page.size.is_some_and(|size| size.width <= size.height) => "false".into(),
            "Bookmark" if half > 0 => return Some((attribute.range(), String::new())),
            _ => return None,
        };
        Some((attribute.range_value(), value))
    };
    edited(old.document().input_text(), old.range(), old.attributes().filter_map(edit))
}

/// Returns `part` of `text` with the edits, which must come in order. One that lies within another is left out.
fn edited(text: &str, part: Range<usize>, edits: impl Iterator<Item = (Range<usize>, String)>) -> String {
    let (mut made, mut done) = (String::new(), part.start);
    for (place, new) in edits {
        if place.start >= done {
            made.extend([&text[done..place.start], &new]);
            done = place.end;
        }
    }
    made + &text[done..part.end]
}

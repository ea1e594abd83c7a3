//! The window's own fonts, and the system's for letters that those lack.

use std::collections::HashSet;

use egui::epaint::text::{FontInsert, FontPriority, InsertFontFamily};
use egui::epaint::{ClippedShape, Shape};
use egui::{FontData, FontDefinitions, FontFamily, FontId};
use skrifa::MetadataProvider;

use crate::app::mailbox::Mailbox;

/// A family of their own, since Inter has letters at their codes.
pub(super) fn icons(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("icons".into()))
}

pub(crate) struct Fonts {
    /// Letters that have been looked for.
    seen: HashSet<char>,
    found: Mailbox<Vec<(String, FontData)>>,
    is_searching: bool,
    context: egui::Context,
}

impl Fonts {
    pub(super) fn new(context: &egui::Context) -> Self {
        let mut fonts = FontDefinitions::default();
        for (name, file, family) in [
            ("Inter", damascene_fonts_inter::INTER_VARIABLE, FontFamily::Proportional),
            ("Phosphor", egui_phosphor::Variant::Regular.font_bytes(), icons(1.0).family),
        ] {
            fonts.font_data.insert(name.into(), FontData::from_static(file).into());
            fonts.families.entry(family).or_default().insert(0, name.into());
        }
        // For the mark that stands for a missing letter.
        fonts.families.entry(icons(1.0).family).or_default().push("Inter".into());
        context.set_fonts(fonts);
        let found = Mailbox::new(context);
        Self { seen: HashSet::new(), found, is_searching: false, context: context.clone() }
    }

    /// Looks for any letter in `shapes` that cannot be drawn. Such fonts are large, so none is loaded sooner.
    pub fn cover(&mut self, shapes: &[ClippedShape]) {
        if let Some(found) = self.found.take() {
            for (name, font) in found {
                let last =
                    InsertFontFamily { family: FontFamily::Proportional, priority: FontPriority::Lowest };
                self.context.add_font(FontInsert::new(&name, font, vec![last]));
            }
            self.is_searching = false;
            return self.context.request_repaint();
        }
        if self.is_searching {
            return;
        }
        let texts = shapes.iter().filter_map(|shape| {
            if let Shape::Text(text) = &shape.shape { Some(text.galley.text()) } else { None }
        });
        let is_icon = |letter: &char| ('\u{e000}'..='\u{f8ff}').contains(letter);
        let new = texts
            .filter(|text| !text.is_ascii())
            .flat_map(str::chars)
            .filter(|letter| !is_icon(letter) && self.seen.insert(*letter));
        let is_missing = |letter: &char| {
            !letter.is_ascii()
                && !self.context.fonts_mut(|fonts| fonts.has_glyph(&FontId::default(), *letter))
        };
        let missing = Vec::from_iter(new.filter(is_missing));
        if !missing.is_empty() {
            self.is_searching = true;
            self.found.spawn(|| search(missing));
        }
    }
}

fn search(mut missing: Vec<char>) -> Vec<(String, FontData)> {
    let mut system = fontdb::Database::new();
    system.load_system_fonts();
    let mut faces = Vec::from_iter(system.faces());
    faces.sort_by_key(|face| {
        let is_unlike_ours =
            ["Serif", "Mono", "Ming", "Song", "Sun"].iter().any(|kind| face.post_script_name.contains(kind));
        let weight_gap = face.weight.0.abs_diff(fontdb::Weight::NORMAL.0);
        (face.style != fontdb::Style::Normal, weight_gap, is_unlike_ours)
    });
    let mut take_if_useful = |file: &[u8], index: u32| {
        let font = skrifa::FontRef::from_index(file, index)
            .ok()
            .filter(|font| font.outline_glyphs().format().is_some())?;
        let (letters, before) = (font.charmap(), missing.len());
        missing.retain(|&letter| letters.map(letter).is_none());
        (missing.len() < before).then(|| FontData { index, ..FontData::from_owned(file.into()) })
    };
    let useful = |face: &fontdb::FaceInfo| {
        Some((face.post_script_name.clone(), system.with_face_data(face.id, &mut take_if_useful)??))
    };
    faces.into_iter().filter_map(useful).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn chinese_japanese_and_korean_are_found_among_the_system_s_fonts() {
        use skrifa::MetadataProvider;
        let (letters, found) = (['写', 'の', '바'], super::search(vec!['写', 'の', '바', '\u{10fffd}']));
        let has = |letter: char, (_, font): &(String, egui::FontData)| {
            skrifa::FontRef::from_index(&font.font, font.index).unwrap().charmap().map(letter).is_some()
        };
        assert!(
            letters.into_iter().all(|letter| found.iter().any(|font| has(letter, font))),
            "install fonts-wqy-microhei"
        );
        assert!(found.len() <= 4, "only fonts that add a letter are loaded");
    }
}

//! Writes a line of text on a picture.

use ab_glyph::{Font, FontRef, ScaleFont};

use super::{Frame, Rect};

/// Writes `text` in white, as large as `place` lets it be.
pub(crate) fn write(picture: &mut Frame, place: Rect, text: &str) {
    let font =
        FontRef::try_from_slice(damascene_fonts_inter::INTER_VARIABLE).expect("the bundled font loads");
    let unit_width: f32 =
        text.chars().map(|letter| font.as_scaled(1.0).h_advance(font.glyph_id(letter))).sum();
    let font = font.as_scaled((place.size.height as f32).min(place.size.width as f32 / unit_width));
    let (format, width, mut left) = (picture.format(), picture.width() as usize, 0.0);
    for letter in text.chars() {
        let mut glyph = font.scaled_glyph(letter);
        glyph.position =
            ab_glyph::point(left, (place.size.height as f32 - font.height()) / 2.0 + font.ascent());
        left += font.h_advance(glyph.id);
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, cover| {
            let [x, y] = [corner.x + x as f32, corner.y + y as f32];
            if (0.0..place.size.width as f32).contains(&x) && (0.0..place.size.height as f32).contains(&y) {
                let index = (place.y as usize + y as usize) * width + place.x as usize + x as usize;
                let pixel = &mut picture.data_mut()[index * format.bytes()..];
                format.pack(format.unpack(pixel).map(|value| value + (1.0 - value) * cover.min(1.0)), pixel);
            }
        });
    }
}

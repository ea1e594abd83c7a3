//! Colours, type and spacing, in both themes.

use egui::{
    Color32, CornerRadius, FontId, Margin, Shadow, Stroke, Style, TextStyle, TextureHandle, Ui, vec2,
};

use super::fonts::Fonts;
use crate::app::settings::Theme;
use crate::app::thumbnails::texture;
use crate::{Frame, PixelFormat};

pub(super) const RADIUS: u8 = 6;
/// The height of a button or a field.
pub(super) const ROW_HEIGHT: f32 = 28.0;

/// For what lies over the picture, whatever the theme.
pub(super) const SCRIM: Color32 = Color32::from_rgba_premultiplied(38, 41, 48, 230);
pub(super) const NOTICE_FILL: Color32 = DARK.raised;
pub(super) const PROBLEM_FILL: Color32 = Color32::from_rgb(0x8c, 0x22, 0x28);

pub(super) struct Palette {
    pub background: u8,
    pub panel: Color32,
    pub raised: Color32,
    pub hovered: Color32,
    pub line: Color32,
    pub text: Color32,
    pub weak: Color32,
    pub accent: Color32,
    /// The colour behind what is chosen.
    pub tint: Color32,
    /// The colour of text on the tint.
    pub accent_text: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub bad: Color32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

const DARK: Palette = Palette {
    background: 18,
    panel: rgb(0x1c1e23),
    raised: rgb(0x2b2e36),
    hovered: rgb(0x383c46),
    line: rgb(0x2f323a),
    text: rgb(0xe8eaee),
    weak: rgb(0x9ba1ad),
    accent: rgb(0x2f6fed),
    tint: rgb(0x243557),
    accent_text: rgb(0x9dbdff),
    good: rgb(0x5fcf8f),
    warning: rgb(0xeab756),
    bad: rgb(0xff8a85),
};

const LIGHT: Palette = Palette {
    background: 224,
    panel: rgb(0xfbfbfc),
    raised: rgb(0xebedf1),
    hovered: rgb(0xdde0e7),
    line: rgb(0xdcdfe5),
    text: rgb(0x1b1e24),
    weak: rgb(0x5f6673),
    accent: rgb(0x2f6fed),
    tint: rgb(0xdce7fd),
    accent_text: rgb(0x1a4fbd),
    good: rgb(0x1a7f47),
    warning: rgb(0x946200),
    bad: rgb(0xc0302b),
};

pub(super) fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

pub(crate) fn icon_pixels() -> Frame {
    let icon =
        ::image::load_from_memory(include_bytes!("../../../assets/icon.png")).expect("the icon is a PNG");
    Frame::new(icon.width(), icon.height(), PixelFormat::RGBA8, icon.into_rgba8().into_raw())
        .expect("it is whole")
}

pub(crate) struct Look {
    pub fonts: Fonts,
    pub(super) icon: TextureHandle,
    context: egui::Context,
}

impl Look {
    pub fn new(context: &egui::Context) -> Self {
        // The keys belong to the picture: + and - zoom it, not the controls.
        context.options_mut(|options| options.zoom_with_keyboard = false);
        // A slow frame between a press and its release must not undo the click.
        context.options_mut(|options| options.input_options.max_click_duration = f64::INFINITY);
        context.style_mut_of(egui::Theme::Dark, |style| dress(style, &DARK));
        context.style_mut_of(egui::Theme::Light, |style| dress(style, &LIGHT));
        Self { fonts: Fonts::new(context), icon: texture(context, &icon_pixels()), context: context.clone() }
    }

    pub fn use_theme(&self, theme: Option<Theme>) {
        self.context.set_theme(match theme {
            Some(Theme::Dark) => egui::ThemePreference::Dark,
            Some(Theme::Light) => egui::ThemePreference::Light,
            None => egui::ThemePreference::System,
        });
    }

    /// The grey around the picture, and the panels' colour.
    pub fn backgrounds(&self) -> (u8, Color32) {
        let palette = if self.context.theme() == egui::Theme::Dark { &DARK } else { &LIGHT };
        (palette.background, palette.panel)
    }
}

fn dress(style: &mut Style, palette: &Palette) {
    for (kind, size) in [
        (TextStyle::Small, 11.5),
        (TextStyle::Body, 13.0),
        (TextStyle::Button, 13.0),
        (TextStyle::Heading, 17.0),
    ] {
        style.text_styles.insert(kind, FontId::proportional(size));
    }
    style.interaction.selectable_labels = false;
    let spacing = &mut style.spacing;
    (spacing.item_spacing, spacing.button_padding) = (vec2(6.0, 6.0), vec2(10.0, 4.0));
    (spacing.interact_size.y, spacing.icon_width, spacing.icon_spacing) = (ROW_HEIGHT, 16.0, 7.0);
    (spacing.slider_rail_height, spacing.tooltip_width) = (4.0, 320.0);
    (spacing.window_margin, spacing.menu_margin) = (Margin::same(14), Margin::same(6));

    let visuals = &mut style.visuals;
    (visuals.panel_fill, visuals.window_fill) = (palette.panel, palette.panel);
    (visuals.extreme_bg_color, visuals.faint_bg_color) = (palette.raised, palette.raised);
    (visuals.weak_text_color, visuals.error_fg_color) = (Some(palette.weak), palette.bad);
    (visuals.window_corner_radius, visuals.menu_corner_radius) = (12.into(), 8.into());
    visuals.window_stroke = Stroke::new(1.0, palette.hovered);
    let shadow = Color32::from_black_alpha(if visuals.dark_mode { 110 } else { 40 });
    visuals.popup_shadow = Shadow { offset: [0, 4], blur: 16, spread: 0, color: shadow };
    visuals.window_shadow = Shadow { offset: [0, 8], blur: 32, spread: 0, color: shadow };
    (visuals.selection.bg_fill, visuals.selection.stroke) =
        (palette.accent, Stroke::new(1.0, Color32::WHITE));
    visuals.interact_cursor = Some(egui::CursorIcon::PointingHand);

    let widgets = &mut visuals.widgets;
    for (widget, fill, outline) in [
        (&mut widgets.noninteractive, palette.panel, palette.line),
        (&mut widgets.inactive, palette.raised, Color32::TRANSPARENT),
        (&mut widgets.hovered, palette.hovered, Color32::TRANSPARENT),
        // This is also how the keyboard's focus looks.
        (&mut widgets.active, palette.hovered, palette.accent_text),
        (&mut widgets.open, palette.hovered, Color32::TRANSPARENT),
    ] {
        (widget.bg_fill, widget.weak_bg_fill, widget.bg_stroke) = (fill, fill, Stroke::new(1.0, outline));
        (widget.fg_stroke, widget.expansion) = (Stroke::new(1.5, palette.text), 0.0);
        widget.corner_radius = CornerRadius::same(RADIUS);
    }
}

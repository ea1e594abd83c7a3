//! Users' text, made safe to show. A file's name can hold what a terminal would take for a command.

/// Whether a terminal would act on `character`, or reorder the line for it, instead of showing it.
pub fn is_command(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` on one line, with such characters spelled out.
pub fn printable(text: &str) -> String {
    let shown = |character: char| {
        if is_command(character) { character.escape_default().to_string() } else { character.into() }
    };
    text.chars().map(shown).collect()
}

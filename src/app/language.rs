//! The window's words, from the Fluent files in `assets/languages`, in the system's language.

use std::collections::HashMap;
use std::sync::LazyLock;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};

const ENGLISH: (&str, &str) = ("en", include_str!("../../assets/languages/en.ftl"));
const CHINESE: (&str, &str) = ("zh-Hans", include_str!("../../assets/languages/zh-Hans.ftl"));

/// Returns a message by its id, or one of its attributes as `"id.attribute"`. With variables it is a `String`.
macro_rules! t {
    ($id:literal) => {
        $crate::app::language::find($id).unwrap_or($id)
    };
    ($id:literal, $($name:ident = $value:expr),+ $(,)?) => {{
        let mut variables = fluent_bundle::FluentArgs::new();
        $(variables.set(stringify!($name), $value);)+
        $crate::app::language::format($id, &variables)
    }};
}

/// Returns a message together with its hint.
macro_rules! hinted {
    ($id:literal) => {
        $crate::app::language::Hinted {
            text: t!($id),
            hint: $crate::app::language::find(concat!($id, ".hint")).unwrap_or_default(),
        }
    };
}

/// A control's name, and what it does.
#[derive(Clone, Copy)]
pub(crate) struct Hinted<'a> {
    pub text: &'a str,
    pub hint: &'a str,
}

struct Words {
    bundle: FluentBundle<FluentResource>,
    /// Every message and attribute, formatted once with no variables.
    plain: HashMap<String, String>,
}

static WORDS: LazyLock<Words> = LazyLock::new(|| Words::new(preferred(sys_locale::get_locales())));

/// Returns the first of the user's languages that we have. Traditional Chinese is not among them.
fn preferred(locales: impl Iterator<Item = String>) -> (&'static str, &'static str) {
    let own = |locale: String| match Vec::from_iter(locale.split('-'))[..] {
        ["en", ..] => Some(ENGLISH),
        ["zh"] | ["zh", "Hans" | "CN" | "SG", ..] => Some(CHINESE),
        _ => None,
    };
    locales.filter_map(own).next().unwrap_or(ENGLISH)
}

impl Words {
    fn new((language, file): (&str, &str)) -> Self {
        let mut bundle =
            FluentBundle::new_concurrent(vec![language.parse().expect("it is a language's tag")]);
        // egui would draw the marks that isolate variables.
        bundle.set_use_isolating(false);
        bundle.add_resource_overriding(FluentResource::try_new(file.into()).expect("a test has parsed it"));
        let ids = file.lines().filter_map(|line| Some(line.split_once(" =")?.0));
        let mut plain = HashMap::new();
        for (id, message) in ids.filter_map(|id| Some((id, bundle.get_message(id)?))) {
            let attributes = message.attributes().map(|own| (format!("{id}.{}", own.id()), own.value()));
            for (id, pattern) in message.value().map(|value| (id.into(), value)).into_iter().chain(attributes)
            {
                plain.insert(id, bundle.format_pattern(pattern, None, &mut Vec::new()).into());
            }
        }
        Self { bundle, plain }
    }
}

pub(crate) fn find(id: &str) -> Option<&'static str> {
    WORDS.plain.get(id).map(String::as_str)
}

pub(crate) fn format(id: &str, variables: &FluentArgs) -> String {
    let pattern = WORDS.bundle.get_message(id).and_then(|message| message.value());
    pattern.map_or(id.into(), |pattern| {
        WORDS.bundle.format_pattern(pattern, Some(variables), &mut Vec::new()).into()
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use super::*;
    use crate::{ModelSet, Variant};

    fn source(folder: &Path) -> String {
        let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let read =
            |path: &Path| if path.is_dir() { source(path) } else { std::fs::read_to_string(path).unwrap() };
        paths.filter(|path| !path.ends_with("language.rs")).map(|path| read(&path)).collect()
    }

    #[test]
    fn the_window_uses_every_message_and_no_other() {
        let code = source(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/app"));
        let mut used = BTreeSet::new();
        for (before, after) in code.split("!(").zip(code.split("!(").skip(1)) {
            let id = after.split('"').nth(1).unwrap_or_default();
            match before.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').next() {
                Some("t") => used.extend([id.to_owned()]),
                Some("hinted") => used.extend([id.to_owned(), format!("{id}.hint")]),
                _ => {}
            }
        }
        used.extend(ModelSet::PURPOSES.map(|(name, _)| format!("purpose-{name}")));
        used.extend(Variant::all().map(|variant| format!("idea-{variant}")));
        let known = BTreeSet::from_iter(Words::new(ENGLISH).plain.into_keys());
        assert_eq!(Vec::from_iter(used.symmetric_difference(&known)), Vec::<&String>::new());
    }

    #[test]
    fn chinese_has_every_message_with_the_same_variables() {
        let variables = |language| {
            // With no variables given, each stands as its name in braces.
            let names = |(id, text): (String, String)| {
                (
                    id,
                    BTreeSet::from_iter(
                        text.split("{$").skip(1).map(|rest| rest.split('}').next().unwrap().to_owned()),
                    ),
                )
            };
            BTreeSet::from_iter(Words::new(language).plain.into_iter().map(names))
        };
        let [english, chinese] = [ENGLISH, CHINESE].map(variables);
        assert!(english.iter().any(|(_, names)| names.contains("count")));
        assert_eq!(english.symmetric_difference(&chinese).next(), None);
    }

    #[test]
    fn the_first_language_that_we_have_is_taken() {
        for (locales, expected) in [
            ("zh-CN en-US", "zh-Hans"),
            ("de-DE zh-Hans-HK", "zh-Hans"),
            ("en-GB zh-CN", "en"),
            ("zh-TW", "en"),
            ("C", "en"),
        ] {
            assert_eq!(preferred(locales.split(' ').map(String::from)).0, expected, "{locales}");
        }
    }
}

//! Settings by their keys, as the command line, presets, Python and the window all state them.

mod keys;
mod numbers;
mod preset;
mod request;
mod sizes;
mod times;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

pub use numbers::{parse_bytes, parse_scale};
pub use preset::Preset;
pub use request::Request;

use crate::{Error, Result};
use keys::{FOR_A_FILE, FOR_A_RUN, Kind, RIVALS};

/// Values that have been checked, each under its key. The keys are the command line's long flags.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings(BTreeMap<&'static str, Vec<OsString>>);

/// What values a key takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Takes {
    /// It takes `true` or `false`.
    Truth,
    /// It takes one value, which is among these if there are any.
    One(&'static [&'static str]),
    /// It takes any number of values.
    Many,
}

/// Programs spell a key with underscores, and some people the American way.
fn find(key: &str) -> Result<&'static (&'static str, Kind)> {
    let spelling = key.replace('_', "-").replace("gray", "grey");
    let found = FOR_A_FILE.iter().chain(FOR_A_RUN).find(|own| own.0 == spelling);
    found.ok_or_else(|| Error::Usage(message!("there is no setting called {key}")))
}

impl Settings {
    /// Returns what values `key` takes.
    pub fn takes(key: &str) -> Result<Takes> {
        Ok(match find(key)?.1 {
            Kind::Switch(_) => Takes::Truth,
            Kind::List(_) => Takes::Many,
            Kind::Choice(names, _) => Takes::One(names),
            _ => Takes::One(&[]),
        })
    }

    /// Lists the keys that say the same thing as `key` in another way, and so cannot hold with it.
    pub fn rivals(key: &str) -> impl Iterator<Item = &'static str> {
        let ways = RIVALS.iter().filter(move |ways| ways.concat().contains(&key)).copied().flatten();
        ways.filter(move |way| !way.contains(&key)).copied().flatten().copied()
    }

    /// Whether each file may have its own value of `key`.
    pub fn is_for_a_file(key: &str) -> bool {
        FOR_A_FILE.iter().any(|own| own.0 == key)
    }

    /// Checks `value` and gives it to `key`, in place of the last or else after it in a list. Rivals are removed.
    /// `false` stands for the default, and so undoes what these settings are laid over.
    pub fn set(&mut self, key: &str, value: impl AsRef<OsStr>) -> Result<()> {
        let ((key, kind), value) = (find(key)?, value.as_ref());
        let is_reset = value == "false";
        if !is_reset {
            kind.apply(&mut Request::default(), value).map_err(|cause| Error::Usage(cause.into()))?;
            Self::rivals(key).for_each(|rival| self.remove(rival));
        }
        let values = self.0.entry(key).or_default();
        if is_reset || !matches!(kind, Kind::List(_)) {
            values.clear();
        }
        values.extend((!is_reset).then(|| value.into()));
        Ok(())
    }

    /// Forgets `key`.
    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    /// Returns the last value of `key`, if it has one that is text.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.last()?.to_str()
    }

    /// Lists the keys that have values.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().filter(|own| !own.1.is_empty()).map(|own| *own.0)
    }

    /// Returns those whose keys are wanted.
    pub fn only(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|own| is_wanted(own.0))
                .map(|(&key, values)| (key, values.clone()))
                .collect(),
        )
    }

    /// Whether these leave nothing of the value that `key` has in settings that they are laid over.
    fn overrule(&self, key: &str) -> bool {
        let is_of_one_thing =
            |own: &str| RIVALS.iter().any(|ways| [own, key].iter().all(|key| ways.concat().contains(key)));
        self.0.iter().any(|(&own, values)| match values[..] {
            [] => own == key,
            _ => {
                own == key && Self::takes(key).is_ok_and(|takes| takes != Takes::Many) || is_of_one_thing(own)
            }
        })
    }

    /// Returns these laid over `lower`. Lists are joined.
    pub fn over(&self, lower: &Self) -> Self {
        let mut both = lower.only(|key| !self.overrule(key));
        self.0.iter().for_each(|(key, values)| both.0.entry(key).or_default().extend(values.iter().cloned()));
        both
    }

    /// Reads the values. It fails if some do not go together.
    pub fn request(&self) -> Result<Request> {
        let mut request = Request::default();
        for (key, value) in
            self.0.iter().flat_map(|(key, values)| values.iter().map(move |value| (key, value)))
        {
            find(key)?.1.apply(&mut request, value).map_err(|cause| Error::Usage(cause.into()))?;
        }
        request.finished()
    }

    /// Gives `key` a value as a preset holds it.
    fn set_stored(&mut self, key: &str, value: &toml::Value) -> Result<()> {
        match value {
            toml::Value::String(text) => self.set(key, text),
            toml::Value::Array(values) if Self::takes(key)? == Takes::Many => {
                values.iter().try_for_each(|value| self.set_stored(key, value))
            }
            toml::Value::Array(_) | toml::Value::Table(_) => {
                Self::takes(key).and(Err(Error::Usage("expected one value".into())))
            }
            toml::Value::Boolean(true) if Self::takes(key)? != Takes::Truth => {
                Err(Error::Usage("expected a value".into()))
            }
            toml::Value::Float(number) => self.set(key, number.to_string()),
            other => self.set(key, other.to_string()),
        }
    }

    /// Returns them as a preset holds them.
    fn stored(&self) -> toml::Table {
        let stored = |(key, values): (&&str, &Vec<OsString>)| {
            let texts = Vec::from_iter(values.iter().map(|value| value.to_string_lossy().into_owned()));
            let value = match (&find(key).ok()?.1, &texts[..]) {
                (_, []) => false.into(),
                (Kind::Switch(_), _) => true.into(),
                (Kind::List(_), _) => texts.into(),
                (Kind::Number(_), [text]) if let Ok(whole) = text.parse::<i64>() => whole.into(),
                (Kind::Number(_), [text]) if let Ok(number) = text.parse::<f64>() => number.into(),
                (_, [.., text]) => text.as_str().into(),
            };
            Some((key.to_string(), value))
        };
        self.0.iter().filter_map(stored).collect()
    }
}

impl serde::Serialize for Settings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored().serialize(serializer)
    }
}

impl<'de> serde::Deserialize<'de> for Settings {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (table, mut settings) = (toml::Table::deserialize(deserializer)?, Self::default());
        let read = table.iter().try_for_each(|(key, value)| settings.set_stored(key, value));
        read.map(|()| settings).map_err(serde::de::Error::custom)
    }
}

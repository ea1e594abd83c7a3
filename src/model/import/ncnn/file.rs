//! The syntax of ncnn's two files: lines of layers, and their weights one after another.

use std::collections::HashMap;

use half::f16;

use crate::model::builder::MAX_NODES;
use crate::model::error::Result;

const MAGIC: &str = "7767517";
/// A list's key is this, less the parameter's number.
const LIST_KEY: i64 = -23_300;
const LONGEST_LINE: usize = 1 << 16;

pub struct Layer<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub inputs: Vec<&'a str>,
    pub outputs: Vec<&'a str>,
    parameters: HashMap<i64, Vec<f64>>,
    /// The parameters that are quoted text, as `KEY="TEXT"`.
    pub expressions: Vec<&'a str>,
}

impl Layer<'_> {
    pub fn list(&self, number: i64) -> Vec<f32> {
        self.parameters.get(&number).into_iter().flatten().map(|&value| value as f32).collect()
    }

    pub fn float(&self, number: i64, default: f32) -> f32 {
        self.list(number).first().copied().unwrap_or(default)
    }

    pub fn int(&self, number: i64, default: i64) -> i64 {
        self.parameters
            .get(&number)
            .and_then(|values| values.first())
            .map_or(default, |&value| (value as i32).into())
    }
}

/// The layers, parsed as they are asked for.
pub fn layers(text: &str) -> Result<impl Iterator<Item = Result<Layer<'_>>>> {
    let mut lines =
        (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, line)| !line.trim().is_empty());
    if lines.next().map(|(_, line)| line.trim()) != Some(MAGIC) {
        return Err("not an ncnn .param file".into());
    }
    let claimed = lines.next().and_then(|(_, line)| line.split_whitespace().next()?.parse::<usize>().ok());
    if claimed.is_none_or(|claimed| claimed > 2 * MAX_NODES || claimed != lines.clone().count()) {
        return Err("it does not have the number of layers that it claims, or has too many".into());
    }
    Ok(lines.map(|(number, line)| {
        parse(line).ok_or_else(|| format!("line {number} is not a valid layer").into())
    }))
}

fn parse(line: &str) -> Option<Layer<'_>> {
    let mut words = (line.len() <= LONGEST_LINE).then(|| line.split_whitespace())?;
    let (kind, name) = (words.next()?, words.next()?);
    let counts: [usize; 2] = [words.next()?.parse().ok()?, words.next()?.parse().ok()?];
    let [inputs, outputs] = counts.map(|count| {
        Some(words.by_ref().take(count).collect::<Vec<_>>()).filter(|names| names.len() == count)
    });
    let parameter = |word: &str| {
        let (key, values) = word.split_once('=')?;
        let (key, values): (i32, Option<Vec<f64>>) =
            (key.parse().ok()?, values.split(',').map(|value| value.parse().ok()).collect());
        // The older form of a list starts with its length.
        let is_list = i64::from(key) <= LIST_KEY;
        Some(if is_list { (LIST_KEY - i64::from(key), values?[1..].into()) } else { (key.into(), values?) })
    };
    let (expressions, numbers): (Vec<_>, Vec<_>) = words.partition(|word| word.contains('"'));
    let parameters = numbers.into_iter().map(parameter).collect::<Option<_>>()?;
    Some(Layer { expressions, kind, name, inputs: inputs?, outputs: outputs?, parameters })
}

/// What is left of the `.bin` file.
pub struct Weights<'a>(pub &'a [u8]);

impl<'a> Weights<'a> {
    fn take(&mut self, count: i64, width: usize) -> Result<&'a [u8]> {
        let length = usize::try_from(count)
            .ok()
            .and_then(|count| count.checked_mul(width))
            .filter(|&length| length <= self.0.len());
        let taken = length.and_then(|length| self.0.split_off(..length.next_multiple_of(4))?.get(..length));
        taken.ok_or("the .bin file ends before its weights do".into())
    }

    pub fn floats(&mut self, count: i64) -> Result<Vec<f32>> {
        Ok(self.take(count, 4)?.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    /// Filters start with a tag that says how they are stored.
    pub fn tagged(&mut self, count: i64) -> Result<Vec<f32>> {
        match self.take(1, 4)? {
            [0, 0, 0, 0] | [0x56, 0xc0, 0x02, 0] => self.floats(count),
            [0x47, 0x6b, 0x30, 0x01] => Ok(self
                .take(count, 2)?
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| f16::from_le_bytes(bytes).into())
                .collect()),
            _ => Err("its weights are quantised, or the .bin file belongs to another model".into()),
        }
    }
}

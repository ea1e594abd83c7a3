//! Numbers as people type them.

/// Reads a decimal with a point or a comma. `expected` is the message for what is no number.
pub(super) fn parse_decimal(text: &str, expected: &str) -> Result<f64, String> {
    let text = text.trim();
    let number = text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
    let number = number.ok_or(expected)?;
    check_no_thousands(text, ',').map(|()| number)
}

/// Refuses a number such as `1,200`, in which `mark` may set off the thousands or the fraction.
pub(super) fn check_no_thousands(text: &str, mark: char) -> Result<(), String> {
    match text.trim().split_once(mark) {
        Some((whole, rest))
            if rest.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') =>
        {
            let fraction = format!("{whole}.{rest}");
            let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
            Err(format!(
                "{whole}{mark}{rest} is ambiguous: it may mean {whole}{rest} or {fraction}; write one of those"
            ))
        }
        _ => Ok(()),
    }
}

//! Numbers read from their digits.

use std::borrow::Cow;

/// The plain digits of a JSON number that is whole, such as `4.0` or `1.5e3`.
pub(crate) fn whole_number(text: &str) -> Option<Cow<'_, str>> {
    /// No Rust integer has more.
    const MAX_DIGITS: i64 = 39;

    if !text.contains(['.', 'e', 'E']) && text != "-0" {
        return Some(text.into());
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let digits = digits.trim_start_matches('0');
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some("0".into());
    }
    let trailing = (digits.len() - significant.len()) as i64;
    let zeros = i64::from(exponent.parse::<i32>().ok()?) + trailing - fraction.len() as i64;
    (0..=MAX_DIGITS)
        .contains(&zeros)
        .then(|| format!("{sign}{significant}{}", "0".repeat(zeros as usize)).into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn whole_numbers_are_read_from_their_digits() {
        for (text, digits) in [
            ("4.0", Some("4")),
            ("-4.000", Some("-4")),
            ("-0", Some("0")),
            ("0.0e-7", Some("0")),
            ("1.5E+3", Some("1500")),
            ("1200e-2", Some("12")),
            ("9007199254740993.0", Some("9007199254740993")),
            ("4.5", None),
            ("1.0000000000000000001", None),
            ("1e-1", None),
            ("1e999999999", None),
            ("1e99999999999999999999", None),
        ] {
            assert_eq!(super::whole_number(text).as_deref(), digits, "{text}");
        }
    }
}

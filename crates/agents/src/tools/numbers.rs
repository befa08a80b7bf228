//! The MCP library holds a number as a 64-bit integer or a double. A call that this would change is refused.

use oacp_protocol::json::Value;
use oacp_protocol::text::excerpt;

use super::ToolError;

/// The JSON must have been parsed once already, which bounds its depth.
pub fn check_numbers(json: Value) -> Result<(), ToolError> {
    if let Some(object) = json.object() {
        return object.members().try_for_each(|(_, member)| check_numbers(member));
    }
    if let Some(items) = json.array() {
        return items.into_iter().try_for_each(check_numbers);
    }
    let text = json.source();
    if !text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || survives(text) {
        return Ok(());
    }
    Err(format!("the number {} would be rounded, so nothing was sent. Give it as a string", excerpt(text, 100)))
}

fn survives(number: &str) -> bool {
    if !number.contains(['.', 'e', 'E']) {
        return number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
    }
    number.parse::<f64>().is_ok_and(|double| significant_digits(&format!("{double:e}")) == significant_digits(number))
}

fn significant_digits(number: &str) -> String {
    let digits: String = number.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(number: &str) -> bool {
        check_numbers(Value::parse(format!(r#"{{"a": [{{"b": {number}}}]}}"#).as_bytes()).expect("JSON")).is_ok()
    }

    #[test]
    fn only_a_number_that_would_change_is_refused() {
        let kept = ["0", "-0.0", "1.50", "0.1", "6.02E23", "18446744073709551615", "-9223372036854775808"];
        for number in kept.into_iter().chain(["\"123456789012345678901\"", "0.30000000000000004", "null"]) {
            assert!(passes(number), "{number}");
        }
        let long = ["18446744073709551616", "-9223372036854775809", "100000000000000000000", "0.1234567890123456789"];
        for number in long.into_iter().chain(["9007199254740993.0", "1e-400", "1e400"]) {
            assert!(!passes(number), "{number}");
        }
    }
}

//! Finds the JSON in what a language model answered.

use serde_json::{Deserializer, Value};

const END_OF_THINKING: &str = "</think>";
/// The fields in which agents' command lines wrap the answer, the most exact first.
const ENVELOPE_FIELDS: [&str; 3] = ["structured_output", "result", "response"];

/// The last object that has `key`. It may be fenced, amid prose, after the model's thinking, or
/// in an envelope.
pub fn object_with(reply: &str, key: &str) -> Option<Value> {
    let mut found = None;
    let mut rest = reply;
    while let Some(start) = rest.find(['{', '<']) {
        rest = &rest[start..];
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        if let Some(Ok(value)) = values.next() {
            found = unwrapped(&value, key).or(found);
            rest = &rest[values.byte_offset()..];
            continue;
        }
        if rest.starts_with(END_OF_THINKING) {
            // Anything before this was a draft.
            found = None;
        }
        rest = &rest[1..];
    }
    found
}

fn unwrapped(value: &Value, key: &str) -> Option<Value> {
    if value.get(key).is_some() {
        return Some(value.clone());
    }
    ENVELOPE_FIELDS
        .iter()
        .find_map(|field| match value.get(field)? {
            Value::String(text) => object_with(text, key),
            inner => unwrapped(inner, key),
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_the_answer_however_it_is_wrapped() {
        let answer = json!({"notes": ["a } and a </think>"]});
        let fenced = format!("Here {{is}} it:\n```json\n{answer:#}\n```\nDone {{}}.");
        for reply in [
            answer.to_string(),
            format!("<think>Perhaps {{\"notes\": []}}?</think>{answer}"),
            json!({"type": "result", "result": fenced}).to_string(),
            json!([{"type": "system"}, {"result": "", "structured_output": answer}]).to_string(),
            fenced,
        ] {
            assert_eq!(
                object_with(&reply, "notes").as_ref(),
                Some(&answer),
                "{reply}"
            );
        }
        for reply in [
            "",
            "No.",
            r#"{"notes": [{"a": 1}, "#,
            r#"{"notes": []}</think>"#,
        ] {
            assert_eq!(object_with(reply, "notes"), None, "{reply}");
        }
    }
}

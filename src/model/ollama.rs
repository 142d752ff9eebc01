//! Asks a model on Ollama for JSON.

use anyhow::anyhow;
use serde_json::{Value, json};

use super::{Trouble, http};
use crate::{config, text};

const MAX_RESPONSE_BYTES: u64 = 1 << 20;
const MAX_ERROR_CHARS: usize = 200;
/// The room for a model that thinks although it was told not to.
const THINKING_TOKENS: usize = 4096;

pub struct Chat {
    pub messages: Value,
    /// The JSON Schema of the answer.
    pub schema: Value,
    pub context_tokens: usize,
    pub answer_tokens: usize,
}

/// Returns the model's text, which not every model keeps to the schema.
pub fn chat(config: &config::Summary, chat: &Chat) -> Result<String, Trouble> {
    let mut body = exchange(config, &request(&config.model, chat, 0))?;
    if was_cut_off(&body) && has_thought(&body) {
        body = exchange(config, &request(&config.model, chat, THINKING_TOKENS))?;
    }
    if was_cut_off(&body) && has_thought(&body) {
        return Err(Trouble::Failed(anyhow!(
            "{} thought for too long to answer; use a model that can be told not to think",
            config.model
        )));
    }
    // Held to a schema, some models never close their thinking, and the answer is filed there.
    let answer = match message_part(&body, "content") {
        "" => message_part(&body, "thinking"),
        content => content,
    };
    Ok(answer.into())
}

fn message_part<'a>(body: &'a Value, part: &str) -> &'a str {
    body["message"][part].as_str().unwrap_or_default().trim()
}

fn was_cut_off(body: &Value) -> bool {
    body["done_reason"] == "length"
}

fn has_thought(body: &Value) -> bool {
    !message_part(body, "thinking").is_empty()
        || message_part(body, "content").starts_with("<think>")
}

fn request(model: &str, chat: &Chat, thinking_tokens: usize) -> Value {
    json!({
        "model": model,
        "stream": false,
        "think": false,
        "messages": chat.messages,
        "format": chat.schema,
        "options": {
            "temperature": 0,
            "num_ctx": chat.context_tokens + thinking_tokens,
            "num_predict": chat.answer_tokens + thinking_tokens,
        },
    })
}

fn exchange(config: &config::Summary, request: &Value) -> Result<Value, Trouble> {
    let url = config.server();
    let model = &config.model;
    let (status, body) = post(config, request).map_err(|error| match error {
        ureq::Error::Timeout(ureq::Timeout::Connect | ureq::Timeout::Resolve)
        | ureq::Error::HostNotFound
        | ureq::Error::ConnectionFailed
        | ureq::Error::Io(_) => Trouble::Absent(anyhow!(
            "Ollama does not answer at {url} ({error}); start it, or change summary.url"
        )),
        ureq::Error::Timeout(_) => Trouble::Failed(anyhow!(
            "Ollama took more than {} s; raise summary.timeout, or use a smaller model",
            config.timeout
        )),
        error => Trouble::Failed(anyhow!("Ollama's answer could not be read: {error}")),
    })?;
    let body: Value = serde_json::from_str(&body).unwrap_or_default();
    let error = text::excerpt(body["error"].as_str().unwrap_or_default(), MAX_ERROR_CHARS);
    match status {
        200 => Ok(body),
        404 => Err(Trouble::Absent(anyhow!(
            "Ollama has no model {model:?}; run `ollama pull {model}`"
        ))),
        // Any other request would fare the same.
        401 | 403 | 429 | 500.. => Err(Trouble::Absent(anyhow!(
            "Ollama cannot serve {model:?} now ({status}: {error}); see its log"
        ))),
        _ => Err(Trouble::Failed(anyhow!(
            "Ollama answered {status}: {error}"
        ))),
    }
}

/// The response's status and body.
fn post(config: &config::Summary, request: &Value) -> Result<(u16, String), ureq::Error> {
    let mut response = http::agent(config.time_limit())
        .post(format!("{}/api/chat", config.server()))
        .content_type("application/json")
        .send(request.to_string())?;
    let body = response
        .body_mut()
        .with_config()
        .limit(MAX_RESPONSE_BYTES)
        .read_to_string()?;
    Ok((response.status().as_u16(), body))
}

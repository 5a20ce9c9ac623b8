//! What an error response means, whichever provider sent it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{ErrorKind, ModelError};

const MAX_MESSAGE_BYTES: usize = 1_200;
const MAX_EXCERPT_WORDS: usize = 40;

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "billing_not_active",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit",
    "usage_limit_exceeded",
    "specified api usage limits",
    "perday",
    "tokens per day",
    "requests per day",
];
const FREE_TIER: &[&str] = &["free_tier", "freetier", "free tier", "free quota tier"];
const NO_ALLOWANCE: &[&str] = &["limit: 0", "\"quotavalue\":\"0\"", "doesn't have a", "not available"];
const BAD_KEY: &[&str] = &[
    "api_key_invalid",
    "invalid_api_key",
    "authentication_error",
    "incorrect api key",
    "invalid api key",
    "security token included",
    "request signature we calculated",
    "bearer token has expired",
];
const RATE_LIMIT: &[&str] = &["rate_limit", "resource_exhausted", "slow_down", "throttling"];
const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "exceed context limit",
    "request_too_large",
    "context_length_exceeded",
    "exceeds the context",
    "maximum context length",
    "input tokens exceed",
    "exceeds the maximum number of tokens",
    "reduce the length of the messages",
    "than the context length",
    "exceeds the available context",
    "exceeded max context length",
    "exceed_context_size_error",
    "context size has been exceeded",
    "input is too long",
    "prompt too long",
    "maximum prompt length",
    "maximum model length",
    "prompt exceeds max length",
    "range of input length",
    "exceeded model token limit",
    "token limit exceeded",
    "context window exceeds",
    "context_window_exceeded",
    "contextwindowexceeded",
    "exceeds the model's context",
    "longer than the model's context",
    "exceeds the maximum allowed input",
    "prompt token count of",
    "too large for model",
    "too many tokens",
    "too many input tokens",
];
const STALE_REASONING: &[&str] = &[
    "bound to a different conversation",
    "invalid `signature`",
    "invalid_encrypted_content",
    "items are not persisted",
    "without its required",
    "thought_signature",
    "thought signature",
];
const MALFORMED_CALL: &[&str] = &["tool_use_failed", "error parsing tool call"];
const NO_TOOLS: &[&str] =
    &["does not support tools", "support tool use", "enable-auto-tool-choice", "requires --jinja"];
const WINDOW: &[&str] = &["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];
const UNKNOWN_MODEL: &[&str] = &["model_not_found", "model_decommissioned", "not a valid model"];
const DECLINED: &[&str] =
    &["invalid_prompt", "content_filter", "content_policy", "cyber_policy", "usage policy", "flagged"];
/// How servers say that they do not know a field, as opposed to not liking its value.
pub(crate) const UNKNOWN_FIELD: &[&str] = &[
    "unsupported",
    "not supported",
    "unrecognized",
    "unknown",
    "not permitted",
    "not allowed",
    "extra_forbidden",
    "unexpected",
    "' instead",
];
const WAIT_CUES: &[&str] = &["try again in ", "try again after ", "retry in ", "retry after ", "wait "];
const NOT_WORTH_RETRYING: &[&str] = &[
    "validationexception",
    "unsupported_param",
    "invalid_request",
    "invalid_argument",
    "policy",
    "unexpected endpoint",
    "data_residency",
];

pub(crate) fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> ModelError {
    let body =
        serde_json::from_slice(body).unwrap_or_else(|_| Value::String(format!("HTTP {status} {}", excerpt(body))));
    let mut error = classify(Some(status), &body);
    let header = |name: &str| headers.get(name)?.to_str().ok();
    error.retry_after = retry_hint(header("retry-after-ms"), header("retry-after")).or(error.retry_after);
    match (header("x-should-retry"), error.kind) {
        (Some("false"), kind) if kind.is_transient() => error.kind = ErrorKind::Rejected,
        (Some("true"), ErrorKind::Rejected) => error.kind = ErrorKind::Overloaded,
        // OpenRouter's budget for requests in flight frees itself.
        (_, ErrorKind::NoCredit) if status == 402 && header("retry-after").is_some() => {
            error.kind = ErrorKind::RateLimit
        }
        _ => {}
    }
    error
}

/// Reads an error body. `status` is `None` for an error inside a stream that began well.
pub(crate) fn classify(status: Option<u16>, body: &Value) -> ModelError {
    let body = body.get(0).unwrap_or(body);
    let mut error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body).clone();
    drop_quotations(&mut error);
    let numbered = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let said = error.to_string().to_lowercase();
    let kind = kind(status.or(numbered), &said);

    let mut message = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
    if let Some(upstream) = error["metadata"]["raw"].as_str() {
        message = format!("{message} ({upstream})");
    }
    let details = error["details"].as_array().into_iter().flatten();
    let delay =
        details.filter_map(|detail| detail["retryDelay"].as_str()).find_map(|delay| seconds(delay.strip_suffix('s')?));
    let retry_after = delay.or_else(|| wait_named_in(&message));
    let refusal = (kind == ErrorKind::Rejected).then_some(said);
    ModelError { retry_after, refusal, ..ModelError::new(kind, message) }
}

/// Takes out what the server quotes of the model's reply or of the request, which could hold any phrase.
fn drop_quotations(error: &mut Value) {
    match error {
        Value::Object(fields) => {
            fields.retain(|name, _| !matches!(name.as_str(), "failed_generation" | "input" | "flagged_input"));
            fields.values_mut().for_each(drop_quotations);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_quotations),
        _ => {}
    }
}

/// Reads "try again in 1m26.4s" and "retry after 7 seconds".
fn wait_named_in(message: &str) -> Option<Duration> {
    let message = message.to_lowercase();
    WAIT_CUES.iter().find_map(|cue| {
        let mut words =
            message.split_once(cue)?.1.split_whitespace().map(|word| word.trim_end_matches(['.', ',', ')']));
        let first = words.next()?;
        let with_unit = format!("{first} {}", words.next().unwrap_or_default());
        let wait: SignedDuration = first.parse().or_else(|_| with_unit.parse()).ok()?;
        wait.try_into().ok()
    })
}

/// The order matters: a rate limit mentions token counts, and an overflow mentions `max_tokens`.
fn kind(status: Option<u16>, text: &str) -> ErrorKind {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
    match status {
        _ if says(FREE_TIER) && says(NO_ALLOWANCE) => ErrorKind::PaidOnly,
        Some(402) => ErrorKind::NoCredit,
        _ if says(NO_CREDIT) => ErrorKind::NoCredit,
        Some(401) => ErrorKind::BadKey,
        _ if says(BAD_KEY) => ErrorKind::BadKey,
        // Groq counts the output window against a per-minute allowance, so waiting cannot help.
        Some(413) if says(RATE_LIMIT) => ErrorKind::WindowRefused,
        Some(429) => ErrorKind::RateLimit,
        _ if says(RATE_LIMIT) => ErrorKind::RateLimit,
        Some(413) => ErrorKind::ContextOverflow,
        _ if says(OVERFLOW) => ErrorKind::ContextOverflow,
        _ if says(STALE_REASONING) => ErrorKind::StaleReasoning,
        _ if says(MALFORMED_CALL) => ErrorKind::MalformedCall,
        _ if says(NO_TOOLS) => ErrorKind::NoTools,
        Some(400 | 422) if says(WINDOW) && !says(UNKNOWN_FIELD) => ErrorKind::WindowRefused,
        _ if says(DECLINED) => ErrorKind::Declined,
        Some(400 | 404 | 415 | 422) | None if says(&["image"]) => ErrorKind::RefusedImage,
        Some(404) => ErrorKind::UnknownModel,
        _ if says(UNKNOWN_MODEL) => ErrorKind::UnknownModel,
        Some(408 | 409 | 498 | 500..) => ErrorKind::Overloaded,
        None if !says(NOT_WORTH_RETRYING) => ErrorKind::Overloaded,
        _ => ErrorKind::Rejected,
    }
}

fn retry_hint(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    if let Some(wait) = milliseconds.and_then(seconds) {
        return Some(wait / 1000);
    }
    let hint = seconds_or_date?;
    seconds(hint).or_else(|| {
        let until = jiff::fmt::rfc2822::parse(hint).ok()?.timestamp();
        Some(until.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// The start of a body that is not JSON, such as a gateway's page, on one line.
pub(crate) fn excerpt(body: &[u8]) -> String {
    String::from_utf8_lossy(body).split_whitespace().take(MAX_EXCERPT_WORDS).collect::<Vec<_>>().join(" ")
}

/// Keeps both ends of a long message, since the fix comes last.
pub(crate) fn shortened(message: &str) -> String {
    if message.len() <= MAX_MESSAGE_BYTES {
        return message.to_owned();
    }
    let head = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES * 3 / 4)];
    let tail = &message[message.ceil_char_boundary(message.len() - MAX_MESSAGE_BYTES / 4)..];
    format!("{head} … {tail}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use ErrorKind::*;

    #[test]
    fn each_providers_errors_get_their_kind() {
        let daily =
            json!({"status": "RESOURCE_EXHAUSTED", "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]});
        let cases = [
            (Some(400), json!({"message": "Your credit balance is too low"}), NoCredit),
            (Some(429), json!({"details": {"error_code": "enforced_spend_limit_reached"}}), NoCredit),
            (Some(429), json!({"type": "insufficient_quota"}), NoCredit),
            (Some(429), daily, NoCredit),
            (Some(400), json!({"details": [{"reason": "API_KEY_INVALID"}]}), BadKey),
            (Some(429), json!({"message": "Limit 8000. Please reduce the length of the messages"}), RateLimit),
            (Some(413), json!({"code": "rate_limit_exceeded", "message": "Request too large"}), WindowRefused),
            (Some(400), json!({"message": "max_tokens: 64000 > 8192"}), WindowRefused),
            (Some(400), json!({"message": "input length and `max_tokens` exceed context limit"}), ContextOverflow),
            (Some(500), json!({"type": "exceed_context_size_error"}), ContextOverflow),
            (Some(404), json!({"message": "Items are not persisted"}), StaleReasoning),
            (Some(400), json!({"code": "tool_use_failed", "failed_generation": "rate_limit"}), MalformedCall),
            (Some(404), json!({"message": "No endpoints found that support tool use"}), NoTools),
            (Some(404), json!("model 'x' not found"), UnknownModel),
            (Some(403), json!({"message": "Your input was flagged"}), Declined),
            (Some(400), json!({"message": "Unsupported parameter: 'max_tokens'."}), Rejected),
            (Some(400), json!({"message": "Input is too long for requested model."}), ContextOverflow),
            (Some(400), json!({"message": "This model's maximum prompt length is 131072"}), ContextOverflow),
            (Some(422), json!({"detail": [{"msg": "no", "input": "the prompt is too long"}]}), Rejected),
            (Some(400), json!({"message": "At least one of the image dimensions is too large"}), RefusedImage),
            (Some(403), json!({"message": "The security token included in the request is expired"}), BadKey),
            (
                Some(429),
                json!({"message": "Quota exceeded for: generate_content_free_tier_requests, limit: 0"}),
                PaidOnly,
            ),
            (
                Some(429),
                json!({"message": "Quota exceeded for: generate_content_free_tier_requests, limit: 10"}),
                RateLimit,
            ),
            (Some(529), json!({"type": "overloaded_error"}), Overloaded),
            (None, json!({"type": "overloaded_error"}), Overloaded),
            (None, json!({"code": 402}), NoCredit),
            (None, json!({"code": "invalid_prompt"}), Declined),
        ];
        for (status, error, kind) in cases {
            assert_eq!(classify(status, &json!({"error": error})).kind, kind, "{error}");
        }
    }

    #[test]
    fn waits_are_read_from_headers_and_bodies() {
        assert_eq!(retry_hint(Some("1500"), Some("9")), Some(Duration::from_millis(1500)));
        assert_eq!(retry_hint(None, Some("0.5")), Some(Duration::from_millis(500)));
        assert_eq!(retry_hint(None, Some("Wed, 21 Oct 2015 07:28:00 GMT")), Some(Duration::ZERO));
        assert_eq!(retry_hint(None, Some("-1")), None);
        let gemini = json!([{"error": {"code": 429, "details": [{"retryDelay": "36s"}]}}]);
        assert_eq!(classify(None, &gemini).retry_after, Some(Duration::from_secs(36)));
    }

    #[test]
    fn waits_are_read_from_messages() {
        let cases = [
            ("Please try again in 3.5s. Need more?", Some(3_500)),
            ("Try again in 1m26.4s.", Some(86_400)),
            ("Please try again in 20ms", Some(20)),
            ("Please retry after 7 seconds.", Some(7_000)),
            ("Please wait 30 seconds before retrying.", Some(30_000)),
            ("Try again in a while.", None),
            ("Try again in -4s.", None),
        ];
        for (message, milliseconds) in cases {
            assert_eq!(wait_named_in(message), milliseconds.map(Duration::from_millis), "{message}");
        }
    }

    #[test]
    fn a_body_that_is_not_json_is_quoted_on_one_line() {
        let error = from_response(502, &HeaderMap::new(), b"<h1>Bad\n gateway</h1>");
        assert_eq!((error.kind, error.message.as_str()), (Overloaded, "HTTP 502 <h1>Bad gateway</h1>"));
    }
}

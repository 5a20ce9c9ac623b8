//! One reply, written in each provider's wire format.

use serde_json::{Value, json};

use crate::Answer;

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Format {
    Anthropic,
    Responses,
    Gemini,
    Chat,
    Ollama,
}

/// What a model says. Its usage is always 100 fresh and 900 cached prompt tokens, and 50 of output.
#[derive(Clone, Debug, Default)]
pub struct Said {
    /// The answer.
    pub text: String,
    /// Tool names and their arguments.
    pub calls: Vec<(String, Value)>,
    /// Whether it carries reasoning, marked `SIGNED`.
    pub thinks: bool,
    /// Whether the output window cut it off.
    pub truncated: bool,
    /// Whether the usage is left out.
    pub no_usage: bool,
}

impl Said {
    /// Only text.
    pub fn text(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    /// One tool call.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self { calls: vec![(tool.to_owned(), arguments)], ..Self::default() }
    }

    /// The whole stream.
    pub fn answer(&self, format: Format) -> Answer {
        let (content, ending) = self.stream(format);
        Answer::new(200, content + &ending).header("content-type", "text/event-stream")
    }

    /// The stream without its ending.
    pub fn cut(&self, format: Format) -> Answer {
        Answer::new(200, self.stream(format).0)
    }

    fn stream(&self, format: Format) -> (String, String) {
        let (content, ending) = match format {
            Format::Anthropic => self.anthropic(),
            Format::Responses => self.responses(),
            Format::Gemini => self.gemini(),
            Format::Chat => self.chat(),
            Format::Ollama => self.ollama(),
        };
        let frame = |event: &Value| match (format, event["type"].as_str()) {
            (Format::Ollama, _) => format!("{event}\n"),
            (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
            (_, None) => format!("data: {event}\n\n"),
        };
        let unknown = frame(&json!({"type": "something.new", "novel": true}));
        let done = if format == Format::Chat { "data: [DONE]\n\n" } else { "" };
        (content.iter().map(frame).collect::<String>() + &unknown, ending.iter().map(frame).collect::<String>() + done)
    }

    fn usage(&self, usage: Value) -> Value {
        if self.no_usage { Value::Null } else { usage }
    }

    fn reason<'a>(&self, whole: &'a str, truncated: &'a str) -> &'a str {
        if self.truncated { truncated } else { whole }
    }

    fn anthropic(&self) -> (Vec<Value>, Vec<Value>) {
        let mut blocks = Vec::new();
        if self.thinks {
            blocks.push((
                json!({"type": "thinking", "thinking": ""}),
                json!({"type": "signature_delta", "signature": "SIGNED"}),
            ));
        }
        blocks.push((json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": self.text})));
        for (name, arguments) in &self.calls {
            let delta = json!({"type": "input_json_delta", "partial_json": arguments.to_string()});
            blocks.push((json!({"type": "tool_use", "name": name, "input": {}}), delta));
        }
        let usage = self.usage(json!({"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 1}));
        let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
        for (index, (start, delta)) in blocks.into_iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        let stop = json!({"stop_reason": self.reason("end_turn", "max_tokens")});
        let delta = json!({"type": "message_delta", "delta": stop, "usage": self.usage(json!({"output_tokens": 50}))});
        (events, vec![delta, json!({"type": "message_stop"})])
    }

    fn responses(&self) -> (Vec<Value>, Vec<Value>) {
        let mut output = Vec::new();
        if self.thinks {
            output.push(json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SIGNED"}));
        }
        let mut events = Vec::new();
        if !self.text.is_empty() {
            output.push(json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": self.text}]}));
            events.push(json!({"type": "response.output_text.delta", "delta": self.text}));
        }
        for (name, arguments) in &self.calls {
            let id = format!("call_{}", SERIAL.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
            output.push(
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()}),
            );
        }
        events.extend(output.iter().map(|item| json!({"type": "response.output_item.done", "item": item})));
        let usage = json!({"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}, "output_tokens": 50, "total_tokens": 1050});
        let details = self.truncated.then(|| json!({"reason": "max_output_tokens"}));
        let response = json!({"id": "resp_1", "usage": self.usage(usage), "incomplete_details": details});
        (events, vec![json!({"type": self.reason("response.completed", "response.incomplete"), "response": response})])
    }

    fn gemini(&self) -> (Vec<Value>, Vec<Value>) {
        let mut parts = vec![json!({"text": self.text})];
        parts.extend(
            self.calls.iter().map(|(name, arguments)| json!({"functionCall": {"name": name, "args": arguments}})),
        );
        if self.thinks {
            let signed = usize::from(!self.calls.is_empty());
            parts[signed]["thoughtSignature"] = "SIGNED".into();
        }
        let events = parts.iter().map(|part| json!({"candidates": [{"content": {"parts": [part]}}]})).collect();
        let usage = json!({"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 20, "thoughtsTokenCount": 30});
        let candidate = json!({"finishReason": self.reason("STOP", "MAX_TOKENS")});
        (events, vec![json!({"candidates": [candidate], "usageMetadata": self.usage(usage)})])
    }

    fn chat(&self) -> (Vec<Value>, Vec<Value>) {
        let mut deltas =
            vec![json!({"role": "assistant", "content": self.text, "reasoning": self.thinks.then_some("SIGNED")})];
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let id = format!("call_{}", SERIAL.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
            deltas.push(
                json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name}}]}),
            );
            deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": arguments.to_string()}}]}));
        }
        let events = deltas.iter().map(|delta| json!({"choices": [{"index": 0, "delta": delta}]})).collect();
        let usage =
            json!({"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}, "completion_tokens": 50});
        let finish = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": self.reason("stop", "length")}]});
        (events, vec![finish, json!({"choices": [], "usage": self.usage(usage)})])
    }

    fn ollama(&self) -> (Vec<Value>, Vec<Value>) {
        let calls: Vec<_> = self
            .calls
            .iter()
            .map(|(name, arguments)| json!({"function": {"name": name, "arguments": arguments}}))
            .collect();
        let message = json!({"content": self.text, "thinking": self.thinks.then_some("SIGNED"), "tool_calls": calls});
        let done = json!({
            "done": true,
            "done_reason": self.reason("stop", "length"),
            "prompt_eval_count": self.usage(1000.into()),
            "prompt_eval_cached_count": 900,
            "eval_count": 50,
        });
        (vec![json!({"message": message, "done": false})], vec![done])
    }
}

/// Makes call ids unique.
static SERIAL: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);

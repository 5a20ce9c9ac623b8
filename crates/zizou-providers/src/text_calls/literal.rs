//! Values written the way Python or Gemma writes them.

use serde_json::{Map, Value};

use super::cursor::Cursor;

const MAX_DEPTH: usize = 32;
const GEMMA_QUOTE: &str = "<|\"|>";

/// Comma-separated `key = value` or `key: value` pairs, up to `close`.
pub(super) fn fields(cursor: &mut Cursor<'_>, close: &str) -> Option<Value> {
    nested_fields(cursor, close, 0)
}

fn nested_fields(cursor: &mut Cursor<'_>, close: &str, depth: usize) -> Option<Value> {
    let mut fields = Map::new();
    while !cursor.eat(close) {
        let key = string(cursor).or_else(|| cursor.word().map(str::to_owned))?;
        (cursor.eat("=") || cursor.eat(":")).then_some(())?;
        fields.insert(key, value(cursor, depth)?);
        cursor.eat(",");
    }
    Some(fields.into())
}

fn value(cursor: &mut Cursor<'_>, depth: usize) -> Option<Value> {
    if depth > MAX_DEPTH {
        return None;
    }
    if cursor.eat("{") {
        return nested_fields(cursor, "}", depth + 1);
    }
    if cursor.eat("[") {
        let mut items = Vec::new();
        while !cursor.eat("]") {
            items.push(value(cursor, depth + 1)?);
            cursor.eat(",");
        }
        return Some(items.into());
    }
    if matches!(cursor.peek()?, '"' | '\'' | '<') {
        return string(cursor).map(Value::String);
    }
    match cursor.word()? {
        "None" => Some(Value::Null),
        word => serde_json::from_str(&word.to_lowercase()).ok(),
    }
}

fn string(cursor: &mut Cursor<'_>) -> Option<String> {
    if cursor.eat(GEMMA_QUOTE) {
        return cursor.until(GEMMA_QUOTE).map(str::to_owned);
    }
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| cursor.eat(quote))?;
    let mut text = String::new();
    while !cursor.take(quote) {
        match cursor.next_char()? {
            '\\' => unescape(cursor, &mut text)?,
            plain => text.push(plain),
        }
    }
    Some(text)
}

fn unescape(cursor: &mut Cursor<'_>, text: &mut String) -> Option<()> {
    match cursor.next_char()? {
        'n' => text.push('\n'),
        't' => text.push('\t'),
        'r' => text.push('\r'),
        '\n' => {}
        literal @ ('\\' | '\'' | '"') => text.push(literal),
        radix @ ('x' | 'u') => {
            let digits: Option<String> = (0..if radix == 'x' { 2 } else { 4 }).map(|_| cursor.next_char()).collect();
            text.push(char::from_u32(u32::from_str_radix(&digits?, 16).ok()?)?);
        }
        // Python keeps the backslash of an escape that it does not know.
        other => text.extend(['\\', other]),
    }
    Some(())
}

//! What went wrong, in words that say what to do. They never quote the address, whose query may hold a key.

use std::error::Error;
use std::iter;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use super::oauth;
use crate::McpServer;

pub(super) const ENDED: &str = "it has stopped";
/// A server may answer with a whole page of HTML.
const MAX_CHARS: usize = 1_000;

pub(super) fn timed_out(patience: Duration, setting: &str) -> String {
    format!("it gave no answer in {} s, which `{setting}` can raise", patience.as_secs_f64())
}

pub(super) fn of_start(error: &ClientInitializeError, server: &McpServer) -> String {
    match error {
        _ if error.is_authorization_required() || error.auth_challenge().is_some() => unauthorised(server),
        ClientInitializeError::TransportError { error, .. } => of_transport(error),
        ClientInitializeError::ConnectionClosed(_) => "it ended before it answered".to_owned(),
        other => brief(other),
    }
}

pub(super) fn of_request(error: &ServiceError, server: &McpServer) -> String {
    match error {
        _ if error.is_authorization_required() || error.auth_challenge().is_some() => unauthorised(server),
        ServiceError::TransportSend(error) => of_transport(error),
        ServiceError::TransportClosed => ENDED.to_owned(),
        ServiceError::McpError(error) => brief(error),
        other => brief(other),
    }
}

/// The error's message, followed by that of its root cause.
pub(super) fn with_cause(error: &(dyn Error + 'static)) -> String {
    match error.source() {
        Some(source) => brief(format_args!("{error}: {}", root_cause(source))),
        None => brief(error),
    }
}

fn unauthorised(server: &McpServer) -> String {
    if oauth::has_own_key(server) {
        return "it refused the key that it is configured with".to_owned();
    }
    let name = shlex::try_quote(&server.name).unwrap_or_default();
    format!("it needs a login; run `zizou mcp login {name}`")
}

fn of_transport(error: &DynamicTransportError) -> String {
    match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => match error.status() {
            Some(status) => format!("it answered {status}"),
            None => brief(format_args!("the connection failed: {}", root_cause(error))),
        },
        _ => brief(format_args!("the connection failed: {}", error.error)),
    }
}

fn root_cause<'e>(error: &'e (dyn Error + 'static)) -> &'e (dyn Error + 'static) {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}

fn brief(text: impl ToString) -> String {
    format!("{:.MAX_CHARS$}", text.to_string())
}

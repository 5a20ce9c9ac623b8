//! Logging in with OAuth. The protocol is rmcp's; the browser's way back, the tokens' file and the requests are ours.

mod callback;
mod requests;
mod store;

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use rmcp::transport::auth::{AuthError, AuthorizationManager, OAuthClientConfig};
use tokio::time::timeout;

use self::callback::Callback;
use self::requests::Requests;
use self::store::LoginFile;
use super::{http, problem};
use crate::McpServer;
use crate::mcp::server::Endpoint;

const USER_PATIENCE: Duration = Duration::from_secs(600);

pub(crate) async fn log_in(server: &McpServer, show: impl FnOnce(&str)) -> Result<(), String> {
    let (address, file) = login_of(server)?;
    let mut manager = manager(&address).await?;
    let found = manager.resolve_metadata().await.map_err(in_words)?;
    manager.set_metadata(found.metadata);
    let scopes = match server.oauth.scopes.as_slice() {
        [] => manager.select_initial_scopes(&[]).await,
        chosen => chosen.to_vec(),
    };
    let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();

    let callback = Callback::listen(server.oauth.callback_port).await?;
    let issued_secret = match &server.oauth.client_id {
        Some(id) => {
            let client = client(id, server.oauth.client_secret.as_ref(), callback.address());
            manager.configure_client(client).map_err(in_words)?;
            None
        }
        None => {
            let registered = manager.register_client("Zizou", callback.address(), &scopes).await;
            let advice = "if it wants a client that is registered by hand, set `oauth.client_id`";
            registered.map_err(|error| format!("{}; {advice}", in_words(error)))?.client_secret
        }
    };
    manager.set_credential_store(file.with_secret(issued_secret));

    let page = manager.get_authorization_url(&scopes).await.map_err(in_words)?;
    let page = Url::parse(&page).ok().filter(requests::is_confidential).ok_or("its login page does not use HTTPS")?;
    let state = callback::parameter(&page, "state").unwrap_or_default();
    show(page.as_str());
    let answer = timeout(USER_PATIENCE, callback.answer(&state)).await;
    let answer = answer.map_err(|_| "the browser did not come back in ten minutes; try again")??;
    let exchange = manager.exchange_code_for_token_with_issuer(&answer.code, &state, answer.issuer.as_deref());
    exchange.await.map(drop).map_err(in_words)
}

pub(crate) fn log_out(server: &McpServer) -> Result<bool, String> {
    login_of(server)?.1.remove().map_err(in_words)
}

/// What supplies and renews the tokens, if the user has logged in.
pub(super) async fn saved_login(server: &McpServer) -> Result<Option<AuthorizationManager>, String> {
    let Ok((address, file)) = login_of(server) else { return Ok(None) };
    let Some(login) = file.read().map_err(in_words)? else { return Ok(None) };
    let mut manager = manager(&address).await?;
    manager.set_credential_store(file.with_secret(login.client_secret.clone()));
    if !manager.initialize_from_store().await.map_err(in_words)? {
        return Ok(None);
    }
    let id = &login.tokens.client_id;
    let own_secret = server.oauth.client_secret.as_ref().filter(|_| server.oauth.client_id.as_ref() == Some(id));
    manager
        .configure_client(client(id, own_secret.or(login.client_secret.as_ref()), address.as_str()))
        .map_err(in_words)?;
    Ok(Some(manager))
}

pub(super) fn has_own_key(server: &McpServer) -> bool {
    let Endpoint::Url { headers, .. } = &server.endpoint else { return false };
    headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
}

/// A login belongs to the address and not to the name, so a project cannot borrow it by naming a server alike.
fn login_of(server: &McpServer) -> Result<(Url, LoginFile), String> {
    let Endpoint::Url { url, .. } = &server.endpoint else {
        return Err("it is a program, and only a server with a `url` has a login".to_owned());
    };
    if has_own_key(server) {
        return Err("it is configured with a key, which is used in place of a login".to_owned());
    }
    let address = http::address(url)?;
    if !requests::is_confidential(&address) {
        return Err("its `url` does not use HTTPS, so anyone on the way could read the token".to_owned());
    }
    let file = LoginFile::new(server.logins.as_ref().ok_or("there is no folder to keep logins in")?, &address);
    Ok((address, file))
}

async fn manager(address: &Url) -> Result<AuthorizationManager, String> {
    let requests = Arc::new(Requests::for_server(address));
    AuthorizationManager::new_with_oauth_http_client(address.clone(), requests).await.map_err(in_words)
}

fn client(id: &str, secret: Option<&String>, redirect: &str) -> OAuthClientConfig {
    let mut client = OAuthClientConfig::new(id, redirect);
    client.client_secret = secret.cloned();
    client
}

fn in_words(error: AuthError) -> String {
    problem::with_cause(&error)
}

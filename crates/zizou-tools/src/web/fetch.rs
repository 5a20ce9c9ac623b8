//! Getting a page, with every host and address on the way put to the policy.

use std::error::Error;
use std::ffi::OsStr;
use std::net::SocketAddr;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{NoProxy, Proxy, Response, StatusCode, redirect};
use url::Url;

use crate::https::client_for;
use crate::rules::{Host, HostPattern, Scope, is_private_address};
use crate::{Access, Context, Decision, Policy, Rule, ToolError, Workspace};

pub(super) const MAX_BODY_BYTES: usize = 5 << 20;
const MAX_REDIRECTS: usize = 10;
const WANTED_TYPES: &str = "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5";

pub(super) struct Page {
    /// Where the redirects ended.
    pub(super) url: Url,
    pub(super) status: StatusCode,
    /// In lower case, with its parameters.
    pub(super) content_type: String,
    pub(super) body: Vec<u8>,
    pub(super) is_cut: bool,
}

/// Fetches `url`, whose host has been approved. A redirect to another host is followed only if that needs no question.
pub(super) async fn follow(mut url: Url, context: &Context) -> Result<Page, ToolError> {
    let workspace = &context.workspace;
    let approved = host_of(&url)?;
    let mut policy = Policy::clone(&context.policy);
    policy.grant(Rule(Scope::Web(HostPattern::Exactly(approved.clone()))));

    for _ in 0..=MAX_REDIRECTS {
        let response = get(&url, &policy, workspace).await?;
        let location = header(&response, LOCATION).filter(|_| response.status().is_redirection());
        let Some(location) = location else { return read(url, response).await };
        let next = url.join(&location).ok().filter(|next| matches!(next.scheme(), "http" | "https"));
        url =
            next.ok_or_else(|| ToolError::new(format!("HTTP_ERROR: {url} redirects to what is not a web address")))?;

        let host = host_of(&url)?;
        match policy.decide(&Access::Web(host.to_string()), workspace) {
            Decision::Deny(reason) => return Err(ToolError::new(format!("REFUSED: it redirects to {url}: {reason}"))),
            Decision::Ask(_) if host != approved => {
                return Err(ToolError::new(format!(
                    "REDIRECT: it leads to {url}, whose host needs its own approval; fetch that address to ask"
                )));
            }
            _ => {}
        }
    }
    Err(ToolError::new(format!("HTTP_ERROR: it redirects more than {MAX_REDIRECTS} times")))
}

async fn get(url: &Url, policy: &Policy, workspace: &Workspace) -> Result<Response, ToolError> {
    let host = host_of(url)?;
    let found = match &host {
        Host::Address(address) => Ok(vec![SocketAddr::new(*address, 0)]),
        Host::Name(name) => tokio::net::lookup_host((name.as_str(), 0)).await.map(Iterator::collect),
    };
    let is_private = host.is_private() || found.iter().flatten().any(|address| is_private_address(address.ip()));
    let proxy = if is_private { None } else { proxy_for(url, workspace)? };
    let addresses = match found {
        Ok(addresses) => addresses,
        // Behind a proxy, only the proxy may be able to look names up.
        Err(_) if proxy.is_some() => Vec::new(),
        Err(error) => return Err(unreachable(url, &error)),
    };
    let is_barred = |address: &&SocketAddr| !policy.may_connect(&host.to_string(), address.ip(), workspace);
    if let Some(barred) = addresses.iter().find(is_barred) {
        let address = Host::Address(barred.ip());
        return Err(ToolError::new(format!(
            "REFUSED: {host} leads to {address}, which is private or denied; only the user can allow web({address})"
        )));
    }

    // A second look-up could give another answer, so the client is held to the addresses that were judged.
    let client = client_for(url).map_err(|error| unreachable(url, &error))?.redirect(redirect::Policy::none());
    let mut client = client.no_proxy().resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses);
    if let Some(proxy) = proxy {
        client = client.proxy(proxy);
    }
    let request = client.build().map_err(|error| unreachable(url, &error))?.get(url.clone());
    request.header(ACCEPT, WANTED_TYPES).send().await.map_err(|error| unreachable(url, &error))
}

/// The proxy that the session's commands would use.
fn proxy_for(url: &Url, workspace: &Workspace) -> Result<Option<Proxy>, ToolError> {
    let variable = |name: String| {
        let value = |name: &str| workspace.surroundings().variables.get(OsStr::new(name))?.to_str();
        let value = value(&name).or_else(|| value(&name.to_lowercase())).filter(|value| !value.trim().is_empty())?;
        Some((name, value))
    };
    let for_its_scheme = variable(format!("{}_PROXY", url.scheme().to_uppercase()));
    let Some((name, address)) = for_its_scheme.or_else(|| variable("ALL_PROXY".into())) else { return Ok(None) };
    // The address is not quoted, since it may hold a password.
    let proxy = Proxy::all(address).map_err(|_| ToolError::new(format!("UNREACHABLE: {name} names no proxy")))?;
    Ok(Some(proxy.no_proxy(variable("NO_PROXY".into()).and_then(|(_, hosts)| NoProxy::from_string(hosts)))))
}

async fn read(url: Url, mut response: Response) -> Result<Page, ToolError> {
    let mut body = Vec::new();
    while body.len() <= MAX_BODY_BYTES
        && let Some(chunk) = response.chunk().await.map_err(|error| unreachable(&url, &error))?
    {
        body.extend_from_slice(&chunk);
    }
    let is_cut = body.len() > MAX_BODY_BYTES;
    body.truncate(MAX_BODY_BYTES);
    let content_type = header(&response, CONTENT_TYPE).unwrap_or_default().to_lowercase();
    Ok(Page { url, status: response.status(), content_type, body, is_cut })
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

fn host_of(url: &Url) -> Result<Host, ToolError> {
    url.host_str().and_then(Host::parse).ok_or_else(|| ToolError::new(format!("BAD_ARGUMENTS: {url} names no host")))
}

fn unreachable(url: &Url, error: &(dyn Error + 'static)) -> ToolError {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    ToolError::new(format!("UNREACHABLE: {url}: {cause}"))
}

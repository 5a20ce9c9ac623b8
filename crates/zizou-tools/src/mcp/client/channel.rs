//! One connection to a server, from its handshake to its end.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::{ClientHandler, RoleClient};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::catalog::Catalog;
use super::program::Program;
use super::{http, oauth, problem};
use crate::mcp::server::Endpoint;
use crate::{McpServer, Surroundings};

const START_PATIENCE: Duration = Duration::from_secs(60);
const SUBSCRIPTION_PATIENCE: Duration = Duration::from_secs(3);

pub(super) type Service = RunningService<RoleClient, Listener>;

pub(super) struct Channel {
    pub(super) service: Arc<Service>,
    program: Option<Program>,
    /// Ends with the channel.
    subscription: JoinSet<()>,
}

/// Handles a server's notifications.
pub(super) struct Listener(Arc<Catalog>);

/// All that opening a channel takes, and the program that it has started so far.
struct Opening<'a> {
    server: &'a McpServer,
    root: &'a Path,
    surroundings: &'a Surroundings,
    catalog: &'a Arc<Catalog>,
    program: Option<Program>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("zizou", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, context: NotificationContext<RoleClient>) {
        self.0.follow_change(&context.peer).await;
    }
}

impl Channel {
    /// Connects, and fills `catalog`.
    pub(super) async fn open(
        server: &McpServer,
        root: &Path,
        surroundings: &Surroundings,
        catalog: &Arc<Catalog>,
    ) -> Result<Self, String> {
        let mut opening = Opening { server, root, surroundings, catalog, program: None };
        let patience = server.start_timeout.unwrap_or(START_PATIENCE);
        let opened = timeout(patience, opening.open()).await;
        match opened.unwrap_or_else(|_| Err(problem::timed_out(patience, "start_timeout_seconds"))) {
            Ok(channel) => Ok(Self { program: opening.program, ..channel }),
            Err(problem) => Err(with_stderr_tail(problem, opening.program.as_ref()).await),
        }
    }

    pub(super) async fn with_stderr_tail(&self, problem: String) -> String {
        with_stderr_tail(problem, self.program.as_ref()).await
    }

    /// From the 2026-07-28 revision on, a server tells of changes only if it is asked to.
    async fn subscribe(&mut self, catalog: &Arc<Catalog>) {
        let Some(info) = self.service.peer_info() else { return };
        let may_change = info.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
        if !may_change || info.protocol_version.has_initialize() {
            return;
        }
        let listening = self.service.listen(SubscriptionFilter::builder().tools_list_changed().build());
        let Ok(Ok(mut changes)) = timeout(SUBSCRIPTION_PATIENCE, listening).await else { return };
        let catalog = Arc::clone(catalog);
        let peer = self.service.peer().clone();
        self.subscription.spawn(async move {
            while let Ok(Some(_)) = changes.next().await {
                catalog.follow_change(&peer).await;
            }
        });
    }
}

impl Opening<'_> {
    async fn open(&mut self) -> Result<Channel, String> {
        let service = Arc::new(self.agree_on_revision().await?);
        let mut channel = Channel { service, program: None, subscription: JoinSet::new() };
        channel.subscribe(self.catalog).await;
        self.catalog.fill(channel.service.peer()).await.map_err(|error| problem::of_request(&error, self.server))?;
        Ok(channel)
    }

    /// The older handshake goes first, because an older server may crash on the newer one, or ignore it.
    async fn agree_on_revision(&mut self) -> Result<Service, String> {
        let refusal = match self.shake_hands(ClientLifecycleMode::Initialize).await? {
            Ok(service) => return Ok(service),
            Err(refusal) => refusal,
        };
        let has_ended = matches!(refusal, ClientInitializeError::ConnectionClosed(_));
        if has_ended || refusal.is_authorization_required() {
            return Err(problem::of_start(&refusal, self.server));
        }
        let discover = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        self.shake_hands(discover).await?.map_err(|second| {
            let is_more_useful = second.is_authorization_required()
                || matches!(second, ClientInitializeError::NoCompatibleProtocolVersion { .. });
            problem::of_start(if is_more_useful { &second } else { &refusal }, self.server)
        })
    }

    /// The outer error is for a server that could not even be tried.
    async fn shake_hands(
        &mut self,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Result<Service, ClientInitializeError>, String> {
        let listener = Listener(Arc::clone(self.catalog));
        match &self.server.endpoint {
            Endpoint::Command { words, variables } => {
                self.program = None;
                let folder = self.root.join(&self.server.folder);
                let (program, streams) = Program::start(words, variables, &folder, self.surroundings)?;
                self.program = Some(program);
                Ok(listener.serve_with_lifecycle(streams, lifecycle).await)
            }
            Endpoint::Url { url, headers } => {
                let (client, settings) = http::client_and_settings(url, headers)?;
                let Some(login) = oauth::saved_login(self.server).await? else {
                    let transport = StreamableHttpClientTransport::with_client(client, settings);
                    return Ok(listener.serve_with_lifecycle(transport, lifecycle).await);
                };
                let transport = StreamableHttpClientTransport::with_client(AuthClient::new(client, login), settings);
                Ok(listener.serve_with_lifecycle(transport, lifecycle).await)
            }
        }
    }
}

async fn with_stderr_tail(problem: String, program: Option<&Program>) -> String {
    match program {
        Some(program) => problem + &program.stderr_tail().await,
        None => problem,
    }
}

//! The protocol's methods.

use std::collections::HashMap;
use std::fmt::Display;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, Implementation, InitializeRequest, InitializeResponse, ListSessionsRequest,
    ListSessionsResponse, LoadSessionRequest, LoadSessionResponse, McpCapabilities, McpServer as EditorsServer,
    NewSessionRequest, NewSessionResponse, PromptCapabilities, PromptRequest, SessionCapabilities, SessionId,
    SessionInfo, SessionListCapabilities, SetSessionConfigOptionRequest, SetSessionConfigOptionResponse,
    SetSessionModeRequest, SetSessionModeResponse,
};
use agent_client_protocol::{Agent, ConnectTo, Error, on_receive_notification, on_receive_request};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use zizou_agent::host::Host;
use zizou_agent::tools::McpServer;
use zizou_agent::{Settings, saved_sessions};

use crate::conversation::Conversation;
use crate::editor::{Connection, Editor, failure};
use crate::pickers::Pick;

type SettingsFor = dyn Fn(PathBuf) -> BoxFuture<'static, Result<Settings, Error>> + Send + Sync;

pub(crate) struct Server {
    host: Host,
    settings_for: Box<SettingsFor>,
    conversations: Mutex<HashMap<SessionId, Arc<Conversation>>>,
    editor_has_forms: AtomicBool,
}

impl Server {
    pub(crate) fn new<Loading, Problem>(settings_for: impl Fn(PathBuf) -> Loading + Send + Sync + 'static) -> Arc<Self>
    where
        Loading: Future<Output = Result<Settings, Problem>> + Send + 'static,
        Problem: Display,
    {
        let settings_for = move |folder| settings_for(folder).map(|settings| settings.map_err(failure)).boxed();
        Arc::new(Self {
            host: Host::default(),
            settings_for: Box::new(settings_for),
            conversations: Mutex::default(),
            editor_has_forms: AtomicBool::default(),
        })
    }

    /// Handlers run one at a time, so whatever waits is spawned: a turn must not block its own cancellation.
    pub(crate) async fn serve(self: Arc<Self>, transport: impl ConnectTo<Agent> + 'static) -> Result<(), Error> {
        let [for_start, for_new, for_load, for_list, for_prompt, for_mode, for_option, for_cancel] =
            [(); 8].map(|()| Arc::clone(&self));
        let served = Agent
            .v1()
            .name("zizou")
            .on_receive_request(
                async move |request: InitializeRequest, responder, _| {
                    let has_forms = request.client_capabilities.elicitation.is_some_and(|kinds| kinds.supports_form());
                    for_start.editor_has_forms.store(has_forms, Ordering::Relaxed);
                    responder.respond(initialize_response())
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async move |request: NewSessionRequest, responder, connection: Connection| {
                    let (server, editor) = (Arc::clone(&for_new), connection.clone());
                    connection.spawn(async move {
                        let new = match server.open(editor, request.cwd, request.mcp_servers, None).await {
                            Ok(new) => new,
                            Err(error) => return responder.respond_with_error(error),
                        };
                        responder.respond(
                            NewSessionResponse::new(new.id()).modes(new.modes()).config_options(new.options()),
                        )?;
                        new.introduce();
                        Ok(())
                    })
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async move |request: LoadSessionRequest, responder, connection: Connection| {
                    let (server, editor) = (Arc::clone(&for_load), connection.clone());
                    connection.spawn(async move {
                        let opened =
                            server.open(editor, request.cwd, request.mcp_servers, Some(request.session_id)).await;
                        opened.iter().for_each(|loaded| loaded.introduce());
                        responder.respond_with_result(opened.map(|loaded| {
                            LoadSessionResponse::new().modes(loaded.modes()).config_options(loaded.options())
                        }))
                    })
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async move |request: ListSessionsRequest, responder, connection: Connection| {
                    let server = Arc::clone(&for_list);
                    connection.spawn(async move { responder.respond_with_result(server.list(request.cwd).await) })
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async move |request: SetSessionConfigOptionRequest, responder, connection: Connection| {
                    let server = Arc::clone(&for_option);
                    connection.spawn(async move { responder.respond_with_result(server.set_option(request).await) })
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async move |request: PromptRequest, responder, connection: Connection| {
                    let turn = for_prompt.find(&request.session_id).map(|found| found.prompt(&request.prompt));
                    connection.spawn(async move { responder.respond_with_result(async { turn?.await }.await) })
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async move |request: SetSessionModeRequest, responder, _| {
                    responder.respond_with_result(for_mode.set_mode(&request))
                },
                on_receive_request!(),
            )
            .on_receive_notification(
                async move |notification: CancelNotification, _| {
                    for_cancel.find(&notification.session_id).iter().for_each(|found| found.cancel());
                    Ok(())
                },
                on_receive_notification!(),
            )
            .connect_to(transport)
            .await;
        let open = mem::take(&mut *self.conversations.lock());
        for conversation in open.into_values() {
            conversation.end().await;
        }
        served
    }

    async fn open(
        &self,
        connection: Connection,
        folder: PathBuf,
        servers: Vec<EditorsServer>,
        resume: Option<SessionId>,
    ) -> Result<Arc<Conversation>, Error> {
        let folder = real_folder(&folder)?;
        let mut settings = (self.settings_for)(folder.clone()).await?;
        settings.mcp.extend(servers.into_iter().filter_map(mcp_server));
        if let Some(id) = &resume {
            self.close(id).await?;
        }
        let editor = Editor::new(connection, folder, self.editor_has_forms.load(Ordering::Relaxed));
        let conversation = Arc::new(Conversation::open(&self.host, editor, settings, resume).await?);
        self.conversations.lock().insert(conversation.id(), Arc::clone(&conversation));
        Ok(conversation)
    }

    /// Sessions are kept by project. An editor that names none gets those of the folder that it started Zizou in.
    async fn list(&self, folder: Option<PathBuf>) -> Result<ListSessionsResponse, Error> {
        let folder = folder.map_or_else(std::env::current_dir, Ok).map_err(failure)?;
        let real = real_folder(&folder)?;
        let settings = (self.settings_for)(real.clone()).await?;
        let listed = saved_sessions(&real, &settings.state_folder)
            .into_iter()
            .map(|saved| SessionInfo::new(saved.id, &folder).title(saved.title).updated_at(saved.updated.to_string()));
        Ok(ListSessionsResponse::new(listed.collect()))
    }

    fn set_mode(&self, request: &SetSessionModeRequest) -> Result<SetSessionModeResponse, Error> {
        self.find(&request.session_id)?.set_mode(request.mode_id.0.parse().map_err(failure)?);
        Ok(SetSessionModeResponse::new())
    }

    async fn set_option(
        &self,
        request: SetSessionConfigOptionRequest,
    ) -> Result<SetSessionConfigOptionResponse, Error> {
        let conversation = self.find(&request.session_id)?;
        let value = request.value.as_value_id().ok_or_else(|| failure("each option takes one of its listed values"))?;
        conversation.pick(Pick::parse(&request.config_id.0, &value.0).map_err(failure)?).await?;
        Ok(SetSessionConfigOptionResponse::new(conversation.options()))
    }

    /// An open session holds its file, so it is closed before it is loaded again.
    async fn close(&self, id: &SessionId) -> Result<(), Error> {
        if self.find(id).is_ok_and(|open| open.is_busy()) {
            return Err(failure(format!("session {id} is in the middle of a turn; cancel that first")));
        }
        let open = self.conversations.lock().remove(id);
        if let Some(conversation) = open {
            conversation.end().await;
        }
        Ok(())
    }

    fn find(&self, id: &SessionId) -> Result<Arc<Conversation>, Error> {
        self.conversations.lock().get(id).cloned().ok_or_else(|| failure(format!("no session {id} is open")))
    }
}

fn real_folder(folder: &Path) -> Result<PathBuf, Error> {
    folder.canonicalize().map_err(|error| failure(format!("{}: {error}", folder.display())))
}

fn initialize_response() -> InitializeResponse {
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().embedded_context(true).image(true))
        .session_capabilities(SessionCapabilities::new().list(SessionListCapabilities::new()))
        .mcp_capabilities(McpCapabilities::new().http(true));
    InitializeResponse::new(agent_client_protocol::schema::ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("zizou", env!("CARGO_PKG_VERSION")))
}

fn mcp_server(server: EditorsServer) -> Option<McpServer> {
    match server {
        EditorsServer::Stdio(program) => {
            let words = [program.command.to_string_lossy().into_owned()].into_iter().chain(program.args).collect();
            let variables = program.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Some(McpServer::command(program.name, words, variables))
        }
        EditorsServer::Http(site) => {
            let headers = site.headers.into_iter().map(|header| (header.name, header.value)).collect();
            Some(McpServer::url(site.name, site.url, headers))
        }
        _ => None,
    }
}

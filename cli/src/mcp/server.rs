//! Speaks MCP on standard input and output, for one agent session.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hansard_archive::{Claim, RECALL_MARK, mask};
use hansard_config::Paths;
use hansard_harnesses::mcp::{NAME, Told};
use jiff::Timestamp;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use super::Caller;
use super::desk::Desk;
use super::host::{self, Reply};
use super::tools::{self, Call};
use crate::output::{plain, plain_lines, shortened};
use crate::upkeep::{is_inside_a_run, with_repairs};

/// How long a host that did not answer is left alone.
const AFTER_SILENCE: Duration = Duration::from_mins(1);

#[derive(Clone)]
struct Server {
    paths: Paths,
    started: Timestamp,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    desk: Desk,
    /// How many calls the desk has answered.
    calls: u64,
    host_was_silent: Option<Instant>,
}

pub fn serve(paths: &Paths) -> anyhow::Result<()> {
    let server = Server { paths: paths.clone(), started: Timestamp::now(), state: Arc::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let ended = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            // Agents start a server just to see that they can.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            running => Ok(running?.waiting().await.map(drop)?),
        }
    });
    // Otherwise it would wait for a read of standard input.
    runtime.shutdown_background();
    ended
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(NAME, env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            [tools::all(), if is_inside_a_run(&self.paths) { tools::of_runs() } else { Vec::new() }].concat(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // The model can put right an error that it sees, which an error of the protocol is not.
        let call =
            serde_json::from_value(json!({ "name": request.name, "arguments": request.arguments.unwrap_or_default() }));
        let (server, caller) = (self.clone(), self.caller(&context));
        let work =
            tokio::task::spawn_blocking(move || server.answer(&call.map_err(|error| error.to_string())?, &caller));
        let reply = work.await.unwrap_or_else(|error| Err(error.to_string()));
        let result = match reply {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => {
                let error = shortened(&plain_lines(&mask(&error)), 1000);
                CallToolResult::error(vec![ContentBlock::text(format!("{RECALL_MARK} Error: {error}"))])
            }
        };
        Ok(result.into())
    }
}

impl Server {
    fn answer(&self, call: &Call, caller: &Caller) -> Reply {
        let mut state = self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        // A write is made here, as one that the host might or might not have made could not be tried again.
        if call.suits_host() && state.host_was_silent.is_none_or(|then| then.elapsed() > AFTER_SILENCE) {
            match host::ask(call, caller, &self.paths) {
                Ok(reply) => return reply,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                    state.host_was_silent = Some(Instant::now());
                }
                Err(_) => {}
            }
        }
        state.calls += 1;
        self.close_desk_after(state.calls);
        let desk = RefCell::new(&mut state.desk);
        let answer = || desk.borrow_mut().answer(call, caller, &self.paths);
        with_repairs(&self.paths, answer(), answer).map_err(|error| format!("{error:#}"))
    }

    /// An open desk holds on to files that `forget` may have deleted.
    fn close_desk_after(&self, call: u64) {
        let state = Arc::clone(&self.state);
        tokio::spawn(async move {
            tokio::time::sleep(host::IDLE_CLOSE).await;
            state
                .try_lock()
                .ok()
                .filter(|state| state.calls == call)
                .into_iter()
                .for_each(|mut state| state.desk = Desk::default());
        });
    }

    fn caller(&self, context: &RequestContext<RoleServer>) -> Caller {
        let client = context.client_info().map_or("an agent".to_owned(), |client| client.name);
        let known = hansard_harnesses::all().iter().find_map(|harness| {
            let calls = harness.mcp_servers()?.calls.filter(|calls| client.starts_with(calls.client))?;
            Some((harness.name(), calls.session))
        });
        let claim = known.and_then(|(_, told)| match told {
            Told::InMeta(name) => Some(Claim { native_id: context.meta.get(name)?.as_str()?.to_owned(), as_of: None }),
            Told::InVariable(name) => Some(Claim { native_id: std::env::var(name).ok()?, as_of: Some(self.started) }),
        });
        let agent = known.map_or_else(|| shortened(&plain(&client), 40), |(source, _)| source.to_owned());
        Caller { agent, claim, folder: std::env::current_dir().unwrap_or_default() }
    }
}

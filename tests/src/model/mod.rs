//! A model on loopback that gives the answers a test has lined up, so that the real agents run with no account.

mod answer;
mod anthropic;
mod gemini;
mod http;
mod openai;
mod setup;
mod turn;

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

pub use self::answer::Answer;
pub use self::http::Request;
pub use self::turn::Turn;
use crate::records::Tokens;

/// Speaks the Anthropic Messages, OpenAI Responses and Gemini APIs, all streaming, until it is dropped.
pub struct ScriptedModel {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

enum Dialect {
    Anthropic,
    OpenAi,
    Gemini,
}

type Responder = dyn Fn(&Turn) -> Answer + Send + Sync;

#[derive(Default)]
struct State {
    responder: Option<Arc<Responder>>,
    script: VecDeque<Answer>,
    requests: Vec<Request>,
    served: Tokens,
    stopped: bool,
}

impl ScriptedModel {
    pub fn start() -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback is up");
        let address = listener.local_addr().expect("a listener has an address");
        let state = Arc::default();
        let shared = Arc::clone(&state);
        thread::spawn(move || accept(&listener, &shared));
        Self { address, state }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The variables that make a program send here whatever it would have sent to other hosts. Such requests are
    /// recorded and refused.
    pub fn proxy_variables(&self) -> [(&'static str, String); 3] {
        [("HTTP_PROXY", self.url()), ("HTTPS_PROXY", self.url()), ("NO_PROXY", "127.0.0.1,localhost".to_owned())]
    }

    /// Lines up answers for the next requests. A request that finds none, and no responder, is refused.
    pub fn script(&self, answers: impl IntoIterator<Item = Answer>) {
        lock(&self.state).script.extend(answers);
    }

    /// Answers the requests of Claude Code and Codex when nothing is lined up, except those for titles and the like.
    ///
    /// It may block, which holds up only that request.
    pub fn respond(&self, responder: impl Fn(&Turn) -> Answer + Send + Sync + 'static) {
        lock(&self.state).responder = Some(Arc::new(responder));
    }

    /// The requests received since the last call, oldest first.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut lock(&self.state).requests)
    }

    /// The usage of every answer given so far.
    pub fn served(&self) -> Tokens {
        lock(&self.state).served
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        lock(&self.state).stopped = true;
        // Wakes the thread that waits for a connection.
        drop(TcpStream::connect(self.address));
    }
}

fn accept(listener: &TcpListener, state: &Arc<Mutex<State>>) {
    for stream in listener.incoming().flatten().take_while(|_| !lock(state).stopped) {
        let state = Arc::clone(state);
        // Agents open connections ahead of need and may never use them, so each has a thread and may fail.
        thread::spawn(move || serve(&stream, &state));
    }
}

fn serve(stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let request = http::read_request(stream)?;
    lock(state).requests.push(request.clone());
    let dialect = match (request.method.as_str(), request.target.as_str()) {
        ("POST", "/v1/messages") => Dialect::Anthropic,
        ("POST", "/v1/responses") => Dialect::OpenAi,
        ("POST", target) if target.starts_with("/v1beta/") && target.ends_with(":streamGenerateContent") => {
            Dialect::Gemini
        }
        _ => return http::refuse(stream, "the scripted model does not serve this"),
    };
    let Some(mut answer) = answer_to(&request, state) else {
        return http::refuse(stream, "the script has no more answers");
    };
    if let Some(status) = answer.failure {
        return http::fail(stream, status);
    }
    if let Dialect::Gemini = dialect {
        // This API has no price of its own for writing to the cache.
        answer.usage.input += std::mem::take(&mut answer.usage.cache_write);
    }
    lock(state).served += answer.usage;
    // Hansard counts an answer once by its id, so ids must differ between models too.
    let id = format!("{:032x}", fastrand::u128(..));
    let events = match dialect {
        Dialect::Anthropic => anthropic::events(&answer, &id, anthropic::shell_tool(&request.body)),
        Dialect::OpenAi => openai::events(&answer, &id),
        Dialect::Gemini => gemini::events(&answer, &id),
    };
    http::send_events(stream, &events)
}

fn answer_to(request: &Request, state: &Mutex<State>) -> Option<Answer> {
    let mut state = lock(state);
    if let Some(answer) = state.script.pop_front() {
        return Some(answer);
    }
    let responder = state.responder.clone()?;
    drop(state);
    let turn = Turn::read(&request.body);
    Some(turn.aside().map_or_else(|| responder(&turn), Answer::say))
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("no thread panics with the model's state")
}

//! A cloud service on loopback.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::services::{Conversation, Service};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    query: String,
    /// The lines after the first.
    pub headers: Vec<String>,
    pub at: Instant,
}

impl Request {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.headers.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }
}

pub struct Response {
    status: u16,
    header: String,
    body: String,
    delay: Duration,
}

impl Response {
    pub fn new(status: u16, body: impl Into<String>) -> Response {
        Response { status, header: String::new(), body: body.into(), delay: Duration::ZERO }
    }

    /// Spread over lines, as Google's are.
    pub fn json(value: Value) -> Response {
        Response::new(200, format!("{value:#}"))
    }

    pub fn with(self, name: &str, value: &str) -> Response {
        Response { header: format!("{name}: {value}\r\n"), ..self }
    }

    pub fn after(self, delay: Duration) -> Response {
        Response { delay, ..self }
    }
}

type Interference = Box<dyn FnMut(&Request) -> Option<Response> + Send>;

pub struct State {
    pub key: String,
    /// Oldest first.
    pub conversations: Vec<Conversation>,
    pub requests: Vec<Request>,
    interference: Interference,
    stopped: bool,
}

pub struct Server {
    pub service: Service,
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(service: Service, key: &str, conversations: Vec<Conversation>) -> Server {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (key, interference) = (key.to_owned(), Box::new(|_: &Request| None));
        let state =
            Arc::new(Mutex::new(State { key, conversations, requests: Vec::new(), interference, stopped: false }));
        let (address, shared) = (listener.local_addr().unwrap(), Arc::clone(&state));
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.lock().unwrap().stopped) {
                let state = Arc::clone(&shared);
                thread::spawn(move || serve(service, stream, &state));
            }
        });
        Server { service, address, state }
    }

    pub fn url(&self) -> String {
        format!("http://{}/base", self.address)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Wherever this gives a response, it takes the place of the right one.
    pub fn interfere(&self, interference: impl FnMut(&Request) -> Option<Response> + Send + 'static) {
        self.state().interference = Box::new(interference);
    }

    /// The conversations that were asked about since the last call.
    pub fn take_fetched(&self) -> Vec<String> {
        let mut state = self.state();
        let requests = std::mem::take(&mut state.requests);
        let ids = state.conversations.iter().map(|conversation| conversation.id.clone());
        ids.filter(|id| requests.iter().any(|request| request.path.contains(id))).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Ok(mut state) = self.state.lock() {
            state.stopped = true;
        }
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(service: Service, mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    // Anything but a GET under the base address is left unanswered.
    let Some((target, _)) = first.strip_prefix("GET /base/").and_then(|rest| rest.split_once(' ')) else {
        return Ok(());
    };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let request = Request { path: path.into(), query: query.into(), headers: lines.collect(), at: Instant::now() };
    let Response { status, header, body, delay } = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        match (state.interference)(&request) {
            Some(response) => response,
            None if service.accepts(&request, &state.key) => service.answer(&request, &state.conversations),
            None => Response::new(401, echo(&request, "unauthorized")),
        }
    };
    thread::sleep(delay);
    write!(stream, "HTTP/1.1 {status} X\r\n{header}content-length: {}\r\nconnection: close\r\n\r\n{body}", body.len())
}

/// An error that repeats the request's headers, and so its key.
pub fn echo(request: &Request, code: &str) -> String {
    json!({"error": {"code": code, "message": request.headers.join(" ")}}).to_string()
}

//! A service on loopback, with one answer for each path.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

#[derive(Default)]
struct State {
    /// By the end of the path.
    answers: HashMap<&'static str, (u16, Value)>,
    requests: Vec<String>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Server {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let server = Server { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = Arc::clone(&server.state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                thread::spawn(move || serve(stream, &state));
            }
        });
        server
    }

    /// An error repeats the request, and so its token. A redirect leads to `/elsewhere`.
    pub fn answer(&self, path: &'static str, status: u16, body: Value) {
        self.state.lock().unwrap().answers.insert(path, (status, body));
    }

    /// The whole text of each since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
    let request = format!("{}\n\n{}", head.join("\n"), io::read_to_string(reader.take(length))?);
    let mut state = state.lock().unwrap();
    let (status, body) = match state.answers.iter().find(|(end, _)| path.ends_with(*end)) {
        Some((_, (200, body))) => (200, body.to_string()),
        other => (other.map_or(404, |(_, (status, _))| *status), request.clone()),
    };
    state.requests.push(request);
    let headers = format!("location: /elsewhere\r\ncontent-length: {}\r\nconnection: close", body.len());
    write!(stream, "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\n{headers}\r\n\r\n{body}")
}

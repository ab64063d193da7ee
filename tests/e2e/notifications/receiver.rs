//! A webhook on loopback.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

/// Of no known shape, so that masking cannot be what hides it.
pub const SECRET: &str = "pewterlanterngooseberry";
/// In place of a status: the connection stays open with no answer.
pub const SILENCE: u16 = 0;

#[derive(Default)]
struct State {
    statuses: VecDeque<u16>,
    posts: Vec<Value>,
}

pub struct Receiver {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Receiver {
    pub fn start() -> Receiver {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let receiver = Receiver { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = Arc::clone(&receiver.state);
        thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let head: Vec<_> =
                    reader.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
                assert_eq!(head[0], format!("POST /hook?token={SECRET} HTTP/1.1"));
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
                let mut state = state.lock().unwrap();
                state.posts.push(serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap());
                match state.statuses.pop_front().unwrap_or(200) {
                    SILENCE => unanswered.push(stream),
                    status => _ = write!(stream, "HTTP/1.1 {status} So\r\nconnection: close\r\n\r\n{SECRET}"),
                }
            }
        });
        receiver
    }

    pub fn url(&self) -> String {
        format!("http://{}/hook?token={SECRET}", self.address)
    }

    /// After these it answers 200 again.
    pub fn answer(&self, statuses: &[u16]) {
        self.state.lock().unwrap().statuses.extend(statuses);
    }

    pub fn posts(&self) -> Vec<Value> {
        self.state.lock().unwrap().posts.clone()
    }
}

//! As much HTTP as the agents need: one request on each connection, with its length stated.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

/// A request that the model received.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// A path without its query. A client that takes us for its proxy names another host here.
    pub target: String,
    pub body: String,
}

pub fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut head = Vec::new();
    for line in reader.by_ref().lines() {
        match line? {
            line if line.is_empty() => break,
            line => head.push(line),
        }
    }

    let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split([' ', '?']).map(str::to_owned);
    let (method, target) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
    let length = head
        .iter()
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.eq_ignore_ascii_case("content-length"))
        .map_or(Ok(0), |(_, value)| value.trim().parse().map_err(io::Error::other))?;
    let body = io::read_to_string(reader.take(length))?;
    Ok(Request { method, target, body })
}

/// Sends server-sent events, each named after its `type` if it has one.
pub fn send_events(stream: &TcpStream, events: &[Value]) -> io::Result<()> {
    let framed = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    send(stream, "200 OK", "text/event-stream", "", &events.iter().map(framed).collect::<String>())
}

/// Refuses with a status that no client retries.
pub fn refuse(stream: &TcpStream, reason: &str) -> io::Result<()> {
    send(stream, "400 Bad Request", "text/plain", "", reason)
}

/// Fails in a way that both Claude Code and Codex understand. A 429 says that a plan's limit is spent for an hour.
pub fn fail(stream: &TcpStream, status: u16) -> io::Result<()> {
    let mut headers = "x-should-retry: false\r\n".to_owned();
    let mut error = json!({ "type": "api_error", "message": format!("Scripted failure {status}") });
    if status == 429 {
        let reset = jiff::Timestamp::now().as_second() + 3600;
        (error["type"], error["resets_at"]) = (json!("usage_limit_reached"), json!(reset));
        for limit in ["status: rejected", "representative-claim: five_hour", &format!("reset: {reset}")] {
            headers += &format!("anthropic-ratelimit-unified-{limit}\r\n");
        }
    }
    let body = json!({ "type": "error", "error": error }).to_string();
    send(stream, &format!("{status} Failed"), "application/json", &headers, &body)
}

fn send(mut stream: &TcpStream, status: &str, kind: &str, headers: &str, body: &str) -> io::Result<()> {
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\n{headers}content-type: {kind}\r\ncontent-length: {length}\r\nconnection: close");
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())
}

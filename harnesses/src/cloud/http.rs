//! Requests that carry a key to one address, and let it out nowhere else.

use std::collections::HashMap;
use std::io::Read;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::blocking::{Request, Response};
use reqwest::header::{CONTENT_TYPE, DATE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{StatusCode, Url, redirect};
use serde::Deserialize;

use crate::json::{Field, Object};

/// For the start of an answer, and for each later piece. Timers stand still while the machine sleeps.
const LONGEST_SILENCE: Duration = Duration::from_mins(1);
pub const MOST_BYTES: usize = 256 << 20;
const MOST_ERROR_BYTES: u64 = 64 << 10;
const LONGEST_ERROR_CODE: usize = 40;

/// None of these quotes an answer, which could repeat the key in any spelling.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the key was refused ({0})")]
    Unauthorized(String),
    #[error("access was refused ({0})")]
    Forbidden(String),
    /// With the wait that the service asks for.
    #[error("too many requests")]
    RateLimited(Option<Duration>),
    #[error("not found (HTTP 404)")]
    NotFound,
    #[error("the service answered {0}")]
    Status(String),
    /// A status from 500 up.
    #[error("the service answered {0}")]
    Outage(String),
    #[error("the service lists it as finished but does not give its messages (HTTP 404)")]
    Withheld,
    #[error("the service cannot be reached: {0}")]
    Unreachable(String),
    #[error("no progress for {} seconds", LONGEST_SILENCE.as_secs())]
    Silent,
    #[error("the answer is larger than {} MiB", MOST_BYTES >> 20)]
    TooLarge,
    #[error("the answer is not of the expected form")]
    Malformed,
    #[error("the service's pages do not come to an end")]
    EndlessPages,
    #[error("{0}")]
    Login(&'static str),
}

pub struct Http {
    client: reqwest::blocking::Client,
    base: Url,
    key: String,
    /// The answers so far, by address, while [`Http::resuming`] has work under way.
    kept: Mutex<Option<HashMap<Url, String>>>,
}

/// Checks an address that a key may be sent to.
pub fn base_url(text: &str) -> Result<Url, Error> {
    let url =
        Url::parse(text.trim()).map_err(|_| Error::Login("the address must be a URL that starts with https://"))?;
    if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback(&url)) {
        return Err(Error::Login("the address must start with https://, or with http:// on this machine"));
    }
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err(Error::Login("the address must hold no user, password, query or fragment"));
    }
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// For requests that carry a secret to one address, and so follow no redirect.
pub fn client_for(url: &Url) -> reqwest::blocking::ClientBuilder {
    // It fails only when an earlier client has done it.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far sooner")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::blocking::Client::builder()
        .user_agent(concat!("hansard/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none());
    // Without TLS a proxy would see the secret, and a machine needs no root certificates.
    if url.scheme() == "http" { builder.no_proxy().tls_certs_only([]) } else { builder }
}

impl Http {
    pub fn new(base: &str, key: &str, headers: Vec<(&'static str, String)>) -> Result<Http, Error> {
        let base = base_url(base)?;
        let header = |(name, value): (_, String)| {
            let mut value = HeaderValue::try_from(value).map_err(|_| Error::Login("the key is not plain text"))?;
            value.set_sensitive(true);
            Ok((HeaderName::from_static(name), value))
        };
        let builder = client_for(&base)
            .default_headers(headers.into_iter().map(header).collect::<Result<_, Error>>()?)
            .timeout(LONGEST_SILENCE);
        Ok(Http { client: builder.build().map_err(unreachable)?, base, key: key.to_owned(), kept: Mutex::default() })
    }

    /// Does `work`. If a rate limit stops it, its next try asks only for the answers that it has not had.
    pub fn resuming<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        self.kept().get_or_insert_default();
        let result = work();
        if !matches!(result, Err(Error::RateLimited(_))) {
            *self.kept() = None;
        }
        result
    }

    pub fn answers_kept(&self) -> usize {
        self.kept().as_ref().map_or(0, HashMap::len)
    }

    fn kept(&self) -> MutexGuard<'_, Option<HashMap<Url, String>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The body of a successful answer, with the key taken out.
    pub fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<String, Error> {
        let request = self.client.get(self.url(path)).query(query).build().map_err(unreachable)?;
        let url = request.url().clone();
        if let Some(body) = self.kept().as_ref().and_then(|kept| kept.get(&url)) {
            return Ok(body.clone());
        }
        let body = self.send(request)?;
        if let Some(kept) = self.kept().as_mut() {
            kept.insert(url, body.clone());
        }
        Ok(body)
    }

    /// As [`Http::get`], within a time limit, and as a POST if there is a body.
    pub fn ask(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<serde_json::Value>,
        limit: Duration,
    ) -> Result<String, Error> {
        let request = match body {
            Some(body) => {
                self.client.post(self.url(path)).header(CONTENT_TYPE, "application/json").body(body.to_string())
            }
            None => self.client.get(self.url(path)),
        };
        self.send(request.query(query).timeout(limit).build().map_err(unreachable)?)
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP address has a path").pop_if_empty().extend(path);
        url
    }

    fn send(&self, request: Request) -> Result<String, Error> {
        let response = self.client.execute(request).map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(self.refusal(response));
        }
        self.read(response, MOST_BYTES as u64 + 1)
    }

    fn read(&self, response: Response, most: u64) -> Result<String, Error> {
        let mut body = Vec::new();
        response.take(most).read_to_end(&mut body).map_err(|error| match error.downcast() {
            Ok(error) => unreachable(error),
            Err(error) => Error::Unreachable(error.to_string()),
        })?;
        if body.len() > MOST_BYTES {
            return Err(Error::TooLarge);
        }
        Ok(String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').replace(&self.key, "[key]"))
    }

    fn refusal(&self, response: Response) -> Error {
        let (status, wait) = (response.status(), retry_after(response.headers(), Timestamp::now()));
        // GitHub also limits with 403.
        let may_limit = matches!(status, StatusCode::FORBIDDEN | StatusCode::SERVICE_UNAVAILABLE);
        if status == StatusCode::TOO_MANY_REQUESTS || may_limit && wait.is_some() {
            return Error::RateLimited(wait);
        }
        let body = self.read(response, MOST_ERROR_BYTES).unwrap_or_default();
        let mut what = format!("HTTP {}", status.as_u16());
        what.extend(error_code(&body).filter(|code| !self.key.contains(code)).map(|code| format!(", {code}")));
        match status {
            StatusCode::UNAUTHORIZED => Error::Unauthorized(what),
            // Google's way to say 401.
            StatusCode::BAD_REQUEST if body.contains("API_KEY_INVALID") => Error::Unauthorized(what),
            StatusCode::FORBIDDEN => Error::Forbidden(what),
            StatusCode::NOT_FOUND => Error::NotFound,
            _ if status.is_redirection() => Error::Status(format!("{what}, and a key follows no redirect")),
            _ if status.is_server_error() => Error::Outage(what),
            _ => Error::Status(what),
        }
    }
}

fn unreachable(error: reqwest::Error) -> Error {
    if error.is_timeout() {
        return Error::Silent;
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    Error::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
}

/// A word such as `plan_required`.
fn error_code(body: &str) -> Option<String> {
    #[derive(Default, Deserialize)]
    #[serde(default, bound(deserialize = "'de: 'a"))]
    struct Problem<'a> {
        error: Option<Box<Object<'a, Problem<'a>>>>,
        code: Field<'a>,
        status: Field<'a>,
    }
    let problem = serde_json::from_str::<Problem>(body).ok()?.error?.object()?;
    let is_word = |code: &String| code.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    problem.code.string().or(problem.status.string()).filter(|code| code.len() <= LONGEST_ERROR_CODE).filter(is_word)
}

/// A date is measured from the server's own time where it gives that, since the two clocks may differ.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let date = |text| jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text).ok();
    let wait = text(RETRY_AFTER)?;
    if let Ok(seconds) = wait.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    Some(date(wait)?.duration_since(text(DATE).and_then(date).unwrap_or(now)).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
        let wait = |headers: &[(HeaderName, &str)]| {
            let headers = headers.iter().map(|(name, value)| (name.clone(), value.parse().unwrap())).collect();
            retry_after(&headers, "2026-09-21T14:00:00Z".parse().unwrap()).map(|wait| wait.as_secs())
        };
        let later = (RETRY_AFTER, "Mon, 21 Sep 2026 14:05:00 GMT");
        assert_eq!(wait(&[(RETRY_AFTER, "120")]), Some(120));
        assert_eq!(wait(std::slice::from_ref(&later)), Some(300));
        assert_eq!(wait(&[later, (DATE, "Mon, 21 Sep 2026 14:04:00 GMT")]), Some(60));
        assert_eq!(wait(&[(RETRY_AFTER, "Mon, 21 Sep 2026 13:00:00 GMT")]), Some(0));
        for nonsense in ["soon", "-5", "NaN", "1e99"] {
            assert_eq!(wait(&[(RETRY_AFTER, nonsense)]), None);
        }
    }

    #[test]
    fn a_key_goes_only_over_https_or_to_this_machine() {
        for good in ["https://api.example/v1", "http://127.0.0.1:80", "http://localhost:9/x", "http://[::1]:9"] {
            assert!(base_url(good).is_ok(), "{good}");
        }
        let bad = ["http://api.example", "http://localhost.example", "http://localhost@api.example", "ftp://localhost"];
        for bad in bad.into_iter().chain(["https://me:secret@api.example", "https://api.example/?key=1", "api.example"])
        {
            assert!(base_url(bad).is_err(), "{bad}");
        }
    }
}

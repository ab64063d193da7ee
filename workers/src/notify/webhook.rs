//! Posts a notice as JSON, which Slack, Discord and the receivers modelled on them also understand.

use std::time::Duration;

use hansard_config::{Paths, Secret, Webhook};
use hansard_harnesses::cloud::base_url;
use hansard_queue::{Fate, NoticeKind};
use reqwest::blocking::Client;
use reqwest::header::CONTENT_TYPE;
use reqwest::{StatusCode, Url};
use serde_json::{Value, json};

use super::{Miss, Text, without_markup};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const TIME_LIMIT: Duration = Duration::from_secs(20);
const MARKDOWN: &str = r"\*_~`|<>[]#";

#[derive(Debug, thiserror::Error)]
#[error("a webhook is one URL that starts with https://, or with http:// on this machine")]
pub struct BadAddress;

/// Checks an address that a person gave.
pub fn webhook_at(text: &str) -> Result<Webhook, BadAddress> {
    let webhook = Webhook { url: Secret::new(text).ok_or(BadAddress)? };
    address(&webhook).map(|_| webhook)
}

fn address(webhook: &Webhook) -> Result<Url, BadAddress> {
    let url = Url::parse(webhook.url.reveal()).map_err(|_| BadAddress)?;
    base_url(&url.origin().ascii_serialization()).map(|_| url).map_err(|_| BadAddress)
}

pub(super) fn post(kind: NoticeKind, text: &Text, paths: &Paths) -> Result<(), Miss> {
    let webhook = Webhook::load(paths).map_err(|error| Miss(Fate::Retrying, error.to_string()))?;
    let webhook = webhook.ok_or_else(|| Miss(Fate::Unavailable, "the webhook was removed".into()))?;
    let url = address(&webhook).map_err(|error| Miss(Fate::Retrying, error.to_string()))?;
    let request = client(&url).map_err(|error| miss(error, &url))?.post(url.clone());
    let answer = request.header(CONTENT_TYPE, "application/json").body(message(kind, text).to_string()).send();
    let status = answer.map_err(|error| miss(error, &url))?.status();
    let may_pass =
        status.is_server_error() || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    match status.is_success() {
        true => Ok(()),
        false => Err(Miss(if may_pass { Fate::Retrying } else { Fate::Failed }, format!("it answered HTTP {status}"))),
    }
}

fn client(url: &Url) -> reqwest::Result<Client> {
    hansard_harnesses::cloud::client_for(url).connect_timeout(CONNECT_LIMIT).timeout(TIME_LIMIT).build()
}

fn miss(error: reqwest::Error, url: &Url) -> Miss {
    let never_left = error.is_connect() || error.is_builder();
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    // A certificate error names the host, which at some services is the secret.
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    let cause = cause.replace(url.host_str().unwrap_or(url.as_str()), "[host]");
    match never_left {
        true => Miss(Fate::Retrying, format!("it cannot be reached: {cause}")),
        false => Miss(Fate::Unconfirmed, format!("it gave no answer: {cause}")),
    }
}

fn message(kind: NoticeKind, Text { title, body }: &Text) -> Value {
    // Not every receiver can be told to ignore mentions, so a space of no width breaks them up.
    let chat = format!("{title}\n{body}").replace('@', "@\u{200b}");
    let without_markdown: String =
        chat.chars().flat_map(|c| MARKDOWN.contains(c).then_some('\\').into_iter().chain([c])).collect();
    json!({
        "kind": kind,
        "title": title,
        "body": body,
        "text": without_markup(&chat),
        "mrkdwn": false,
        "content": without_markdown,
        "allowed_mentions": {"parse": []},
    })
}

//! POST /webhook. A genuine call only makes capx fetch now: its body is never parsed or kept.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use futures::StreamExt;
use ring::hmac;
use subtle::ConstantTimeEq;
use tokio::sync::Notify;

/// The most that GitHub sends.
const MOST_BYTES: usize = 25 << 20;
const BODY_DEADLINE: Duration = Duration::from_secs(30);

type Answer = (StatusCode, &'static str);

struct Webhook {
    secret_file: PathBuf,
    poke: Arc<Notify>,
}

pub fn route(secret_file: PathBuf, poke: Arc<Notify>) -> Router {
    Router::new().route("/webhook", post(receive)).with_state(Arc::new(Webhook { secret_file, poke }))
}

async fn receive(State(webhook): State<Arc<Webhook>>, headers: HeaderMap, body: Body) -> Result<Answer, Answer> {
    let secret = tokio::fs::read(&webhook.secret_file).await.unwrap_or_default();
    let secret = secret.trim_ascii();
    if secret.is_empty() {
        tracing::warn!("the webhook is off: {} is missing, unreadable or empty", webhook.secret_file.display());
        return Err((StatusCode::NOT_FOUND, ""));
    }
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
    let signature = tokio::time::timeout(BODY_DEADLINE, sign(&key, body)).await;
    let signature = signature.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body came too slowly\n"))??;
    if !is_genuine(&headers, &key, secret, &signature) {
        return Err((StatusCode::UNAUTHORIZED, "the signature or token does not match the secret\n"));
    }
    webhook.poke.notify_one();
    Ok((StatusCode::ACCEPTED, "fetching\n"))
}

async fn sign(key: &hmac::Key, body: Body) -> Result<hmac::Tag, Answer> {
    let (mut context, mut chunks, mut length) = (hmac::Context::with_key(key), body.into_data_stream(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| (StatusCode::BAD_REQUEST, "the body broke off\n"))?;
        length += chunk.len();
        if length > MOST_BYTES {
            return Err((StatusCode::PAYLOAD_TOO_LARGE, "the body is over 25 MiB\n"));
        }
        context.update(&chunk);
    }
    Ok(context.sign())
}

fn is_genuine(headers: &HeaderMap, key: &hmac::Key, secret: &[u8], signature: &hmac::Tag) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.as_bytes());
    let github = header("x-hub-signature-256").and_then(|value| value.strip_prefix(b"sha256="));
    if let Some(claimed) = github.or(header("x-gitea-signature")) {
        return hex::decode(claimed).is_ok_and(|claimed| claimed.ct_eq(signature.as_ref()).into());
    }
    // GitLab sends the secret itself. Comparing signatures of the two hides its length as well.
    header("x-gitlab-token").is_some_and(|token| hmac::verify(key, token, hmac::sign(key, secret).as_ref()).is_ok())
}

//! The HTTP endpoints.

mod server;
mod webhook;

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::sync::Notify;

use crate::metrics::Metrics;
use crate::publish::{self, ArtifactStore};
pub use server::serve;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes(
    metrics: Arc<Metrics>,
    webhook_secret: Option<PathBuf>,
    poke: Arc<Notify>,
    store: Option<ArtifactStore>,
) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape))
        .with_state(metrics)
        .merge(webhook_secret.map(|secret| webhook::route(secret, poke)).unwrap_or_default())
        .merge(store.map(artifacts).unwrap_or_default())
}

fn artifacts(artifacts: ArtifactStore) -> Router {
    Router::new().route(&format!("/{}/{{file}}", publish::DIRECTORY), get(archive)).with_state(artifacts)
}

async fn archive(
    State(artifacts): State<ArtifactStore>,
    Path(file): Path<String>,
) -> Result<impl IntoResponse, StatusCode> {
    let bytes = tokio::fs::read(artifacts.path(&file).ok_or(StatusCode::NOT_FOUND)?).await;
    Ok(([(header::CONTENT_TYPE, "application/gzip")], bytes.map_err(|_| StatusCode::NOT_FOUND)?))
}

async fn ready(State(metrics): State<Arc<Metrics>>) -> impl IntoResponse {
    match metrics.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "waiting for the API server, the CRDs or rights; see the log\n"),
    }
}

async fn scrape(State(metrics): State<Arc<Metrics>>) -> impl IntoResponse {
    let text = metrics.encode().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
    text.map(|text| ([(header::CONTENT_TYPE, OPEN_METRICS)], text))
}

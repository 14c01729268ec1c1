//! Accepting connections, so that idle ones can use up neither the port nor the process's files.

use std::collections::VecDeque;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// How long a connection may take over a request's head, or stay idle between requests.
const IDLE: Duration = Duration::from_secs(10);
/// Far below any limit on open files. Past it the oldest connection is closed, so a probe always gets in.
const MOST_CONNECTIONS: usize = 128;

/// Never ends.
pub async fn serve(mut listener: TcpListener, routes: Router) {
    let mut open: VecDeque<JoinHandle<_>> = VecDeque::new();
    loop {
        // This one waits out errors.
        let (stream, _) = axum::serve::Listener::accept(&mut listener).await;
        open.retain(|connection| !connection.is_finished());
        if open.len() >= MOST_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
            _ = oldest.await;
        }
        let mut settings = http1::Builder::new();
        settings.timer(TokioTimer::new()).header_read_timeout(IDLE);
        let service = TowerToHyperService::new(routes.clone());
        open.push_back(tokio::spawn(settings.serve_connection(TokioIo::new(stream), service)));
    }
}

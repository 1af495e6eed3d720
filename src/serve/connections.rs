//! Accepts connections. `axum::serve` would let a slow client hold one for ever.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

/// For one request and its answer. Forges wait about this long themselves.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Each may hold a whole body in memory.
const MAX_CONNECTIONS: usize = 128;

pub async fn accept(listener: TcpListener, router: Router) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // As when the process is out of file handles.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let service = TowerToHyperService::new(router.clone());
        let mut server = http1::Builder::new();
        let connection = server.keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            let _ = tokio::time::timeout(TIME_LIMIT, connection).await;
            drop(slot);
        });
    }
}

//! The HTTP transport of MCP's first revision, which the SDK has dropped and many servers keep.

use std::pin::Pin;

use anyhow::{Context, Result, ensure};
use futures::{Sink, Stream, StreamExt};
use reqwest::{Client, Url};
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use sse_stream::SseStream;

type Sender = Pin<Box<dyn Sink<ClientJsonRpcMessage, Error = reqwest::Error> + Send>>;
type Receiver = Pin<Box<dyn Stream<Item = ServerJsonRpcMessage> + Send>>;

/// Replies come as events of one long GET. Its first event says where to POST requests.
pub async fn connect(client: Client, url: Url) -> Result<(Sender, Receiver)> {
    let request = client.get(url.clone()).header("accept", "text/event-stream");
    let bytes = request.send().await?.error_for_status()?.bytes_stream();
    let events =
        SseStream::from_bytes_stream(bytes).take_while(|event| std::future::ready(event.is_ok()));
    let mut data =
        Box::pin(events.filter_map(|event| std::future::ready(event.ok().and_then(|it| it.data))));
    let endpoint = url.join(data.next().await.context("the server named no endpoint")?.trim())?;
    ensure!(endpoint.origin() == url.origin(), "the server named an endpoint on another host");

    let sender = futures::sink::unfold((), move |(), message: ClientJsonRpcMessage| {
        let request = client.post(endpoint.clone()).json(&message);
        async { request.send().await?.error_for_status().map(drop) }
    });
    let receiver = data.filter_map(|text| std::future::ready(serde_json::from_str(&text).ok()));
    Ok((Box::pin(sender), Box::pin(receiver)))
}

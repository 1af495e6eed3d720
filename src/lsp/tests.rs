//! The loop in process, where a panic can be made to happen.

use futures::StreamExt;
use serde_json::json;
use tower_lsp::jsonrpc::Request;
use tower_service::Service;

use super::event::Event;
use super::*;
use crate::store::Store;

fn engine() -> Engine {
    let (masks, host, overrides) = Default::default();
    Engine { store: Store::in_memory(), store_error: None, masks, host, overrides }
}

#[tokio::test]
async fn a_panic_on_the_loop_or_beside_it_is_shown_and_serving_goes_on() {
    let (queue, events) = Queue::new(Handle::current());
    let (mut service, mut to_editor) = LspService::new(|client| {
        let mut server = Server::new(Outbox::new(client), queue.clone(), engine());
        assert_eq!(server.guarded::<()>(|_| panic!("on the loop")), None);
        assert_eq!(server.status()["state"], "failed");
        assert!(server.status()["message"].to_string().contains("on the loop"));
        tokio::spawn(server.run(events));
        Handlers(queue.clone())
    });
    let initialize = Request::build("initialize").params(json!({"capabilities": {}})).id(1);
    assert!(service.call(initialize.finish()).await.unwrap().unwrap().is_ok());
    queue.offload(|| panic!("beside it, with the text `a secret`"));

    let shown = loop {
        let next = tokio::time::timeout(Duration::from_secs(20), to_editor.next());
        let message = next.await.unwrap().unwrap();
        let params = message.params().unwrap().to_string();
        if message.method() == "window/showMessage" && params.contains("beside it") {
            break params;
        }
    };
    assert!(!shown.contains("secret"), "{shown}");
    assert_eq!(queue.ask(Event::Status).await.unwrap()["state"], "failed");
}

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
        tokio::spawn(server.run(events));
        Handlers(queue.clone())
    });
    let initialize = Request::build("initialize").params(json!({"capabilities": {}})).id(1);
    assert!(service.call(initialize.finish()).await.unwrap().unwrap().is_ok());
    queue.offload(|| panic!("beside it, with the text `a secret`"));

    let mut shown = Vec::new();
    while shown.len() < 2 {
        let message = to_editor.next().await.unwrap();
        if message.method() == "window/showMessage" {
            shown.push(message.params().unwrap()["message"].to_string());
        }
    }
    assert!(shown[0].contains("on the loop"), "{shown:?}");
    assert!(shown[1].contains("beside it") && !shown[1].contains("secret"), "{shown:?}");
    assert_eq!(queue.ask(Event::Status).await.unwrap()["state"], "failed");
}

//! A small editor: speaks LSP to the real binary and keeps its own copy of each buffer.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lsp_types::Url;
use serde_json::{Value, json};

use super::sandbox::Sandbox;

const PATIENCE: Duration = Duration::from_secs(20);

pub struct Editor {
    pub child: Child,
    pub input: Option<ChildStdin>,
    messages: Receiver<Value>,
    /// What the server has written to its standard error.
    errors: Arc<Mutex<String>>,
    error_reader: std::thread::JoinHandle<()>,
    root: std::path::PathBuf,
    encoding: &'static str,
    next_id: i64,
    pub texts: HashMap<String, String>,
    pub versions: HashMap<String, i64>,
    /// The last `publishDiagnostics` for each URI.
    pub published: HashMap<String, Value>,
    /// Every request and notification from the server.
    pub log: Vec<Value>,
    pub status: Value,
    pub settings: Value,
    /// The index of the action to pick when asked.
    pub choice: Option<usize>,
}

impl Editor {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, "utf-16", json!({"debounce_ms": 100}))
    }

    pub fn with(sandbox: &Sandbox, encoding: &'static str, settings: Value) -> Self {
        let capabilities = json!({
            "general": {"positionEncodings": [encoding]},
            "workspace": {"configuration": true},
            "window": {"workDoneProgress": true, "showMessage": {}},
        });
        let mut editor = Self::spawn(sandbox.command(), sandbox.repo());
        (editor.encoding, editor.settings) = (encoding, settings);
        editor.initialize(json!({"capabilities": capabilities, "rootUri": editor.uri("")}));
        editor
    }

    pub fn spawn(mut command: Command, root: std::path::PathBuf) -> Self {
        let mut child = command
            .arg("lsp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = channel();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            while read_frame(&mut output).is_some_and(|it| sender.send(it).is_ok()) {}
        });
        let (errors, stderr) = (Arc::<Mutex<String>>::default(), child.stderr.take().unwrap());
        let written = errors.clone();
        let error_reader = std::thread::spawn(move || {
            for line in BufReader::new(stderr).lines().map_while(Result::ok) {
                eprintln!("{line}");
                *written.lock().unwrap() += &format!("{line}\n");
            }
        });
        let (texts, versions, published, log, status, settings) = Default::default();
        let (input, encoding) = (child.stdin.take(), "utf-16");
        Self {
            child,
            input,
            messages,
            errors,
            error_reader,
            root,
            encoding,
            next_id: 0,
            texts,
            versions,
            published,
            log,
            status,
            settings,
            choice: None,
        }
    }

    pub fn initialize(&mut self, params: Value) -> Value {
        let result = self.request("initialize", params);
        self.notify("initialized", json!({}));
        result
    }

    pub fn uri(&self, path: &str) -> String {
        Url::from_file_path(self.root.join(path)).unwrap().to_string()
    }

    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.input.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send_body(&mut self, body: &str) {
        self.send_raw(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_body(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.next_id += 1;
        self.send_body(
            &json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params})
                .to_string(),
        );
        loop {
            let message = self.receive(PATIENCE).unwrap_or_else(|| panic!("no answer to {method}"));
            if message["method"].is_null() && message["id"] == self.next_id {
                assert_eq!(message["error"], Value::Null);
                return message["result"].clone();
            }
        }
    }

    pub fn receive(&mut self, patience: Duration) -> Option<Value> {
        let message = self.messages.recv_timeout(patience).ok()?;
        let (params, mut result) = (&message["params"], Value::Null);
        match message["method"].as_str() {
            None => return Some(message),
            Some("textDocument/publishDiagnostics") => {
                drop(self.published.insert(params["uri"].as_str()?.into(), params.clone()))
            }
            Some("sidelong/status") => self.status = params.clone(),
            Some("workspace/configuration") => result = json!([self.settings]),
            Some("window/showDocument") => result = json!({"success": true}),
            Some("window/showMessageRequest") => {
                result = json!(self.choice.map(|index| &params["actions"][index]))
            }
            Some(_) => {}
        }
        if !message["id"].is_null() {
            self.send_body(
                &json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string(),
            );
        }
        self.log.push(message.clone());
        Some(message)
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            let tail =
                || serde_json::to_string(&self.log[self.log.len().saturating_sub(5)..]).unwrap();
            assert!(Instant::now() < deadline, "never saw {what}. Last: {}", tail());
            self.receive(Duration::from_millis(20));
        }
    }

    /// For showing that nothing happens.
    pub fn idle(&mut self, ms: u64) {
        let end = Instant::now() + Duration::from_millis(ms);
        self.until("the time pass", |_| Instant::now() >= end);
    }

    #[track_caller]
    pub fn until_state(&mut self, state: &str) {
        self.until(state, |it| it.status["state"] == state);
    }

    #[track_caller]
    pub fn until_shown(&mut self, path: &str, count: usize) -> Vec<Value> {
        self.until(&format!("{count} diagnostics in {path}"), |it| it.shown(path).len() == count);
        self.shown(path)
    }

    pub fn shown(&self, path: &str) -> Vec<Value> {
        self.published
            .get(&self.uri(path))
            .map_or(Vec::new(), |it| it["diagnostics"].as_array().unwrap().clone())
    }

    pub fn messages(&self) -> Vec<&str> {
        let shown = self
            .log
            .iter()
            .filter(|it| it["method"].as_str().unwrap().starts_with("window/showMessage"));
        shown.map(|it| it["params"]["message"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub fn until_told(&mut self, text: &str) {
        self.until(text, |it| it.messages().iter().any(|message| message.contains(text)));
    }

    pub fn open(&mut self, path: &str, text: &str) {
        self.texts.insert(path.into(), text.into());
        self.versions.insert(path.into(), 0);
        let item = json!({"uri": self.uri(path), "languageId": "text", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": item}));
    }

    pub fn splice(&mut self, path: &str, span: std::ops::Range<usize>, new: &str) {
        let range =
            json!({"start": self.position(path, span.start), "end": self.position(path, span.end)});
        self.texts.get_mut(path).unwrap().replace_range(span, new);
        *self.versions.get_mut(path).unwrap() += 1;
        let document = json!({"uri": self.uri(path), "version": self.versions[path]});
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [{"range": range, "text": new}]}),
        );
    }

    #[track_caller]
    pub fn replace(&mut self, path: &str, old: &str, new: &str) {
        let start = self.texts[path].find(old).unwrap();
        self.splice(path, start..start + old.len(), new);
    }

    pub fn save(&mut self, path: &str) {
        std::fs::write(self.root.join(path), &self.texts[path]).unwrap();
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(path)}}));
    }

    fn width(&self, text: &str) -> usize {
        match self.encoding {
            "utf-8" => text.len(),
            "utf-16" => text.encode_utf16().count(),
            _ => text.chars().count(),
        }
    }

    fn line_starts(&self, path: &str) -> Vec<usize> {
        let text = &self.texts[path];
        let ends =
            text.match_indices(['\r', '\n']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect()
    }

    pub fn position(&self, path: &str, offset: usize) -> Value {
        let starts = self.line_starts(path);
        let line = starts.partition_point(|start| *start <= offset) - 1;
        json!({"line": line, "character": self.width(&self.texts[path][starts[line]..offset])})
    }

    pub fn span(&self, path: &str, range: &Value) -> std::ops::Range<usize> {
        let (text, starts) = (&self.texts[path], self.line_starts(path));
        let offset = |position: &Value| {
            let (start, column) = (
                starts[position["line"].as_u64().unwrap() as usize],
                position["character"].as_u64().unwrap(),
            );
            (start..=text.len())
                .find(|&at| {
                    text.is_char_boundary(at) && self.width(&text[start..at]) as u64 == column
                })
                .unwrap()
        };
        offset(&range["start"])..offset(&range["end"])
    }

    /// The text under a diagnostic.
    pub fn covered(&self, path: &str, diagnostic: &Value) -> &str {
        &self.texts[path][self.span(path, &diagnostic["range"])]
    }

    pub fn actions(&mut self, path: &str, range: &Value) -> Vec<Value> {
        let params = json!({"textDocument": {"uri": self.uri(path)}, "range": range, "context": {"diagnostics": []}});
        self.request("textDocument/codeAction", params).as_array().unwrap().clone()
    }

    /// Takes the action on a diagnostic whose title starts with `verb`.
    #[track_caller]
    pub fn act(&mut self, path: &str, diagnostic: &Value, verb: &str) -> Value {
        let actions = self.actions(path, &diagnostic["range"]);
        let action =
            actions.iter().find(|it| it["title"].as_str().unwrap().starts_with(verb)).expect(verb);
        let edits =
            action["edit"]["changes"][self.uri(path)].as_array().cloned().unwrap_or_default();
        let mut edits: Vec<_> = edits
            .iter()
            .map(|it| (self.span(path, &it["range"]), it["newText"].as_str().unwrap()))
            .collect();
        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        edits.into_iter().for_each(|(span, new)| self.splice(path, span, new));
        action.get("command").map_or(Value::Null, |command| {
            self.request("workspace/executeCommand", command.clone())
        })
    }

    pub fn command(&mut self, name: &str, arguments: Value) -> Value {
        self.request(
            "workspace/executeCommand",
            json!({"command": format!("sidelong.{name}"), "arguments": arguments}),
        )
    }

    pub fn command_when_ready(&mut self, name: &str, arguments: Value) -> Value {
        self.until("a first status", |it| it.status.is_object());
        self.command(name, arguments)
    }

    #[track_caller]
    pub fn until_ended(&mut self) -> Option<i32> {
        super::until("the server to end", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        // A program that the server started may hold the pipe open, so the wait is short.
        let deadline = Instant::now() + Duration::from_secs(1);
        while !self.error_reader.is_finished() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        if !std::thread::panicking() {
            super::assert_no_panic(&self.errors.lock().unwrap());
        }
    }
}

fn read_frame(output: &mut impl BufRead) -> Option<Value> {
    let lines = output.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length =
        lines.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).last()?;
    let mut body = vec![0; length];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

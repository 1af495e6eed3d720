//! What real servers and gateways send and refuse, in their own words.

use crate::providers::{found, on_each};
use crate::support::*;

/// A stream of these events. A string goes as it is.
fn stream(events: &[Value]) -> Reply {
    let frame = |event: &Value| match event.as_str() {
        Some(line) => format!("data: {line}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    Reply::http(200, events.iter().map(frame).collect::<String>())
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": null}], "error": null})
}

fn piece(index: Value, id: &str, name: &str, arguments: &str) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    delta(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}))
}

fn review() -> String {
    json!({"summary": "s", "findings": [division()]}).to_string()
}

fn look() -> Reply {
    Reply::call("read_file", json!({"path": "stats.py"}))
}

/// Reads a file, then reports.
fn look_then_report(seen: &Seen) -> Reply {
    if seen.turn == 0 && !seen.tools.is_empty() { look() } else { found(seen) }
}

#[track_caller]
fn is_read_at_once(wire: Wire, events: Vec<Value>) {
    let model = ScriptedModel::speaking(wire, move |_| stream(&events));
    flawed_stats(&model).run(&["review", "--no-verify"]).exits(1).prints(TITLE);
    assert_eq!(model.count(), 1);
}

/// The finding is reported although the model's first reply is `first`.
#[track_caller]
fn is_found_after(wire: Wire, first: Reply) {
    let model = ScriptedModel::speaking(wire, move |seen| match seen.index {
        0 => first.clone(),
        _ => found(seen),
    });
    flawed_stats(&model).run(&["review"]).exits(1).prints(TITLE);
}

#[test]
fn a_streamed_call_is_read_however_it_is_labelled_and_without_a_finish_reason() {
    let review = review();
    let (head, tail) = review.split_at(20);
    let name = "submit_review";
    for pieces in [
        [piece(json!(1), "a", name, head), piece(json!(1), "", "", tail)],
        [piece(json!(null), "", name, head), piece(json!(null), "", "", tail)],
        [piece(json!(0), "a", name, head), piece(json!(1), "", "", tail)],
        [piece(json!(0), "a", name, head), piece(json!(0), "b", "", tail)],
        [piece(json!(0), "a", name, head), piece(json!(0), "", name, tail)],
        [piece(json!(0), "a", name, &review), piece(json!(0), "a", name, "")],
        [piece(json!(0), "a", name, "{}"), piece(json!(0), "", "", &review)],
        [piece(json!(0), "a", name, &review), piece(json!(0), "", "", &review)],
        [piece(json!(0), "a", "submit_", ""), piece(json!(0), "", "review", &review)],
        [
            piece(json!(0), "a", "functions.submit_review<|channel|>a", head),
            piece(json!(0), "", "", tail),
        ],
        [piece(json!(0), "a", name, &review), json!({"choices": [{"message": {"content": ""}}]})],
    ] {
        let [first, second] = pieces;
        is_read_at_once(Wire::Chat, vec![first, json!("keep-alive"), second, json!("[DONE]")]);
    }
    let block = json!({"type": "tool_use", "id": "a", "name": name, "input": {}});
    is_read_at_once(
        Wire::Anthropic,
        vec![
            json!({"type": "content_block_start", "index": 1, "content_block": block}),
            json!({"type": "content_block_delta", "index": 1, "delta": {"partial_json": review}}),
            json!({"type": "message_stop"}),
        ],
    );
    let item = json!({"type": "function_call", "call_id": "a", "name": name, "arguments": review});
    is_read_at_once(
        Wire::Responses,
        vec![
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"status": "completed", "output": []}}),
        ],
    );
}

#[test]
fn half_a_call_is_no_answer_though_the_stream_closes() {
    let events = [piece(json!(0), "a", "submit_review", "{\"findings\": ["), json!("[DONE]")];
    let model = ScriptedModel::start(move |_| stream(&events));
    flawed_stats(&model).run(&["review", "--retry-attempts=1"]).exits(3).warns("broke off");
}

/// A first turn whose reasoning is signed as the mock wants it, and then `events`.
fn signed_turn(seen: &Seen, events: &[Value]) -> Reply {
    let details = json!([{"type": "reasoning.encrypted", "data": seen.signature()}]);
    stream(&[&[delta(json!({"reasoning_details": details}))], events, &[json!("[DONE]")]].concat())
}

#[test]
fn calls_that_share_an_id_and_a_label_stay_apart() {
    let model = ScriptedModel::start(|seen| {
        let calls = [
            piece(json!(0), "a", "glob", r#"{"pattern": "*.py"}"#),
            piece(json!(0), "a", "read_file", r#"{"path": "stats.py"}"#),
        ];
        if seen.index == 0 { signed_turn(seen, &calls) } else { found(seen) }
    });
    flawed_stats(&model).run(&["review"]).exits(1);
    let seen = &model.requests()[1];
    let ids = column(&seen.body["messages"][2]["tool_calls"], "id");
    assert!(ids[0] != ids[1] && seen.results[1].text.contains(QUOTE));
}

#[test]
fn reasoning_that_streams_in_fragments_goes_back_whole() {
    let text = |text: &str| json!({"type": "reasoning.text", "index": 0, "text": text});
    let signed = |block: Value| with(block, json!({"signature": "S"}));
    let summary = |text: &str| json!({"type": "reasoning.summary", "summary": text});
    let fragments =
        [text("One "), text("block"), signed(text("")), text("Next"), summary("a"), summary("b")];
    let mut events = fragments.map(|part| delta(json!({"reasoning_details": [part]}))).to_vec();
    events.push(piece(json!(0), "a", "glob", r#"{"pattern": "*"}"#));
    let model = ScriptedModel::start(move |seen| {
        if seen.index == 0 { signed_turn(seen, &events) } else { found(seen) }
    });
    flawed_stats(&model).run(&["review"]).exits(1);
    let echoed = model.requests()[1].body["messages"][2]["reasoning_details"].clone();
    assert_eq!(
        echoed.as_array().unwrap()[1..],
        [signed(text("One block")), text("Next"), summary("ab")]
    );
}

/// The mock refuses a user's text after or beside a result, as Mistral and Vertex do.
#[test]
fn the_reminder_travels_inside_the_last_result() {
    on_each(
        |seen| {
            if seen.last_user.contains("limit on tool calls") {
                return found(seen);
            }
            Reply::call("glob", json!({"pattern": format!("*{}", seen.turn)}))
        },
        |sandbox, model| {
            sandbox.run(&["review", "--no-verify"]).exits(1);
            assert!(!model.requests().last().unwrap().prompt.contains("limit on tool calls"));
        },
    );
}

/// Reviews in two processes against a server that sends `refusal` while `is_refused` holds.
fn is_learnt_once(wire: Wire, flags: &[&str], refusal: Reply, is_refused: fn(&Seen) -> bool) {
    let model = ScriptedModel::speaking(wire, move |seen| {
        if is_refused(seen) { refusal.clone() } else { look_then_report(seen) }
    });
    let sandbox = flawed_stats(&model);
    for _ in 0..2 {
        let review = [&["review", "--fresh", "--retry-attempts=1"], flags].concat();
        sandbox.run(&review).exits(1).prints(TITLE);
    }
    let refused = model.requests().into_iter().filter(is_refused).count();
    assert_eq!(refused, 1, "{wire:?} {flags:?}");
}

fn has(seen: &Seen, field: &str) -> bool {
    seen.body.to_string().contains(&format!("\"{field}\":"))
}

#[test]
fn a_refused_parameter_is_left_out_and_remembered() {
    let fault = json!({"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted",
        "input": {"content": "strict credit balance"}});
    let nested = json!({"object": "error", "message": {"detail": [fault]}});
    is_learnt_once(Wire::Chat, &[], Reply::http(422, nested), |seen| has(seen, "stream_options"));
    let refusal = |words: &str| Reply::status(400, words);
    is_learnt_once(Wire::Chat, &[], refusal("Use 'max_completion_tokens' instead"), |seen| {
        has(seen, "max_tokens")
    });
    let unverified = refusal("Your organization must be verified to stream this model");
    is_learnt_once(Wire::Responses, &[], unverified, |seen| has(seen, "stream"));
    for wire in [Wire::Chat, Wire::Anthropic, Wire::Responses] {
        is_learnt_once(wire, &[], refusal("tools.0.strict: Extra inputs"), |seen| {
            has(seen, "strict")
        });
    }
    for (wire, words) in [
        (Wire::Chat, "Unrecognized request argument supplied: reasoning_effort"),
        (Wire::Anthropic, "This model does not support the effort parameter"),
        (Wire::Responses, "Unsupported parameter: 'reasoning.effort'"),
        (Wire::Gemini, "Thinking level is not supported for this model"),
        (Wire::Ollama, "\"scripted\" does not support thinking"),
    ] {
        is_learnt_once(wire, &["--effort=xhigh"], refusal(words), |seen| {
            seen.body.to_string().to_lowercase().contains("\"xhigh\"")
        });
    }
}

#[test]
fn a_refused_message_order_is_changed_and_remembered() {
    is_learnt_once(Wire::Chat, &[], Reply::status(500, "System role not supported"), |seen| {
        !seen.system.is_empty() || !seen.prompt.contains("review")
    });
}

#[test]
fn a_refused_echo_is_left_out_and_remembered() {
    let refusal = "'messages.2' : for 'role:assistant' the following must be satisfied\
        [('messages.2' : property 'reasoning' is unsupported)]";
    let model = ScriptedModel::start(move |seen| {
        let thinks = [delta(json!({"reasoning": "Hm"})), piece(json!(0), "a", "glob", "{}")];
        match seen.turn {
            _ if has(seen, "reasoning") => Reply::status(400, refusal),
            0 => signed_turn(seen, &thinks),
            _ => found(seen),
        }
    });
    let sandbox = flawed_stats(&model);
    for requests in [3, 5] {
        sandbox.run(&["review", "--fresh", "--no-verify"]).exits(1);
        assert_eq!(model.count(), requests);
    }
}

#[test]
fn a_guess_that_did_not_help_is_not_remembered() {
    let model = ScriptedModel::start(|seen| {
        if seen.index < 2 { Reply::status(400, "Our policy is strict") } else { found(seen) }
    });
    let sandbox = flawed_stats(&model);
    sandbox.run(&["review"]).exits(3).warns("Our policy is strict");
    sandbox.run(&["review"]).exits(1);
    assert!(has(&model.requests()[2], "strict"));
}

#[test]
fn the_reason_is_found_wherever_an_error_keeps_it() {
    let raw = json!({"error": {"message": "The true reason"}}).to_string();
    for body in [
        json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}),
        json!({"detail": [{"loc": ["body", 2], "msg": "The true reason"}]}),
        json!([{"error": {"code": 400, "message": "The true reason"}}]),
        json!({"errors": [{"code": 7, "message": "The true reason"}]}),
        json!({"fault": {"faultstring": "The true reason"}}),
    ] {
        on_each(
            move |_| Reply::http(400, &body),
            |sandbox, _| drop(sandbox.run(&["review"]).exits(3).warns("The true reason")),
        );
    }
}

#[test]
fn a_call_that_the_server_could_not_read_is_asked_for_again() {
    let groq = json!({"error": {"message": "Failed to call a function", "code": "tool_use_failed",
        "type": "invalid_request_error", "failed_generation": "the credit balance is wrong"}});
    let gemini = json!({"candidates": [{"finishReason": "UNEXPECTED_TOOL_CALL"}]});
    for (wire, slip) in [
        (Wire::Chat, Reply::http(400, &groq)),
        (Wire::Chat, stream(std::slice::from_ref(&groq))),
        (Wire::Responses, Reply::http(400, &groq)),
        (Wire::Gemini, stream(&[gemini])),
        (Wire::Gemini, Reply::empty()),
        (Wire::Ollama, Reply::status(500, "error parsing tool call: raw='requestsPerDay'")),
    ] {
        is_found_after(wire, slip);
    }
}

#[test]
fn a_limit_on_output_is_learnt() {
    for wire in Wire::ALL {
        let refusal = Reply::status(400, "the valid range of max_tokens is [1, 8192]");
        is_learnt_once(wire, &[], refusal, |seen| seen.max_output > 8192);
    }
}

#[test]
fn a_context_size_is_learnt_and_the_change_fitted_to_it_until_doctor_looks_again() {
    let is_too_large = |seen: &Seen| seen.text.len() as u64 / 3 + seen.max_output > 4096;
    on_each(
        move |seen| {
            if is_too_large(seen) && !seen.system.contains("connection test") {
                return Reply::status(400, "n_keep (4358) >= n_ctx (4096)");
            }
            found(seen)
        },
        |sandbox, model| {
            let function = |n| format!("def f{n}(values):\n    return first(values) + {n}\n");
            sandbox.write("many.py", (0..100).map(function).collect::<String>());
            for _ in 0..2 {
                let report = sandbox.review_json(&["--fresh", "--concurrency=1"]);
                assert_eq!(
                    (&report["status"], states(&report)),
                    (&json!("complete"), vec!["open"])
                );
            }
            assert_eq!(model.requests().into_iter().filter(is_too_large).count(), 1);
            sandbox.run(&["doctor"]).exits(0);
            assert!(model.requests().last().unwrap().max_output > 4096);
        },
    );
}

#[test]
fn a_reply_that_reasoning_cut_off_gets_one_larger_try() {
    let model = ScriptedModel::start(|_| Reply::empty().cut_off());
    flawed_stats(&model).run(&["review"]).exits(3).warns("cut off at 64000");
    assert_eq!(model.count(), 2);
    flawed_stats(&model).run(&["review", "--max-output-tokens=32000"]).exits(3);
    assert_eq!(model.count(), 3);
    on_each(
        |seen| if seen.index == 0 { Reply::empty().cut_off() } else { found(seen) },
        |sandbox, model| {
            sandbox.run(&["review", "--context-tokens=200000"]).exits(1);
            let limits: Vec<_> = model.requests().iter().map(|seen| seen.max_output).collect();
            assert_eq!(limits, [32_000, 64_000, 32_000]);
        },
    );
}

#[test]
fn a_silent_model_is_given_five_minutes() {
    let schema = Sandbox::without_repo().run(&["settings", "--schema"]).json();
    assert_eq!(schema["properties"]["request_timeout_s"]["default"], 300);
}

#[test]
fn a_model_that_takes_tools_only_in_the_responses_api_gets_them_there() {
    let words = "Function tools with reasoning_effort are not supported for this model in \
        /v1/chat/completions. Please use /v1/responses instead.";
    is_learnt_once(Wire::Chat, &[], Reply::status(400, words), |seen| has(seen, "messages"));

    let model = ScriptedModel::start(move |seen| {
        if has(seen, "messages") { Reply::status(400, words) } else { look_then_report(seen) }
    });
    let azure = model.base_url().replace("/v1", "/openai/deployments/mine?api-version=1");
    flawed_stats(&model).run(&["review", "--base-url", &azure]).exits(1);
    let seen = &model.requests()[1];
    assert_eq!((&*seen.path, &*seen.model), ("/openai/v1/responses", "mine"));
}

#[test]
fn newer_gpt_models_get_a_cache_breakpoint_after_the_instructions() {
    for (wire, history) in [(Wire::Responses, "input"), (Wire::Chat, "messages")] {
        let model = ScriptedModel::speaking(wire, look_then_report);
        let sandbox = flawed_stats(&model);
        sandbox.run(&["review", "--model=gpt-6.2-sol"]).exits(1);
        let seen = &model.requests()[0];
        let parts = seen.body[history][0]["content"].as_array().unwrap();
        assert_eq!(parts.last().unwrap()["prompt_cache_breakpoint"], json!({"mode": "explicit"}));
        let before = model.count();
        sandbox.run(&["review", "--model=gpt-5.5"]).exits(1);
        let older = &model.requests()[before];
        assert!(
            !has(older, "prompt_cache_breakpoint") && older.system.trim() == seen.system.trim()
        );

        let refusal = Reply::status(400, "Unknown parameter: 'content[0].prompt_cache_breakpoint'");
        is_learnt_once(wire, &["--model=gpt-6-luna"], refusal, |seen| {
            has(seen, "prompt_cache_breakpoint")
        });
    }
}

#[test]
fn a_key_of_several_workspaces_names_one() {
    let model = ScriptedModel::speaking(Wire::Anthropic, |seen| {
        if seen.headers.get("anthropic-workspace-id").is_some_and(|id| id == "wrkspc_1") {
            return found(seen);
        }
        Reply::status(400, "anthropic-workspace-id is required with an identity-linked API key")
    });
    let mut sandbox = flawed_stats(&model);
    sandbox.run(&["review"]).exits(3).warns("Set ANTHROPIC_WORKSPACE_ID");
    sandbox.set_env("ANTHROPIC_WORKSPACE_ID", "wrkspc_1").run(&["review"]).exits(1);
}

#[test]
fn a_key_command_may_have_quotes() {
    let model = ScriptedModel::start(found);
    let mut sandbox = flawed_stats(&model);
    sandbox.git(&["config", "--global", "my.a section.key", model::KEY]);
    let command = r#"git config --global "my.a section.key""#;
    sandbox.remove_env("SIDELONG_API_KEY").run(&["review", "--api-key-command", command]).exits(1);
    assert_eq!(model.requests()[0].headers["authorization"], format!("Bearer {}", model::KEY));
}

const HEADER: &str = "lemon-tree-by-the-gate";

#[test]
fn headers_are_sent_and_never_shown() {
    on_each(
        // So long that the value straddles the place where a cause is cut.
        |_| Reply::status(400, &format!("{HEADER} {} {HEADER}", "x".repeat(330))),
        |sandbox, model| {
            sandbox
                .user_config(format!("[headers]\nX-Gate = 'Bearer {HEADER}'\nx-team = 'payments'"));
            sandbox.write("stats.py", format!("{}\npayments = '{HEADER}'\n", flawed()));
            for command in ["review", "doctor", "status"] {
                let mut command_line = sandbox.command();
                command_line.arg(command).env("SIDELONG_LOG", "sidelong=trace");
                let run = sandbox::Run::of(&mut command_line);
                assert!(!(run.stdout + &run.stderr).contains("lemon"), "{command}");
            }
            let seen = &model.requests()[0];
            assert!(seen.prompt.contains("payments = "));
            assert!(
                seen.headers["x-gate"] == format!("Bearer {HEADER}") && !seen.text.contains(HEADER)
            );
        },
    );
}

#[test]
fn a_repositorys_headers_need_trust_for_each_value() {
    let model = ScriptedModel::start(found);
    let sandbox = flawed_stats(&model);
    let is_sent = || {
        sandbox.run(&["review", "--fresh"]).exits(1);
        model.requests().last().unwrap().headers.contains_key("x-gate")
    };
    sandbox.write(".sidelong/config.toml", format!("[headers]\nx-gate = '{HEADER}'"));
    assert!(!is_sent());
    assert!(!sandbox.run(&["trust"]).exits(0).prints("x-gate").stdout.contains(HEADER));
    assert!(is_sent());
    sandbox.write(".sidelong/config.toml", "[headers]\nx-gate = 'another'");
    assert!(!is_sent());
}

#[test]
fn a_bad_header_is_named_without_its_value() {
    let sandbox = Sandbox::new();
    for (toml, words) in [
        (format!("headers = 'x-gate: {HEADER}'"), "a table of names"),
        (format!("[headers]\n'x-gate: {HEADER}' = ''"), "letters, digits and dashes"),
        (format!("[headers]\nx-gate = \"{HEADER}\\n\""), "`x-gate` has a line break"),
        (format!("[headers]\nHost = '{HEADER}'"), "set by sidelong"),
    ] {
        sandbox.user_config(toml);
        assert!(!sandbox.run(&["review"]).exits(2).warns(words).stderr.contains(HEADER));
    }
}

#[test]
fn init_and_doctor_try_a_call_its_result_and_the_closing_turn() {
    on_each(look_then_report, |sandbox, model| {
        sandbox.run(&["doctor"]).exits(0).prints("2 requests");
        let seen = &model.requests()[1];
        assert!(seen.results.len() == 1 && seen.tools.contains(&"submit_review".into()));
    });
    on_each(
        |seen| if seen.turn == 0 { look() } else { Reply::status(400, "Results are broken") },
        |sandbox, model| {
            sandbox.run(&["doctor"]).exits(2).prints("Results are broken");
            let (provider, url) = (&model.env()[0].1, model.base_url());
            let init = ["init", "--yes", "--provider", provider, "--base-url", &url];
            sandbox.run(&init).exits(3).warns("nothing was written");
        },
    );
    on_each(
        |_| Reply::text("Hello"),
        |sandbox, _| drop(sandbox.run(&["doctor"]).exits(0).prints("called no tool")),
    );
    on_each(
        |seen| {
            if seen.tools.is_empty() {
                return Reply::clean();
            }
            Reply::status(404, "No endpoints found that support tool use")
        },
        |sandbox, _| drop(sandbox.run(&["doctor"]).exits(0).prints("go without tools")),
    );
}

#[test]
fn an_empty_review_beside_a_lookup_waits_for_its_result() {
    for wire in Wire::ALL {
        let model = ScriptedModel::speaking(wire, |seen| match seen.turn {
            0 if seen.is_review() => Reply::clean().and_call("glob", json!({"pattern": "*.py"})),
            _ => found(seen),
        });
        flawed_stats(&model).run(&["review"]).exits(1).prints(TITLE);
    }
}

#[test]
fn an_empty_review_beside_a_lookup_is_no_answer_on_the_last_turn() {
    let model = ScriptedModel::start(|seen| {
        Reply::clean().and_call("glob", json!({"pattern": format!("*{}", seen.turn)}))
    });
    flawed_stats(&model).run(&["review"]).exits(3).warns("no other call or finding");
}

#[test]
fn an_empty_review_hides_no_finding_beside_it() {
    let clean = json!({"summary": "s", "findings": []});
    let then_clean = |text: &str| Reply::text(text).and_call("submit_review", clean.clone());
    let with_field = |field| Reply::call("submit_review", with(clean.clone(), field));
    for first in [
        then_clean(&review()),
        then_clean(r#"<tool_call>{"name": "glob", "arguments": {"pattern": "*"}}</tool_call>"#),
        Reply::text(format!("{clean}\nOne more:\n{}", review().replace("empty", "\"empty\""))),
        with_field(json!({"issues": [division()]})),
        with_field(json!({"summary": format!("<parameter name=findings>[{}]", division())})),
    ] {
        is_found_after(Wire::Chat, first);
    }
}

#[test]
fn an_error_inside_a_stream_gives_its_reason_and_is_not_tried_again() {
    let error = json!({"code": 400, "message": "The true reason"});
    let clean = piece(json!(0), "a", "submit_review", r#"{"findings": []}"#);
    for frame in [
        format!("error: {error}"),
        format!("event: error\ndata: {error}"),
        format!("data: {}", json!({"choices": [{"delta": {}, "error": error}]})),
    ] {
        let body = format!("data: {clean}\n\n{frame}\n\ndata: [DONE]\n\n");
        let model = ScriptedModel::start(move |_| Reply::http(200, &body));
        flawed_stats(&model).run(&["review"]).exits(3).warns("The true reason");
        assert_eq!(model.count(), 1);
    }
}

#[test]
fn a_header_is_masked_when_it_is_echoed_without_its_scheme() {
    let model = ScriptedModel::start(|_| Reply::status(401, "bad c2lkZTpsb25nMQ and tok-12ab34"));
    let sandbox = flawed_stats(&model);
    sandbox.user_config("[headers]\nx-a = 'Basic c2lkZTpsb25nMQ'\nx-b = 'bearer tok-12ab34'\n");
    let said = sandbox.run(&["review"]).exits(3).warns("bad ").stderr;
    assert!(!said.contains("c2lkZ") && !said.contains("12ab34"), "{said}");
}

#[test]
fn doctor_says_when_tool_calls_are_not_json() {
    let model = ScriptedModel::start(|_| Reply::raw_call("glob", r#"{"pattern": "*"}{"pattern"#));
    stats(&model).run(&["doctor"]).prints("was not JSON");
}

#[test]
fn doctor_says_when_the_closing_turn_holds_no_review() {
    for (closing, is_told) in [(Reply::text("Done"), true), (look(), true), (Reply::clean(), false)]
    {
        let model =
            ScriptedModel::start(move |seen| if seen.turn == 0 { look() } else { closing.clone() });
        let said = stats(&model).run(&["doctor"]).exits(0).stdout;
        assert_eq!(said.contains("no readable review"), is_told, "{said}");
    }
}

#[test]
fn a_second_list_of_findings_does_not_hide_the_first() {
    let twice =
        |first: Value| format!(r#"{{"summary": "{{", "findings": {first}, "findings": []}}"#);
    let doubled = twice(json!([division()]));
    let call = json!({"id": "a", "function": {"name": "submit_review", "arguments": "§"}});
    let as_object = delta(json!({"tool_calls": [call]})).to_string().replace(r#""§""#, &doubled);
    for first in [
        Reply::raw_call("submit_review", &doubled),
        Reply::text(&doubled),
        Reply::raw_call("submit_review", &twice(json!([division()]).to_string().into())),
        stream(&[as_object.into(), "[DONE]".into()]),
    ] {
        is_found_after(Wire::Chat, first);
    }
}

#[test]
fn an_empty_review_may_speak_of_a_field_named_quote() {
    let clean = json!({"summary": r#"Each record gains "quote": its text."#, "findings": []});
    for reply in [Reply::call("submit_review", clean.clone()), Reply::text(clean.to_string())] {
        let model = ScriptedModel::start(move |_| reply.clone());
        flawed_stats(&model).run(&["review"]).exits(0);
        assert_eq!(model.count(), 1);
    }
}

#[test]
fn a_reply_that_was_stopped_is_no_clean_review() {
    let clean = json!({"summary": "s", "findings": []}).to_string();
    for reason in ["abort", "SAFETY", "guardrail_intervened", "sensitive", "max_tokens"] {
        let end = json!({"choices": [{"finish_reason": reason}]});
        let events = [piece(json!(0), "a", "submit_review", &clean), end];
        let model = ScriptedModel::speaking(Wire::Chat, move |_| stream(&events));
        flawed_stats(&model).run(&["review", "--retry-attempts=1"]).exits(3);
    }
}

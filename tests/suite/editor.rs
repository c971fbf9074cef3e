//! `q7dbg dap`, driven by a scripted client.

use crate::common::*;
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

struct Editor {
    adapter: Child,
    replies: BufReader<ChildStdout>,
    events: VecDeque<Value>,
    /// The numbers of the last message each way.
    sent: u64,
    received: u64,
    /// The thread that has stopped last.
    thread: u64,
    output: String,
    shell: Shell,
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.adapter.kill();
        _ = self.adapter.wait();
    }
}

impl Editor {
    fn start() -> Self {
        let shell = Shell::new();
        let mut command = Command::new(PROGRAM);
        command
            .arg("dap")
            .current_dir(shell.folder.path())
            .env_remove("Q7DBG_TARGET")
            .env("XDG_CONFIG_HOME", shell.folder.path());
        let mut adapter = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(adapter.stdout.take().unwrap());
        let mut editor = Self {
            adapter,
            replies,
            events: VecDeque::new(),
            sent: 0,
            received: 0,
            thread: 1,
            output: String::new(),
            shell,
        };
        assert_eq!(
            editor.ask("initialize", json!({"adapterID": "q7dbg"}))["supportsStepBack"],
            true
        );
        editor.event("initialized");
        editor
    }

    fn write(&mut self, bytes: &str) {
        self.adapter
            .stdin
            .as_mut()
            .unwrap()
            .write_all(bytes.as_bytes())
            .unwrap();
    }

    fn send(&mut self, command: &str, arguments: Value) -> u64 {
        self.sent += 1;
        let text = json!({"seq": self.sent, "type": "request", "command": command, "arguments": arguments}).to_string();
        self.write(&format!("Content-Length: {}\r\n\r\n{text}", text.len()));
        self.sent
    }

    fn read(&mut self) -> Value {
        let mut header = String::new();
        (0..2).for_each(|_| _ = self.replies.read_line(&mut header).unwrap());
        let mut body = vec![
            0;
            header
                .trim()
                .strip_prefix("Content-Length: ")
                .unwrap()
                .parse()
                .unwrap()
        ];
        self.replies.read_exact(&mut body).unwrap();
        let message: Value = serde_json::from_slice(&body).unwrap();
        self.received += 1;
        assert_eq!(message["seq"], self.received);
        self.output += message["body"]["output"].as_str().unwrap_or_default();
        message
    }

    fn response(&mut self) -> Value {
        loop {
            match self.read() {
                message if message["type"] == "event" => self.events.push_back(message),
                response => return response,
            }
        }
    }

    #[track_caller]
    fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let (seq, response) = (self.send(command, arguments), self.response());
        assert!(
            response["request_seq"] == seq && response["success"] == true,
            "{response}"
        );
        response["body"].clone()
    }

    fn refusal(&mut self, command: &str, arguments: Value) -> String {
        self.send(command, arguments);
        self.response()["message"].as_str().unwrap().into()
    }

    fn event(&mut self, name: &str) -> Value {
        loop {
            let message = self.events.pop_front().unwrap_or_else(|| self.read());
            if message["event"] == name {
                return message["body"].clone();
            }
        }
    }

    fn top(&mut self, thread: u64) -> Value {
        self.ask("stackTrace", json!({"threadId": thread, "levels": 1}))["stackFrames"][0].clone()
    }

    /// Moves, and gives the reason for the stop with its function and line.
    fn go(&mut self, command: &str) -> String {
        self.ask(command, json!({"threadId": self.thread}));
        let stop = self.event("stopped");
        self.thread = stop["threadId"].as_u64().unwrap();
        let top = self.top(self.thread);
        format!(
            "{} {} {}",
            stop["reason"].as_str().unwrap(),
            top["name"].as_str().unwrap(),
            top["line"]
        )
    }

    fn value(&mut self, expression: &str) -> String {
        self.ask(
            "evaluate",
            json!({"expression": expression, "context": "repl"}),
        )["result"]
            .as_str()
            .unwrap()
            .into()
    }

    fn children(&mut self, of: &Value) -> Value {
        self.ask(
            "variables",
            json!({"variablesReference": of["variablesReference"]}),
        )["variables"]
            .clone()
    }
}

fn devices() -> Editor {
    let mut editor = Editor::start();
    editor.ask(
        "launch",
        json!({"program": "sample:devices", "stopOnEntry": true}),
    );
    assert_eq!(editor.go("configurationDone"), "entry _start 51");
    editor
}

#[test]
fn it_steps_and_continues_both_ways_and_stops_at_the_failure() {
    let mut editor = devices();
    let lines = json!([{"line": 36, "condition": "value == 2"}, {"line": 900}, {"line": 46, "condition": "nope"}]);
    let set = editor.ask(
        "setBreakpoints",
        json!({"source": {"path": "/else where/devices.c"}, "breakpoints": lines}),
    )["breakpoints"]
        .clone();
    assert_eq!(
        [&set[0]["line"], &set[1]["verified"], &set[2]["verified"]],
        [&json!(37), &json!(false), &json!(false)]
    );
    assert_eq!(
        (editor.go("continue"), editor.value("value")),
        ("breakpoint serve 37".into(), "2".into())
    );
    let steps = ["next", "stepIn", "stepOut", "next", "stepBack", "stepBack"]
        .map(|command| editor.go(command));
    assert_eq!(
        steps,
        [
            "step serve 38",
            "step on_request 17",
            "step serve 38",
            "step serve 39",
            "step serve 38",
            "breakpoint serve 37"
        ]
    );

    assert!(editor.go("continue").starts_with("exception "));
    let sentence = editor.ask("exceptionInfo", json!({"threadId": 1}))["description"]
        .as_str()
        .unwrap()
        .to_owned();
    editor
        .shell
        .run("q7dbg run sample:devices")
        .expect(1, &[&sentence]);
    let why = editor
        .shell
        .run("q7dbg why sample:devices devices[1].handler")
        .out;
    assert_eq!(editor.value("why devices[1].handler"), why.trim_end());
    assert_eq!(editor.go("reverseContinue"), "breakpoint serve 37");
    editor.go("continue");
    editor.ask("continue", json!({"threadId": 1}));
    assert_eq!(editor.event("exited")["exitCode"], 1);
    editor.event("terminated");
    editor.ask("disconnect", json!({}));
    assert!(editor.adapter.wait().unwrap().success());
}

/// The kernel `sum` of `sample:race`, stopped in its first line. Clang has inlined all of its calls.
fn sum_of_race() -> Editor {
    let mut editor = Editor::start();
    let args = ["--memory", "0xD0000000:0x2000000", "--kernel", "sum"];
    editor.ask("launch", json!({"program": "sample:race", "args": args}));
    editor.ask(
        "setFunctionBreakpoints",
        json!({"breakpoints": [{"name": "sum"}]}),
    );
    assert_eq!(editor.go("configurationDone"), "function breakpoint sum 30");
    editor.ask("setFunctionBreakpoints", json!({"breakpoints": []}));
    editor
}

#[test]
fn a_line_that_only_calls_an_inlined_function_is_stepped_like_any_other() {
    let mut editor = sum_of_race();
    let moves = ["next", "next", "next", "stepBack", "stepBack", "stepIn"];
    assert_eq!(
        moves.map(|command| editor.go(command)),
        [
            "step sum 31",
            "step sum 32",
            "step sum 33",
            "step sum 32",
            "step sum 31",
            "step add_my_rows 12"
        ]
    );
}

#[test]
fn such_a_line_takes_a_breakpoint_and_a_step_back_from_the_firmware_returns_to_the_kernel() {
    let mut editor = sum_of_race();
    let source = editor.top(1)["source"].clone();
    let set = editor.ask(
        "setBreakpoints",
        json!({"source": source, "breakpoints": [{"line": 32}]}),
    );
    assert_eq!(set["breakpoints"][0]["line"], 32);
    assert_eq!(editor.go("continue"), "breakpoint sum 32");
    editor.ask(
        "setBreakpoints",
        json!({"source": source, "breakpoints": []}),
    );
    assert_eq!(
        ["next", "next"].map(|command| editor.go(command)),
        ["step sum 33", "step sum 34"]
    );
    assert!(editor.go("next").ends_with(" 0"));
    assert_eq!(editor.go("stepBack"), "step sum 34");
}

#[test]
fn variables_unfold_and_a_member_can_be_watched_backwards() {
    let mut editor = devices();
    editor.ask(
        "setFunctionBreakpoints",
        json!({"breakpoints": [{"name": "serve", "condition": "value == 3"}]}),
    );
    assert!(
        editor
            .go("continue")
            .starts_with("function breakpoint serve")
    );
    let top = editor.top(1);
    assert!(
        editor.ask(
            "source",
            json!({"sourceReference": top["source"]["sourceReference"]})
        )["content"]
            .as_str()
            .unwrap()
            .contains("copy_text")
    );
    // Neovim names such a source by a URI that ends in its path, and leaves the reference out.
    let uri = format!("dap-src://1/1/{}", top["source"]["path"].as_str().unwrap());
    let set = editor.ask(
        "setBreakpoints",
        json!({"source": {"path": uri}, "breakpoints": [{"line": 49, "condition": "0"}]}),
    );
    assert_eq!(set["breakpoints"][0]["verified"], true);
    let locals = editor.ask("scopes", json!({"frameId": top["id"]}))["scopes"][0].clone();
    assert_eq!(editor.children(&locals)[1]["value"], "3");
    let device = editor.ask(
        "evaluate",
        json!({"expression": "devices[1]", "frameId": top["id"]}),
    );
    let printed = editor
        .shell
        .run("q7dbg print sample:devices devices[1] --json --at 'serve if value == 3'")
        .json()
        .remove(0);
    assert_eq!(
        [&device["result"], &device["type"]],
        [&printed["text"], &printed["type"]]
    );
    assert_eq!(
        editor.children(&device)[1]["evaluateName"],
        "devices[1].handler"
    );
    assert_eq!(
        editor.ask(
            "readMemory",
            json!({"memoryReference": device["memoryReference"], "count": 3})
        )["data"],
        "ZG1h"
    );

    let id = editor.ask(
        "dataBreakpointInfo",
        json!({"variablesReference": device["variablesReference"], "name": "handler"}),
    )["dataId"]
        .clone();
    editor.ask(
        "setDataBreakpoints",
        json!({"breakpoints": [{"dataId": id}]}),
    );
    assert_eq!(editor.go("reverseContinue"), "data breakpoint copy_text 25");
}

#[test]
fn a_listing_has_exactly_the_instructions_that_were_asked_for() {
    let mut editor = devices();
    let pc = editor.top(1)["instructionPointerReference"].clone();
    let listing = editor.ask(
        "disassemble",
        json!({"memoryReference": pc, "instructionOffset": -500, "instructionCount": 1000}),
    )["instructions"]
        .clone();
    assert_eq!(
        (
            listing.as_array().unwrap().len(),
            &listing[500]["address"],
            &listing[0]["presentationHint"]
        ),
        (1000, &pc, &json!("invalid"))
    );
    editor.ask(
        "setInstructionBreakpoints",
        json!({"breakpoints": [{"instructionReference": listing[501]["address"]}]}),
    );
    assert_eq!(
        (
            editor.go("continue"),
            &editor.top(1)["instructionPointerReference"]
        ),
        (
            "instruction breakpoint _start 51".into(),
            &listing[501]["address"]
        )
    );
}

#[test]
fn each_core_is_a_thread_and_the_console_is_output() {
    let mut editor = Editor::start();
    let pending = editor.ask(
        "setFunctionBreakpoints",
        json!({"breakpoints": [{"name": "shake_hands", "condition": "$prid == 1"}]}),
    );
    editor.ask("configurationDone", json!({}));
    editor.shell.write(
        "a.host",
        "set handshake=0x101\nset request=\"ping\"\nwait\ninterrupt 3",
    );
    editor.ask(
        "launch",
        json!({"program": "sample:mailbox", "args": ["--cores", "2", "--script", "a.host"]}),
    );
    assert_eq!(
        (
            &pending["breakpoints"][0]["verified"],
            &editor.event("breakpoint")["breakpoint"]["verified"]
        ),
        (&json!(false), &json!(true))
    );
    assert_eq!(editor.event("stopped")["threadId"], 2);
    assert_eq!(
        editor.ask("threads", json!({}))["threads"][1]["name"],
        "core 1"
    );
    assert!(editor.go("continue").starts_with("end ") && editor.output.contains("pong\n"));
}

#[test]
fn a_bad_request_gets_an_error_and_a_long_search_can_be_paused() {
    let mut editor = Editor::start();
    assert!(
        editor
            .refusal("stackTrace", json!({"threadId": 1}))
            .contains("nothing has been launched")
    );
    assert!(
        editor
            .refusal("launch", json!({"program": "no.elf"}))
            .contains("cannot read no.elf")
    );
    assert!(
        editor
            .refusal(
                "launch",
                json!({"program": "sample:tiny", "args": ["--nope"]})
            )
            .contains("--nope")
    );
    for junk in [
        "Content-Length: 3\r\n\r\n{]}",
        "Content-Length: x\r\n\r\n",
        "Content-Length: 99999999999\r\n\r\n",
    ] {
        editor.write(junk);
        assert_eq!(editor.response()["success"], false);
    }
    editor
        .shell
        .write("a.elf", firmware("1: addi a2, a2, 1; j 1b").bytes);
    editor.ask(
        "launch",
        json!({"program": "a.elf", "args": ["--max-steps", "1000000000000"]}),
    );
    editor.ask("configurationDone", json!({}));
    let why = editor.send("evaluate", json!({"expression": "why a2"}));
    editor.send("cancel", json!({"requestId": why}));
    assert_eq!(
        [
            editor.response()["message"].clone(),
            editor.response()["command"].clone()
        ],
        ["cancelled", "cancel"]
    );
    assert_eq!(editor.refusal("next", json!({"threadId": 1})), "notStopped");
    editor.ask("pause", json!({"threadId": 1}));
    assert_eq!(editor.event("stopped")["reason"], "pause");
    for (command, arguments) in [
        ("dance", json!({})),
        ("next", json!({"threadId": 9})),
        ("scopes", json!({"frameId": 0})),
        ("variables", json!({"variablesReference": "x"})),
        (
            "readMemory",
            json!({"memoryReference": "0", "offset": -1, "count": 1}),
        ),
        (
            "disassemble",
            json!({"memoryReference": "0", "instructionOffset": i64::MIN, "instructionCount": u64::MAX}),
        ),
        ("evaluate", json!({"expression": "1 +"})),
    ] {
        assert_ne!(editor.refusal(command, arguments), "");
    }
}

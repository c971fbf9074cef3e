//! The protocol's messages: a `Content-Length` header, and then so many bytes of JSON.

use super::Message;
use color_eyre::Result;
use color_eyre::eyre::eyre;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::Sender;

const LONGEST_HEADER: u64 = 4096;
const LARGEST_MESSAGE: u64 = 16 << 20;

#[derive(Clone, Default, Deserialize)]
pub struct Request {
    pub seq: i64,
    #[serde(default)]
    pub command: String,
    #[serde(default)]
    arguments: Value,
}

impl Request {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        let arguments = if self.arguments.is_null() {
            &json!({})
        } else {
            &self.arguments
        };
        T::deserialize(arguments)
            .map_err(|cause| eyre!("the arguments of {} are wrong: {cause}", self.command))
    }
}

/// The next message's length, or `None` at the end of the input. Any other header is passed over.
fn read_length(input: &mut impl BufRead) -> io::Result<Option<Result<u64, String>>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(LONGEST_HEADER).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        // After a wrong length, the rest of that message comes before the next header.
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match line.rsplit_once("content-length:") {
            Some((_, number)) => {
                length = Some(
                    number
                        .trim()
                        .parse()
                        .map_err(|_| "a Content-Length is not a number".into()),
                )
            }
            None if line.trim().is_empty() && length.is_some() => return Ok(length),
            None => {}
        }
    }
}

fn read(input: &mut impl BufRead) -> io::Result<Message> {
    let length = match read_length(input)? {
        None => return Ok(Message::Closed),
        Some(Err(cause)) => return Ok(Message::Malformed(cause)),
        Some(Ok(length)) => length,
    };
    if length > LARGEST_MESSAGE {
        return Ok(Message::Malformed(format!(
            "a message has at most {LARGEST_MESSAGE} bytes"
        )));
    }
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body).map_or_else(
        |cause| Message::Malformed(format!("a message is no request: {cause}")),
        Message::Request,
    ))
}

pub fn read_all(input: &mut impl BufRead, to: &Sender<Message>) {
    loop {
        let message = read(input).unwrap_or(Message::Closed);
        let is_last = matches!(message, Message::Closed);
        if to.send(message).is_err() || is_last {
            return;
        }
    }
}

/// What is to be sent to the client. A response goes before the events that its request has caused.
#[derive(Default)]
pub struct Client {
    responses: Vec<Value>,
    events: Vec<Value>,
    sent: u64,
}

impl Client {
    pub fn respond(&mut self, request: &Request, outcome: Result<Value>) {
        let mut response = json!({"type": "response", "request_seq": request.seq, "command": request.command, "success": outcome.is_ok()});
        match outcome {
            Ok(Value::Null) => {}
            Ok(body) => response["body"] = body,
            Err(error) => {
                // A client would fill in any braces of the format, so the text is one of its variables.
                let text = error.to_string();
                response["body"] = json!({"error": {"id": 1, "format": "{_text}", "variables": {"_text": text}, "showUser": request.command == "launch"}});
                response["message"] = text.into();
            }
        }
        self.responses.push(response);
    }

    pub fn event(&mut self, name: &str, body: Value) {
        self.events
            .push(json!({"type": "event", "event": name, "body": body}));
    }

    /// Prints a line in the debug console.
    pub fn say(&mut self, line: impl std::fmt::Display) {
        self.event(
            "output",
            json!({"category": "console", "output": format!("{line}\n")}),
        );
    }

    pub fn flush(&mut self, out: &mut dyn Write) -> io::Result<()> {
        for mut message in self.responses.drain(..).chain(self.events.drain(..)) {
            self.sent += 1;
            message["seq"] = self.sent.into();
            drop_nulls(&mut message);
            let text = message.to_string();
            write!(out, "Content-Length: {}\r\n\r\n{text}", text.len())?;
        }
        out.flush()
    }
}

/// The protocol leaves an absent value out. Only a `dataId` is null.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, value| !value.is_null() || key == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

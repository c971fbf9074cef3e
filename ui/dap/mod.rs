//! `q7dbg dap`: the Debug Adapter Protocol, through which an editor drives a session.
//!
//! One thread reads requests, and this one answers them in order. Whatever may take long runs on a third, so
//! that `pause` and `cancel` are still heard.

mod adapter;
mod breakpoints;
mod handles;
mod memory;
mod running;
mod variables;
mod wire;

use adapter::Adapter;
use std::io::Write;
use std::sync::mpsc;

/// What the adapter waits for.
enum Message {
    Request(wire::Request),
    /// The client has sent something that is no request, for this reason.
    Malformed(String),
    /// The job with this number has ended.
    Finished(u64, color_eyre::Result<running::Answer>),
    Closed,
}

/// Serves one client on standard input and `out`, until it disconnects.
pub fn serve(out: &mut dyn Write) -> std::io::Result<()> {
    let (sender, messages) = mpsc::channel();
    let from_client = sender.clone();
    std::thread::spawn(move || wire::read_all(&mut std::io::stdin().lock(), &from_client));
    let mut adapter = Adapter::new(sender);
    for message in messages {
        let goes_on = adapter.take(message);
        adapter.client.flush(out)?;
        if !goes_on {
            break;
        }
    }
    Ok(())
}

//! The `q7dbg` program: its commands, its interactive session and its adapter for editors.

#![forbid(unsafe_code)]
#![deny(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout,
    clippy::print_stderr
)]

mod answers;
mod cli;
mod comparison;
mod dap;
mod fields;
mod manual;
mod picture;
mod streams;
mod tui;

use clap::Parser;
use std::process::ExitCode;

/// Events are made on one thread and freed on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // This is installed before the session starts, so that the session's panic hook runs first and
    // restores the terminal for this one. Errors get no such hook: they are only shown as sentences,
    // and giving one a backtrace takes longer than a frame.
    let (panic_hook, _) = color_eyre::config::HookBuilder::default().into_hooks();
    panic_hook.install();
    // Catching this signal turns a file size limit into an error from the write, like a full disk.
    if let Err(error) = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::<std::sync::atomic::AtomicBool>::default(),
    ) {
        streams::note(error);
    }
    cli::Cli::parse().run().into()
}

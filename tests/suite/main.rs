//! The tests of the library and of the program, in one binary so that they link once.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helper may fail as the test itself does"
)]

#[path = "../support/forge.rs"]
mod forge;
#[path = "../support/pty.rs"]
mod pty;
#[path = "../support/schema.rs"]
mod schema;
#[path = "../support/takeover.rs"]
mod takeover;
#[path = "../support/toolchain.rs"]
mod toolchain;

mod answers;
mod assembler;
mod bad_input;
mod boot;
mod bundles;
mod calls;
mod commands;
mod common;
mod core;
mod debugger;
mod docs;
mod editor;
mod edits;
mod exceptions;
mod expressions;
mod files;
mod folding;
mod host_library;
mod images;
mod isa;
mod kernel_checks;
mod kernels;
mod lanes;
mod layers;
mod limits;
mod listing;
mod loader;
mod meaning;
mod neff;
mod old_traces;
mod outputs;
mod queries;
mod reference;
mod resuming;
mod samples;
mod scripts;
mod searching;
mod seeking;
mod sharing;
mod shipped;
mod slots;
mod source;
mod terminal;
mod trace_format;
mod traces;
mod values;
mod vector_debugging;
mod verdicts;
mod waiting;
mod why;

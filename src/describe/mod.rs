//! Words for events: sentences, messages and what to try. They are made when they are shown, never
//! stored.

mod fault;
mod finding;
mod sentence;
mod status;

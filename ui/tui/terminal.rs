//! Takes over the terminal, runs the event loop, and gives the terminal back however the session
//! ends.

use super::App;
use color_eyre::eyre::{Result, eyre};
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    Event,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::io::{self, BufWriter};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

enum Message {
    Input(Event),
    Signal(i32),
}

/// Errors are ignored: the terminal may be gone, and there is nothing else to try.
fn restore() {
    _ = execute!(
        io::stdout(),
        DisableBracketedPaste,
        DisableMouseCapture,
        LeaveAlternateScreen,
        cursor::Show
    );
    _ = terminal::disable_raw_mode();
}

struct Restorer;

impl Drop for Restorer {
    fn drop(&mut self) {
        restore();
    }
}

/// Runs until the user quits. Gives the number of the signal that ended it, if one did.
pub fn run(mut app: App) -> Result<Option<i32>> {
    let (to_loop, messages) = mpsc::channel();
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP, SIGQUIT])?;
    let from_signals = to_loop.clone();
    thread::spawn(move || {
        signals
            .forever()
            .try_for_each(|signal| from_signals.send(Message::Signal(signal)))
    });

    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
        // A panic on a worker must not leave the loop drawing on the restored screen.
        std::process::exit(101);
    }));
    terminal::enable_raw_mode().map_err(|cause| {
        eyre!(
            "the session cannot read keys from a terminal ({cause}); try q7dbg log or q7dbg check"
        )
    })?;
    let _restorer = Restorer;
    // The theme has already taken NO_COLOR into account.
    crossterm::style::force_color_output(true);
    execute!(
        io::stdout(),
        EnterAlternateScreen,
        EnableMouseCapture,
        EnableBracketedPaste
    )?;
    // Never dropped: its destructor would panic on a terminal that has gone away.
    let mut terminal = std::mem::ManuallyDrop::new(Terminal::new(CrosstermBackend::new(
        BufWriter::with_capacity(1 << 16, io::stdout()),
    ))?);
    thread::spawn(move || {
        while to_loop
            .send(event::read().map_or(Message::Signal(SIGHUP), Message::Input))
            .is_ok()
        {}
    });

    let mut is_stale = true;
    while !app.has_quit() {
        if is_stale {
            terminal.draw(|frame| app.draw(frame.buffer_mut()))?;
        }
        // With nothing under way there is no timer, so an idle session uses no CPU.
        let first = match app.next_tick() {
            Some(wait) => messages.recv_timeout(wait),
            None => messages.recv().map_err(|_| RecvTimeoutError::Disconnected),
        };
        is_stale = app.next_tick().is_some();
        for message in first.into_iter().chain(messages.try_iter().take(256)) {
            match message {
                Message::Signal(number) => return Ok(Some(number)),
                Message::Input(event) => is_stale |= app.handle(event),
            }
        }
        app.tick();
    }
    Ok(None)
}

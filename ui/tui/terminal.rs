//! Takes over the terminal, runs the event loop, and gives the terminal back however the session
//! ends.

use super::App;
use super::app::has_job_control;
use color_eyre::eyre::{Result, eyre};
use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
    Event,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use std::io::{self, BufWriter};
use std::sync::mpsc::{self, Receiver};
use std::thread;

enum Message {
    Input(Event),
    Signal(i32),
}

/// Restores the terminal. Errors are ignored: it may be gone, and there is nothing else to try.
fn restore() {
    _ = execute!(
        io::stdout(),
        DisableBracketedPaste,
        event::DisableFocusChange,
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

fn take_over() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(
        io::stdout(),
        EnterAlternateScreen,
        EnableMouseCapture,
        event::EnableFocusChange,
        EnableBracketedPaste
    )
}

/// Runs until the user quits. Gives the number of the signal that ended it, if one did.
pub fn run(mut app: App) -> Result<Option<i32>> {
    let (to_loop, messages) = mpsc::channel();
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT])?;
    let from_signals = to_loop.clone();
    // Signals stay caught until the process ends, so that a second one cannot cut the rescue short.
    thread::spawn(move || {
        signals
            .forever()
            .for_each(|signal| _ = from_signals.send(Message::Signal(signal)))
    });

    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
        // A panic on a worker must not leave the loop drawing on the restored screen.
        std::process::exit(101);
    }));

    let restorer = Restorer;
    take_over().map_err(|cause| {
        eyre!(
            "the session cannot read keys from a terminal ({cause}); try q7dbg log or q7dbg check"
        )
    })?;
    // The theme has already taken NO_COLOR into account.
    crossterm::style::force_color_output(true);
    let read = || event::read().map_or(Message::Signal(SIGHUP), Message::Input);
    thread::spawn(move || while to_loop.send(read()).is_ok() {});

    let ending = event_loop(&mut app, messages);
    drop(restorer);
    for sentence in app.rescue() {
        crate::streams::note(format_args!("q7dbg: {sentence}"));
    }
    ending
}

fn event_loop(app: &mut App, messages: Receiver<Message>) -> Result<Option<i32>> {
    let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
    // This is never dropped, because its destructor would panic on a terminal that has gone away.
    let mut terminal = std::mem::ManuallyDrop::new(Terminal::new(backend)?);
    let mut is_stale = true;
    while !app.has_quit() {
        if is_stale {
            terminal.draw(|frame| app.draw(frame.buffer_mut()))?;
        }
        // There is no timer while nothing is under way, so an idle session uses no CPU.
        let first = match app.next_tick() {
            Some(wait) => messages.recv_timeout(wait).ok(),
            None => messages.recv().ok(),
        };
        is_stale = app.next_tick().is_some();
        for message in first.into_iter().chain(messages.try_iter().take(256)) {
            match message {
                Message::Signal(SIGTSTP) if !has_job_control() => {}
                Message::Signal(SIGTSTP) => {
                    restore();
                    emulate_default_handler(SIGTSTP)?;
                }
                Message::Signal(SIGCONT) => {
                    // After a SIGSTOP, the shell has changed the terminal behind our back.
                    terminal::disable_raw_mode()?;
                    take_over()?;
                    let area = terminal.size()?.into();
                    terminal.resize(area)?;
                    is_stale = true;
                }
                Message::Signal(number) => return Ok(Some(number)),
                Message::Input(event) => is_stale |= app.handle(event),
            }
        }
        if std::mem::take(&mut app.wants_to_suspend) {
            // Suspend as the terminal itself would: the whole job stops, and SIGCONT
            // tells us when it resumes.
            restore();
            is_stale = false;
            // Process 0 stands for all of our own group.
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(0), nix::sys::signal::SIGTSTP)?;
        }
        app.tick();
        if let Some(text) = app
            .session
            .as_mut()
            .and_then(|session| session.clipboard.take())
        {
            execute!(
                io::stdout(),
                crossterm::clipboard::CopyToClipboard::to_clipboard_from(text)
            )?;
        }
    }
    Ok(None)
}

//! Runs the real program in a pseudo-terminal, and reads its screen. Shared by tests, the benchmark
//! and the screenshot.

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::num::NonZero;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

/// Only ever reached when something is broken.
const PATIENCE: Duration = Duration::from_secs(40);

pub struct Pty {
    pub child: Box<dyn Child + Send + Sync>,
    pub master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
}

/// A command that no config file or variable of the developer's can change.
pub fn command(
    program: impl AsRef<std::ffi::OsStr>,
    args: &[&str],
    folder: &std::path::Path,
) -> CommandBuilder {
    let mut command = CommandBuilder::new(program);
    command.args(args);
    command.cwd(folder);
    command.env("TERM", "xterm-256color");
    command.env("COLORTERM", "truecolor");
    command.env("HOME", folder);
    command.env("XDG_STATE_HOME", folder);
    command.env("XDG_CONFIG_HOME", folder);
    command.env_remove("NO_COLOR");
    command
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap_or(NonZero::<u16>::MIN)
}

impl Pty {
    pub fn spawn(command: CommandBuilder, cols: u16, rows: u16) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .expect("a pseudo-terminal");
        let child = pair
            .slave
            .spawn_command(command)
            .expect("the program starts");
        let mut reader = pair.master.try_clone_reader().expect("a reader");
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                _ = sender.send(buffer[..length].to_vec());
            }
        });
        let keyboard = pair.master.take_writer().expect("a writer");
        Self {
            child,
            master: pair.master,
            keyboard,
            output,
            parser: vt100::Parser::new(cells(rows), cells(cols), 0),
        }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard
            .write_all(keys.as_bytes())
            .expect("the keys are sent");
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        self.master
            .resize(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .expect("a new size");
        self.parser.screen_mut().set_size(cells(rows), cells(cols));
    }

    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self.screen()) {
            let Ok(bytes) = self
                .output
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                panic!("never saw {what}:\n{}", self.screen().contents());
            };
            std::iter::once(bytes)
                .chain(self.output.try_iter())
                .for_each(|bytes| self.parser.process(&bytes));
        }
    }

    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(text, |screen| screen.contents().contains(text));
    }

    /// Reads to the end of the output, and gives the exit code.
    pub fn finish(&mut self) -> u32 {
        while let Ok(bytes) = self.output.recv_timeout(PATIENCE) {
            self.parser.process(&bytes);
        }
        self.child.wait().expect("an exit status").exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

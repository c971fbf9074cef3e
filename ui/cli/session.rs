use super::Exit;
use super::args::{FileArgs, SourceArgs};
use crate::tui::{self, App, Browser, LookArgs, Menu, Settings};
use color_eyre::eyre::{Result, bail};
use q7dbg::formats::elf::FileKind;
use q7dbg::search::Position;
use q7dbg::session::{self, OpenedFile, RunDepth, Session};
use std::io::IsTerminal;

#[derive(clap::Args)]
#[group(id = "session")]
pub struct Args {
    /// Open at this event: a number, a percentage, `end`, a bookmark or a query [default: the
    /// newest bookmark, the failure, or the start]
    #[arg(long, value_name = "N")]
    at: Option<Position>,
    #[command(flatten)]
    source_dirs: SourceArgs,
    #[command(flatten)]
    look: LookArgs,
    #[command(flatten)]
    subject: FileArgs,
}

pub fn require_terminal(instead: &str) -> Result<()> {
    if !std::io::stdout().is_terminal() {
        bail!(
            "the session needs a terminal, and standard output is not one. Use instead:\n{instead}"
        );
    }
    Ok(())
}

const COMMANDS: &str = "  q7dbg check FILE    why a library does not load
  q7dbg disasm FILE   its code
  q7dbg log FILE      every event
  q7dbg state FILE    registers, MPU and call stack
  q7dbg dump FILE     bytes
  q7dbg --help        all the commands";

impl Args {
    pub fn run(self, commands: clap::Command) -> Result<Exit> {
        let settings = Settings::load(&self.look)?;
        let inputs = self.subject.inputs();
        let run = self.subject.run;
        let contents = self.subject.file.as_deref().map(session::read).transpose();
        // A mistyped command arrives here as a file that is not there.
        let contents = contents.map_err(|error| {
            let word = self
                .subject
                .file
                .as_deref()
                .map(|file| file.to_string_lossy())
                .unwrap_or_default();

            match q7dbg::text::suggestion(
                &word,
                commands.get_subcommands().map(|command| command.get_name()),
            ) {
                hint if hint.is_empty() => error.into(),
                hint => {
                    color_eyre::eyre::eyre!(
                        "`{}` is neither a file nor a command{hint}",
                        q7dbg::text::printable(&word)
                    )
                }
            }
        })?;
        let app = match contents {
            None if !run.has_firmware() && run.boot.is_none() => {
                App::with_menu(settings, Menu::main(run))
            }
            Some(OpenedFile::HostLibrary(library)) if run.blob.is_none() && run.boot.is_none() => {
                let path = self.subject.file.unwrap_or_default();
                App::with_menu(settings, Menu::picking(library, path, run, self.at)?)
            }
            Some(OpenedFile::Neff(file)) if !file.has_kernels() => {
                App::with_menu(settings, Menu::describing(&file))
            }
            Some(OpenedFile::Other(file))
                if matches!(file.kind(), Some(FileKind::Object | FileKind::SharedObject)) =>
            {
                let choice = run
                    .of_blob(Some(file.clone()), RunDepth::Listing)?
                    .recipe()
                    .flix_choice();
                let mut browser = Browser::new(file, choice)?;
                browser.sources = self.source_dirs.sources(&inputs, false)?;
                App::with_browser(settings, browser)
            }
            contents => {
                let sources = self
                    .source_dirs
                    .sources(&inputs, matches!(contents, Some(OpenedFile::Trace(_))))?;
                let (subject, origin) = run.traced_subject(self.subject.file, contents)?;
                let session = Session::open(subject, Some(origin), self.at)?;
                App::with_session(settings, session.with_sources(sources).into())
            }
        };
        require_terminal(COMMANDS)?;
        Ok(tui::run(app)?.map_or(Exit::Fine, Exit::Signal))
    }
}

//! The lists that come before a run, and the sessions that they open.

use super::action::{Action, Hint};
use super::lists::{self, Choice, Item, Launch, List, ListKind};
use super::notice::Notice;
use super::state::State;
use super::tour::Tour;
use super::{Settings, bars, guide};
use crate::tui::theme::Ink;
use crate::tui::tour;
use color_eyre::eyre::Result;
use crossterm::event::MouseEvent;
use q7dbg::samples;
use q7dbg::search::Position;
use q7dbg::session::{self, HostFile, NeffFile, OpenedFile, RunArgs, Session};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout};
use std::path::{Path, PathBuf};
use std::rc::Rc;

const HELP: &[(Action, &str)] = &[
    (Action::Up, "A row up"),
    (Action::Down, "A row down"),
    (Action::PageUp, "A page up"),
    (Action::PageDown, "A page down"),
    (Action::Search, "Search the list"),
    (
        Action::Confirm,
        "Open the selected row in a session, which has its own help",
    ),
    (
        Action::Step,
        "In a host library, list the selected library's kernels",
    ),
    (Action::Close, "Back to the list before"),
    (Action::Theme, "The next theme"),
    (Action::Quit, "Quit"),
];

pub struct Menu {
    pub(super) list: List,
    /// The lists that led to this one, which closing it goes back to.
    outer: Vec<List>,
    run: RunArgs,
    /// The host library that the menu lists, and its path.
    host: Option<(Rc<HostFile>, PathBuf)>,
    at: Option<Position>,
    pub notice: Option<Notice>,
}

impl Menu {
    fn of(list: List, run: RunArgs) -> Self {
        Self {
            list,
            outer: Vec::new(),
            run,
            host: None,
            at: None,
            notice: None,
        }
    }

    /// The walkthroughs and the samples.
    pub fn main(run: RunArgs) -> Self {
        Self::of(menu(), run)
    }

    pub fn describing(file: &NeffFile) -> Self {
        Self::of(neff_description(file), RunArgs::default())
    }

    pub fn picking(
        file: Rc<HostFile>,
        path: PathBuf,
        run: RunArgs,
        at: Option<Position>,
    ) -> Result<Self> {
        if file.library.firmware.is_empty() {
            file.require_blobs()?;
        }
        let list = lists::host_picker(&file);
        Ok(Self {
            host: Some((file, path)),
            at,
            ..Self::of(list, run)
        })
    }

    /// Returns to the previous list, and says whether there was one.
    pub fn go_back(&mut self) -> bool {
        self.outer.pop().map(|list| self.list = list).is_some()
    }

    fn enter(&mut self, list: List) {
        self.outer.push(std::mem::replace(&mut self.list, list));
    }

    /// The selected blob, if it has kernels to choose from.
    fn blob_with_kernels(&self) -> Option<(&HostFile, usize)> {
        let (Some(Choice::Launch(Launch::Blob(number))), Some((file, _))) =
            (self.list.choice(), &self.host)
        else {
            return None;
        };
        (!file.library.blobs[number].kernels.is_empty()).then_some((file, number))
    }

    /// Shows the help, or closes it.
    pub fn toggle_help(&mut self, settings: &Settings) {
        if self.list.subject != ListKind::Reading || !self.go_back() {
            self.enter(lists::short_help(&settings.keymap, HELP));
        }
    }

    pub fn perform(&mut self, action: Action) -> Option<State> {
        self.notice = None;
        match (action, self.blob_with_kernels()) {
            (Action::Step, Some((file, number))) => self.enter(lists::kernel_picker(file, number)),
            (Action::StepBack | Action::TourBack, _) => _ = self.go_back(),
            _ => {
                let choice = self.list.perform(action);
                return self.launch(choice);
            }
        }
        None
    }

    pub fn mouse(&mut self, mouse: MouseEvent) -> Option<State> {
        let choice = self.list.mouse(mouse);
        self.launch(choice)
    }

    fn launch(&mut self, choice: Option<Choice>) -> Option<State> {
        let Some(Choice::Launch(launch)) = choice else {
            return None;
        };
        self.open(launch)
            .map_err(|error| self.notice = Some(Notice::error(error)))
            .ok()?
    }

    /// Opens the session that was chosen. Returns `None` if the choice leads to a further list.
    fn open(&mut self, launch: Launch) -> Result<Option<State>> {
        let mut run = self.run.clone();
        let mut at = self.at.clone();
        let (contents, path) = match (launch, self.host.clone()) {
            (Launch::Walkthrough(name), _) => {
                return guide::start(Tour::load(Path::new(name))?).map(Some);
            }
            (Launch::Sample(sample), _) => {
                let path = PathBuf::from(format!("{}{}", q7dbg::samples::PREFIX, sample.name));
                let contents = session::read(&path)?;
                if let OpenedFile::HostLibrary(file) = contents {
                    self.enter(lists::host_picker(&file));
                    self.host = Some((file, path));
                    return Ok(None);
                }
                run = run.dispatching(sample.first_kernel());
                (contents, path)
            }
            (_, None) => return Ok(None),
            (Launch::Blob(number), Some((file, path))) => {
                run.blob = Some(number.to_string());
                run = run.dispatching(file.library.blobs[number].kernels.first().copied());
                (OpenedFile::HostLibrary(file), path)
            }
            (Launch::Kernel(number, id), Some((file, path))) => {
                run.blob = Some(number.to_string());
                run.dispatch = vec![id];
                at = at.or("end".parse().ok());
                (OpenedFile::HostLibrary(file), path)
            }
            (Launch::Firmware(number), Some((file, path))) => {
                run.boot = file.library.firmware[number].name.clone();
                (OpenedFile::HostLibrary(file), path)
            }
        };
        let (subject, provenance) = run.traced_subject(Some(path), Some(contents))?;
        Ok(Some(Session::open(subject, Some(provenance), at)?.into()))
    }

    fn hints(&self) -> Vec<Hint> {
        use Action::*;
        let mut hints: Vec<Hint> = match self.list.subject {
            lists::ListKind::Reading => vec![(&[Up, Down], "scroll")],
            _ => vec![(&[Up, Down], "choose"), (&[Confirm], "open")],
        };
        hints.extend(
            self.blob_with_kernels()
                .map(|_| (&[Step][..], "choose a kernel")),
        );
        hints.extend(self.outer.first().map(|_| (&[Close][..], "back")));
        hints.extend([
            (&[Theme][..], "theme"),
            (&[Help], "help"),
            (&[Quit], "quit"),
        ]);
        hints
    }

    pub fn draw(&mut self, buffer: &mut Buffer, settings: &Settings) {
        let [body, keys] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(buffer.area);
        self.list.draw(body, buffer, &settings.theme);
        bars::keys(&self.hints(), settings, keys, buffer);
        if let Some(notice) = &self.notice {
            bars::notice(notice, &settings.theme, buffer.area, buffer);
        }
    }
}

pub fn menu() -> List {
    let welcome = "A time-travel debugger for the microcode loader and the boot of the AWS \
                   Neuron GPSIMD core. New here? Start with the first walkthrough.";
    let mut items = vec![
        Item::new("", welcome).inked(Ink::Dim),
        Item::gap(),
        Item::heading("Walkthroughs"),
    ];
    let item = |name: &str, text: &str, launch| {
        Item::new(format!(" {name:18}"), text).choosing(Choice::Launch(launch))
    };
    items.extend(
        tour::catalogue()
            .into_iter()
            .flatten()
            .map(|entry| item(entry.name, &entry.title, Launch::Walkthrough(entry.name))),
    );
    items.extend([Item::gap(), Item::heading("Samples")]);
    items.extend(
        samples::all().map(|sample| item(sample.name, sample.summary(), Launch::Sample(sample))),
    );
    List::new("q7dbg", ListKind::Choices, items)
}

/// Describes a NEFF that has nothing to run.
pub fn neff_description(file: &session::NeffFile) -> List {
    let mut items = vec![Item::heading(file.headline()), Item::gap()];
    items.extend(file.description().iter().map(|line| {
        let text = line.trim_start();
        Item::new(&line[..line.len() - text.len()], text)
    }));
    List::new(&file.name, ListKind::Reading, items)
}

//! The lists that come before a run, and the sessions that they open.

use super::action::Action;
use super::lists::{self, Choice, Launch, List};
use super::panes::bars::{self, Hint};
use super::session::Notice;
use super::tour::Tour;
use super::{Session, Settings};
use crate::subject::{self, Contents, HostFile, NeffFile, Origin, Reach, RunArgs};
use color_eyre::eyre::Result;
use crossterm::event::MouseEvent;
use q7dbg::search::Position;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub struct Menu {
    list: List,
    /// The lists that led to this one, which closing it goes back to.
    outer: Vec<List>,
    run: RunArgs,
    /// The host library that it lists, and where that is.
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
        Self::of(lists::menu(), run)
    }

    pub fn describing(file: &NeffFile) -> Self {
        Self::of(lists::neff_description(file), RunArgs::default())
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

    /// Says whether there was a list to go back to.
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

    pub fn perform(&mut self, action: Action) -> Option<Session> {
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

    pub fn mouse(&mut self, mouse: MouseEvent) -> Option<Session> {
        let choice = self.list.mouse(mouse);
        self.launch(choice)
    }

    fn launch(&mut self, choice: Option<Choice>) -> Option<Session> {
        let Some(Choice::Launch(launch)) = choice else {
            return None;
        };
        self.open(launch)
            .map_err(|error| self.notice = Some(Notice::error(error)))
            .ok()?
    }

    /// `None` where the choice leads to a further list.
    fn open(&mut self, launch: Launch) -> Result<Option<Session>> {
        let mut run = self.run.clone();
        let mut at = self.at.clone();
        let (contents, path) = match (launch, self.host.clone()) {
            (Launch::Walkthrough(name), _) => {
                return Session::touring(Tour::load(Path::new(name))?).map(Some);
            }
            (Launch::Sample(sample), _) => {
                let path = PathBuf::from(format!("{}{}", q7dbg::samples::PREFIX, sample.name));
                let contents = subject::read(&path)?;
                if let Contents::HostLibrary(file) = contents {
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
                (Contents::HostLibrary(file), path)
            }
            (Launch::Kernel(number, id), Some((file, path))) => {
                run.blob = Some(number.to_string());
                run.dispatch = vec![id];
                at = at.or("end".parse().ok());
                (Contents::HostLibrary(file), path)
            }
            (Launch::Firmware(number), Some((file, path))) => {
                run.boot = file.library.firmware[number].name.clone();
                (Contents::HostLibrary(file), path)
            }
        };
        let session = Session::open(
            run.subject_of(Some(contents), Reach::Whole)?,
            run.inputs(Some(&path)),
            at,
        )?;
        Ok(Some(session.with_origin(Origin::new(
            Some(path),
            run,
            None,
        ))))
    }

    fn hints(&self) -> Vec<Hint> {
        use Action::*;
        let mut hints: Vec<Hint> = match self.list.subject {
            lists::Subject::Reading => vec![(&[Up, Down], "scroll")],
            _ => vec![(&[Up, Down], "choose"), (&[Confirm], "open")],
        };
        hints.extend(
            self.blob_with_kernels()
                .map(|_| (&[Step][..], "choose a kernel")),
        );
        hints.extend(self.outer.first().map(|_| (&[Close][..], "back")));
        hints.extend([(&[Theme][..], "theme"), (&[Quit], "quit")]);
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

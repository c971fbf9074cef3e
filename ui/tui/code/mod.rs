//! The code browser: a cursor in a program's listing, with its keys. The listing pane of a session
//! and the screen for files that cannot run are both made of it.

pub mod highlight;
mod lines;

pub use lines::{LineMarks, Look};

use super::action::Action;
use super::lists::{self, List};
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::program::{Excerpt, Function, Item, Pointee, Program, SectionId, SectionKind, Spot};
use q7dbg::query::Direction;
use q7dbg::session::Jumps;
use q7dbg::symbols::Symbols;
use q7dbg::trace::TraceError;

/// How many items are read beyond those that show, to work out what the registers hold.
const LEAD_IN: usize = 256;

/// Where a listing gets its bytes.
pub trait CodeSource {
    fn symbols(&self) -> &Symbols;

    /// Where the cursor rests until the user moves it.
    fn home(&self) -> Option<Spot>;

    /// Reads about `reach` items on each side of `spot`. Returns `None` if there is no
    /// memory there.
    fn excerpt(&self, spot: Spot, reach: usize) -> Result<Option<Excerpt>, TraceError>;
}

impl CodeSource for q7dbg::session::LiveCode<'_> {
    fn symbols(&self) -> &Symbols {
        self.symbols()
    }

    fn home(&self) -> Option<Spot> {
        self.home()
    }

    fn excerpt(&self, spot: Spot, reach: usize) -> Result<Option<Excerpt>, TraceError> {
        self.excerpt(spot, reach)
    }
}

/// What is left for the owner to do after a key.
pub enum CodeReply {
    Show(List),
    /// A list that takes a search of the whole program.
    Search(Box<dyn FnOnce(&Program) -> List + Send>),
}

/// The items around a spot.
struct Window {
    items: Vec<Item>,
    selected: usize,
}

impl Window {
    fn around(code: &dyn CodeSource, spot: Spot, reach: usize) -> Result<Option<Self>, TraceError> {
        let Some(excerpt) = code.excerpt(spot, reach + LEAD_IN)? else {
            return Ok(None);
        };
        let items: Vec<Item> = code.symbols().program().items(&excerpt).collect();
        let selected = items
            .partition_point(|item| item.spot.address <= spot.address)
            .saturating_sub(1);
        Ok((!items.is_empty()).then_some(Self { items, selected }))
    }
}

/// The section that follows or precedes one in the listing.
fn neighbour(program: &Program, id: SectionId, is_below: bool) -> Option<Spot> {
    let mut listed = program
        .sections()
        .filter(|section| section.kind != SectionKind::Table && section.region.size > 0);
    if is_below {
        listed
            .find(|section| section.id > id)
            .map(|next| next.id.at(next.region.base))
    } else {
        listed
            .rfind(|section| section.id < id)
            .map(|last| last.id.at(last.region.base + (last.region.size - 1)))
    }
}

#[derive(Default)]
pub struct CodeCursor {
    /// Where the user has moved the cursor, or `None` while it rests at [`CodeSource::home`].
    spot: Option<Spot>,
    jumps: Jumps<Option<Spot>>,
}

impl CodeCursor {
    pub fn spot(&self, code: &dyn CodeSource) -> Option<Spot> {
        self.spot.or_else(|| code.home())
    }

    pub fn is_home(&self) -> bool {
        self.spot.is_none()
    }

    pub fn select(&mut self, spot: Spot) {
        self.spot = Some(spot);
    }

    /// Jumps to `spot`, remembering the old place so that the user can come back.
    pub fn go_to(&mut self, spot: Spot) {
        self.jumps.leave(self.spot.replace(spot));
    }

    /// Goes back or forward through the jumps, and says whether there was one to retrace.
    pub fn retrace(&mut self, direction: Direction) -> bool {
        let target = self.jumps.retrace(self.spot, direction);
        target.inspect(|&spot| self.spot = spot).is_some()
    }

    pub fn item(&self, code: &dyn CodeSource) -> Result<Item> {
        let window = self
            .spot(code)
            .map(|spot| Window::around(code, spot, 0))
            .transpose()?
            .flatten();
        window
            .map(|mut window| window.items.swap_remove(window.selected))
            .ok_or_else(|| eyre!("There is no code here."))
    }

    pub fn move_by(&mut self, code: &dyn CodeSource, rows: i32) -> Result<(), TraceError> {
        let Some(spot) = self.spot(code) else {
            return Ok(());
        };
        let Some(Window { items, selected }) =
            Window::around(code, spot, rows.unsigned_abs() as usize)?
        else {
            return Ok(());
        };
        let wanted = selected
            .saturating_add_signed(rows as isize)
            .min(items.len() - 1);
        let beyond = spot
            .section
            .filter(|_| wanted == selected)
            .and_then(|id| neighbour(code.symbols().program(), id, rows > 0));
        self.spot = Some(beyond.unwrap_or(items[wanted].spot));
        Ok(())
    }

    /// Moves to the first line of all the code, or to the last.
    pub fn go_to_edge(&mut self, program: &Program, is_last: bool) {
        let mut code = program
            .sections()
            .filter(|section| section.kind == SectionKind::Code);
        let edge = match is_last {
            true => code
                .next_back()
                .map(|last| last.id.at(last.region.base + (last.region.size - 1))),
            false => code.next().map(|first| first.id.at(first.region.base)),
        };
        edge.into_iter().for_each(|spot| self.go_to(spot));
    }

    /// Goes where the selected line leads. Says whether it leads anywhere.
    pub fn follow(&mut self, code: &dyn CodeSource) -> Result<bool> {
        let symbols = code.symbols();
        let program = code.symbols().program();
        let spot = match self.item(code)?.destination() {
            Some(Pointee::At(spot)) => symbols.settle(spot),
            Some(external @ Pointee::External { .. }) => {
                bail!("{} is defined in another file.", program.describe(external))
            }
            Some(Pointee::Number(_)) | None => return Ok(false),
        };
        let overlay = program
            .sections_at(spot.address)
            .last()
            .filter(|_| spot.section.is_none());
        let spot = overlay.map_or(spot, |overlay| overlay.at(spot.address));
        if code.excerpt(spot, 0)?.is_none() {
            bail!(
                "There is nothing to list at {}.",
                program.describe(Pointee::At(spot))
            );
        }
        self.go_to(spot);
        Ok(true)
    }

    /// Answers an action about the selected line. Returns `None` if the action is not
    /// the browser's.
    pub fn ask(&self, code: &dyn CodeSource, action: Action) -> Result<Option<CodeReply>> {
        let symbols = code.symbols().clone();
        Ok(Some(match action {
            Action::Callers => {
                let spot = self.item(code)?.spot;
                let function = symbols.program().function_at(spot).unwrap_or(Function {
                    start: spot,
                    size: 1,
                });
                CodeReply::Search(Box::new(move |program| lists::callers(program, function)))
            }
            Action::References => {
                let item = self.item(code)?;
                let object = symbols
                    .program()
                    .symbol_at(item.spot)
                    .filter(|symbol| !symbol.is_code && symbol.spot == item.spot);
                let wanted = Function {
                    start: item.spot,
                    size: object.map_or(item.length, |object| object.size),
                };
                CodeReply::Search(Box::new(move |program| lists::referrers(program, wanted)))
            }
            Action::Explain => match lists::item_explanation(&self.item(code)?, &symbols) {
                Some(list) => CodeReply::Show(list),
                None => return Ok(None),
            },
            Action::Symbols | Action::GoTo => {
                CodeReply::Search(Box::new(|_| lists::symbols(symbols)))
            }

            _ => return Ok(None),
        }))
    }
}

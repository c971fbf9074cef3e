//! Compares what lies outside the data objects: the windows of `--memory`, and whatever else a core
//! has stored to, such as a device's registers.

use super::Behaviour;
use super::build::Build;
use super::pointers::Pointers;
use super::report::{Difference, Likeness};
use crate::address::{Addr, CoreId, Region};
use crate::isa::word_of;
use crate::model::{Bank, Cell, Origin, PAGE_SIZE, Span};
use crate::trace::Result;
use std::collections::{BTreeSet, HashSet};

/// The limit on words that are checked against the stack, since each check searches the run.
const MOST_QUESTIONS: usize = 500;

struct Strays<'a, 'b> {
    builds: &'b [Build<'a>; 2],
    behaviour: &'b mut Behaviour,
    /// The memory that is known so far to be stack, in each build.
    stacks: [Vec<Span>; 2],
    /// The reasons that have been given, each only once.
    given: HashSet<&'static str>,
    questions: usize,
}

impl Strays<'_, '_> {
    fn differ(&mut self, word: Span) -> Result<()> {
        let name = self.builds[0]
            .symbols()
            .name_of_bytes(word.region)
            .unwrap_or_else(|| word.start().to_string());
        self.behaviour.differences.push(Difference {
            subject: name,
            sides: [
                self.builds[0].untyped_side(word)?,
                self.builds[1].untyped_side(word)?,
            ],
        });
        Ok(())
    }

    /// Whether that build stored to `word`, which is no part of an object or of its stack.
    fn is_stray(&mut self, side: usize, word: Span, cells: &[Cell]) -> Result<bool> {
        let build = &self.builds[side];
        let addresses = (0..).map(|offset| word.region.base + offset);
        let is_loose = |(address, cell): (Addr, &Cell)| {
            cell.origin == Origin::Stored && build.object_at(address).is_none()
        };
        if !addresses.zip(cells).any(is_loose)
            || self.stacks[side]
                .iter()
                .any(|stack| stack.contains(word.start()))
            || build.symbols().is_built_in(word.region.base)
        {
            return Ok(false);
        }
        self.questions += 1;
        let stack = build
            .stack_at_write(word)?
            .filter(|stack| stack.contains(word.region.base));
        self.stacks[side].extend(stack.map(|stack| word.bank.span(stack)));
        Ok(stack.is_none())
    }

    /// Compares a word that holds different bytes in the two builds.
    fn word(&mut self, core: CoreId, word: Span, cells: [&[Cell]; 2]) -> Result<Likeness> {
        let address = word.region.base;
        let is_stray = [
            self.is_stray(0, word, cells[0])?,
            self.is_stray(1, word, cells[1])?,
        ];
        let mut writers = self
            .builds
            .iter()
            .zip(is_stray)
            .filter(|&(_, is_stray)| is_stray)
            .map(|(build, _)| build);
        if is_stray == [false; 2] {
            Ok(Likeness::Same)
        } else if writers
            .clone()
            .any(|build| build.symbols().spot(address).section.is_some())
        {
            Ok(Likeness::Unknown(
                "it was written, and lies in a section but in no data object",
            ))
        } else if writers.any(|build| build.is_after_a_section(core, address)) {
            Ok(Likeness::Unknown(
                "it was written, and lies in what may be a heap",
            ))
        } else {
            let values = cells.map(|cells| Addr(word_of(&Cell::values(cells))));
            match (Pointers {
                core,
                values,
                homes: Some([word; 2]),
            })
            .compare_as_words(self.builds)?
            {
                Likeness::Same => Ok(Likeness::Different),
                other => Ok(other),
            }
        }
    }

    /// Compares one page, and says whether it found a difference. It reports the first word of each stretch that
    /// differs, since those may be different registers of a device. In a window it reports only the first.
    fn page(&mut self, core: CoreId, page: Span, is_in_window: bool) -> Result<bool> {
        let [ours, theirs] = self.builds.each_ref().map(|build| build.cells(page));
        if ours == theirs {
            return Ok(false);
        }
        let (mut has_found, mut is_in_stretch) = (false, false);
        for (offset, (ours, theirs)) in (0..).step_by(4).zip(ours.chunks(4).zip(theirs.chunks(4))) {
            let word = page.bank.at(page.region.base + offset).span(4);
            let is_same_value = ours
                .iter()
                .zip(theirs)
                .all(|(one, other)| one.value == other.value);
            is_in_stretch &= ours != theirs;
            let likeness = match is_in_window {
                _ if is_in_stretch => continue,
                _ if ours == theirs => Likeness::Same,
                true if is_same_value => Likeness::Same,
                true => Likeness::Different,
                false if self.questions > MOST_QUESTIONS => {
                    Likeness::Unknown("it and the memory after it hold too many other stores")
                }
                false => self.word(core, word, [ours, theirs])?,
            };
            match likeness {
                Likeness::Same => {}
                Likeness::Different if is_in_window => return self.differ(word).map(|()| true),
                Likeness::Different => {
                    self.differ(word)?;
                    (has_found, is_in_stretch) = (true, true);
                }
                Likeness::Unknown(reason) => {
                    if self.given.insert(reason) {
                        self.behaviour
                            .leave_out(format!("memory from {}", word.region.base), reason);
                    }
                    break;
                }
            }
        }
        Ok(has_found)
    }
}

pub(super) fn compare(builds: &[Build; 2], behaviour: &mut Behaviour) -> Result<()> {
    let mut strays = Strays {
        builds,
        behaviour,
        stacks: Default::default(),
        given: HashSet::new(),
        questions: 0,
    };
    let windows: Vec<Region> = builds
        .iter()
        .flat_map(|build| build.timeline.target().memories.clone())
        .collect();
    let mut differing = Vec::new();
    let private = builds[0]
        .cores()
        .zip(builds[1].cores())
        .map(|(core, _)| (core, Bank::Private(core)));
    for (core, bank) in [(CoreId::FIRST, Bank::Shared)].into_iter().chain(private) {
        let summaries = builds.iter().flat_map(|build| build.timeline.summaries());
        for page in BTreeSet::from_iter(summaries.flat_map(|summary| summary.pages_of(bank))) {
            let page = Region::new(page, PAGE_SIZE as u32);
            let window = windows
                .iter()
                .find(|window| bank == Bank::Shared && window.overlaps(page));
            // A window is reported once, and a page only for the first core on which it differs.
            let whole = window.copied().unwrap_or(page);
            if !differing.contains(&whole)
                && strays.page(core, bank.span(page), window.is_some())?
            {
                differing.push(whole);
            }
        }
    }
    Ok(())
}

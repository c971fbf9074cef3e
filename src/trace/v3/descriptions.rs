//! What a chunk has said about each instruction: its code, and the templates of its effects.
//!
//! Each chunk describes its instructions afresh, so that it can be read alone. A scan meets the same descriptions in one
//! chunk after another, so it keeps them, and only compares their bytes.

use super::moves::Moves;
use super::templates::{Form, Template};
use crate::address::{Addr, CoreId};
use crate::isa::Code;
use crate::model::event::{EffectKinds, MOST_EFFECTS};
use crate::model::{Repeats, SITES, Selector, site_of};
use crate::trace::columns::{take, take_code};
use deranged::RangedU16;
use std::ops::Range;

/// A description that is replaced is not freed, so a scan starts afresh once they take so many bytes.
const MOST_KEPT: usize = 1 << 20;
const USUAL_SITES: usize = 1024;
/// In a long loop, instructions keep taking each other's sites. Moves are worth making only for one that comes again.
const RUNS_BEFORE_MOVES: u8 = 2;

/// The instruction that a site last had. This much is all that a short step needs.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct KnownCode {
    pub site: RangedU16<0, { SITES as u16 - 1 }>,
    pub pc: Addr,
    pub end: Addr,
    /// The word of a scalar instruction.
    pub word: u32,
    /// It is `None` if its step cannot be short: it is a bundle, or has a wide effect or several.
    pub form: Option<Form>,
    /// Whether the scan wants it, whatever its values.
    pub is_selected: bool,
    /// One bit for each core on which the scan has found it idle.
    pub idle_cores: u8,
    /// After how many more runs it gets its moves. It is 0 if it has had them, or needs none.
    runs_to_go: u8,
    pub first: Template,
}

pub struct Descriptions {
    pub(super) selector: Selector,
    /// It is `None` if every step is wanted.
    pub(super) moves: Option<Moves>,
    /// The sites in the order in which they came, so that an instruction mostly follows the one that runs before it.
    pub(super) known: Vec<KnownCode>,
    /// The code of each of those, and where its templates lie.
    pub(super) whole: Vec<(Code, Range<usize>)>,
    pub(super) templates: Vec<Template>,
    /// Where the description of each lies among `bytes`, if that is kept.
    as_written: Vec<Range<usize>>,
    bytes: Vec<u8>,
    /// Each site's position in those lists.
    pub(super) positions: [u16; SITES],
}

impl Descriptions {
    pub(super) fn new(selector: Selector, moves: Option<Moves>) -> Self {
        Self {
            selector,
            moves,
            known: Vec::with_capacity(USUAL_SITES),
            whole: Vec::with_capacity(USUAL_SITES),
            templates: Vec::with_capacity(USUAL_SITES),
            as_written: Vec::with_capacity(USUAL_SITES),
            bytes: Vec::new(),
            positions: [u16::MAX; _],
        }
    }

    /// Whether they can serve a scan of another chunk with that selector.
    pub(super) fn suit(&self, selector: Selector) -> bool {
        self.selector == selector && self.bytes.len() + size_of_val(&self.templates[..]) < MOST_KEPT
    }

    /// Reads the code of the instruction at `pc`, and its templates.
    pub(super) fn read_code(&mut self, pc: Addr, details: &mut &[u8]) -> Option<()> {
        let (all, place) = (*details, usize::from(self.positions[site_of(pc)]));
        if self.known.get(place).is_some_and(|known| known.pc == pc)
            && let written @ [_, ..] = &self.bytes[self.as_written[place].clone()]
            && let Some(rest) = all.strip_prefix(written)
        {
            *details = rest;
            return Some(());
        }
        self.describe(pc, take_code(details)?, details)?;
        if self.moves.is_some() {
            let start = self.bytes.len();
            self.bytes.extend(&all[..all.len() - details.len()]);
            self.as_written[usize::from(self.positions[site_of(pc)])] = start..self.bytes.len();
        }
        Some(())
    }

    /// Reads other templates for the instruction at `pc`.
    pub(super) fn read_templates(&mut self, pc: Addr, details: &mut &[u8]) -> Option<()> {
        let (code, _) = self.whole.get(usize::from(self.positions[site_of(pc)]))?;
        self.describe(pc, *code, details)
    }

    /// Takes note of what the scan has said about the instruction at that position, which `core` has just run.
    #[inline(always)]
    pub(super) fn note(&mut self, place: usize, core: CoreId, repeats: Repeats) {
        match repeats {
            Repeats::Wanted | Repeats::Refuted => {}
            Repeats::Idle => self.known[place].idle_cores |= 1 << core.index(),
            Repeats::OnlyByValue => self.deselect(place),
        }
        if self.known[place].runs_to_go != 0 {
            self.count_run(place);
        }
    }

    #[cold]
    fn count_run(&mut self, place: usize) {
        let site = &mut self.known[place];
        site.runs_to_go -= 1;
        if let Some(moves) = self.moves.as_mut().filter(|_| site.runs_to_go == 0) {
            moves.learn(
                site,
                &self.templates[self.whole[place].1.clone()],
                &self.selector,
            );
        }
    }

    fn deselect(&mut self, place: usize) {
        let site = &mut self.known[place];
        if !site.is_selected {
            return;
        }
        // An effect whose value is coded can be absent from one run. A scan knows that only of those that set a register.
        let may_be_absent = |own: &Template| {
            own.operands[0].is_coded() && !own.shape.kinds().intersects(EffectKinds::RESULTS)
        };
        let templates = &self.templates[self.whole[place].1.clone()];
        site.is_selected &= site.form.is_none() && templates.iter().any(may_be_absent);
        site.runs_to_go = if site.is_selected {
            0
        } else {
            RUNS_BEFORE_MOVES
        };
    }

    fn describe(&mut self, pc: Addr, code: Code, details: &mut &[u8]) -> Option<()> {
        let [count] = take(details).filter(|&[count]| usize::from(count) <= MOST_EFFECTS)?;
        let places = self.templates.len()..self.templates.len() + usize::from(count);
        for _ in 0..count {
            let template = Template::read(details, site_of(pc), &self.templates[places.start..])?;
            self.templates.push(template);
        }
        let first = self.templates.get(places.start).unwrap_or(&Template::EMPTY);
        let position = &mut self.positions[site_of(pc)];
        let word = if let Code::Scalar(word) = code {
            Some(word)
        } else {
            None
        };
        let is_short = word.is_some() && count <= 1 && first.shape.data_size().is_none();
        let shapes = self.templates[places.clone()].iter().map(|own| own.shape);
        let is_selected = self.selector.selects_code(code, shapes);
        let own = KnownCode {
            site: RangedU16::new(site_of(pc) as u16)?,
            is_selected,
            idle_cores: 0,
            runs_to_go: if is_selected { 0 } else { RUNS_BEFORE_MOVES },
            pc,
            end: pc + code.length(),
            word: word.unwrap_or(0),
            form: is_short.then(|| first.form()),
            first: *first,
        };
        if let Some(moves) = &mut self.moves {
            moves.replace(pc, own.end);
        }
        if let Some(known) = self.known.get_mut(usize::from(*position)) {
            (*known, self.whole[usize::from(*position)]) = (own, (code, places));
            self.as_written[usize::from(*position)] = 0..0;
        } else {
            *position = self.known.len() as u16;
            self.as_written.push(0..0);
            self.known.push(own);
            self.whole.push((code, places));
        }
        Some(())
    }
}

//! Turns an instruction's templates into moves: the least that a scan must do to pass over it.
//!
//! A move works out one operand. Most instructions need one, and a bundle needs a few. They lie in one list in the order
//! in which they ran, so the loop in `skip.rs` mostly takes one after the other.

use super::descriptions::KnownCode;
use super::registers::{self, UNUSED, Visible};
use super::steps::Track;
use super::templates::{Formula, Source, Template};
use crate::address::Addr;
use crate::model::event::{EffectKind, EffectKinds};
use crate::model::{Numbers, Pattern, SITES, Selector, site_of};
use deranged::RangedU16;

/// The rarer actions have a tag of their own, so that the loop can tell the common ones apart without a table.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Action {
    Nothing,
    /// It works out an operand, which is a sum or is coded.
    Operand,
    Rare(Rare),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rare {
    /// It takes as many bytes of wide values as the formula's constant says.
    Data,
    /// It works out a sum, takes a coded `WB`, and writes the sum in that window. Only an instruction's last move does this.
    Turn,
    /// The moves go on with those of its site, if that has any.
    Link,
}

/// A quick test for the numbers that a scan may want: those that lie in a range once they are masked.
#[derive(Clone, Copy)]
pub struct Test {
    mask: u32,
    range: Numbers,
}

impl Test {
    const NEVER: Self = Self::of(Pattern::NOTHING);

    const fn of(Pattern { mask, bits }: Pattern) -> Self {
        Self {
            mask,
            range: Numbers {
                first: bits,
                more: 0,
            },
        }
    }

    #[inline(always)]
    pub fn takes(self, number: u32) -> bool {
        self.range.contain(number & self.mask)
    }
}

#[derive(Clone, Copy)]
pub struct Move {
    pub action: Action,
    pub formula: Formula,
    pub test: Test,
    pub written: Visible,
    /// Whether its operand is an address, and not a value.
    pub is_address: bool,
    /// Whether an absent operand needs nothing but to leave the register as it is. If not, that is for the reader.
    pub may_be_absent: bool,
    /// Whether it is the last of its instruction.
    pub is_last: bool,
    pub site: RangedU16<0, { SITES as u16 - 1 }>,
    /// What its register and its track held before it last ran.
    pub replaced: (u32, Track),
    /// The address at which a run has last gone on after it, and the position of the moves there.
    pub successor: (Addr, u32),
}

impl Move {
    fn new(action: Action, formula: Formula) -> Self {
        Self {
            action,
            formula,
            test: Test::NEVER,
            written: UNUSED,
            is_address: false,
            may_be_absent: false,
            is_last: false,
            site: RangedU16::MIN,
            replaced: Default::default(),
            successor: Default::default(),
        }
    }

    fn of(operand: Formula) -> Self {
        Self::new(Action::Operand, operand)
    }

    fn plain(action: Action) -> Self {
        Self::new(action, Formula::constant(0))
    }

    fn link(site: usize) -> Self {
        Self {
            site: RangedU16::new_saturating(site as u16),
            ..Self::plain(Action::Rare(Rare::Link))
        }
    }
}

/// The moves of one effect of the instruction that ends at `end`. It is `None` if only the reader can follow that.
fn moves_of(template: &Template, end: Addr, selector: &Selector) -> Option<[Option<Move>; 2]> {
    use EffectKind::{Call, Entry, WindowReturn};
    let (shape, [mut value, second]) = (template.shape, template.operands);
    if shape.is(Call) {
        value = Formula::constant(end.0);
    }
    let wanted = selector.value.filter(|_| value.source != Source::Nowhere);
    let mut first = Move::of(value);
    first.test = wanted.map_or(Test::NEVER, |own| Test::of(own.common));
    if shape.kinds().intersects(EffectKinds::RESULTS) {
        first.written = Visible::new(shape.number() % 16)?;
    }
    if shape.is(Entry) || shape.is(WindowReturn) {
        (first.action, first.formula.track) = (Action::Rare(Rare::Turn), second.track);
        return (second.is_coded() && !value.is_coded()).then_some([Some(first), None]);
    }
    first.may_be_absent = !second.is_coded();
    let is_needed = value.is_coded() || first.written != UNUSED || wanted.is_some();

    let addresses = selector.addresses_for(shape.kind());
    let test = |own: Numbers| Test {
        mask: u32::MAX,
        range: own.reached_by(shape.width()),
    };
    let other = Move {
        test: addresses.map_or(Test::NEVER, test),
        is_address: true,
        ..Move::of(second)
    };
    let mut both = [
        is_needed.then_some(first),
        (second.is_coded() || addresses.is_some()).then_some(other),
    ];
    // A load may write the register that its address is in. Only coded operands have to keep their order.
    if !second.is_coded() {
        both.reverse();
    }
    Some(both)
}

/// Every effect reads the registers as they were before the instruction. So a value whose register a later move reads
/// waits in a spare place, and a further move puts it where it belongs.
fn delay_writes(chain: &mut Vec<Move>) -> Option<()> {
    let (count, mut spare) = (chain.len(), registers::temporaries());
    for position in 0..count {
        let (own, later) = chain[position..count].split_first_mut()?;
        let written = own.written;
        if written == UNUSED {
            continue;
        }
        let clashes =
            |other: &Move| other.written == written || other.action == Action::Rare(Rare::Turn);
        if later.iter().any(clashes) {
            return None;
        }
        if later
            .iter()
            .any(|other| other.formula.registers.contains(&written))
        {
            (own.written, own.may_be_absent) = (spare.next()?, false);
            let copy = Move::of(Formula::register(own.written));
            chain.push(Move { written, ..copy });
        }
    }
    Some(())
}

/// Fills `chain` with the moves of an instruction. It is `None` if only the reader can follow that.
fn compile(
    chain: &mut Vec<Move>,
    templates: &[Template],
    end: Addr,
    selector: &Selector,
) -> Option<()> {
    for template in templates {
        chain.extend(moves_of(template, end, selector)?.into_iter().flatten());
    }
    let sizes = templates.iter().map(|own| u32::from(own.data_size));
    // The values are searched together, so each must start at an even byte.
    if sizes.clone().any(|size| size % 2 == 1) {
        return None;
    }
    if let size @ 1.. = sizes.sum() {
        chain.push(Move::new(Action::Rare(Rare::Data), Formula::constant(size)));
    }
    delay_writes(chain)?;
    if chain.is_empty() {
        chain.push(Move::plain(Action::Nothing));
    }
    let mut early = chain.iter().rev().skip(1);
    early
        .all(|own| own.action != Action::Rare(Rare::Turn))
        .then_some(())
}

/// The instruction that a site has, and the position of its first move if it has moves.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub pc: Addr,
    pub end: Addr,
    pub first: Option<u32>,
}

/// The moves of the instructions that a scan keeps meeting.
pub struct Moves {
    /// The last of them is a link.
    pub all: Vec<Move>,
    pub sites: Box<[Site; SITES]>,
    /// This is room for the moves of one instruction.
    chain: Vec<Move>,
}

impl Moves {
    pub fn new() -> Self {
        Self {
            all: Vec::new(),
            sites: Box::new([Site::default(); _]),
            chain: Vec::new(),
        }
    }

    /// Gives a site a new instruction, which has no moves yet.
    #[inline]
    pub fn replace(&mut self, pc: Addr, end: Addr) {
        let new = Site {
            pc,
            end,
            first: None,
        };
        if let Some(old) = std::mem::replace(&mut self.sites[site_of(pc)], new).first {
            // Other moves may still lead here.
            self.all[old as usize] = Move::link(site_of(pc));
        }
    }

    /// Gives the instruction its moves, unless only the reader can follow it.
    pub fn learn(&mut self, code: &KnownCode, templates: &[Template], selector: &Selector) {
        let (Self { all, sites, chain }, KnownCode { pc, end, site, .. }) = (self, *code);
        chain.clear();
        if compile(chain, templates, end, selector).is_none() {
            return;
        }
        all.pop_if(|link| link.site == site);
        let (first, count) = (all.len() as u32, chain.len());
        sites[site_of(pc)].first = Some(first);
        all.extend((1..).zip(chain).map(|(order, own)| Move {
            site,
            is_last: order == count,
            successor: (pc, first),
            ..*own
        }));
        all.push(Move::link(site_of(end)));
    }
}

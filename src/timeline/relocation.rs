//! A relocation as a whole: its RELA entry, its two decisions and its splice.

use super::{Timeline, visit};
use crate::describe::Sentence;
use crate::formats::elf::Rela;
use crate::model::EventIndex;
use crate::model::event::{Decision, Event, Form, Kind, KindSet, Phase, Purpose, Splice};
use crate::symbols::Symbols;
use crate::target::Side;
use crate::trace::Result;

/// What the loader did for one RELA entry. It may have stopped before any of the later parts.
#[derive(Clone, Debug)]
pub struct Relocation {
    /// The event of the entry. The other parts follow it directly.
    pub index: EventIndex,
    /// The entry.
    pub entry: Rela,
    /// Where its site went.
    pub site: Option<Decision>,
    /// Where its value went.
    pub value: Option<Decision>,
    /// What was written.
    pub splice: Option<Splice>,
}

impl Relocation {
    fn starting(index: EventIndex, event: &Event) -> Option<Self> {
        let &Event::Reloc(entry) = event else {
            return None;
        };
        Some(Self {
            index,
            entry,
            site: None,
            value: None,
            splice: None,
        })
    }

    /// Takes in `event`, and says whether it is a part of this relocation.
    fn add(&mut self, event: &Event) -> bool {
        match event {
            &Event::WindowSelect(decision) if decision.role == Purpose::Site => {
                self.site = Some(decision)
            }
            &Event::WindowSelect(decision) => self.value = Some(decision),
            Event::Splice(splice) => self.splice = Some(Splice::clone(splice)),
            _ => return false,
        }
        true
    }

    /// How many events follow that of the entry.
    pub fn later_events(&self) -> u64 {
        [
            self.site.is_some(),
            self.value.is_some(),
            self.splice.is_some(),
        ]
        .map(u64::from)
        .iter()
        .sum()
    }

    /// The windows of its site and of its value.
    pub fn windows(&self) -> Option<(Side, Side)> {
        Some((self.site?.window, self.value?.window))
    }

    /// Whether the bias alone sent its site or its value to the data window.
    pub fn is_biased(&self) -> bool {
        self.site
            .iter()
            .chain(&self.value)
            .any(Decision::is_in_bias_band)
    }

    /// Whether it patches a word that lies across two aligned ones.
    pub fn is_straddling(&self) -> bool {
        self.splice
            .as_ref()
            .is_some_and(|splice| matches!(splice.form, Form::Word(_)) && splice.shift() != 0)
    }

    /// Its site, its value and its result in one line.
    pub fn sentence(&self, symbols: &Symbols) -> Sentence {
        let (Some(value), Some(splice)) = (self.value, &self.splice) else {
            return Event::Reloc(self.entry).parts(symbols);
        };
        let (number, kind) = (self.entry.number, self.entry.reloc_type().short_name());
        let link = format!(
            "{} ← {}",
            symbols.link_name(self.entry.site),
            symbols.link_name(value.address)
        );
        let result = match splice.form.field() {
            Some((_, half)) => format!("{half} {:#06x}", half.of(splice.value.0)),
            None => splice.value.to_string(),
        };
        let whole = Sentence {
            brief_verb: Some(format!("#{number} {link}")),
            ..format!("#{number} {kind} {link}").into()
        };
        whole.leading(" = ", result)
    }
}

impl Timeline {
    /// The relocation whose entry is event `index`, if that is one.
    pub fn relocation(&self, index: EventIndex) -> Result<Option<Relocation>> {
        let Some(mut relocation) = Relocation::starting(index, &*self.event(index)?) else {
            return Ok(None);
        };
        for later in (index + 1).until((index + 4).min(self.end())).iter() {
            if !relocation.add(&*self.event(later)?) {
                break;
            }
        }
        Ok(Some(relocation))
    }

    /// Calls `each` with every relocation of the run, in order.
    pub fn each_relocation(&self, mut each: impl FnMut(&Relocation)) -> Result<()> {
        const PARTS: KindSet = KindSet::of(&[Kind::Reloc, Kind::WindowSelect, Kind::Splice]);
        let mut open: Option<Relocation> = None;
        visit(
            self,
            &PARTS,
            self.phase(Phase::Prelink),
            |index, event| match Relocation::starting(index, event) {
                Some(next) => open.replace(next).iter().for_each(&mut each),
                None => open.iter_mut().for_each(|open| _ = open.add(event)),
            },
        )?;
        open.iter().for_each(each);
        Ok(())
    }
}

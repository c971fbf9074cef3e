//! Tells that quoted text is not in a step's sentence, without writing that sentence.
//!
//! Two runs of one instruction have the same words, and differ only in the numbers of their
//! consequences. So the words are looked at once. Any digits of the text that they lack must then be
//! in one of the new step's numbers.

use super::sites::Sites;
use super::stored_names::StoredNames;
use crate::address::Addr;
use crate::describe::{named_addresses, routine_wording, wording};
use crate::isa::Code;
use crate::model::event::{Body, EffectKind, EffectKinds, Event, FlatEffect, Step};
use crate::model::{Pattern, Repeats, Values};
use crate::symbols::Symbols;
use foldhash::HashMap;
use smallvec::SmallVec;

/// A run of hexadecimal digits.
#[derive(Clone, Copy, PartialEq)]
struct Digits {
    value: u32,
    count: u32,
}

impl Digits {
    /// Reads a run of digits, or gives `None` if it is too long for a 32-bit word.
    fn of(run: &str) -> Option<Self> {
        let count = run.len() as u32;
        u32::from_str_radix(run, 16)
            .ok()
            .filter(|_| count <= 8)
            .map(|value| Self { value, count })
    }

    /// One pattern for each place in a word at which they can stand.
    #[inline]
    fn patterns(self) -> impl Iterator<Item = Pattern> {
        let mask = u32::MAX >> (32 - 4 * self.count);
        (0..=8 - self.count).map(move |place| Pattern {
            mask: mask << (4 * place),
            bits: self.value << (4 * place),
        })
    }

    #[inline]
    fn are_in(self, word: u32) -> bool {
        self.patterns().any(|own| own.fits(word))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Chance {
    Never,
    IfItHas(Digits),
    Always,
}

impl Chance {
    /// A chance that allows for both.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (one, Self::Never) | (Self::Never, one) => one,
            _ if self == other => self,
            _ => Self::Always,
        }
    }
}

struct Written {
    step: Step,
    /// Its effects' wordings, and those combined.
    wordings: SmallVec<[u32; 4]>,
    variety: u32,
    chance: Chance,
    repeats: Repeats,
}

/// All that decides the words of a step: its address, its code, and the shape and the wording of each effect.
type Words = (Addr, Code, SmallVec<[([u8; 4], u32); 2]>);

const MOST_JUDGED: usize = 50_000;

pub struct Phrase<'a> {
    /// The text to look for, in lower case.
    text: &'a str,
    skeleton: String,
    /// The text's longest run of digits, if few words have it.
    digits: Option<Digits>,
    symbols: &'a Symbols,
    sites: Sites<Written>,
    judged: HashMap<Words, (Chance, Repeats)>,
    names: StoredNames<'a>,
    /// Whether the text is in the sentence of each routine event that has come.
    routine: HashMap<[u32; 5], bool>,
    /// This is room for the wordings of one step.
    wordings: Vec<u32>,
}

fn runs_of_digits(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_hexdigit())
}

fn skeleton(text: &str) -> String {
    text.replace(|letter: char| letter.is_ascii_hexdigit(), "")
}

impl<'a> Phrase<'a> {
    pub fn new(text: &'a str, symbols: &'a Symbols) -> Self {
        Self {
            text,
            skeleton: skeleton(text),
            digits: runs_of_digits(text)
                .filter_map(Digits::of)
                .filter(|own| own.count >= 3)
                .max_by_key(|own| own.count),
            symbols,
            sites: Sites::new(),
            judged: HashMap::default(),
            names: StoredNames::new(text, symbols),
            routine: HashMap::default(),
            wordings: Vec::new(),
        }
    }

    /// The values for which a search must be shown an instruction whose repeats it does not want otherwise.
    pub fn values(&self) -> Option<Values> {
        self.digits.map(|own| Values::of(own.patterns()))
    }

    #[inline(always)]
    fn wording(&mut self, step: &Step, effect: &FlatEffect) -> u32 {
        match effect.shape.is(EffectKind::Store) {
            true => self.names.wording(effect.second, effect.shape.width()),
            false => wording(step, effect),
        }
    }

    #[inline(never)]
    fn chance_in(&self, step: &Step) -> Chance {
        // These two say more than their numbers and their wording show.
        if step.has_effect(EffectKind::Mpu) || step.has_effect(EffectKind::ExternalAccess) {
            return Chance::Always;
        }
        let overlays_at = |address| {
            let all = self.symbols.program().sections_at(address);
            Vec::from_iter(all.filter(|&own| !self.symbols.is_resident(own)))
        };
        let mut rivals = named_addresses(step)
            .map(overlays_at)
            .filter(|all| !all.is_empty());
        let first = rivals.next().unwrap_or_default();
        if rivals.any(|others| others != first) {
            return Chance::Always;
        }
        // Any one of the overlays may be in memory, or none.
        let with = |section| self.chance_with(step, &self.symbols.with_resident([section].into()));
        first
            .into_iter()
            .map(with)
            .fold(self.chance_with(step, self.symbols), Chance::or)
    }

    fn chance_with(&self, step: &Step, symbols: &Symbols) -> Chance {
        let parts = Event::Step(step.clone()).parts(symbols);
        let sentence = parts.written(|_| "0x".into()).to_lowercase();
        if !skeleton(&sentence).contains(&self.skeleton) {
            return Chance::Never;
        }
        match runs_of_digits(self.text)
            .filter(|run| !sentence.contains(run))
            .max_by_key(|run| run.len())
        {
            Some(missing) => Digits::of(missing).map_or(Chance::Never, Chance::IfItHas),
            None => Chance::Always,
        }
    }

    #[inline(always)]
    pub(crate) fn may_be_in(&mut self, step: &Step) -> bool {
        let Body::Short { word, effect } = step.body else {
            return self.may_be_in_any(step);
        };
        let variety = self.wording(step, &effect);
        match self.sites.place(step, variety) {
            Some(Written {
                step:
                    Step {
                        pc,
                        body:
                            Body::Short {
                                word: known_word,
                                effect: known,
                            },
                        ..
                    },
                variety: known_variety,
                chance,
                ..
            }) if (*pc, *known_word, known.shape, *known_variety)
                == (step.pc, word, effect.shape, variety) =>
            {
                match *chance {
                    Chance::Never => false,
                    Chance::IfItHas(digits) => {
                        digits.are_in(effect.value) || digits.are_in(effect.second)
                    }
                    Chance::Always => true,
                }
            }
            _ => self.may_be_in_any(step),
        }
    }

    /// Whether the text may be in the sentence of an event that is not an instruction.
    pub(crate) fn may_be_in_other(&mut self, event: &Event) -> bool {
        let has_fixed_names = !self.symbols.program().has_overlays();
        let Some(key) = routine_wording(event).filter(|_| has_fixed_names) else {
            return true;
        };
        if self.routine.len() == MOST_JUDGED {
            self.routine.clear();
        }
        let has_text = || {
            event
                .parts(self.symbols)
                .to_string()
                .to_lowercase()
                .contains(self.text)
        };
        *self.routine.entry(key).or_insert_with(has_text)
    }

    /// What a search needs of the later runs of `step`, which has just been given to [`Self::may_be_in`].
    pub(crate) fn repeats(&mut self, step: &Step) -> Repeats {
        let known = self
            .sites
            .place(step, 0)
            .as_ref()
            .filter(|known| known.step.pc == step.pc && step.has_code(&known.step.code()))
            .filter(|known| known.step.effect_kinds() == step.effect_kinds());
        known.map_or(Repeats::Wanted, |known| known.repeats)
    }

    /// The words are the same each time if the instruction always does the same to some registers, or does nothing.
    fn repeats_after(&self, step: &Step, chance: Chance) -> Repeats {
        use EffectKind::*;
        const PLAIN: EffectKinds = EffectKinds::of(&[
            Nothing, Set, Load, Special, Implicit, Loop, Entry, SetWide, Read,
        ]);
        let settled = match chance {
            Chance::Never => EffectKinds(PLAIN.0 | EffectKinds::of(&[StoreWide]).0),
            Chance::IfItHas(digits) if Some(digits) == self.digits => PLAIN,
            _ => return Repeats::Wanted,
        };
        if step.effect_kinds().is_within(settled) && step.has_fixed_effects() {
            Repeats::OnlyByValue
        } else {
            Repeats::Wanted
        }
    }

    /// Instructions displace each other among the sites, so what has been worked out about them is also kept here.
    fn judge(&mut self, step: &Step, wordings: &[u32]) -> (Chance, Repeats) {
        let shapes = step.flat_effects().iter().map(|own| own.shape.bytes());
        let key = (
            step.pc,
            step.code(),
            shapes.zip(wordings.iter().copied()).collect(),
        );
        if let Some(&known) = self.judged.get(&key) {
            return known;
        }
        if self.judged.len() == MOST_JUDGED {
            self.judged.clear();
        }
        let chance = self.chance_in(step);
        let repeats = self.repeats_after(step, chance);
        *self.judged.entry(key).or_insert((chance, repeats))
    }

    #[inline(never)]
    fn may_be_in_any(&mut self, step: &Step) -> bool {
        let effects = step.flat_effects();
        let mut wordings = std::mem::take(&mut self.wordings);
        wordings.clear();
        wordings.extend(effects.iter().map(|own| self.wording(step, own)));
        let variety = wordings.iter().fold(0, |sum, own| sum ^ own);
        let reads_alike = |known: &Written| {
            let is_like = |(ours, theirs): (&FlatEffect, &FlatEffect)| ours.shape == theirs.shape;
            known.step.pc == step.pc
                && step.has_code(&known.step.code())
                && known.wordings.iter().eq(&wordings)
                && effects.iter().zip(known.step.flat_effects()).all(is_like)
        };
        let chance = match self.sites.place(step, variety) {
            Some(known) if reads_alike(known) => known.chance,
            _ => {
                let (chance, repeats) = self.judge(step, &wordings);
                *self.sites.place(step, variety) = Some(Written {
                    step: step.clone(),
                    variety,
                    wordings: wordings[..].into(),
                    chance,
                    repeats,
                });
                chance
            }
        };
        self.wordings = wordings;
        match chance {
            Chance::Never => false,
            Chance::IfItHas(digits) => {
                step.flat_effects()
                    .iter()
                    .any(|effect| digits.are_in(effect.value) || digits.are_in(effect.second))
                    || (step.effect_kinds().intersects(super::sites::WIDE)
                        && step.values().any(|word| digits.are_in(word)))
            }
            Chance::Always => true,
        }
    }
}

//! A sentence as typed parts, so that cutting it, searching it and comparing it parse no prose.

use crate::address::{Addr, CoreId};
use std::fmt;

/// One thing that came of an event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Consequence {
    /// A register, by its name, got these words. A vector gives its first few.
    Set(String, Vec<u32>),
    /// These words went to an address, which may have the name of a member.
    Store(Addr, Option<String>, Vec<u32>),
    /// Something else, in words.
    Remark(String),
    /// The slot with this number may do something else on a device, because it is what these words say.
    Caveat(usize, &'static str),
}

impl Consequence {
    fn written(&self, number: impl Fn(u32) -> String) -> String {
        let (place, words) = match self {
            Self::Set(name, words) => (name.clone(), words),
            Self::Store(address, member, words) => {
                let member = member.as_ref().map(|member| format!(" <{member}>"));
                (
                    format!("[{}{}]", number(address.0), member.unwrap_or_default()),
                    words,
                )
            }
            Self::Remark(text) => return text.clone(),
            Self::Caveat(slot, words) => return format!("slot {slot} is {words}"),
        };
        let more = if words.len() > 2 { " ..." } else { "" };
        let words = Vec::from_iter(words.iter().copied().map(number));
        format!("{place} = {}{more}", words.join(" "))
    }

    /// A shorter form, in which a member is named without its address, and a vector has only its first word.
    pub fn briefly(&self) -> Self {
        match self.clone() {
            Self::Store(_, Some(member), words) => Self::Set(member, words),
            Self::Set(name, words) if words.len() > 2 => {
                Self::Remark(format!("{name} = {:#x} ...", words[0]))
            }
            Self::Store(address, None, words) if words.len() > 2 => {
                Self::Remark(format!("[{address}] = {:#x} ...", words[0]))
            }
            other => other,
        }
    }
}

impl fmt::Display for Consequence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written(|number| format!("{number:#x}")))
    }
}

/// An event in one line. Its parts are written in the order of the fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sentence {
    /// The address of an instruction.
    pub pc: Option<Addr>,
    /// The words before the core, such as a finding's severity and code.
    pub label: String,
    /// The core that it is about.
    pub core: Option<CoreId>,
    /// What happened.
    pub verb: String,
    /// A shorter verb for a narrow row, such as a bundle without its empty slots.
    pub brief_verb: Option<String>,
    /// The least of the verb that must stay in a narrow row: the mnemonics of an instruction.
    pub operation: Option<String>,
    /// Where it happened. That follows the word "at".
    pub place: Option<String>,
    /// What stands between the verb and its consequences.
    pub joint: &'static str,
    /// What came of it.
    pub consequences: Vec<Consequence>,
    /// Why it happened: some words that can be spared, and then those that cannot.
    pub note: Option<(String, String)>,
}

impl From<String> for Sentence {
    fn from(verb: String) -> Self {
        Self {
            verb,
            ..Self::default()
        }
    }
}

impl Sentence {
    /// Starts a sentence whose subject is a core.
    pub(crate) fn by(core: CoreId, verb: impl fmt::Display) -> Self {
        Self {
            core: Some(core),
            ..format!(" {verb}").into()
        }
    }

    pub(crate) fn at(self, place: String) -> Self {
        Self {
            place: Some(place),
            ..self
        }
    }

    pub(crate) fn because(self, note: impl Into<String>) -> Self {
        Self {
            note: Some((String::new(), note.into())),
            ..self
        }
    }

    /// Ends the sentence with its one result.
    pub(crate) fn leading(self, joint: &'static str, result: impl fmt::Display) -> Self {
        Self {
            joint,
            consequences: vec![Consequence::Remark(result.to_string())],
            ..self
        }
    }

    /// Who did what, without the place and all that follows it.
    pub fn head(&self) -> String {
        let pc = self.pc.map(|pc| format!("{pc} ")).unwrap_or_default();
        let core = self
            .core
            .map(|core| format!("core {core}"))
            .unwrap_or_default();
        format!("{pc}{}{core}{}", self.label, self.verb)
    }

    /// The whole text, with `number` writing each number that its consequences hold.
    pub(crate) fn written(&self, number: impl Fn(u32) -> String) -> String {
        let mut text = self.head();
        text.extend(self.place.iter().flat_map(|place| [" at ", place]));
        for (position, consequence) in self.consequences.iter().enumerate() {
            text += if position == 0 { self.joint } else { ", " };
            text += &consequence.written(&number);
        }
        text.extend(self.note.iter().flat_map(|(lead, note)| [": ", lead, note]));
        text
    }
}

impl fmt::Display for Sentence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written(|number| format!("{number:#x}")))
    }
}

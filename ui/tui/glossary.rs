//! Plain words for events, instructions and terms, each with how far it can be trusted.

use q7dbg::isa::{Decoded, Grade};
use q7dbg::model::event::{Event, Form};
use serde::Deserialize;
use std::sync::LazyLock;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    pub name: String,
    /// Other words that lead to this term: kinds of event, mnemonics and spaces.
    #[serde(default)]
    pub also: Vec<String>,
    pub grade: Grade,
    pub text: String,
    #[serde(default)]
    pub see: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    term: Vec<Term>,
}

pub fn terms() -> &'static [Term] {
    // A test shows that the file is valid.
    static TERMS: LazyLock<Vec<Term>> = LazyLock::new(|| {
        toml::from_str(include_str!("glossary.toml")).map_or(Vec::new(), |file: File| file.term)
    });
    &TERMS
}

pub fn find(word: &str) -> Option<&'static Term> {
    let named = terms()
        .iter()
        .find(|term| term.name.eq_ignore_ascii_case(word));
    named.or_else(|| {
        terms().iter().find(|term| {
            term.also
                .iter()
                .any(|other| other.eq_ignore_ascii_case(word))
        })
    })
}

/// The words to look up for an event, the most particular first.
pub fn words_for(event: &Event) -> Vec<String> {
    let particular = match event {
        Event::Step(step) => match step.code().decoded() {
            Decoded::Scalar(operation) => Some(operation.mnemonic.to_owned()),
            _ => Some("bundle".into()),
        },
        Event::Finding(finding) => Some(finding.code().to_string()),
        Event::WindowSelect(decision) => decision.is_in_bias_band().then(|| "bias".into()),
        Event::Splice(splice) => Some(match splice.form {
            Form::Word(_) if splice.shift() == 0 => "word relocation".into(),
            Form::Word(_) => "straddling word".into(),
            Form::Scalar(_) => "const16".into(),
            Form::Bundle(..) | Form::BundleInA(..) => "bundle".into(),
        }),
        Event::Stop(stop) => Some(<&str>::from(stop.reason).to_owned()),
        _ => None,
    };
    particular
        .into_iter()
        .chain([event.kind().to_string()])
        .collect()
}

//! Parses a query.

use super::condition::Condition;
use super::query::Query;
use super::term::{FormatClass, Term};
use super::vocabulary::{FLAGS, KEYS, SHAPES, values_of};
use crate::address::{CoreId, Region};
use crate::expr::{Extent, PlaceText, Space, Start, StopPoint, View, link_address_hint};
use crate::formats::elf::{RelocId, RelocType};
use crate::isa::Op;
use crate::isa::flix::{self};
use crate::model::event::KindSet;
use crate::model::{EventIndex, RegisterName, Span, Window};
use crate::text::{self, number, unknown};
use crate::timeline::Timeline;
use std::ops::Range;

const MAX_QUERY: usize = 4096;
/// A mistake in the text of a query.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct QueryError {
    /// The bad word, as byte offsets in the text.
    pub at: Range<usize>,
    /// What is wrong, in words for the user.
    pub message: String,
}

impl QueryError {
    /// The message, the text, and a line that points at the bad word.
    pub fn pointing_into(&self, query: &str) -> String {
        let width = |range: Range<usize>| {
            text::printable(query.get(range).unwrap_or_default())
                .chars()
                .count()
        };
        let marks = "^".repeat(width(self.at.clone()).max(1));
        format!(
            "{}\n    {}\n    {}{marks}",
            self.message,
            text::printable(query),
            " ".repeat(width(0..self.at.start))
        )
    }
}

/// The words of a query, as byte ranges. Quotes keep spaces in a word.
fn words(query: &str) -> Result<Vec<Range<usize>>, QueryError> {
    let mut found = Vec::new();
    let mut start = None;
    let mut quoted = false;
    for (offset, c) in query.char_indices() {
        quoted ^= c == '"';
        if c.is_whitespace() && !quoted {
            found.extend(start.take().map(|start| start..offset));
        } else {
            start.get_or_insert(offset);
        }
    }
    found.extend(start.map(|start| start..query.len()));
    match found.last() {
        Some(last) if quoted => Err(QueryError {
            at: last.clone(),
            message: "this quote is never closed".into(),
        }),
        _ => Ok(found),
    }
}

/// Splits at commas, except those inside a C++ name's brackets.
fn list(values: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_u32;
    values.split(move |c| {
        match c {
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    })
}

impl Query {
    /// Parses a query, and looks up its names in the symbols of `timeline`.
    pub fn parse(query: &str, timeline: &Timeline) -> Result<Self, QueryError> {
        let missing = |at: Range<usize>| QueryError {
            at,
            message: "expected something to look for, such as splice, pc:main or reg:a2".into(),
        };
        if query.len() > MAX_QUERY {
            return Err(QueryError {
                at: 0..0,
                message: format!("a query has at most {MAX_QUERY} bytes"),
            });
        }
        let mut alternatives = Vec::new();
        let mut clauses = Vec::new();
        let mut negated = false;
        let mut reader = QueryParser {
            timeline,
            hints: Vec::new(),
            stops: Vec::new(),
            is_at_stops_only: false,
        };
        let mut stops = Vec::new();
        // A condition is C and may hold a lone quote, so it is not split into words.
        let before_condition = query
            .find(" if ")
            .filter(|&at| query[..at].matches('"').count().is_multiple_of(2))
            .map_or(query, |at| &query[..at + 3]);
        for at in words(before_condition)? {
            match query[at.clone()].to_ascii_lowercase().as_str() {
                "or" | "and" if clauses.is_empty() || negated => return Err(missing(at)),
                "or" => {
                    alternatives.push(Term::clause(std::mem::take(&mut clauses)));
                    stops.extend(reader.stops.drain(..).filter(|stop| stop.is_line));
                    reader.is_at_stops_only = false;
                }
                "and" => {}
                "if" if !negated => {
                    let rest = at.end..query.len();
                    if clauses.is_empty() {
                        let message = "put a word before `if` that says where to try it, as in pc:main if a2 == 1".into();
                        return Err(QueryError { at, message });
                    }
                    let condition = Condition::parse(
                        &query[rest.clone()],
                        reader.stops.clone(),
                        reader.is_at_stops_only,
                        timeline,
                    );
                    clauses.push(Term::Holds(
                        condition
                            .map_err(|message| QueryError { at: rest, message })?
                            .into(),
                    ));
                    stops.append(&mut reader.stops);
                    break;
                }
                "not" => negated = !negated,
                _ => {
                    let term = reader.word(query, at, negated)?;
                    clauses.push(if std::mem::take(&mut negated) {
                        Term::Not(Box::new(term))
                    } else {
                        term
                    });
                }
            }
        }
        if clauses.is_empty() || negated {
            return Err(missing(query.len()..query.len()));
        }
        alternatives.push(Term::clause(clauses));
        stops.extend(reader.stops.into_iter().filter(|stop| stop.is_line));
        Ok(Self {
            hints: reader.hints,
            stops,
            ..Self::new(text::printable(query.trim()), Term::Any(alternatives))
        })
    }
}

struct QueryParser<'a> {
    timeline: &'a Timeline,
    hints: Vec<String>,
    /// The lines and the functions that the current alternative names.
    stops: Vec<StopPoint>,
    /// Whether one of the current alternative's words matches only at those stops.
    is_at_stops_only: bool,
}

impl QueryParser<'_> {
    /// Notes the lines and the functions among the `values` of a `pc:` or of a word without a key.
    fn note_stops<'v>(&mut self, values: impl IntoIterator<Item = &'v str>, term: &Term) {
        let symbols = self.timeline.symbols();
        let mut is_all = true;
        for value in values {
            let place = PlaceText::parse(value, symbols).ok();
            let found = place
                .as_ref()
                .and_then(|place| place.code_extents().ok())
                .unwrap_or_default();
            let stops: Vec<_> = found
                .iter()
                .filter_map(|extent| extent.stop)
                .filter(|stop| term.names_instruction(stop.address))
                .collect();
            let has_stop =
                |start: &Extent| stops.iter().any(|stop| stop.address == start.region.base);
            is_all &=
                !stops.is_empty() && found.iter().filter(|extent| extent.is_start).all(has_stop);
            self.stops.extend(stops);
            if let Some(Start::Line(code)) = place.map(|place| place.start)
                && let Some(line) = code.moved_to
            {
                self.hints.push(format!(
                    "no statement starts at {}, so it means {line}",
                    text::printable(value)
                ));
            }
        }
        self.is_at_stops_only |= is_all;
    }

    fn word(
        &mut self,
        query: &str,
        at: Range<usize>,
        is_reversed: bool,
    ) -> Result<Term, QueryError> {
        let word = &query[at.clone()];
        let keyed = word.split_once(':').filter(|(key, rest)| {
            !key.is_empty()
                && !rest.starts_with(':')
                && key.chars().all(|c| c.is_ascii_alphabetic())
        });
        let (key, values) = keyed.map_or((String::new(), word), |(key, values)| {
            (key.to_ascii_lowercase(), values)
        });
        if key == "text" || word.starts_with('"') {
            return Ok(Term::Text(values.trim_matches('"').to_lowercase()));
        }
        // Quotes let a file's name or a C++ name have spaces and commas.
        if ["pc", "in"].contains(&key.as_str())
            && let Some(place) = values
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'))
        {
            let term = self
                .term(&key, place)
                .map_err(|message| QueryError { at, message })?;
            if key == "pc" && !is_reversed {
                self.note_stops([place], &term);
            }
            return Ok(term);
        }
        if keyed.is_some() && !KEYS.contains(&key.as_str()) {
            return Err(QueryError {
                at: at.start..at.start + key.len(),
                message: unknown("a key", &key, KEYS),
            });
        }
        if ["", "pc", "in", "write", "read"].contains(&key.as_str()) {
            let symbols = self.timeline.symbols();
            self.hints.extend(
                values
                    .split(',')
                    .filter_map(|value| link_address_hint(value, symbols)),
            );
        }
        let mut start = at.end - values.len();
        let term = |value: &str| {
            let at = start..start + value.len();
            start = at.end + 1;
            self.term(&key, value)
                .map_err(|message| QueryError { at, message })
        };
        let term = Term::Any(list(values).map(term).collect::<Result<_, _>>()?);
        if ["", "pc"].contains(&key.as_str()) && !is_reversed && term.names_instructions() {
            self.note_stops(list(values), &term);
        }
        Ok(term)
    }

    fn term(&self, key: &str, value: &str) -> Result<Term, String> {
        let symbols = self.timeline.symbols();
        let wrong = |what: &str| unknown(what, value, values_of(key, self.timeline));
        Ok(match key {
            "" => return self.bare(value),
            "kind" => Term::Kinds(KindSet::of(&[value
                .parse()
                .map_err(|_| wrong("a kind of event"))?])),
            "phase" => Term::Phase(value.parse().map_err(|_| wrong("a phase"))?),
            "event" => Term::Events(EventIndex(number(value)?).around(0)),
            "core" => Term::Core(
                CoreId::try_from(number::<u8>(value)?).map_err(|error| error.to_string())?,
            ),
            "pc" | "in" => {
                let place = PlaceText::without_space(value, symbols)?;
                let whole = key == "in" || place.length.is_some();
                let part = |found: Extent| {
                    let executes = Term::Executes(if whole {
                        found.region
                    } else {
                        Region::new(found.region.base, 1)
                    });
                    Term::All(
                        [executes]
                            .into_iter()
                            .chain(found.overlay.map(Term::Resident))
                            .collect(),
                    )
                };
                let mut extents = place.code_extents()?;
                extents.retain(|found| whole || found.is_start);
                // DWARF and the symbols mostly name the same code.
                extents.dedup_by_key(|found| (found.region, found.overlay));
                Term::Any(extents.into_iter().map(part).collect())
            }
            "op" => {
                let in_bundles = || {
                    flix::mnemonics()
                        .find(|name| name.eq_ignore_ascii_case(value))
                        .map(Term::Mnemonic)
                };
                let with_special = || {
                    let (mnemonic, special) = value.split_once('.')?;
                    Some(Term::Op(Op::named(mnemonic)?, Some(special.parse().ok()?)))
                };
                Op::named(value)
                    .map(|op| Term::Op(op, None))
                    .or_else(in_bundles)
                    .or_else(with_special)
                    .ok_or_else(|| wrong("an instruction"))?
            }
            "reloc" => Term::Reloc(RelocId(number(value.trim_start_matches('#'))?)),
            "type" => {
                let named =
                    RelocType::named(value.to_ascii_uppercase().trim_start_matches("R_XTENSA_"));
                Term::RelocType(
                    number(value)
                        .ok()
                        .map(RelocType)
                        .or(named)
                        .ok_or_else(|| wrong("a relocation type"))?,
                )
            }
            "format" => {
                let general = SHAPES
                    .iter()
                    .find(|(name, _)| name.eq_ignore_ascii_case(value))
                    .map(|&(_, shape)| shape);
                Term::Shape(
                    general
                        .or(value.parse().ok().map(FormatClass::Bundle))
                        .ok_or_else(|| wrong("a format"))?,
                )
            }
            "role" => Term::Role(value.parse().map_err(|_| wrong("`site` or `value`"))?),
            "window" => Term::Window(value.parse().map_err(|_| wrong("`code` or `data`"))?),
            "windows" => {
                let pair = value.split_once('-').and_then(|(site, value)| {
                    Some(Term::Windows(site.parse().ok()?, value.parse().ok()?))
                });
                pair.ok_or_else(|| {
                    wrong("the windows of a site and of its value, such as code-data")
                })?
            }
            "reg" => match RegisterName::parse(value).ok_or_else(|| wrong("a register"))? {
                RegisterName::Named(name) => Term::Named(name),
                other => Term::Register(other.in_window(Window::default())),
            },
            "write" if RegisterName::parse(value).is_some() && symbols.find(value).is_empty() => {
                return self.term("reg", value);
            }
            "value" => Term::Value(match value.strip_prefix('-') {
                Some(size) => -i64::from(number::<u32>(size)?),
                None => number::<u32>(value)?.into(),
            }),
            "finding" => Term::Finding(value.parse().map_err(|_| wrong("a finding"))?),
            _ => self.bytes(
                value,
                if key == "write" {
                    Term::Writes
                } else {
                    Term::Reads
                },
            )?,
        })
    }

    /// Makes the term for `SPACE@RANGE`, or for a range in every space that has device addresses.
    fn bytes(&self, value: &str, term: fn(Span) -> Term) -> Result<Term, String> {
        let place = PlaceText::parse(value, self.timeline.symbols())?;
        let usual = [Space::CodeScratch, Space::DataScratch, Space::Memory];
        let spaces = place
            .space
            .as_ref()
            .map_or(&usual[..], std::slice::from_ref);
        let mut banks = Vec::new();
        for (space, core) in spaces.iter().flat_map(|&space| {
            CoreId::first(self.timeline.target().cores).map(move |core| (space, core))
        }) {
            banks.extend(
                View { space, core }
                    .banks()
                    .into_iter()
                    .filter(|bank| !banks.contains(bank))
                    .collect::<Vec<_>>(),
            );
        }
        let found = place.extents()?;
        Ok(Term::Any(
            found
                .iter()
                .flat_map(|named| banks.iter().map(|bank| term(bank.span(named.region))))
                .collect(),
        ))
    }

    /// Reads a word that has no key, by trying in turn each thing that it could be.
    fn bare(&self, word: &str) -> Result<Term, String> {
        if let Some((_, flag)) = FLAGS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word))
        {
            return Ok(flag.clone());
        }
        // The screen writes a relocation's number like this.
        if word.starts_with('#') {
            return self.term("reloc", word);
        }
        let symbols = self.timeline.symbols();
        if let Some(term) = ["kind", "phase"]
            .iter()
            .find_map(|key| self.term(key, word).ok())
        {
            return Ok(term);
        }
        let place = PlaceText::without_space(word, symbols).and_then(|place| place.code_extents());
        let keys = ["finding", "format", "reg", "op"];
        if let Some(term) = keys
            .iter()
            .filter(|_| place.is_err())
            .find_map(|key| self.term(key, word).ok())
        {
            return Ok(term);
        }
        match place {
            Ok(found) if found.iter().all(|named| named.is_code) => self.term("pc", word),
            Ok(_) => Ok(Term::Any(vec![
                self.term("pc", word)?,
                self.term("write", word)?,
            ])),
            Err(error)
                if word.starts_with(|c: char| c.is_ascii_digit())
                    || PlaceText::looks_like_c(word)
                    || !symbols.program().find(word).is_empty()
                    || symbols.program().is_thread_local(word) =>
            {
                Err(error)
            }
            Err(_) => Err(unknown(
                "a kind, symbol, register, instruction, format or finding",
                word,
                values_of("", self.timeline),
            )),
        }
    }
}

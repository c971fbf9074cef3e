//! What a word that the user typed means at the cursor.

use super::{Debugger, SessionError};
use crate::address::{Addr, Region};
use crate::analysis;
use crate::expr::{self, PlaceText, Question, Space, Start, View};
use crate::model::event::Phase;
use crate::model::{Bank, Place, RegisterName, Span, Window};
use crate::search::Query;
use crate::session::error::Result;
use crate::timeline::{self, Direction};

/// Where to look for an address that was typed without `SPACE@`.
#[derive(Clone, Copy, Debug, Default)]
pub enum Where {
    /// Look in that space and no other.
    Only(Space),
    /// Look in that space first, and then as usual.
    Preferably(Space),
    /// Look in the scratch until the library has been loaded, and else in memory.
    #[default]
    Usual,
}

impl Debugger {
    /// The view of `space` that the current core has.
    pub fn view(&self, space: Space) -> View {
        View {
            space,
            core: self.core(),
        }
    }

    /// Refuses a region that is not all in `space` at the cursor.
    pub fn require_within(&self, region: Region, space: Space) -> Result<()> {
        let extents = self
            .view(space)
            .extents(&self.timeline, &self.moment()?.after);
        let shared_bytes = |extent: &Region| {
            let start = extent.base.max(region.base);
            extent
                .end()
                .min(region.end())
                .saturating_sub(start.0.into())
        };
        if extents.iter().map(shared_bytes).sum::<u64>() == u64::from(region.size) {
            return Ok(());
        }
        let names: Vec<_> = extents.iter().map(Region::to_string).collect();
        Err(SessionError::Refused(match names.is_empty() {
            true => format!("{space} is empty at this event; try a later one"),
            false => format!(
                "{region} is not all in {space}, which is {}",
                names.join(" and ")
            ),
        }))
    }

    fn spaces(&self, choice: Where) -> Result<Vec<Space>> {
        let mut spaces = match choice {
            Where::Only(space) => return Ok(vec![space]),
            Where::Preferably(space) => vec![space],
            Where::Usual => Vec::new(),
        };
        if self.timeline.recipe().blob.is_some() && self.moment()?.after.phase < Phase::Load {
            spaces.extend([Space::CodeScratch, Space::DataScratch]);
        }
        spaces.push(Space::Memory);
        Ok(spaces)
    }

    /// The question about `word` as C, unless it is a name, a range or a line. A local hides a
    /// symbol.
    fn question_in_c(&self, word: &str) -> Option<Result<Question>> {
        let context = self.source_context().ok()?;
        let symbols = self.timeline.symbols();
        let parsed = PlaceText::parse(word, symbols);
        let is_plain = |place: &PlaceText| {
            let view = self.view(Space::Memory);
            place.space.is_some()
                || place.length.is_some()
                || place.place(&self.timeline, view, Window::default()).is_ok()
        };
        let is_variable = || symbols.find(word).is_empty() && context.value_of(word).is_ok();
        let is_c = parsed.map_or(!word.contains(['@', ':']), |place| !is_plain(&place))
            && !RegisterName::is_pc(word)
            && (PlaceText::looks_like_c(word) || is_variable());
        let is_ambiguous = || {
            symbols.find(word).len() > 1
                && context
                    .value_of(word)
                    .is_ok_and(|value| value.is_in_memory())
        };
        (context.local_names().contains(&word) || is_c || is_ambiguous())
            .then(|| Ok(context.question(&context.value_of(word)?)?))
    }

    /// Reads a place, which is a register, `[SPACE@]RANGE`, or a C expression.
    pub fn place(&self, word: &str, choice: Where) -> Result<Place> {
        if let Some(Question::Place { place, .. }) = self.question_in_c(word).transpose()? {
            return Ok(place);
        }
        let typed = PlaceText::parse(word, self.timeline.symbols())?;
        let window = self.core_state()?.window();
        let in_space = |space| {
            let place = typed.place(&self.timeline, self.view(space), window);
            let place = place?;
            if let Place::Bytes(span) = place {
                self.require_within(span.region, space)?;
            }
            Ok(place)
        };
        let spaces = self.spaces(typed.space.map_or(choice, Where::Only))?;
        let (&last, preferred) = spaces.split_last().unwrap_or((&Space::Memory, &[]));
        let found = preferred.iter().find_map(|&space| in_space(space).ok());
        found.map_or_else(|| in_space(last), Ok)
    }

    /// Reads a place as bytes. A register stands for the byte that it points to.
    pub fn bytes(&self, word: &str, choice: Where) -> Result<Place> {
        match self.place(word, choice)? {
            Place::Register(core, register) => {
                let address = Addr(self.moment()?.after.core(core).get(register));
                self.require_within(Region::new(address, 1), Space::Memory)?;
                Ok(Place::Bytes(self.timeline.locate(core, address).span(1)))
            }
            bytes => Ok(bytes),
        }
    }

    /// Reads `PLACE[:LENGTH]` as addresses in `space`. A fixed range need not lie in that space.
    pub fn region(&self, word: &str, space: Space) -> Result<Region> {
        let symbols = self.timeline.symbols();
        let fixed = expr::parse_range(word, symbols).map_err(SessionError::Refused);
        let (start, length) = match PlaceText::parse(word, symbols) {
            Ok(PlaceText {
                start: Start::Line(_),
                ..
            }) => return fixed,
            Ok(place) => (place.text, place.length),
            Err(_) => (word, None),
        };
        let is_register = RegisterName::parse(start).is_some() && symbols.find(start).is_empty();
        if !is_register && self.question_in_c(start).is_none() {
            return fixed;
        }
        match self.bytes(start, Where::Only(space))? {
            Place::Bytes(Span { region, .. }) => {
                Ok(Region::new(region.base, length.unwrap_or(region.size)))
            }
            Place::Register(..) => fixed,
        }
    }

    /// A breakpoint on the writes of a place. Further words of a query may follow the place.
    pub fn watch(&self, typed: &str, choice: Where) -> Result<Query> {
        let word = typed.split(' ').next().unwrap_or_default();
        let place = self.place(word, choice)?;
        let key = if let Place::Bytes(_) = place {
            "write"
        } else {
            "reg"
        };
        let parse = |text: String| Query::parse(&text, &self.timeline).map_err(|own| own.message);
        let context = self.source_context();
        let is_local = context.is_ok_and(|context| context.local_names().contains(&word));
        // What depends on the frame is watched where it lies now.
        Ok(match !is_local && parse(format!("{key}:{word}")).is_ok() {
            true => parse(format!("{key}:{typed}"))?,
            false => parse(self.writes_of(place).unwrap_or_default() + &typed[word.len()..])?,
        })
    }

    /// A query for the writes of a place.
    pub fn writes_of(&self, place: Place) -> Option<String> {
        Some(match place {
            Place::Bytes(span) => {
                let core = if let Bank::Private(core) = span.bank {
                    format!(" core:{core}")
                } else {
                    String::new()
                };
                format!(
                    "write:{}@{}:{}{core}",
                    View::of(span.bank, self.core()).space,
                    span.region.base,
                    span.region.size
                )
            }
            Place::Register(core, register) => format!(
                "reg:{} core:{core}",
                register
                    .name(self.moment().ok()?.after.core(core).window())
                    .to_lowercase()
            ),
        })
    }

    /// The name of a place. A register is named as the register window at the cursor has it.
    pub fn name_of(&self, place: Place) -> String {
        match (place, &self.moment) {
            (Place::Register(core, _), Ok(moment)) => place.name(moment.after.core(core).window()),
            _ => place.name(Window::default()),
        }
    }

    /// The question why `place` holds what it does after the event at the cursor.
    pub fn question_about(&self, place: Place) -> Result<Question> {
        if matches!(place, Place::Bytes(span) if span.region.size > analysis::MOST_BYTES) {
            let limit = crate::text::grouped(analysis::MOST_BYTES);
            return Err(SessionError::Refused(format!(
                "why takes at most {limit} bytes; ask about a part, as START:LENGTH"
            )));
        }
        Ok(Question::Place {
            place,
            core: self.core(),
            next: self.cursor + 1,
        })
    }

    /// Reads a place or `pc`, and gives its name and the question why it has its value.
    pub fn question(&self, word: &str, choice: Where) -> Result<(String, Question)> {
        if self
            .timeline
            .symbols()
            .tile(word)
            .is_some_and(|tile| !tile.is_dense())
        {
            return Err(refusal!(
                "the rows of {word} have gaps between them; ask about one row or element, as in {word}[0]"
            ));
        }
        let titled = |place| format!("{} ({})", crate::text::printable(word), self.name_of(place));
        if let Some(question @ Question::Place { place, .. }) =
            self.question_in_c(word).transpose()?
        {
            return self
                .question_about(place)
                .map(|_| (titled(place), question));
        }
        if !RegisterName::is_pc(word) {
            let place = self.place(word, choice)?;
            let is_member = matches!(place, Place::Bytes(_)) && PlaceText::looks_like_c(word);
            return Ok((
                if is_member {
                    titled(place)
                } else {
                    self.name_of(place)
                },
                self.question_about(place)?,
            ));
        }
        let core = self.core();
        let so_far = self.timeline.onwards(self.cursor, Direction::Backward);
        match timeline::find(
            &self.timeline,
            &Query::instructions_of(core),
            so_far,
            Direction::Backward,
        )? {
            Some(last) => Ok((
                format!("the pc of core {core}"),
                Question::Event(last.index),
            )),
            None => Err(SessionError::Refused(format!(
                "core {core} has run no instruction by event {}; try a later one",
                self.cursor
            ))),
        }
    }
}

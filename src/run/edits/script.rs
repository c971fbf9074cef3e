//! Reads a host script. Each of its lines becomes an edit.

use super::{LoadOption, MOST_EDITS, change, split_when};
use crate::asm::{AsmError, MAX_PROBLEMS, MAX_SOURCE, SourcePosition};
use crate::expr::{self, Expression, PlaceText};
use crate::inputs::InputError;
use crate::recipe::{Change, EditOption, Recipe, ScriptLine, When};
use crate::symbols::Symbols;
use crate::{files, text};
use std::path::{Path, PathBuf};
use strum::VariantNames;

/// Splits `text` at each `separator` that is in no string and no character constant.
pub(super) fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut is_in_string, mut skipped, mut at) = (false, 0, 0);
    text.split(move |letter: char| {
        let rest = &text.as_bytes()[at..];
        at += letter.len_utf8();
        match rest {
            _ if skipped > 0 => skipped -= 1,
            [b'\\', ..] if is_in_string => skipped = 1,
            [b'"', ..] => is_in_string ^= true,
            _ if is_in_string => {}
            [b'\'', b'\\', _, b'\'', ..] => skipped = 3,
            [b'\'', _, b'\'', ..] => skipped = 2,
            _ => return letter == separator,
        }
        false
    })
}

/// A line that is not blank, without its comment.
struct Statement<'a> {
    word: &'a str,
    argument: &'a str,
    /// Where the word and the argument start.
    positions: [SourcePosition; 2],
}

fn statements(source: &str) -> impl Iterator<Item = Statement<'_>> {
    (1..)
        .zip(source.lines().flat_map(|line| line.split('\r')))
        .filter_map(|(line, whole)| {
            let code = split_unquoted(whole, '#').next()?.trim_end();
            let command = Some(code.trim_start()).filter(|command| !command.is_empty())?;
            let (word, argument) = command
                .split_once(char::is_whitespace)
                .unwrap_or((command, ""));
            let argument = argument.trim_start();
            let position = |rest: &str| SourcePosition {
                line,
                column: code[..code.len() - rest.len()].chars().count() as u32 + 1,
            };
            Some(Statement {
                word,
                argument,
                positions: [command, argument].map(position),
            })
        })
}

impl Statement<'_> {
    /// The argument of a `load`, with a path that starts at the current folder instead of the script's.
    fn load_from(&self, script: &Path) -> String {
        let Some((file, place)) = self.argument.rsplit_once('@') else {
            return self.argument.into();
        };
        let path = script
            .with_file_name("")
            .join(file.trim().trim_matches('"'));
        format!("{}@{}", path.display(), place.trim())
    }
}

/// The files that the script at `path` loads. What is wrong with it shows when it is added to a run.
pub fn files_of_script(path: &Path) -> Vec<PathBuf> {
    // A pipe can be read only once.
    let source = path
        .is_file()
        .then(|| files::read_text(path, MAX_SOURCE).ok())
        .flatten()
        .unwrap_or_default();
    let loads = statements(&source)
        .take(MOST_EDITS)
        .filter(|own| own.word.parse() == Ok(EditOption::Load));
    loads
        .filter_map(|own| Some(LoadOption::parse(own.load_from(path).as_ref()).ok()?.path))
        .collect()
}

/// Reads what follows `expect`.
pub(super) fn expectation(what: &str, symbols: &Symbols) -> Result<Change, String> {
    let (subject, rest) = what.split_once('"').unzip();
    if subject.is_some_and(|own| own.trim().eq_ignore_ascii_case("console")) {
        let inside = rest
            .and_then(|rest| rest.strip_suffix('"'))
            .ok_or("the text lacks its closing \"")?;
        return match expr::unescaped(inside)? {
            bytes if bytes.is_empty() => {
                Err("an empty text would always be found; give what is printed".into())
            }
            bytes => Ok(Change::ExpectConsole(bytes)),
        };
    }
    let checked = Expression::parse(what, symbols.program()).and_then(|expression| {
        expression
            .check(symbols, Vec::new(), true)
            .map_err(|error| error.to_string())
    });
    match checked {
        Err(_)
            if what
                .split_whitespace()
                .next()
                .is_some_and(|own| own.eq_ignore_ascii_case("console")) =>
        {
            Err("the text goes in double quotes, as in: expect console \"pong\"".into())
        }
        other => other.map(|()| Change::Expect),
    }
}

/// The moment at which a core is about to start the line or the function `what`, or any copy of that.
fn arrival(what: &str, symbols: &Symbols) -> Result<When, String> {
    let mut starts = PlaceText::without_space(what, symbols)?.code_extents()?;
    starts.retain(|extent| extent.is_start);
    if starts
        .iter()
        .any(|extent| !symbols.is_built_in(extent.region.base))
    {
        starts.retain(|extent| !symbols.is_built_in(extent.region.base));
    }
    Ok(When::Arrival(
        starts.iter().map(|extent| extent.region.base).collect(),
    ))
}

fn example(option: EditOption) -> &'static str {
    match option {
        EditOption::Set => "doorbell=1",
        EditOption::Stub => "read_sensor=5",
        EditOption::Skip => "main.c:12",
        EditOption::Interrupt | EditOption::Core => "3",
        EditOption::Load => "ping.bin@0x20280100",
        EditOption::Until => "on_request",
        EditOption::Expect => "reply == 1",
        EditOption::Wait => "",
    }
}

impl Recipe {
    /// `is_leading` says that the script has not waited yet, nor chosen a core.
    fn add_step(
        &mut self,
        option: EditOption,
        what: &str,
        line: ScriptLine,
        is_leading: bool,
        symbols: &Symbols,
    ) -> Result<(), String> {
        let when = match option {
            EditOption::Wait if what.is_empty() => When::Rest,
            EditOption::Wait => {
                return Err(
                    "wait takes nothing after it; until PLACE waits for an instruction".into(),
                );
            }
            _ if what.is_empty() => {
                return Err(format!(
                    "{option} needs more, as in: {option} {}",
                    example(option)
                ));
            }
            EditOption::Until => arrival(what, symbols)?,
            EditOption::Expect | EditOption::Load => When::Next,
            _ if split_when(option, what).1.is_some() => {
                return Err("a script's line has no @WHEN; put wait or until before it".into());
            }
            _ => When::Next,
        };
        let change = change(option, what, symbols)?;
        let when = match change {
            Change::HostBytes { .. } => {
                return Err(
                    "a script edits the cores and their memory, not the loader's bytes".into(),
                );
            }
            Change::Rela { .. } if !is_leading => {
                return Err(
                    "a relocation is edited before the prelink; move this to the top".into(),
                );
            }
            Change::Rela { .. } => When::Usual,
            // The library is loaded after the boot, and would overwrite the bytes.
            _ if is_leading && change.address().is_some() && self.has_prelink() => When::Usual,
            _ => when,
        };
        self.push_edit(what, change, when, Some(line))
    }

    /// Reads the host script at `path`, and adds its lines as edits. `symbols` must be this recipe's.
    pub fn add_script(&mut self, path: &Path, symbols: &Symbols) -> Result<(), InputError> {
        let source = files::read_text(path, MAX_SOURCE)
            .map_err(|error| InputError::Script(error.to_string()))?;
        self.add_script_text(path, &source, symbols)
    }

    /// Does as [`Recipe::add_script`], for a file that holds `source`.
    pub fn add_script_text(
        &mut self,
        path: &Path,
        source: &str,
        symbols: &Symbols,
    ) -> Result<(), InputError> {
        let file = text::path(path);
        if statements(source).nth(MOST_EDITS).is_some() {
            let limit = text::grouped(MOST_EDITS as u64);
            return Err(InputError::Script(format!(
                "{file} has more than the limit of {limit} commands; put data in a file, and load that"
            )));
        }
        if statements(source).next().is_none() {
            return Err(InputError::Script(format!(
                "{file} has no command, so it would check nothing; start it with: wait"
            )));
        }
        let mut is_leading = !self.has_script();
        let problems = statements(source).filter_map(|statement| {
            let [start, argument] = statement.positions;
            let Ok(option) = statement.word.parse() else {
                let known = EditOption::VARIANTS;
                let mut message = text::unknown("a command", statement.word, known);
                if !message.ends_with('?') {
                    message += &format!("; a script has {}", known.join(", "));
                }
                return Some(start.problem(message));
            };
            is_leading &= !matches!(
                option,
                EditOption::Wait | EditOption::Until | EditOption::Core
            );
            let what = if option == EditOption::Load {
                statement.load_from(path)
            } else {
                statement.argument.into()
            };
            let line = ScriptLine {
                file: file.clone(),
                number: start.line,
            };
            self.add_step(option, &what, line, is_leading, symbols)
                .err()
                .map(|cause| argument.problem(cause))
        });
        match Vec::from_iter(problems.take(MAX_PROBLEMS)) {
            none if none.is_empty() => Ok(()),
            problems => Err(InputError::Script(
                AsmError::new(
                    &file,
                    &source.replace("\r\n", "\n").replace('\r', "\n"),
                    problems,
                )
                .to_string(),
            )),
        }
    }
}

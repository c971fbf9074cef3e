//! The commands of the `:` line.

use std::path::PathBuf;
use strum::{Display, EnumIter, EnumMessage, EnumString, IntoEnumIterator};

/// A command of the `:` line. Each variant's message is its line in the help.
#[derive(Clone, Copy, Debug, PartialEq, Display, EnumString, EnumIter, EnumMessage)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Command {
    #[strum(message = "N, 50%, ADDRESS, SYMBOL, BOOKMARK or #RELOCATION")]
    Goto,
    #[strum(message = "QUERY")]
    Find,
    #[strum(message = "QUERY, or nothing to show every event")]
    Filter,
    #[strum(message = "QUERY")]
    Break,
    #[strum(message = "REGISTER or RANGE: break where it is written")]
    Watch,
    #[strum(message = "REGISTER or [SPACE@]RANGE")]
    Why,
    #[strum(message = "count them by type, format and windows")]
    Relocations,
    #[strum(message = "what is still 0xa5 after the prelink, and why")]
    Poison,
    #[strum(message = "[SPACE@]RANGE: show it in the hex pane")]
    Hex,
    #[strum(message = "[PLACE] [ROW:PITCH] [TYPE], or off: show a tile in the hex pane")]
    Tile,
    #[strum(to_string = "print", serialize = "p", message = "a C expression")]
    Print,
    #[strum(message = "a C expression, for the variables pane")]
    Display,
    #[strum(message = "N: whose source and variables show")]
    Frame,
    #[strum(message = "PLACE=VALUE: write it here, and run on")]
    Set,
    #[strum(message = "FUNCTION[=VALUE]: from here on it returns at once")]
    Stub,
    #[strum(message = "ADDRESS: from here on that instruction does nothing")]
    Skip,
    #[strum(message = "LINE: pulse it here")]
    Interrupt,
    #[strum(message = "FILE@PLACE: write it there, here; or a host script to play")]
    Load,
    #[strum(message = "take back the last edit")]
    Undo,
    #[strum(message = "FILE: write this branch's edits as a host script")]
    Script,
    #[strum(
        to_string = "script!",
        message = "FILE: also over a file that is there"
    )]
    OverwriteScript,
    #[strum(message = "N or NAME; name NAME; delete N; or nothing for the list")]
    Branch,
    #[strum(message = "N: this branch beside that one")]
    Compare,
    #[strum(message = "ADDRESS or SYMBOL: show it in the listing, whether or not it ran")]
    List,
    #[strum(message = "N")]
    Core,
    #[strum(message = "NAME [NOTE]")]
    Bookmark,
    #[strum(message = "FILE")]
    Save,
    #[strum(to_string = "save!", message = "FILE: also over a file that is there")]
    Overwrite,
    #[strum(
        message = "FILE: write the bookmarks as a walkthrough, which tour --html turns into a web page"
    )]
    Lesson,
    #[strum(
        to_string = "lesson!",
        message = "FILE: also over a file that is there"
    )]
    OverwriteLesson,
    #[strum(message = "FILE: where another run parts from this one, or what is wrong in an image")]
    Diff,
    #[strum(message = "TERM, or nothing for the glossary")]
    Explain,
    #[strum(message = "NAME or FILE")]
    Theme,
    #[strum(message = "draw with ASCII only, or undo that")]
    Ascii,
    #[strum(message = "N: events a second in play")]
    Speed,
    #[strum(message = "the keys and commands")]
    Help,
    #[strum(to_string = "quit", serialize = "q", message = "at once")]
    Quit,
    #[strum(
        to_string = "quit!",
        serialize = "q!",
        message = "and drop unsaved work"
    )]
    Abandon,
}

impl Command {
    pub fn all() -> impl Iterator<Item = (Self, &'static str)> {
        Self::iter().map(|command| (command, command.get_message().unwrap_or_default()))
    }
}

/// Every word that can start the `:` line: the commands, and the names of the panes.
pub fn words() -> impl Iterator<Item = String> {
    let panes = super::content::PaneId::iter().map(|pane| pane.to_string().to_lowercase());
    Command::iter()
        .map(|command| command.to_string())
        .chain(panes.filter(|name| name.parse::<Command>().is_err()))
}

pub fn path_of(typed: &str) -> PathBuf {
    typed
        .strip_prefix("~/")
        .zip(dirs::home_dir())
        .map_or(typed.into(), |(rest, home)| home.join(rest))
}

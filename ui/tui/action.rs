//! Every action, with its default keys and its line of help. Help, the key bar and the key map all
//! come from here.

macro_rules! actions {
    ($($group:literal { $($action:ident $keys:literal $help:literal,)* })*) => {
        /// Something that a key can do. A config file names it in kebab case, such as `step-back`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize, strum::Display)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Action { $($($action,)*)* }

        pub const TABLE: &[Entry] = &[$($(
            Entry { action: Action::$action, group: $group, keys: $keys, help: $help },
        )*)*];
    };
}

pub struct Entry {
    pub action: Action,
    pub group: &'static str,
    /// The default keys, separated by spaces.
    pub keys: &'static str,
    pub help: &'static str,
}

actions! {
    "Time" {
        StepBack        "left h"          "One event back",
        Step            "right l"         "One event forward",
        First           "home"            "The first event",
        Last            "end"             "The last event",
        PreviousPhase   "["               "The start of this phase, or the one before",
        NextPhase       "]"               "The next phase",
        Play            "space"           "Play or pause",
        PlayBack        "r"               "Play backwards",
        GoTo            "g"               "Go to an event, a percentage, an address, a symbol or relocation #N",
        JumpBack        "( ctrl-o"        "Back to where you jumped from",
        JumpForward     ")"               "Forward again through jumps",
        ZoomIn          "+ ="             "Zoom the timeline in",
        ZoomOut         "-"               "Zoom the timeline out",
    }
    "Code" {
        Instruction     "s"               "Step one instruction",
        InstructionBack "S"               "Step one instruction back",
        Over            "o"               "Step over a call",
        OverBack        "O"               "Step back over a call",
        Out             "u"               "Step out of the call",
        OutBack         "U"               "Step back to the call",
        PickCore        "0 1 2 3 4 5 6 7" "Show that core; press it again to follow the events' \
                                           core",
        Fold            "z"               "Fold relocations, calls and loops in the list, or unfold them",
    }
    "Source" {
        LineOver        "} f10"           "Step one source line, over calls",
        LineOverBack    "{"               "Step one source line back, over calls",
        Line            "i f11"           "Step one source line, into calls",
        LineBack        "I"               "Step one source line back, into calls",
        Print           "P"               "Print a C expression",
        Display         "D"               "Add a C expression to the variables pane",
    }
    "What if" {
        Edit            "A"               "Set the selected byte, register, variable or RELA \
                                           entry, and run on",
        Branches        "F"               "List the branches, with their edits and outcomes",
        Compare         "V"               "Compare this branch with the selected one in the list",
        CopyCommand     "Y"               "Copy the command line that makes this run again",
        Reload          "ctrl-r"          "Run the file again after a rebuild, and keep the place",
    }
    "Questions" {
        Why             "w"               "Why does the selected byte or register hold this?",
        LastWhy         "W"               "The last answer to why, again",
        Explain         "e"               "Explain the selected event, byte or register",
        PreviousWrite   ","               "The previous write of the selection",
        NextWrite       "."               "The next write of the selection",
        Search          "/"               "Search events; in the hex pane, bytes; in a list, its rows",
        NextMatch       "n"               "The next match",
        PreviousMatch   "N"               "The previous match",
        Filter          "f"               "Show only the events that a query matches",
        Findings        "!"               "List findings, faults and statuses",
        OtherAccess     "J"               "Go to the other access of a race",
        ElfView         "E"               "The files' segments, sections, tables, kernels and \
                                           relocations",
        Remedy          "R"               "Run again with the option that a failure suggests; go \
                                           on from polling or the step limit",
    }
    "Reading code" {
        Symbols         "y"               "List the symbols, and go to one or to an address",
        Callers         "K"               "Who calls this function?",
        References      "X"               "Who refers to this address?",
        NextExecution   "a"               "Go to the next execution of the selected line",
    }
    "Breakpoints and bookmarks" {
        Break           "b"               "Add a breakpoint or a watchpoint",
        Breakpoints     "B"               "List them",
        Continue        "c"               "Continue to the next breakpoint",
        ContinueBack    "C"               "Continue to the previous breakpoint",
        Bookmark        "m"               "Bookmark this event, with a note",
        Bookmarks       "M"               "List the bookmarks",
        Save            "ctrl-s"          "Save the trace, with its bookmarks, breakpoints and expressions",
    }
    "Panes" {
        NextPane        "tab"             "Focus the next pane or tab",
        PreviousPane    "backtab"         "Focus the previous one",
        Up              "up k"            "Up in the focused pane",
        Down            "down j"          "Down in the focused pane",
        PageUp          "pageup"          "A page up",
        PageDown        "pagedown"        "A page down",
        HalfPageUp      "ctrl-u"          "Half a page up",
        HalfPageDown    "ctrl-d"          "Half a page down",
        Maximise        "Z"               "Give the focused pane the whole screen, or undo that",
        Confirm         "enter"           "Open the selected row; follow a branch; in the hex \
                                           pane, follow events",
        Delete          "d delete"        "Delete the selected breakpoint, bookmark, branch or expression",
    }
    "Bytes" {
        ByteLeft        "H shift-left"    "The previous byte",
        ByteRight       "L shift-right"   "The next byte",
        Select          "v"               "Start or end a range of bytes",
        NextSpace       "x"               "Show the next space: scratch, image, staged or memory",
        Group           "G"               "Group the bytes by 2, by 4, or not",
        Tile            "#"               "Show a tile, or the registers' lanes, as each type of \
                                           number in turn",
        Pin             "p"               "Pin this event as \"before\", or unpin it",
        PreviousChange  "<"               "The previous byte that differs from before",
        NextChange      ">"               "The next byte that differs from before",
        NextPoison      "~"               "The next stretch of poison in scratch",
    }
    "General" {
        Command         ":"               "The command line; it also finds an action by a word",
        Theme           "t"               "The next theme of colours",
        Tour            "T"               "Leave the walkthrough to explore, or come back",
        TourBack        "backspace"       "The walkthrough's previous step; in the listing, back",
        Help            "? f1"            "This help",
        Close           "esc"             "Close, cancel, or clear the selection and the filter",
        Quit            "q"               "Quit",
        Suspend         "ctrl-z"          "Suspend; fg resumes",
        Abort           "ctrl-c"          "Close a prompt; else quit, and keep unsaved work",
    }
}

pub type Hint = (&'static [Action], &'static str);

//! The run options as they were typed, for messages and for the command that makes a run again.

use clap::{Arg, ArgMatches, Command};

/// Each option's long name, with one of its values unless it is a flag.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Given(pub Vec<(String, Option<String>)>);

impl Given {
    /// Takes from `matches` the options that `options` declares.
    pub fn among(matches: &ArgMatches, options: &Command) -> Self {
        let source = |option: &Arg| matches.value_source(option.get_id().as_str());
        let typed = Some(clap::parser::ValueSource::CommandLine);
        let given = options.get_arguments().filter(|own| source(own) == typed);
        let each_value = given.flat_map(|option| {
            let values = matches
                .get_raw(option.get_id().as_str())
                .into_iter()
                .flatten();
            values.map(move |value| {
                let value = option
                    .get_action()
                    .takes_values()
                    .then(|| value.to_string_lossy().into());
                (option.get_long().unwrap_or_default().to_owned(), value)
            })
        });
        Self(each_value.collect())
    }
}

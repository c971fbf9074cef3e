//! Searching a whole trace for what it does not hold.

use crate::measure::*;
use std::path::Path;

pub fn searching(folder: &Path) {
    for query in [
        "value:0xfeedf00d",
        "read:written_once",
        "op:nsau",
        "\"nowhere\"",
        "\"0xfeedf00d\"",
    ] {
        let cost = usual_cost_of(folder, &format!("log long.q7t --where {query}"));
        assert_eq!(cost.printed, 0, "{query} matches");
        let figure = format!("{:.2} s, with {:.2} of CPU", cost.seconds, cost.cpu);
        row(&format!("A search for `{query}`"), figure, "", true);
    }
}

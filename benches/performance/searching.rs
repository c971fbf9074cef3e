//! Searching a whole trace for what it does not hold.

use crate::measure::*;
use std::path::Path;

/// Searches the trace of 1,000 million instructions. Each query comes with its target, in seconds.
pub fn searching(folder: &Path) {
    for (query, most) in [
        ("value:0xfeedf00d", 3.0),
        ("read:written_once", 3.0),
        ("op:nsau", 3.0),
        ("write:written_once\tvalue:2", 3.0),
        ("\"nowhere\"", 15.0),
        ("\"0xfeedf00d\"", 15.0),
        ("write:seed\tif\tseed==0", 15.0),
        ("pc:qsort\tif\t$a3==-7", 15.0),
        ("store\tif\t$a2==-7", 15.0),
        ("store\tif\tseed==0", 15.0),
        ("a2\tif\t$a2==-7777", 15.0),
        ("exec\tif\t$a2==-7777", 15.0),
        ("exec\tif\tseed==0", 15.0),
    ] {
        let cost = cost_of(folder, &format!("log huge.q7t --where {query}"));
        assert_eq!(cost.printed, 0, "{query} matches");
        let measure = format!("1,000 million: a search for `{}`", query.replace('\t', " "));
        row(
            &measure,
            format!("{:.1} s", cost.seconds),
            &format!("{most} s"),
            cost.seconds <= most,
        );
    }
}

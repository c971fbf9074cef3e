//! Cuts an event's sentence to fit a row. The result stays, and the middle goes.

const SHORTEST_HEAD: usize = 6;

fn length(text: &str) -> usize {
    text.chars().count()
}

fn start_of(text: &str, width: usize) -> String {
    if length(text) <= width {
        return text.into();
    }
    text.chars()
        .take(width.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// Of a store, the member's name says more than the address.
fn briefly(result: &str) -> String {
    result
        .strip_prefix('[')
        .and_then(|store| store.split_once(" <"))
        .map_or(result.into(), |(_, member)| member.replacen(">]", "", 1))
}

/// As many whole results as fit, and a sign of the others.
fn results_within(results: &str, width: usize) -> String {
    let results: Vec<_> = results.split(", ").map(briefly).collect();
    let first = |count: usize| match results.len() - count {
        0 => results.join(", "),
        _ => format!("{}, …", results[..count].join(", ")),
    };
    (1..=results.len())
        .rev()
        .map(first)
        .find(|text| length(text) <= width)
        .unwrap_or_else(|| {
            let text = first(1);
            let kept = String::from_iter(text.chars().skip(length(&text) + 1 - width.max(1)));
            let whole_words = kept
                .split_once(' ')
                .map(|(_, words)| words)
                .filter(|words| words.contains(' ') && !words.starts_with('='));
            format!("…{}", whole_words.unwrap_or(&kept))
        })
}

pub fn keeping_result(sentence: &str, width: usize) -> String {
    let is_dispensable =
        |address: &str| address.starts_with("0x") && (width < 48 || length(sentence) > width);
    let rest = sentence
        .split_once(' ')
        .filter(|(address, _)| is_dispensable(address))
        .map_or(sentence, |(_, rest)| rest);
    if length(rest) <= width {
        return rest.into();
    }
    let room = width.saturating_sub(SHORTEST_HEAD + 3);
    let (head, result) = if let Some((head, results)) = rest.split_once(" ; ") {
        (head, format!(" ; {}", results_within(results, room)))
    } else if let Some((head, result)) = rest.rsplit_once(" → ") {
        (head, format!(" → {}", results_within(result, room)))
    } else if let Some((head, cause)) = rest.split_once(": ").filter(|_| rest.starts_with("core "))
    {
        // Where a core stopped shows elsewhere, and why it did is the result.
        let who = head
            .split_once(" at ")
            .map_or(head.into(), |(who, _)| format!("{who}…"));
        let awaited = cause
            .strip_prefix("it waits on ")
            .and_then(|bytes| bytes.split_once(" at "));
        return start_of(
            &format!("{who}: {}", awaited.map_or(cause, |(_, place)| place)),
            width,
        );
    } else if let Some(at) = rest
        .rfind(" to 0x")
        .filter(|&at| !rest[at + 4..].contains(' '))
    {
        (&rest[..at], rest[at..].into())
    } else {
        return start_of(rest, width);
    };
    start_of(head, width.saturating_sub(length(&result))) + &result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_stays() {
        for (sentence, width, cut) in [
            (
                "0x3f s32e a9, a1, -28 ; [0x89f84] = 0x0, PS = 0x0, a9 = 0x80",
                34,
                "s32e a9, a1,… ; [0x89f84] = 0x0, …",
            ),
            (
                "0x35 s8i a3, a2, 0 ; [0x100198 <devices[1].handler>] = 0x6e",
                36,
                "s8i a3,… ; devices[1].handler = 0x6e",
            ),
            (
                "core 0 stops at 0x100167 <__umodsi3+0xf>: it reached the step limit",
                42,
                "core 0 stops…: it reached the step limit",
            ),
            (
                "value 0x2000470 → data 0xbe470",
                24,
                "value 0x… → data 0xbe470",
            ),
        ] {
            assert_eq!(keeping_result(sentence, width), cut);
        }
    }
}

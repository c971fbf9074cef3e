//! Cuts an event's sentence to fit a row. The operation and the result stay, and the middle goes.

use q7dbg::describe::{Consequence, Sentence};

const SHORTEST_HEAD: usize = 6;
const SHORTEST_RESULT: usize = 6;
/// A narrower row leaves out an instruction's address, even where that would fit.
const WIDE_ENOUGH_FOR_THE_PC: usize = 48;

fn length(text: &str) -> usize {
    text.chars().count()
}

pub fn start_of(text: &str, width: usize) -> String {
    if length(text) <= width {
        return text.into();
    }
    text.chars()
        .take(width.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// As many whole results as fit, and a sign of the others.
fn results_within(results: &[Consequence], width: usize) -> String {
    let results = Vec::from_iter(results.iter().map(|result| result.briefly().to_string()));
    let first = |count: usize| match results.len() - count {
        0 => results.join(", "),
        _ => format!("{}, …", results[..count].join(", ")),
    };
    let fitting = (1..=results.len())
        .rev()
        .map(first)
        .find(|text| length(text) <= width);
    fitting.unwrap_or_else(|| {
        let text = first(1);
        let kept = String::from_iter(text.chars().skip(length(&text) + 1 - width.max(1)));
        let whole_words = kept.split_once(' ').map(|(_, words)| words);
        let whole_words =
            whole_words.filter(|words| words.contains(' ') && !words.starts_with('='));
        format!("…{}", whole_words.unwrap_or(&kept))
    })
}

pub fn keeping_result(mut sentence: Sentence, width: usize) -> String {
    if width < WIDE_ENOUGH_FOR_THE_PC || length(&sentence.to_string()) > width {
        sentence.pc = None;
    }
    if length(&sentence.to_string()) > width
        && let Some(brief) = sentence.brief_verb.take()
    {
        sentence.verb = brief;
    }
    let whole = sentence.to_string();
    if length(&whole) <= width {
        return whole;
    }
    let results = std::mem::take(&mut sentence.consequences);
    match (&sentence.place, &sentence.note) {
        // The place where a core stopped shows elsewhere, so keep the reason, which is the result.
        (Some(_), Some((_, note))) => start_of(&format!("{}…: {note}", sentence.head()), width),
        _ => {
            let least = sentence
                .operation
                .as_deref()
                .map_or(SHORTEST_HEAD, |operation| length(operation) + 1);
            let result = match width.saturating_sub(least + length(sentence.joint)) {
                room if results.is_empty() || room < SHORTEST_RESULT => String::new(),
                room => format!("{}{}", sentence.joint, results_within(&results, room)),
            };
            let room = width.saturating_sub(length(&result));
            let head = start_of(&sentence.to_string(), room);
            // A bundle gives up its operands, rather than its last operations.
            let lacks_one = |operation: &&String| {
                head.matches(';').count() < operation.matches(';').count()
                    || !head.contains(
                        operation
                            .trim_end_matches([' ', '}'])
                            .rsplit(' ')
                            .next()
                            .unwrap_or_default(),
                    )
            };
            sentence
                .operation
                .as_ref()
                .filter(lacks_one)
                .map_or(head.clone(), |operation| start_of(operation, room))
                + &result
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Consequence::{Remark, Set, Store};
    use q7dbg::address::Addr;
    use q7dbg::address::CoreId;

    fn sentence(
        pc: Option<u32>,
        verb: &str,
        joint: &'static str,
        consequences: &[Consequence],
    ) -> Sentence {
        Sentence {
            pc: pc.map(Addr),
            joint,
            consequences: consequences.into(),
            ..verb.to_owned().into()
        }
    }

    #[test]
    fn the_result_stays() {
        let three = [
            Store(Addr(0x89f84), None, vec![0]),
            Set("PS".into(), vec![0]),
            Set("a9".into(), vec![0x80]),
        ];
        let member = Store(
            Addr(0x100198),
            Some("devices[1].handler".into()),
            vec![0x6e],
        );
        let stop = Sentence {
            core: Some(CoreId::FIRST),
            place: Some("0x100167 <__umodsi3+0xf>".into()),
            note: Some((String::new(), "it reached the step limit".into())),
            ..sentence(None, " stops", "", &[])
        };
        for (sentence, width, cut) in [
            (
                sentence(Some(0x3f), "s32e a9, a1, -28", " ; ", &three),
                34,
                "s32e a9, a1,… ; [0x89f84] = 0x0, …",
            ),
            (
                sentence(Some(0x35), "s8i a3, a2, 0", " ; ", &[member]),
                36,
                "s8i a3,… ; devices[1].handler = 0x6e",
            ),
            (
                Sentence {
                    operation: Some("{ ivp_lv2nx8_ip; ivp_addnx16 }".into()),
                    ..sentence(
                        None,
                        "{ ivp_lv2nx8_ip v1, a2, 64; ivp_addnx16 v2, v3, v4 }",
                        " ; ",
                        &three[1..],
                    )
                },
                46,
                "{ ivp_lv2nx8_ip; ivp_addnx16 } ; PS = 0x0, …",
            ),
            (stop, 42, "core 0 stops…: it reached the step limit"),
            (
                sentence(
                    None,
                    "value 0x2000470",
                    " → ",
                    &[Remark("data 0xbe470".into())],
                ),
                24,
                "value 0x… → data 0xbe470",
            ),
        ] {
            assert_eq!(keeping_result(sentence, width), cut);
        }
    }
}

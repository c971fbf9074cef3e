//! The wrong bytes of another loader's image, grouped by their cause.

use crate::common::*;
use q7dbg::address::Addr;
use q7dbg::model::event::{Event, Form, Splice};
use q7dbg::timeline::Relocation;

/// What `diff` says of the image of `sample:pool` in which `loader` has made each splice.
fn diff(loader: impl Fn(&Relocation, Splice) -> Splice) -> String {
    let run = sample("pool", &[]);
    let Event::Header(header) = matching(&run, "header").remove(0).1 else {
        panic!()
    };
    let mut bytes = image(&run).unwrap();
    let mut write = |splice: &Splice, new: [u8; 16]| {
        let start = header.part(splice.side).base
            + (splice.region().base - run.target().window(splice.side).base);
        let own = bytes[start.0 as usize..]
            .iter_mut()
            .zip(new)
            .zip(splice.mask().to_le_bytes());
        own.for_each(|((byte, new), mask)| *byte = *byte & !mask | new & mask);
    };
    run.each_relocation(|relocation| {
        if let Some(right) = &relocation.splice {
            let made = loader(relocation, right.clone());
            write(right, right.before);
            write(&made, made.after());
        }
    })
    .unwrap();
    Shell::new()
        .write("a.ucpl", bytes)
        .run("q7dbg diff sample:pool a.ucpl")
        .expect(1, &[])
        .out
}

fn with_value(value: impl Fn(&Relocation) -> Addr) -> String {
    diff(|relocation, splice| Splice {
        value: value(relocation),
        ..splice
    })
}

#[test]
fn each_usual_mistake_is_named_in_a_few_lines() {
    let one_delta =
        with_value(|own| Addr(own.value.unwrap().address.0) + own.site.unwrap().delta());
    let too_high = with_value(|own| own.value.unwrap().result + 0x40);
    let swapped = diff(|_, splice| match splice.form.field() {
        Some(_) => Splice {
            value: Addr(splice.value.0.rotate_left(16)),
            ..splice
        },
        None => splice,
    });
    let as_scalar = diff(|_, splice| Splice {
        form: splice
            .form
            .field()
            .map_or(splice.form, |(_, half)| Form::Scalar(half)),
        ..splice
    });
    for (said, words) in [
        (
            one_delta,
            "high halves: as if one delta served site and value",
        ),
        (too_high, "words: each is 0x40 too high"),
        (swapped, "low halves: as if the two halves were swapped"),
        (
            as_scalar,
            "as if the immediate lay in the bundle's first word",
        ),
    ] {
        assert!(said.contains(words) && said.lines().count() < 24, "{said}");
    }
}

#[test]
fn a_group_of_one_has_no_headline() {
    let said = with_value(|own| {
        own.value.unwrap().result + if own.entry.number.0 == 0 { 0x1_0000 } else { 0 }
    });
    assert!(
        said.starts_with("0x00") && said.lines().count() == 3,
        "{said}"
    );
}

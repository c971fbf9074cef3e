//! A relocation: its entry, its two window decisions, and its splice.

use super::Drawing;
use super::pieces::{drawing, signed};
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::address::LinkAddr;
use q7dbg::formats::elf::{ByteOrder, Rela, RelocKind};
use q7dbg::isa::flix::{Immediate, bits_of};
use q7dbg::model::event::*;
use q7dbg::target::Side;
use ratatui::text::Line;

fn named(scene: &Scene, address: LinkAddr) -> String {
    scene.symbols().known_link_name(address).unwrap_or_default()
}

pub fn entry_fields(scene: &Scene, rela: &Rela) -> Lines {
    let target = if matches!(rela.kind(), RelocKind::LowHalf | RelocKind::HighHalf) {
        named(scene, LinkAddr(rela.addend))
    } else {
        String::new()
    };
    vec![
        scene.fact(
            "r_offset",
            format!("{:#}", rela.site),
            if rela.kind() == RelocKind::None {
                String::new()
            } else {
                named(scene, rela.site)
            },
        ),
        scene.fact(
            "r_info",
            format!("{:#010x}", rela.info),
            rela.reloc_type().to_string(),
        ),
        scene.fact("r_addend", format!("{:#010x}", rela.addend), target),
    ]
}

pub fn entry(scene: &Scene, rela: &Rela) -> Drawing {
    let action = match rela.kind() {
        RelocKind::None => "The loader does nothing for this type.",
        RelocKind::Word => {
            "The word at r_offset is a link address. The loader adds r_addend, moves the sum to \
             the device, and writes it back."
        }
        RelocKind::LowHalf => {
            "The loader moves r_addend to the device, and splices the low 16 bits into the \
             const16 at r_offset."
        }
        RelocKind::HighHalf => {
            "The loader moves r_addend to the device, and splices the high 16 bits into the \
             const16 at r_offset."
        }
        RelocKind::NamesSymbol => "r_info is above 0xff, so the entry names a symbol.",
        RelocKind::Unknown => "The loader does not know this type.",
    };
    let title = format!(
        "RELA entry #{}, at file offset {:#x}",
        rela.number, rela.file_offset
    );
    drawing(
        title,
        [
            entry_fields(scene, rela),
            vec![Line::default()],
            scene.prose(Ink::Text, action),
        ],
    )
}

fn comparison(scene: &Scene, decision: &Decision) -> Line<'static> {
    let Decision {
        role,
        address,
        bias,
        boundary,
        window,
        result,
        ..
    } = *decision;
    let theme = scene.theme;
    let relation = if window == Side::Data { ">=" } else { "< " };
    row![
        theme.dim(format!("{role:6}")),
        theme.value(format!("{address:#}")),
        format!(" + {bias:#x} {relation} {boundary:#}  "),
        scene.side(window, format!("{window}  {result:#}"))
    ]
}

/// The decisions that this relocation has made so far.
fn comparisons(scene: &Scene) -> Lines {
    let made = scene
        .moment
        .relocation
        .iter()
        .filter(|event| event.index <= scene.debugger.cursor());
    made.filter_map(|event| {
        if let Event::WindowSelect(decision) = &**event {
            Some(comparison(scene, decision))
        } else {
            None
        }
    })
    .collect()
}

pub fn decision(scene: &Scene, decision: &Decision) -> Drawing {
    let theme = scene.theme;
    let Decision {
        role,
        address,
        window,
        result,
        boundary,
        ..
    } = *decision;
    let band = if decision.bias > 0 {
        "─── bias ───┤"
    } else {
        "────────────┤"
    };
    let band_start = if decision.bias > 0 { "┼" } else { "─" };
    let line = row![
        scene.side(Side::Code, "─────── code ───────"),
        scene.side(
            if decision.bias > 0 {
                Side::Data
            } else {
                Side::Code
            },
            format!("{band_start}{band}")
        ),
        scene.side(Side::Data, "─────── data ───────")
    ];
    let column = if decision.is_in_bias_band() {
        22
    } else if window == Side::Code {
        4
    } else {
        46
    };
    let boundary_label = row![theme.dim(format!("{:>38}", format!("{boundary:#}")))];
    let pointer = row![" ".repeat(column), theme.value(format!("▲ {address}"))];
    let sum = row![
        format!("{address} {} = ", signed(decision.delta())),
        scene.side(window, result),
        theme.dim(format!("  the {window} delta  {}", named(scene, address)))
    ];
    let is_invalid_access = |event: &Event| match event {
        Event::Finding(finding) => finding.code() == FindingCode::InvalidAccess,
        _ => false,
    };
    let is_unread = scene
        .moment
        .relocation
        .iter()
        .any(|event| is_invalid_access(event));
    let remark = if is_unread && role == Purpose::Value {
        "The word could not be read; the model assumes that it gives 0."
    } else if decision.is_in_bias_band() {
        "It lies below the data segment. Only the bias makes it move with the data."
    } else {
        ""
    };
    let title = format!("Window select for the {role} of #{}", decision.reloc);
    drawing(
        title,
        [
            comparisons(scene),
            vec![boundary_label, line, pointer, sum],
            scene.remark(remark),
        ],
    )
}

pub fn splice(scene: &Scene, splice: &Splice) -> Drawing {
    let (what, lines) = match (splice.form, splice.form.field()) {
        (Form::Scalar(_), Some((immediate, half))) => (
            "3-byte const16".into(),
            scatter(scene, splice, immediate, half),
        ),
        (form, Some((immediate, half))) => (
            format!("{form} bundle"),
            scatter(scene, splice, immediate, half),
        ),
        _ if splice.shift() == 0 => ("aligned word".into(), word(scene, splice)),
        _ => ("straddling word".into(), merge(scene, splice)),
    };
    drawing(
        format!("Splice #{}: {what} at {}", splice.reloc, splice.site),
        [comparisons(scene), lines],
    )
}

/// Where each bit of the immediate goes.
fn scatter(scene: &Scene, splice: &Splice, immediate: Immediate, half: Half) -> Lines {
    let theme = scene.theme;
    let before = bits_of(&splice.before);
    let after = bits_of(&splice.after());
    let table_row = |label: &str, cell: &dyn Fn(usize, u8) -> (Ink, u8)| {
        let mut line = row![theme.dim(format!("{label:10}"))];
        for (bit, &position) in immediate.0.iter().enumerate().rev() {
            let (ink, number) = cell(bit, position);
            let text = number.to_string();
            line.extend([
                " ".repeat(if bit == 15 { 4 } else { 3 } - text.len())
                    .into(),
                theme.paint(ink, text),
            ]);
            line.push_span(theme.paint(Ink::Border, if bit == 8 { " │" } else { "" }));
        }
        line
    };
    let bit = |bits: u128, position: u8| (bits >> position & 1) as u8;
    let operation = |label: &str, bytes| {
        let mut line = row![theme.dim(format!("{label:7}"))];
        line.extend(theme.syntax(splice.instruction(bytes, scene.symbols())));
        line
    };
    vec![
        operation("before", &splice.before),
        operation("after", &splice.after()),
        table_row(&format!("{half} half"), &|number, _| {
            (Ink::Dim, number as u8)
        }),
        table_row(
            if splice.region().size == 3 {
                "insn bit"
            } else {
                "bundle bit"
            },
            &|_, position| (Ink::Address, position),
        ),
        table_row("was", &|_, position| (Ink::Text, bit(before, position))),
        table_row("now", &|_, position| {
            (
                if bit(before ^ after, position) == 1 {
                    Ink::Changed
                } else {
                    Ink::Text
                },
                bit(after, position),
            )
        }),
    ]
}

fn word(scene: &Scene, splice: &Splice) -> Lines {
    let theme = scene.theme;
    let order = if let Form::Word(order) = splice.form {
        order
    } else {
        ByteOrder::Little
    };
    let line = |label: &str, [a, b, c, d, ..]: [u8; 16], ink| {
        row![
            theme.dim(format!("{label:7}")),
            theme.paint(ink, q7dbg::text::hex_bytes(&[a, b, c, d])),
            format!("  {:#010x}", order.read([a, b, c, d]))
        ]
    };
    let name = scene
        .symbols()
        .known_name(splice.value)
        .map_or(String::new(), |name| format!(" It now points at {name}."));
    let lines = vec![
        Line::default(),
        line("before", splice.before, Ink::Text),
        line("after", splice.after(), Ink::Changed),
    ];
    [
        lines,
        scene.remark(&format!("One aligned store, {order}.{name}")),
    ]
    .concat()
}

/// The loader keeps part of each of two aligned words, and puts the value between them.
fn merge(scene: &Scene, splice: &Splice) -> Lines {
    let theme = scene.theme;
    let start = splice.region().base;
    let shift = splice.shift();
    let before = bits_of(&splice.before);
    let after = bits_of(&splice.after());
    let mask = splice.mask();
    let line = |label: String, bits: u128, ink| {
        let [low, high] =
            [bits as u32, (bits >> 32) as u32].map(|word| theme.paint(ink, format!("{word:08x}")));
        row![theme.dim(format!("{label:18}")), low, " ".repeat(12), high]
    };
    vec![
        row![
            theme.dim(format!("{:18}", format!("site & 3 = {}", shift / 8))),
            theme.address(format!(
                "{:20}word at {}",
                format!("word at {start}"),
                start + 4
            ))
        ],
        line("before".into(), before, Ink::Text),
        line("& keep mask".into(), !mask, Ink::Dim),
        line(format!("| value << {shift}"), after & mask, Ink::Relocated),
        line("= after".into(), after, Ink::Changed),
    ]
}

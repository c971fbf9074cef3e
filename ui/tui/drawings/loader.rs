//! The loader's steps before and after the relocations.

use super::Drawing;
use super::pieces::{drawing, signed};
use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::address::Region;
use q7dbg::formats::elf::{HeaderRole, Segment};
use q7dbg::model::event::*;
use q7dbg::model::{Cell, Contents, Origin};
use q7dbg::target::Side;
use q7dbg::text::{counted, grouped};
use ratatui::text::Line;

/// A window as a bar, with the part that `filled` covers.
fn window_bar(scene: &Scene, side: Side, window: Region, filled: Region) -> Lines {
    let columns = scene.width.clamp(8, 60) as u64;
    let column = |offset: u64| {
        (offset * columns)
            .div_ceil(u64::from(window.size).max(1))
            .min(columns) as usize
    };
    let lead = u64::from(filled.base - window.base);
    let start = column(lead).min(columns as usize - 1);
    let end = column(lead + u64::from(filled.size));
    let end = end.max(start + usize::from(filled.size > 0));
    let poison = |count| scene.theme.paint(Ink::Poison, "░".repeat(count));
    let labels = format!(
        "{}{:>width$}",
        window.base,
        format!("{:#x}", window.end()),
        width = (columns as usize).saturating_sub(window.base.to_string().len())
    );
    vec![
        row![
            poison(start),
            scene.side(side, "█".repeat(end - start)),
            poison(columns as usize - end)
        ],
        row![scene.theme.dim(labels)],
    ]
}

pub fn poison(scene: &Scene, side: Side, window: Region) -> Drawing {
    let story = format!(
        "The host builds the library's {side} in a buffer of {} bytes, the size of the {side} \
         window. It fills it with 0xa5 first, so that any byte that nothing writes stands out.",
        grouped(window.size)
    );
    drawing(
        format!("Poison the {side} scratch"),
        [
            window_bar(scene, side, window, Region::new(window.base, 0)),
            scene.prose(Ink::Text, &story),
        ],
    )
}

pub fn validation(scene: &Scene, valid: &Validation) -> Drawing {
    let theme = scene.theme;
    let heading = row![theme.dim("role     type        flags  p_paddr     p_filesz  p_memsz")];
    let header = |(role, header): (HeaderRole, Segment)| {
        let sizes = format!("  {:<#9x} {:#x}", header.file_size, header.memory_size);
        row![
            theme.value(format!("{role:9}")),
            format!("{:12}{:7}", header.kind_name(), header.rights()),
            theme.address(format!("{:#}", header.physical_address)),
            sizes
        ]
    };
    let remark = format!(
        "A {} ELF32 with its headers in the order that the {} rules need. Its code is taken to \
         be in FLIX encoding {}.",
        valid.order, valid.rules, valid.encoding
    );
    drawing(
        "Validate the program headers",
        [
            vec![heading],
            valid.split.roles().map(header).collect(),
            scene.remark(&remark),
        ],
    )
}

pub fn placement(scene: &Scene, place: &Placement) -> Drawing {
    let Placement {
        side,
        window,
        linked_at,
        alignment,
        ..
    } = *place;
    let facts = vec![
        scene.fact(
            "destination",
            place.destination(),
            format!(
                "{} up to {alignment}, + ({linked_at} & {})",
                window.base,
                alignment.wrapping_sub(1)
            ),
        ),
        scene.fact(
            "lead",
            format!("{:#x}", place.lead()),
            "bytes of the window before it",
        ),
        scene.fact(
            "delta",
            signed(place.delta()),
            format!("{} - {linked_at}", place.destination()),
        ),
        scene.fact(
            "size",
            format!("{:#x}", place.size),
            format!("of the window's {:#x}", window.size),
        ),
    ];
    drawing(
        format!("Place the {side} segment"),
        [facts, window_bar(scene, side, window, place.filled())],
    )
}

fn record_field(scene: &Scene, field: &RecordField) -> Line<'static> {
    let value = scene.theme.paint(
        if field.value == 0 {
            Ink::Dim
        } else {
            Ink::Value
        },
        format!("{:08x}", field.value),
    );
    row![
        scene.theme.dim(format!("{:02x} ", field.offset)),
        format!("{:17}", field.name),
        value
    ]
}

fn explained_field(scene: &Scene, field: &RecordField) -> Line<'static> {
    record_field(scene, field)
        .into_iter()
        .chain([scene.theme.dim(format!("  {}", field.source))])
        .collect()
}

pub fn descriptor(scene: &Scene, descriptor: &Descriptor) -> Drawing {
    let fields = descriptor.fields();
    let (left, right) = fields.split_at(fields.len().div_ceil(2));
    let pair = |(row, field)| {
        let second = right
            .get(row)
            .into_iter()
            .flat_map(|field| record_field(scene, field));
        record_field(scene, field)
            .into_iter()
            .chain(["    ".into()])
            .chain(second)
            .collect()
    };
    let lines = if scene.height < fields.len() && scene.width >= 60 && !scene.is_focused {
        left.iter().enumerate().map(pair).collect()
    } else {
        fields
            .iter()
            .map(|field| explained_field(scene, field))
            .collect()
    };
    drawing("The loader's descriptor, 0x40 bytes", [lines])
}

pub fn segment(scene: &Scene, segment: &SegmentWrite) -> Drawing {
    let side = segment.side;
    let filled = Region::new(segment.to, segment.payload.size());
    let (title, from, remark) = match segment.payload {
        Payload::File { offset, .. } => (
            "Copy",
            format!("file offset {offset:#x}"),
            "Addresses in these bytes are still link addresses.",
        ),
        Payload::Zeros(_) => (
            "Zero-fill",
            "nowhere".into(),
            "p_memsz is larger than p_filesz: this is the library's .bss.",
        ),
    };
    let facts = vec![
        scene.fact("from", from, ""),
        scene.fact("to", filled, counted(filled.size, "byte")),
    ];
    let window = scene.timeline().target().window(side);
    drawing(
        format!("{title} the {side} segment"),
        [
            facts,
            window_bar(scene, side, window, filled),
            scene.remark(remark),
        ],
    )
}

pub fn transfer(scene: &Scene, transfer: &Transfer) -> Drawing {
    let size = transfer.size();
    let part = transfer.part;
    let (title, hop) = match transfer.route {
        Route::Image => (format!("The {part} goes into the image"), 0),
        Route::Upload => (format!("Upload the {part}"), 1),
        Route::Dma => (format!("DMA: the {part} goes into its window"), 2),
    };
    let mut route = Line::default();
    for (number, stop) in ["scratch", "image", "device memory", "window"]
        .into_iter()
        .enumerate()
    {
        let is_here = number == hop || number == hop + 1;
        route.push_span(scene.theme.paint(
            if is_here { Ink::Focus } else { Ink::Dim },
            if is_here {
                format!("[{stop}]")
            } else {
                stop.into()
            },
        ));
        route.push_span(if number == hop {
            scene.theme.value(" ━━▶ ")
        } else {
            scene.theme.dim(if number < 3 { " ── " } else { "" })
        });
    }
    let mut facts = vec![route, Line::default()];
    facts.extend(
        transfer
            .from
            .map(|from| scene.fact("from", from.span(size), "")),
    );
    facts.push(scene.fact("to", transfer.to.span(size), counted(size, "byte")));
    let remark = match transfer.contents.iter().map(poisoned_bytes).sum::<u64>() {
        _ if part == ImagePart::Padding => {
            "The data starts at a multiple of 32. That the gap holds zeros is assumed.".into()
        }
        0 => String::new(),
        poison => format!(
            "{} of poison {} along: no segment filled all of this length.",
            counted(poison, "byte"),
            if poison == 1 { "comes" } else { "come" }
        ),
    };
    drawing(title, [facts, scene.remark(&remark)])
}

pub fn header(scene: &Scene, header: &Header) -> Drawing {
    let title = format!(
        "The UCPL header; the image has {}",
        counted(header.image_size(), "byte")
    );
    drawing(
        title,
        [
            header
                .fields()
                .iter()
                .map(|field| explained_field(scene, field))
                .collect(),
            scene
                .timeline()
                .target()
                .image_remark()
                .map(|remark| scene.remark(&format!("Note: {remark}.")))
                .unwrap_or_default(),
        ],
    )
}

fn poisoned_bytes(contents: &Contents) -> u64 {
    let is_poison = |cell: &&Cell| cell.origin == Origin::Poison;
    match contents {
        Contents::Fill(cell, length) if is_poison(&cell) => (*length).into(),
        Contents::Fill(..) => 0,
        Contents::Cells(cells) => cells.iter().filter(is_poison).count() as u64,
    }
}

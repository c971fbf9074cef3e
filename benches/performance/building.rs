//! The commands that make a file from a source, and so have no place in the table of every command.

use crate::inputs::relocating_source;
use crate::measure::*;
use std::path::Path;

/// Times `line` on a source of so many `things`, and on one of a tenth of them.
fn growth(folder: &Path, line: &str, count: u32, things: &str, write: impl Fn(u32)) {
    let times = [count / 10, count].map(|count| {
        write(count);
        1e3 * usual_cost_of(folder, line).seconds
    });
    let command = line.split(' ').next().unwrap_or_default();
    let counted = q7dbg::text::grouped(count);
    growth_row(
        &format!("`{command}` of {counted} {things}"),
        times,
        "a tenth",
    );
}

pub fn building(folder: &Path) {
    let write =
        |name: &str, text: String| std::fs::write(folder.join(name), text).expect("it is written");
    growth(
        folder,
        "asm long.s -o long.elf",
        100_000,
        "lines",
        |lines| {
            let piece = |n| {
                format!(
                    "l{n}: addi a2, a2, 1\n{{ addi a3, a3, 4; ivp_addnx16 v1, v2, v3 }}\nl32i a4, a3, 0\nbnez a4, l{n}\n"
                )
            };
            write("long.s", (0..lines / 4).map(piece).collect());
        },
    );
    let line = "prelink many.elf --target generic --force -o many.ucpl";
    growth(folder, line, 1_000_000, "relocations", |relocations| {
        assemble(folder, "many.elf", &relocating_source(relocations));
    });
    growth(
        folder,
        "cc long.c -o long.so",
        200,
        "functions",
        |functions| {
            let function = |n| {
                format!(
                    "void k{n}(void) {{ int *x = (int *)0xD0000000; for (int i = 0; i < x[{n}]; i++) x[i] += {n}; }}\n"
                )
            };
            let source = String::from_iter((0..functions).map(function));
            write("long.c", format!("#include \"kernel.h\"\n{source}"));
        },
    );
    growth(
        folder,
        "tour long.toml --html long.html",
        200,
        "steps",
        |steps| {
            let step = |n| format!("[[step]]\ntitle = 'Step {n}'\nat = 'splice'\ntext = 'Look.'\n");
            let head = "title = 'Long'\nfile = 'sample:pool'\n".to_owned();
            write("long.toml", head + &String::from_iter((0..steps).map(step)));
        },
    );
}

//! What `blobs` says about a host library's own loader.

use super::Out;
use q7dbg::loader_scan::{Geometry, LoaderReport};
use q7dbg::target::{self, Target};
use serde_json::{Value, json};
use std::io::Write;

/// The built-in targets that have this geometry.
fn targets_with(geometry: &Geometry) -> Vec<&'static str> {
    let names = target::BUILT_IN.iter().map(|(name, _)| *name);
    names
        .filter(|name| Target::built_in(name).is_ok_and(|target| geometry.is_that_of(&target)))
        .collect()
}

pub fn as_json(report: &LoaderReport) -> Value {
    let constants = report.constants.iter().map(|constant| {
        let (address, instruction) = constant
            .found
            .as_ref()
            .map(|found| (found.address, &found.instruction))
            .unzip();
        json!({
            "name": constant.name,
            "value": constant.value,
            "found": address.is_some(),
            "address": address,
            "instruction": instruction,
        })
    });
    let geometries = report.geometries.iter().map(|one| {
        json!({
            "address": one.address,
            "targets": targets_with(one),
            "iram": one.iram,
            "code_window": one.code_window,
            "dram": one.dram,
            "data_window": one.data_window,
        })
    });
    json!({
        "matches": report.matches_model(),
        "constants": constants.collect::<Vec<_>>(),
        "geometries": geometries.collect::<Vec<_>>(),
    })
}

pub fn write(report: &LoaderReport, out: &mut Out) -> std::io::Result<()> {
    writeln!(out, "\nThe model's constants, as operands in its code")?;
    for constant in &report.constants {
        let found = constant.found.as_ref().map_or("not found".into(), |found| {
            format!("at {:#x}: {}", found.address, found.instruction)
        });
        writeln!(
            out,
            "  {:<#12x}  {found:42} {}",
            constant.value, constant.name
        )?;
    }
    match report
        .constants
        .iter()
        .filter(|constant| constant.found.is_none())
        .count()
    {
        0 => writeln!(
            out,
            "Every constant is there: this loader matches the model as far as its constants show."
        )?,
        missing => writeln!(
            out,
            "{missing} of {} are missing: this loader may differ from the model.",
            report.constants.len()
        )?,
    }
    writeln!(
        out,
        "\nGeometries in its read-only data{}",
        if report.geometries.is_empty() {
            ": not found"
        } else {
            ""
        }
    )?;
    for one in &report.geometries {
        let names = Some(targets_with(one).join(", "))
            .filter(|names| !names.is_empty())
            .unwrap_or("no built-in target".into());
        writeln!(out, "  at {:#x}: {names}", one.address)?;
        writeln!(
            out,
            "      IRAM {}, code window {}, DRAM {}, data window {}",
            one.iram, one.code_window, one.dram, one.data_window
        )?;
    }
    Ok(())
}

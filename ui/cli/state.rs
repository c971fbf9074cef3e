use super::args::{FileArgs, MomentArgs};
use super::{Exit, Out};
use color_eyre::eyre::Result;
use q7dbg::expr::Context;
use q7dbg::isa::mpu::{self, Ring};
use q7dbg::isa::{LaneType, RegisterFile, Special};
use q7dbg::model::event::{Event, StopReason};
use q7dbg::model::{Activity, CoreState};
use q7dbg::program::{Pointee, Spot};
use q7dbg::session::{Debugger, Moment};
use q7dbg::symbols::Symbols;
use q7dbg::text::counted;
use q7dbg::timeline::{Awaited, SourceFrame};
use serde_json::{Map, Value, json};
use std::io::Write;

/// Print a core's registers, MPU and call stack
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  q7dbg state sample:pool --core 3\n  q7dbg state sample:pool --at \
                  50% --json"
)]
pub struct Args {
    #[command(flatten)]
    moment: MomentArgs,
    /// One JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    subject: FileArgs,
}

impl Args {
    pub fn run(self, out: &mut Out) -> Result<Exit> {
        let debugger = self.moment.debugger(self.subject.timeline()?)?;
        let at = debugger.cursor();
        let id = debugger.core();
        let Moment {
            after: state,
            symbols,
            ..
        } = debugger.moment()?;
        let core = state.core(id);
        let boot_state = state.host.boot_state(id);
        if self.json {
            let object = as_json(&debugger)?;
            writeln!(out, "{}", q7dbg::text::json(&object))?;
        } else {
            let done = counted(core.instructions, "instruction");
            writeln!(
                out,
                "core {id} after event {at} ({}): {done}, boot_state {boot_state}",
                state.phase
            )?;
            print(out, &debugger, core, symbols)?;
            print_calls(out, &debugger.source_frames(usize::MAX)?, symbols)?;
            print_variables(out, &debugger.context()?)?;
            super::report::dwarf_gaps(symbols.program());
        }
        Ok(Exit::Fine)
    }
}

fn as_json(debugger: &Debugger) -> Result<Value> {
    let Moment {
        after: state,
        symbols,
        ..
    } = debugger.moment()?;
    let id = debugger.core();
    let core = state.core(id);
    let special = |&special: &Special| (special.name().to_owned(), core.special(special).into());
    let entry = |(number, entry): (usize, &mpu::MpuEntry)| {
        json!({
            "address": entry.start,
            "attributes": entry.attributes.0,
            "enabled": core.mpu().is_enabled(number),
        })
    };
    let call = |frame: SourceFrame| {
        let physical = frame.physical()?;
        let function = physical.function(symbols);
        let mut object = json!({
            "function": if frame.is_inlined || physical.call.is_in_vector() { frame.name(symbols) } else { symbols.name(function) },
            "address": function,
            "from": physical.call.from,
            "event": physical.call.event,
        });
        if let Some(line) = frame.line(symbols) {
            object["file"] = json!(&*line.path);
            object["line"] = json!(line.number);
            object["inlined"] = json!(frame.is_inlined);
        }
        Some(object)
    };
    let mut object = json!({
        "event": debugger.cursor(),
        "phase": state.phase.to_string(),
        "core": id,
        "pc": core.pc,
        "instructions": core.instructions,
        "a": Vec::from_iter((0..16).map(|number| core.a(number))),
        "sr": Map::from_iter(Special::ALL.iter().map(special)),
        "mpu": Vec::from_iter(core.mpu().entries.iter().enumerate().map(entry)),
        "calls": Vec::from_iter(debugger.source_frames(usize::MAX)?.into_iter().filter_map(call)),
        "stop": stop(debugger, core, symbols),
        "boot_state": state.host.boot_state(id),
    });
    for file in RegisterFile::wide() {
        let own = core
            .wide
            .in_use()
            .filter(|register| register.file() == file);
        object[file.row().name] = own
            .map(|register| (register.to_string(), json!(core.words(register))))
            .collect::<Map<_, _>>()
            .into();
    }
    object["lane_types"] = core
        .wide
        .in_use()
        .map(|own| (own.to_string(), json!(core.wide.lane_type(own).to_string())))
        .collect::<Map<_, _>>()
        .into();
    Ok(object)
}

fn stop(debugger: &Debugger, core: &CoreState, symbols: &Symbols) -> Value {
    match core.activity {
        Activity::Stopped(stop) => {
            let mut object = json!({
                "reason": <&str>::from(stop.reason),
                "pc": stop.pc,
                "text": debugger.timeline().stop_sentence(debugger.cursor(), stop).to_string(),
            });
            match stop.reason {
                StopReason::Exit(code) => object["code"] = json!(code),
                StopReason::Fault { cause, pc, .. } => {
                    object["pc"] = json!(pc);
                    object["exccause"] = json!(cause.exccause());
                }
                StopReason::Polling => {
                    object["awaited"] = debugger
                        .awaited()
                        .into_iter()
                        .map(|own| awaited(own, symbols))
                        .collect()
                }
                _ => {}
            }
            object
        }
        Activity::Faulted(fault) => {
            json!({
                "reason": "fault",
                "pc": fault.pc,
                "exccause": fault.cause.exccause(),
                "text": Event::Fault(fault.into()).sentence(symbols),
            })
        }
        Activity::Stalled | Activity::Running | Activity::Asleep(_) => Value::Null,
    }
}

fn awaited(own: Awaited, symbols: &Symbols) -> Value {
    let mut object = json!({"address": own.bytes.region.base, "size": own.bytes.region.size, "value": own.value});
    own.goal(symbols)
        .into_iter()
        .for_each(|goal| object["test"] = goal.into());
    object
}

fn print(
    out: &mut Out,
    debugger: &Debugger,
    core: &CoreState,
    symbols: &Symbols,
) -> std::io::Result<()> {
    let activity = match core.activity {
        Activity::Stalled => "stalled",
        Activity::Asleep(_) => "asleep",
        _ => "running",
    };
    writeln!(
        out,
        "{}",
        stop(debugger, core, symbols)["text"]
            .as_str()
            .unwrap_or(activity)
    )?;
    writeln!(out, "\npc  {}", symbols.describe(core.pc))?;
    for row in 0..4 {
        let cells: Vec<_> = (4 * row..4 * row + 4)
            .map(|number| format!("a{number:<2} {:08x}", core.a(number)))
            .collect();
        writeln!(out, "{}", cells.join("   "))?;
    }
    for register in core.wide.not_zero() {
        let of_type = core.wide.lane_type(register);
        let (lanes, width) = (Vec::from_iter(register.lanes(of_type)), of_type.widest());
        for lanes in lanes.chunks(1 << (72 / (width + 1)).ilog2()) {
            let texts = lanes
                .iter()
                .map(|lane| format!(" {:>width$}", lane.text(core.wide.bytes(register))));
            writeln!(
                out,
                "{:1$}{2}",
                lanes[0],
                if of_type == LaneType::U32 { 5 } else { 11 },
                String::from_iter(texts)
            )?;
        }
    }
    writeln!(out, "\nSpecial registers that are not 0")?;
    for &special in Special::ALL
        .iter()
        .filter(|&&special| core.special(special) != 0)
    {
        let value = core.special(special);
        writeln!(
            out,
            "{}",
            format!("  {special:11} {value:08x}  {}", special.decoded(value)).trim_end()
        )?;
    }
    let mpu = core.mpu();
    writeln!(out, "\nMPU entries that are enabled (kernel, user)")?;
    for (number, entry) in mpu
        .entries
        .iter()
        .enumerate()
        .filter(|&(number, _)| mpu.is_enabled(number))
    {
        let [kernel, user] = [Ring::Kernel, Ring::User].map(|ring| entry.attributes.rights(ring));
        writeln!(
            out,
            "  {number:2}  {:23} {kernel} {user}  {}",
            mpu.range_of(number),
            entry.attributes.memory_type()
        )?;
    }
    Ok(())
}

pub fn print_calls(
    out: &mut impl Write,
    frames: &[SourceFrame],
    symbols: &Symbols,
) -> std::io::Result<()> {
    writeln!(out, "\nCall stack, innermost first")?;
    for frame in frames {
        let line = frame
            .line(symbols)
            .map_or(String::new(), |line| format!(" at {line}"));
        match frame.call {
            _ if frame.is_inlined => writeln!(out, "  {}{line}, inlined", frame.name(symbols))?,
            Some(call) => writeln!(
                out,
                "  {}{line}, called from {} at event {}",
                frame.name(symbols),
                symbols.describe_target(Pointee::At(Spot::bare(call.from))),
                call.event
            )?,
            None if line.is_empty() => {}
            None => writeln!(out, "  {}{line}", frame.name(symbols))?,
        }
    }
    Ok(())
}

fn print_variables(out: &mut Out, context: &Context) -> Result<()> {
    let names = context.local_names();
    if !names.is_empty() {
        writeln!(out, "\nVariables")?;
    }
    for name in names {
        writeln!(
            out,
            "  {name} = {}",
            context
                .value_of(name)
                .map_or_else(|error| format!("<{error}>"), |value| context.text(&value))
        )?;
    }
    Ok(())
}

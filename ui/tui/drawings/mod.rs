//! The detail pane: a drawing for each kind of event, with its real operands. Each fits in 62
//! columns.

mod bundle;
mod device;
mod host;
mod kernel;
mod loader;
mod problem;
mod relocation;
mod vector;

use super::glossary;
use super::panes::{Lines, Scene};
use super::theme::Ink;
use q7dbg::isa::Field;
use q7dbg::model::Activity;
use q7dbg::model::event::{Event, Phase, Stop, StopReason};
use q7dbg::target::Side;
use ratatui::text::{Line, Span};

pub struct Drawing {
    pub title: String,
    pub lines: Lines,
}

fn drawing<const N: usize>(title: impl Into<String>, parts: [Lines; N]) -> Drawing {
    Drawing {
        title: title.into(),
        lines: parts.concat(),
    }
}

impl Drawing {
    /// Fills room that is left over with the glossary's words on the event, if they fit whole.
    pub fn with_background(mut self, scene: &Scene) -> Self {
        let term = glossary::words_for(&scene.moment.event)
            .iter()
            .find_map(|word| glossary::find(word));
        let background = term
            .map(|term| scene.remark(&format!("{} ({})", term.text, term.grade)))
            .unwrap_or_default();
        if scene.moment.event.step().is_none()
            && !scene.is_touring
            && self.lines.len() + 2 + background.len() <= scene.height
        {
            self.lines
                .resize(scene.height - background.len(), Line::default());
            self.lines.extend(background);
        }
        self
    }
}

pub fn of(scene: &Scene) -> Drawing {
    match &*scene.moment.event {
        Event::Poison { side, window } => loader::poison(scene, *side, *window),
        Event::Validate(validation) => loader::validation(scene, validation),
        Event::Place(placement) => loader::placement(scene, placement),
        Event::Descriptor(descriptor) => loader::descriptor(scene, descriptor),
        Event::Segment(segment) => loader::segment(scene, segment),
        Event::Transfer(transfer) => loader::transfer(scene, transfer),
        Event::Header(header) => loader::header(scene, header),
        Event::Reloc(rela) => relocation::entry(scene, rela),
        Event::WindowSelect(decision) => relocation::decision(scene, decision),
        Event::Splice(splice) => relocation::splice(scene, splice),
        Event::Finding(finding) => problem::finding(scene, finding),
        Event::Status(rejection) => problem::status(scene, rejection),
        Event::Fault(fault) => problem::fault(scene, fault),
        Event::Stage(stage) => host::stage(scene, *stage),
        Event::Firmware(write) => host::firmware(scene, write),
        Event::Release(release) => host::release(scene, *release),
        Event::Inject(_) => drawing("Injected on purpose", [scene.sentence()]),
        Event::Claim(claim) => host::claim(scene, claim),
        Event::Load(load) => host::load(scene, *load),
        Event::Request(request) => host::request(scene, request),
        Event::Reply(_) => drawing("The host reads the mailbox", [scene.sentence()]),
        Event::KernelCall(call) => kernel::call(scene, call),
        Event::KernelEnd(end) => {
            drawing(format!("The call of {} ends", end.name), [scene.sentence()])
        }
        Event::Input(input) => kernel::input(scene, input),
        Event::Memset(fill) => drawing(
            format!("MEMSET, record {} of the NEFF's program", fill.record),
            [scene.sentence()],
        ),
        Event::Edit(edited) => {
            let edit = scene
                .timeline()
                .recipe()
                .options
                .edits
                .iter()
                .find(|edit| edit.id == edited.id);
            drawing(
                "Your edit",
                [
                    scene.sentence(),
                    edit.map(|edit| scene.prose(Ink::Value, &edit.to_string()))
                        .unwrap_or_default(),
                ],
            )
        }
        Event::Copy(copy) => kernel::copy(scene, copy),
        Event::Start { core, .. } => device::start(scene, *core),
        Event::Step(step) => match scene.moment.bundle() {
            Some((_, bundle)) => bundle::slots(scene, step, &bundle),
            None => device::step(scene, step),
        },
        Event::Vector(entry) => vector::entry(scene, entry),
        Event::Timer(tick) => drawing(format!("Timer {} fires", tick.timer), [scene.sentence()]),
        Event::Sleep(sleep) => drawing(
            format!("Core {} sleeps", sleep.stop.core),
            [scene.sentence()],
        ),
        Event::Spill(frame) => device::frame(scene, frame, true),
        Event::Fill(frame) => device::frame(scene, frame, false),
        Event::Stop(stop) => device::stop(scene, stop),
        Event::Console(_) => drawing("Console output", [scene.sentence()]),
        Event::Wake(core) => drawing(
            format!("Core {core} wakes"),
            [scene.prose(
                Ink::Text,
                match scene.moment.before.core(*core).activity {
                    Activity::Asleep(Stop {
                        reason: StopReason::Polling,
                        ..
                    }) => "A byte that it polls has changed, or an interrupt has come.",
                    Activity::Stopped(_) if scene.moment.after.phase == Phase::Dispatch => {
                        "The host has posted a request. The core goes on after its waiti."
                    }
                    _ => "An interrupt line is pending, so the core goes on.",
                },
            )],
        ),
    }
}

impl Scene<'_> {
    fn sentence(&self) -> Lines {
        self.prose(
            Ink::Text,
            &self
                .timeline()
                .sentence(self.moment.event.index, &self.moment.event),
        )
    }

    fn remark(&self, text: &str) -> Lines {
        self.prose(Ink::Dim, text)
    }

    fn side(&self, side: Side, text: impl ToString) -> Span<'static> {
        self.theme.paint(
            if side == Side::Code {
                Ink::Code
            } else {
                Ink::Data
            },
            text,
        )
    }

    /// A name, a value, and what there is to say about it.
    fn fact(&self, name: &str, value: impl ToString, note: impl AsRef<str>) -> Line<'static> {
        row![
            self.theme.dim(format!("{name:12} ")),
            self.theme.value(format!("{:10}", value.to_string())),
            format!("  {}", note.as_ref())
        ]
    }

    /// A word in binary with its fields marked, and then each field's value.
    fn bit_fields(
        &self,
        value: u32,
        fields: &[&Field],
        meaning: impl Fn(&Field) -> String,
    ) -> Lines {
        let field_at = |bit: u32| {
            fields
                .iter()
                .position(|field| (field.low..=field.high).contains(&bit))
        };
        let ink = |position: Option<usize>| {
            position.map_or(Ink::Dim, |position| [Ink::Code, Ink::Data][position % 2])
        };
        let mut bits = row![self.theme.dim("31 ")];
        for bit in (0..32).rev() {
            bits.push_span(self.theme.paint(ink(field_at(bit)), value >> bit & 1));
            bits.push_span(if bit > 0 && field_at(bit) != field_at(bit - 1) {
                " "
            } else {
                ""
            });
        }
        bits.push_span(self.theme.dim(" 0"));

        let across = if fields.len() > 4 && self.width >= 62 {
            2
        } else {
            1
        };
        let described = |(position, field): (usize, &&Field)| {
            let text = format!(
                "{:>5} {} = {}",
                field.position(),
                field.name,
                meaning(field)
            );
            let width = if (position + 1) % across == 0 { 0 } else { 33 };
            self.theme
                .paint(ink(Some(position)), format!("{:width$}", text.trim_end()))
        };
        let described: Vec<_> = fields.iter().enumerate().map(described).collect();
        [bits]
            .into_iter()
            .chain(
                described
                    .chunks(across)
                    .map(|spans| Line::from(spans.to_vec())),
            )
            .collect()
    }
}

/// A difference of addresses, with its sign.
fn signed(delta: u32) -> String {
    format!(
        "{} {:#x}",
        if (delta as i32) < 0 { '-' } else { '+' },
        (delta as i32).unsigned_abs()
    )
}

//! A vector operation as rows of lanes, with its inputs above its result.

use crate::tui::content::{Lines, Scene};
use crate::tui::theme::Ink;
use q7dbg::isa::meaning::{Action, Meaning, VectorOp};
use q7dbg::isa::{Lane, LaneType, RegisterFile, WideRegister};
use q7dbg::model::CoreState;
use q7dbg::model::event::Step;
use ratatui::text::Line;

const LABEL_WIDTH: usize = 10;

/// One register, or what there is to say about each lane of one.
struct Row {
    label: String,
    cells: Vec<String>,
    ink: Ink,
}

impl Row {
    fn of(
        mark: &str,
        lanes: impl Iterator<Item = Lane>,
        core: &CoreState,
        ink: Ink,
    ) -> Option<Self> {
        let lanes = Vec::from_iter(lanes);
        let Lane {
            register, of_type, ..
        } = *lanes.first()?;
        let cells = lanes
            .iter()
            .map(|lane| lane.text(core.wide.bytes(register)))
            .collect();
        Some(Self {
            label: format!("{mark}{register}.{of_type}"),
            cells,
            ink,
        })
    }
}

/// For each lane of a selection's result, the lane that it is a copy of.
fn origins(
    meaning: &Meaning,
    op: &VectorOp,
    before: &CoreState,
    result: usize,
    lanes: impl Iterator<Item = Lane>,
) -> Row {
    let [scalar, _] = meaning.scalars(|name| before.a(name));
    let origin = |lane: Lane| {
        let mut sources = op
            .sources(meaning, before.wide.space(), scalar, result, lane.bits())
            .into_iter();
        let from = sources.find_map(|own| {
            Some(
                own.register
                    .filter(|own| own.file() != RegisterFile::MASK)?
                    .lane_at(lane.of_type, own.bits.start),
            )
        });
        from.map_or("-".into(), |from| {
            format!("{}[{}]", from.register, from.number)
        })
    };
    Row {
        label: "from".into(),
        cells: lanes.map(origin).collect(),
        ink: Ink::Code,
    }
}

/// The lanes that a choice of bytes really moves, if its mask and its inputs agree on wider ones.
fn moved_lanes(meaning: &Meaning, before: &CoreState) -> Option<LaneType> {
    let inputs = meaning.wide_inputs();
    let [
        (_, one, LaneType::I8),
        (_, other, LaneType::I8),
        (_, mask, LaneType::B8),
    ] = inputs[..]
    else {
        return None;
    };
    let [one, other, mask] = [one, other, mask].map(|register| before.wide.lane_type(register));
    let is_choice = matches!(meaning.action, Action::Vector(op) if op.is_selection);
    [other, one]
        .into_iter()
        .find(|own| is_choice && matches!(own.bits(), 16 | 32) && own.mask() == mask)
}

fn rows(scene: &Scene, step: &Step, meaning: &Meaning) -> Vec<Row> {
    let (before, after) = (
        scene.moment.before.core(step.core),
        scene.moment.after.core(step.core),
    );
    let mut inputs = meaning.wide_inputs();
    inputs.dedup_by_key(|&mut (_, register, of_type)| (register, of_type));
    let moved = moved_lanes(meaning, before);
    let input = |(_, register, of_type): (_, WideRegister, LaneType)| {
        let shown = moved.map_or(
            of_type,
            |own| if of_type.is_mask() { own.mask() } else { own },
        );
        Row::of("", register.lanes(shown), before, Ink::Text)
    };
    let mut rows = Vec::from_iter(inputs.into_iter().filter_map(input));
    for (position, register) in meaning.wide_results().enumerate() {
        let result = register.lanes(moved.unwrap_or(after.wide.lane_type(register)));
        if let Action::Vector(
            op @ VectorOp {
                is_selection: true, ..
            },
        ) = &meaning.action
        {
            rows.push(origins(meaning, op, before, position, result.clone()));
        }
        rows.extend(Row::of("→ ", result, after, Ink::Changed));
    }
    // Scalar floats live in lane 0.
    if matches!(&meaning.action, Action::Vector(op) if op.has_only_lane_0()) {
        rows.iter_mut().for_each(|row| row.cells.truncate(1));
    }
    rows
}

/// The lanes that an operation of `step` read and wrote, in bands that fit the pane. Lanes that lie at
/// the same place stand in one column, whatever their widths.
pub fn bands(scene: &Scene, step: &Step, meaning: &Meaning) -> Vec<Lines> {
    let rows = rows(scene, step, meaning);
    let Some(most) = rows.iter().map(|row| row.cells.len()).max() else {
        return Vec::new();
    };
    // A column has one lane of the row that has the most.
    let width_in = |row: &Row| {
        (row.cells.iter().map(String::len).max().unwrap_or(0).max(2) + 1)
            .div_ceil(most / row.cells.len())
    };
    let width = rows.iter().map(width_in).max().unwrap_or(1);
    let widest_lane = rows
        .iter()
        .map(|row| most / row.cells.len())
        .max()
        .unwrap_or(1);
    let across = (1
        << (scene.width.saturating_sub(LABEL_WIDTH) / width)
            .max(1)
            .ilog2())
    .max(widest_lane)
    .min(most);
    let last = rows.last().map_or(most, |row| row.cells.len());
    let numbers = Row {
        label: "lane".into(),
        cells: (0..last).map(|lane| lane.to_string()).collect(),
        ink: Ink::Dim,
    };
    let band = |first: usize| {
        let line = |row: &Row| -> Line<'static> {
            let span = most / row.cells.len();
            let cells = row.cells[first / span..][..across / span].iter();
            let cells = String::from_iter(cells.map(|cell| format!("{cell:>0$}", width * span)));
            row![
                scene.theme.address(format!("{:>LABEL_WIDTH$}", row.label)),
                scene.theme.paint(row.ink, cells)
            ]
        };
        [&numbers]
            .into_iter()
            .filter(|_| most > 1)
            .chain(&rows)
            .map(line)
            .collect()
    };
    (0..most).step_by(across).map(band).collect()
}

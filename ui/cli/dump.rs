use super::args::{FileArgs, MomentArgs};
use super::{Exit, Out, report};
use crate::streams::note;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use color_eyre::eyre::{Result, bail, eyre};
use q7dbg::address::{Addr, Region, Rows};
use q7dbg::expr::{Element, Space};
use q7dbg::model::Cell;
use q7dbg::session::choice;
use q7dbg::text;
use std::io::Write;
use strum::{EnumMessage, VariantArray};

const PIECE: u32 = 1 << 20;
const ROW: usize = 16;
const MOST_ROWS: u32 = 1 << 20;

/// Print bytes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  q7dbg dump sample:tiny --space data-scratch
  q7dbg dump sample:pool --space memory --core 7 --range 0x80000:16
  q7dbg dump sample:tiles --range 0xD0000100:128 --rows 32:0x40000 --as int32
  q7dbg dump sample:race --tile t=zeros:int32:4x2@0xD0000000 --range t --npy > t.npy")]
pub struct Args {
    /// Which bytes. Scratch is addressed by its window's device addresses
    #[arg(
        long,
        value_name = "S",
        default_value = "memory",
        ignore_case = true,
        value_parser = choice::<Space>()
    )]
    space: Space,
    #[command(flatten)]
    moment: MomentArgs,
    /// Only these. START may be a tile, a symbol, a C expression, or a register that points there
    #[arg(long, value_name = "START:LENGTH")]
    range: Option<String>,
    /// Take the range's length in rows of ROW bytes, PITCH apart
    #[arg(long, value_name = "ROW:PITCH", requires = "range")]
    rows: Option<Rows>,
    /// Print numbers of this type, a row to a line
    #[arg(
        long = "as",
        value_name = "TYPE",
        requires = "range",
        conflicts_with = "raw",
        ignore_case = true,
        value_parser = element()
    )]
    element: Option<Element>,
    /// The bytes themselves
    #[arg(long)]
    raw: bool,
    /// The tile that --range names, as a NumPy file
    #[arg(long, requires = "range", conflicts_with_all = ["raw", "element", "rows"])]
    npy: bool,
    #[command(flatten)]
    subject: FileArgs,
}

/// Parses a type. The help lists only the long names.
fn element() -> impl TypedValueParser<Value = Element> {
    let value =
        |own: &Element| PossibleValue::new(<&str>::from(own)).aliases(own.get_serializations());
    PossibleValuesParser::new(Element::VARIANTS.iter().map(value)).try_map(|word| word.parse())
}

impl Args {
    pub fn run(mut self, out: &mut Out) -> Result<Exit> {
        let debugger = self.moment.debugger(self.subject.timeline()?)?;
        let timeline = debugger.timeline();
        let at = debugger.cursor();
        let view = debugger.view(self.space);
        let extents = view.extents(timeline, &debugger.moment()?.after);
        let tile = self
            .range
            .as_ref()
            .and_then(|name| timeline.symbols().tile(name.trim()))
            .filter(|_| self.rows.is_none() && self.space == Space::Memory);
        match tile {
            Some(tile) if self.npy => {
                out.write_all(&q7dbg::formats::npy::header(tile.element, &tile.shape)?)?;
                self.raw = true;
            }
            None if self.npy => {
                bail!("--npy writes a whole tile; give --range the name of one from --tile")
            }
            Some(tile)
                if let Some(element) = self
                    .element
                    .filter(|element| tile.rows().size % element.size() != 0) =>
            {
                bail!(
                    "--as: a row of {} does not hold a whole number of {element}",
                    tile.name
                )
            }
            Some(tile) => self.rows = Some(tile.rows()).filter(|_| tile.row_count() > 1),
            None => {}
        }
        let regions = match &self.range {
            _ if let Some(tile) = tile => tile.regions().collect(),
            Some(range) => {
                let region = debugger
                    .region(range, self.space)
                    .map_err(|error| eyre!("--range: {error}"))?;
                if !matches!(self.space, Space::Image | Space::Staged) {
                    report::link_address_hint(range, timeline);
                }
                let rows = match self.rows {
                    Some(rows) if region.size / rows.size > MOST_ROWS => bail!(
                        "--rows: that is more than the limit of {MOST_ROWS} rows; make them longer"
                    ),
                    Some(rows) => rows.regions(region.base, region.size).collect(),
                    None => vec![region],
                };
                for row in &rows {
                    debugger.require_within(*row, self.space)?;
                    if let Some(element) = self
                        .element
                        .filter(|element| row.size % element.size() != 0)
                    {
                        bail!(
                            "--as: {} do not hold a whole number of {element}",
                            text::counted(row.size, "byte")
                        );
                    }
                }
                rows
            }
            None if self.space != Space::Memory => extents,
            None if self.raw => bail!("memory has gaps, so --raw needs --range START:LENGTH"),
            None if timeline.target().sparse => view.pages(timeline, timeline.events()),
            None => extents,
        };
        if regions.is_empty() {
            note(format_args!("{} is empty at event {at}", self.space));
        }
        let mut printer = Printer {
            squeezes: self.range.is_none(),
            last_row: Vec::new(),
            next: Addr(0),
            repeated: 0,
        };
        for region in regions {
            for offset in (0..region.size).step_by(PIECE as usize) {
                let piece = Region::new(region.base + offset, PIECE.min(region.size - offset));
                let cells = view.read(timeline, at + 1, piece)?;
                if self.raw {
                    out.write_all(&Cell::values(&cells))?;
                } else if let Some(element) = self.element {
                    let length = self.rows.map_or(8 * element.size(), |rows| rows.size) as usize;
                    for (offset, row) in (0..)
                        .step_by(length)
                        .zip(Cell::values(&cells).chunks(length))
                    {
                        let numbers: Vec<_> = row
                            .chunks(element.size() as usize)
                            .map(|bytes| element.text(bytes))
                            .collect();
                        writeln!(
                            out,
                            "{:08x}  {}",
                            (piece.base + offset).0,
                            numbers.join(" ")
                        )?;
                    }
                } else {
                    (0..)
                        .step_by(ROW)
                        .zip(cells.chunks(ROW))
                        .try_for_each(|(offset, row)| printer.row(out, piece.base + offset, row))?;
                }
            }
        }
        printer.end_repeats(out)?;
        Ok(Exit::Fine)
    }
}

struct Printer {
    /// Whether rows that repeat the one before are counted instead of printed.
    squeezes: bool,
    last_row: Vec<Cell>,
    next: Addr,
    repeated: u64,
}

impl Printer {
    fn row(&mut self, out: &mut Out, address: Addr, cells: &[Cell]) -> std::io::Result<()> {
        let follows = std::mem::replace(&mut self.next, address + cells.len() as u32) == address;
        if self.squeezes && follows && self.last_row == cells {
            self.repeated += cells.len() as u64;
            return Ok(());
        }
        self.end_repeats(out)?;
        self.last_row = cells.to_vec();
        let mut origins = Vec::new();
        for cell in cells {
            origins
                .extend(Some(cell.origin.to_string()).filter(|origin| !origins.contains(origin)));
        }
        writeln!(
            out,
            "{:08x}  {:47}  {}",
            address.0,
            text::hex_bytes(&Cell::values(cells)),
            origins.join(", ")
        )
    }

    fn end_repeats(&mut self, out: &mut Out) -> std::io::Result<()> {
        match std::mem::take(&mut self.repeated) {
            0 => Ok(()),
            bytes => writeln!(
                out,
                "*         the same for {} more bytes",
                text::grouped(bytes)
            ),
        }
    }
}

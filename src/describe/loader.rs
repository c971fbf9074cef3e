//! Sentences for what the loader does.

use super::parts::Sentence;
use crate::address::LinkAddr;
use crate::formats::elf::{Rela, RelocKind};
use crate::isa::flix::{self, Bundle};
use crate::isa::{Instruction, Op, Operation, Syntax, TokenKind};
use crate::model::event::*;
use crate::symbols::Symbols;
use crate::text::counted;

pub fn validation(Validation { order, split, .. }: &Validation) -> String {
    let roles: Vec<_> = split.roles().map(|(role, _)| role.to_string()).collect();
    format!("{order} ELF32; headers in order: {}", roles.join(", "))
}

pub fn placement(placement: &Placement) -> Sentence {
    let Placement {
        side, linked_at, ..
    } = placement;
    let result = format!("{}, lead {}", placement.destination(), placement.lead());
    Sentence::from(format!("{side} {linked_at}")).leading(" → ", result)
}

pub fn descriptor(descriptor: &Descriptor) -> String {
    let relocations = counted(descriptor.relocations(), "relocation");
    format!("{relocations}, bias {:#x}", descriptor.bias())
}

pub fn reloc(rela: &Rela, symbols: &Symbols) -> String {
    let name = rela.reloc_type().short_name();
    let number = rela.number;
    let site = symbols.link_name(rela.site);
    match rela.kind() {
        RelocKind::None => format!("#{number} {name}"),
        RelocKind::LowHalf | RelocKind::HighHalf => {
            format!(
                "#{number} {name} {site} ← {}",
                symbols.link_name(LinkAddr(rela.addend))
            )
        }
        _ => format!("#{number} {name} {site}"),
    }
}

pub fn decision(decision: &Decision) -> Sentence {
    let Decision {
        role,
        address,
        window,
        result,
        ..
    } = decision;
    Sentence::from(format!("{role} {address}")).leading(" → ", format!("{window} {result}"))
}

pub fn splice(splice: &Splice, symbols: &Symbols) -> String {
    let Splice { value, site, .. } = splice;
    let instruction = || splice.instruction(&splice.after(), symbols);
    match splice.form {
        Form::Word(_) if splice.shift() == 0 => format!("word {value} at {site}"),
        Form::Word(_) => format!("word {value} at {site}, straddling"),
        Form::Scalar(_) => format!("scalar {} at {site}", instruction()),
        Form::Bundle(..) | Form::BundleInA(..) => format!("{} at {site}", instruction()),
    }
}

pub fn transfer(transfer: &Transfer) -> String {
    let Transfer { part, to, .. } = transfer;
    let size = counted(transfer.size(), "byte");
    match transfer.from {
        Some(from) => format!("{part}, {size}, to {to} from {from}"),
        None => format!("{part}, {size}, to {to}"),
    }
}

pub fn header(header: &Header) -> String {
    let size = counted(header.image_size(), "byte");
    format!("UCPL image of {size}, start {}", header.start)
}

impl Splice {
    /// The instruction at the site, when that holds `bytes`: [`Splice::before`] or
    /// [`Splice::after`].
    ///
    /// The loader never checks that it is patching a `const16`. If the site holds something else,
    /// or the loader misjudges the encoding, this gives the `const16` that the loader takes the
    /// bits for, and no meaning to the rest.
    pub fn instruction(&self, bytes: &[u8; flix::LONGEST], symbols: &Symbols) -> Syntax {
        let bits = flix::bits_of(bytes);
        let name_of = |target| symbols.name(target);
        let half = self
            .form
            .field()
            .map_or(0, |(immediate, _)| immediate.read(bits));
        let taken_for = Instruction {
            op: Op::Const16,
            operands: [(bits >> 4 & 0xF) as i32, half.into(), 0, 0],
        };
        let taken_for = taken_for.operation().syntax(self.site, &name_of);
        let Some((encoding, format)) = self.form.layout() else {
            return taken_for;
        };
        if symbols.dialect_at(self.site).encoding() != Some(encoding) {
            let mut syntax = Syntax::of(TokenKind::Punctuation, "{ ");
            syntax.append(taken_for);
            syntax.push(
                TokenKind::Unknown,
                format!("; ... }} taken for {format} of encoding {encoding}"),
            );
            return syntax;
        }
        let bundle = Bundle::at_start_of(bytes, encoding);
        let mut syntax = bundle.syntax(self.site, &name_of);
        if !matches!(
            bundle.operations()[..],
            [
                Some(Operation {
                    op: Some(Op::Const16),
                    ..
                }),
                ..
            ]
        ) {
            syntax.push(TokenKind::Punctuation, ", taken for ");
            syntax.append(taken_for);
        }
        syntax
    }
}

//! Values as text, and the parts that they unfold into.

use super::ValueError;
use super::arithmetic::Scalar;
use super::context::{Context, Storage, Value};
use crate::address::Addr;
use crate::program::dwarf::{Form, Number, Type};

/// Of the numbers in one text, and of the characters in a string.
const MOST_SHOWN: u32 = 200;
const MOST_UNFOLDED: u32 = 1024;

pub struct Part<'a> {
    pub label: String,
    /// Names it, given an expression for the whole.
    pub expression: String,
    pub value: Value<'a>,
}

fn escaped(bytes: &[u8]) -> String {
    bytes.escape_ascii().to_string().replace("\\'", "'")
}

impl<'a> Context<'a> {
    pub fn text(&self, value: &Value<'a>) -> String {
        let mut room = MOST_SHOWN;
        self.text_within(value, &mut room)
    }

    /// Members, elements, or what a pointer points to. `whole` is the value's expression.
    pub fn parts(&self, value: &Value<'a>, whole: &str) -> Vec<Part<'a>> {
        let is_plain = whole
            .chars()
            .all(|c| c.is_alphanumeric() || "_.[]:>-".contains(c));
        let whole = if is_plain {
            whole.to_owned()
        } else {
            format!("({whole})")
        };
        match value.of_type.form() {
            _ if matches!(value.storage, Storage::Absent(_)) => Vec::new(),
            Form::Array { of, count } => (0..count.min(MOST_UNFOLDED))
                .map(|index| Part {
                    label: format!("[{index}]"),
                    expression: format!("{whole}[{index}]"),
                    value: value.part(of, index.wrapping_mul(of.size()), None),
                })
                .collect(),
            Form::Record {
                members, entities, ..
            } => members
                .iter()
                .map(|member| {
                    let of_type = member.of_type(entities);
                    let (label, expression) = if member.name.is_empty() {
                        (format!("<{of_type}>"), whole.clone())
                    } else {
                        (member.name.clone(), format!("{whole}.{}", member.name))
                    };
                    Part {
                        label,
                        expression,
                        value: value.part(of_type, member.offset, member.bits),
                    }
                })
                .collect(),
            Form::Pointer(to) | Form::Reference(to)
                if self.raw(value).is_ok_and(|address| address != 0)
                    && let Ok(target) = self.pointee(value) =>
            {
                match to.form() {
                    Form::Void | Form::Function => Vec::new(),
                    Form::Record { .. } => self.parts(&target, &whole),
                    _ => vec![Part {
                        label: "*".into(),
                        expression: format!("*{whole}"),
                        value: target,
                    }],
                }
            }
            _ => Vec::new(),
        }
    }

    fn text_within(&self, value: &Value<'a>, room: &mut u32) -> String {
        *room = room.saturating_sub(1);
        let text = match (value.of_type.form(), &value.storage) {
            (_, Storage::Absent(absence)) => Err(ValueError::Unavailable(*absence)),
            (Form::Array { of, count }, _) if of.is_char() => {
                self.string(value, if count == 0 { u32::MAX } else { count })
            }
            (Form::Array { .. } | Form::Record { .. }, _) => Ok(self.aggregate(value, room)),
            (Form::Void, _) => Ok("void".into()),
            (
                Form::Number {
                    size: size @ 9.., ..
                },
                _,
            ) => Ok(self.bytes(value, size)),
            _ => self
                .scalar(value)
                .map(|scalar| self.scalar_text(value, scalar)),
        };
        text.unwrap_or_else(|error| match error {
            ValueError::Unavailable(absence) => format!("<{absence}>"),
            other => format!("<{other}>"),
        })
    }

    /// A vector type, which DWARF gives only a size.
    fn bytes(&self, value: &Value<'a>, size: u32) -> String {
        let byte = |offset| {
            self.raw(&value.part(Type::CHAR, offset, None))
                .map_or("??".into(), |byte| format!("{byte:02x}"))
        };
        format!(
            "{{{}}}",
            Vec::from_iter((0..size.min(MOST_SHOWN)).map(byte)).join(" ")
        )
    }

    fn aggregate(&self, value: &Value<'a>, room: &mut u32) -> String {
        let mut texts = Vec::new();
        for part in self.parts(value, "") {
            if *room == 0 {
                texts.push("...".into());
                break;
            }
            let text = self.text_within(&part.value, room);
            texts.push(if part.label.starts_with(['[', '<']) {
                text
            } else {
                format!("{} = {text}", part.label)
            });
        }
        let run = |same: &[String]| {
            if same.len() < 8 {
                same.join(", ")
            } else {
                format!("{} <{} times>", same[0], same.len())
            }
        };
        format!(
            "{{{}}}",
            Vec::from_iter(texts.chunk_by(PartialEq::eq).map(run)).join(", ")
        )
    }

    /// Up to its first 0.
    fn string(&self, start: &Value<'a>, count: u32) -> Result<String, ValueError> {
        let mut bytes = Vec::new();
        for offset in 0..count {
            match self.raw(&start.part(Type::CHAR, offset, None)) {
                Ok(0) => break,
                Ok(byte) if offset < MOST_SHOWN => bytes.push(byte as u8),
                Err(error) if offset == 0 => return Err(error),
                _ => return Ok(format!("\"{}\"...", escaped(&bytes))),
            }
        }
        Ok(format!("\"{}\"", escaped(&bytes)))
    }

    fn scalar_text(&self, value: &Value<'a>, scalar: Scalar) -> String {
        let number = match scalar {
            Scalar::Float(number) if value.of_type.size() < 8 => {
                return format!("{:?}", number as f32);
            }
            Scalar::Float(number) => return format!("{number:?}"),
            Scalar::Integer(number) => number,
        };
        let address = Addr(number as u32);
        let named = || {
            self.symbols
                .known_name(address)
                .filter(|_| address.0 != 0)
                .map_or(address.to_string(), |name| format!("{address} <{name}>"))
        };
        match value.of_type.form() {
            Form::Pointer(to) if to.is_char() && number != 0 => format!(
                "{address} {}",
                self.string(&Value::at(to, address), u32::MAX)
                    .unwrap_or("<outside memory>".into())
            ),
            Form::Pointer(_) | Form::Reference(_) | Form::Function => named(),
            Form::Enum { values, .. }
                if let Some((name, _)) = values
                    .iter()
                    .find(|(_, known)| *known as u32 == number as u32) =>
            {
                name.clone()
            }
            Form::Number {
                number: Number::Bool,
                ..
            } if number < 2 => (number == 1).to_string(),
            _ if value.of_type.is_char() && (0x20..0x7F).contains(&number) => {
                format!("{number} '{}'", number as u8 as char)
            }
            Form::Number {
                number: Number::Unsigned,
                ..
            } if number > 0xFFFF => format!("{number} ({number:#x})"),
            _ => number.to_string(),
        }
    }
}

//! Values as text, and the parts that they unfold into.

use super::context::{Context, Storage, Value};
use super::scalar::Scalar;
use super::{Absence, ValueError};
use crate::address::Addr;
use crate::model::Register;
use crate::program::dwarf::{Number, Type, TypeForm};

/// The limit on the numbers in one text, and on the characters in a string.
const MOST_SHOWN: u32 = 200;
const MOST_UNFOLDED: u32 = 1024;
/// How many of an array's characters are read to see what follows its text.
const MOST_SCANNED: u32 = 4096;

/// A member, an element or the target of a pointer, which a value unfolds into.
pub struct Part<'a> {
    /// A short name for the part, such as `count`, `[3]` or `*`.
    pub label: String,
    /// A C expression that names the part, built from the expression for the whole.
    pub expression: String,
    /// What the part holds.
    pub value: Value<'a>,
}

fn escaped(bytes: &[u8]) -> String {
    bytes.escape_ascii().to_string().replace("\\'", "'")
}

impl<'a> Context<'a> {
    /// Writes `value` out for a user, cut short if it is long. An absent value gives its reason.
    pub fn text(&self, value: &Value<'a>) -> String {
        let mut room = MOST_SHOWN;
        self.text_within(value, false, &mut room)
    }

    /// Unfolds `value` into its members, its elements or what it points to. `whole` is the
    /// expression for `value`.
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
            TypeForm::Array { of, count } => (0..count.min(MOST_UNFOLDED))
                .map(|index| Part {
                    label: format!("[{index}]"),
                    expression: format!("{whole}[{index}]"),
                    value: value.part(
                        of,
                        index.wrapping_mul(value.pitch.unwrap_or(of.size())),
                        None,
                    ),
                })
                .collect(),
            TypeForm::Record {
                members, entities, ..
            } => {
                members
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
                            value: self.member_value(value, member, entities).unwrap_or_else(
                                |_| Value::new(of_type, Storage::Absent(Absence::Unread)),
                            ),
                        }
                    })
                    .collect()
            }
            TypeForm::Pointer(to) | TypeForm::Reference(to)
                if self.raw(value).is_ok_and(|address| address != 0)
                    && let Ok(target) = self.pointee(value) =>
            {
                match to.form() {
                    TypeForm::Void | TypeForm::Function => Vec::new(),
                    TypeForm::Record { .. } => self.parts(&target, &whole),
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

    fn text_within(&self, value: &Value<'a>, is_in_array: bool, room: &mut u32) -> String {
        *room = room.saturating_sub(1);
        let text = match (value.of_type.form(), &value.storage) {
            (_, Storage::Absent(absence)) => Err(ValueError::Unavailable(*absence)),
            (TypeForm::Array { of, count: 0 }, _) if of.is_plain_char() => self.string(value),
            (TypeForm::Array { of, count }, _)
                if let Some(text) = self.characters(value, of, count) =>
            {
                Ok(text)
            }
            (TypeForm::Array { .. } | TypeForm::Record { .. }, _) => {
                Ok(self.aggregate(value, room))
            }
            _ if let Some((Register::Lane(lane), _)) = value.register()
                && !value.of_type.is_scalar() =>
            {
                self.machine()
                    .map(|machine| lane.text(machine.registers().wide.bytes(lane.register)))
            }
            (TypeForm::Void, _) => Ok("void".into()),
            (TypeForm::Unknown, _) => Ok("<a type that the DWARF does not define>".into()),
            (
                TypeForm::Number {
                    number: Number::Complex,
                    size,
                },
                _,
            ) => self.complex(value, size / 2),
            (TypeForm::Number { size, .. }, _) if !value.of_type.is_scalar() => {
                Ok(self.bytes(value, size))
            }
            _ => self
                .scalar(value)
                .map(|scalar| self.scalar_text(value, scalar, is_in_array)),
        };
        text.unwrap_or_else(|error| match error {
            ValueError::Unavailable(absence) => format!("<{absence}>"),
            other => format!("<{other}>"),
        })
    }

    /// Shows a value in hex, byte by byte. That suits a vector type, which DWARF gives only a size.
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
            let text = self.text_within(&part.value, part.label.starts_with('['), room);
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

    fn complex(&self, value: &Value<'a>, half: u32) -> Result<String, ValueError> {
        let of_type = Type::built_in("", half, Number::Float);
        let [real, imaginary] = [0, half].map(|offset| {
            let part = value.part(of_type, offset, None);
            self.scalar(&part).map(|scalar| {
                self.scalar_text(&part, scalar, false)
                    .trim_end_matches(".0")
                    .to_owned()
            })
        });
        Ok(format!("{} + {}i", real?, imaginary?).replace("+ -", "- "))
    }

    /// An array of bytes as text, without the zeros at its end. `None` if they are better shown as
    /// numbers: only `char` is always text, and other bytes are if they read as such.
    fn characters(&self, array: &Value<'a>, of: Type, count: u32) -> Option<String> {
        let byte = |offset| {
            self.raw(&array.part(Type::CHAR, offset, None))
                .ok()
                .map(|byte| byte as u8)
        };
        let bytes: Vec<_> = (0..if of.is_char() {
            count.min(MOST_SCANNED)
        } else {
            0
        })
            .map_while(byte)
            .collect();
        let used = bytes
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1);
        let is_readable = used > 0
            && bytes[..used]
                .iter()
                .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        let is_text = of.is_plain_char() || (is_readable && !of.is_called(&["uint8_t", "int8_t"]));
        let has_ended = used < bytes.len() || bytes.len() == count as usize;
        let rest = if has_ended && used <= MOST_SHOWN as usize {
            ""
        } else {
            "..."
        };
        (is_text && !bytes.is_empty()).then(|| {
            format!(
                "\"{}\"{rest}",
                escaped(&bytes[..used.min(MOST_SHOWN as usize)])
            )
        })
    }

    /// Shows the characters from `start` up to the first 0 as a string.
    fn string(&self, start: &Value<'a>) -> Result<String, ValueError> {
        let mut bytes = Vec::new();
        for offset in 0.. {
            match self.raw(&start.part(Type::CHAR, offset, None)) {
                Ok(0) => break,
                Ok(byte) if offset < MOST_SHOWN => bytes.push(byte as u8),
                Err(error) if offset == 0 => return Err(error),
                _ => return Ok(format!("\"{}\"...", escaped(&bytes))),
            }
        }
        Ok(format!("\"{}\"", escaped(&bytes)))
    }

    fn scalar_text(&self, value: &Value<'a>, scalar: Scalar, is_in_array: bool) -> String {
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
            TypeForm::Pointer(to) if to.is_char() && number != 0 => format!(
                "{address} {}",
                self.string(&Value::at(to, address))
                    .unwrap_or("<outside memory>".into())
            ),
            TypeForm::Pointer(_) | TypeForm::Reference(_) | TypeForm::Function => named(),
            TypeForm::Enum { values, size, .. }
                if let Some((name, _)) = values
                    .iter()
                    .find(|(_, known)| (known ^ number).trailing_zeros() >= 8 * size) =>
            {
                name.clone()
            }
            TypeForm::Number {
                number: Number::Bool,
                ..
            } if number < 2 => (number == 1).to_string(),
            _ if value.of_type.is_char() && (0x20..0x7F).contains(&number) && !is_in_array => {
                format!("{number} '{}'", number as u8 as char)
            }
            TypeForm::Number {
                number: Number::Unsigned,
                ..
            } if number > 0xFFFF => format!("{number} ({number:#x})"),
            _ => number.to_string(),
        }
    }
}

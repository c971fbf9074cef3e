//! What an assignment writes.

use super::context::{Context, Storage, Value};
use super::{ValueError, wrong};
use crate::address::Addr;
use crate::program::dwarf::{BitField, Number, Type, TypeForm};

/// The bytes of a place after an assignment.
pub struct Assignment {
    pub bytes: Vec<u8>,
    /// The bits of each byte that stay as they are, if the place is a bit field. They are 0 in
    /// `bytes`.
    pub kept: Vec<u8>,
}

impl<'a> Value<'a> {
    /// The object of that type at `address`, or a bit field there.
    pub(crate) fn object(of_type: Type<'a>, address: Addr, bits: Option<BitField>) -> Self {
        Self {
            bits,
            ..Self::at(of_type, address)
        }
    }

    pub(crate) fn of_address(address: Addr) -> Self {
        Self::of(Type::UNSIGNED, address.0.into())
    }
}

impl<'a> Context<'a> {
    /// Whether `value` is a number or an address that can be had here.
    pub fn is_known(&self, value: &Value) -> bool {
        self.scalar(value).is_ok()
    }

    /// A literal for a number or a pointer, which needs no frame to be read again.
    pub fn literal_of(&self, value: &Value) -> Result<String, ValueError> {
        Ok(match self.scalar(value)? {
            super::scalar::Scalar::Integer(number) => number.to_string(),
            super::scalar::Scalar::Float(number) => format!("{number:?}"),
        })
    }

    /// `value` converted to `of_type`. C would cut an integer that `bits` cannot hold, and that is
    /// never what an edit means.
    fn fitted(
        &self,
        value: &Value<'a>,
        of_type: Type<'a>,
        bits: u32,
    ) -> Result<Value<'a>, ValueError> {
        let is_integer = !of_type.is_float()
            && !matches!(
                of_type.form(),
                TypeForm::Number {
                    number: Number::Bool,
                    ..
                }
            );
        match self.integer(value) {
            Ok(number) if is_integer && !(-(1 << (bits - 1))..1 << bits).contains(&number) => {
                wrong(format!(
                    "{number} does not fit {}",
                    if bits.is_multiple_of(8) {
                        crate::text::counted(bits / 8, "byte")
                    } else {
                        crate::text::counted(bits, "bit")
                    }
                ))
            }
            _ => self.convert(value, of_type),
        }
    }

    pub(crate) fn assignment(
        &self,
        place: &Value<'a>,
        value: &Value<'a>,
    ) -> Result<Assignment, ValueError> {
        if !place.of_type.is_scalar() {
            return wrong(format!(
                "{} cannot be set whole; set a member or an element, or its bytes as START:LENGTH",
                place.of_type
            ));
        }
        let bits = place.bits.unwrap_or(BitField {
            low: 0,
            count: 8 * place.of_type.size(),
        });
        let converted = self.fitted(value, place.of_type, bits.count)?;
        let number = self.raw(&Value {
            bits: place.bits.map(|_| BitField { low: 0, ..bits }),
            ..converted.clone()
        })?;
        let size = place.size() as usize;
        Ok(match (place.bits, converted.storage) {
            (None, Storage::Held { bytes, .. }) => Assignment {
                bytes: bytes.into_iter().flatten().take(size).collect(),
                kept: Vec::new(),
            },
            _ => {
                let placed = |bits_of_field: u128| {
                    (bits_of_field << bits.low)
                        .to_le_bytes()
                        .into_iter()
                        .take(size)
                };
                Assignment {
                    bytes: placed(number.into()).collect(),
                    kept: placed((1 << bits.count) - 1).map(|mask| !mask).collect(),
                }
            }
        })
    }

    /// The words that registers would hold for `value` as a scalar of `of_type`. A narrow scalar is
    /// extended to fill its register.
    pub fn words(&self, of_type: Type<'a>, value: &Value<'a>) -> Result<Vec<u32>, ValueError> {
        let converted = self.fitted(value, of_type, 8 * of_type.size())?;
        let bits = if of_type.is_float() {
            self.raw(&converted)?
        } else {
            self.integer(&converted)? as u64
        };
        Ok([bits as u32, (bits >> 32) as u32][..of_type.size().div_ceil(4) as usize].to_vec())
    }
}

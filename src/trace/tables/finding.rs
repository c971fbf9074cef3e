//! A finding is its code and its values by name, so a new one needs nothing here.

use crate::model::event;
use crate::trace::wire::{Wire, Written};
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Finding(event::Finding);

impl<C> Encode<C> for Finding {
    fn encode<W: encode::Write>(
        &self,
        to: &mut Encoder<W>,
        _: &mut C,
    ) -> Result<(), encode::Error<W::Error>> {
        let bytes = minicbor_serde::to_vec(&self.0).map_err(encode::Error::message)?;
        to.writer_mut()
            .write_all(&bytes)
            .map_err(encode::Error::write)
    }
}

impl<'b, C> Decode<'b, C> for Finding {
    fn decode(from: &mut Decoder<'b>, _: &mut C) -> Result<Self, decode::Error> {
        let mut reader = minicbor_serde::Deserializer::from(from.clone());
        let finding = event::Finding::deserialize(&mut reader).map_err(decode::Error::message)?;
        *from = reader.into_decoder();
        Ok(Self(finding))
    }
}

impl Wire for Finding {
    type Model = event::Finding;

    fn into_model(self) -> Option<Self::Model> {
        Some(self.0)
    }
}

impl Written for Finding {
    fn from_model(finding: &Self::Model) -> Self {
        Self(finding.clone())
    }
}

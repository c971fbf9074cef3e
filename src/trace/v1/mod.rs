//! Trace format 1, which release 0.1.0 wrote. **It is frozen**: the order of every field and
//! variant here is the format, since postcard numbers them by position. When the model changes,
//! change only the conversions.

/// A struct whose fields the model's has too. After `+` come values for those that only the model
/// has.
macro_rules! record {
    ($name:ident = $model:ty { $($field:ident: $wire:ty),* $(,)? }
        $(+ { $($later:ident: $value:expr),* $(,)? })?
    ) => {
        #[derive(Deserialize)]
        pub struct $name {
            $(pub $field: $wire),*
        }

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                type Model = $model;
                Some(Model { $($field: self.$field.into_model()?,)* $($($later: $value),*)? })
            }
        }
    };
}

/// An enum whose variants the model's has too.
macro_rules! choice {
    ($name:ident = $model:ty {
        $($variant:ident
            $({ $($field:ident: $wire:ty),* $(,)? })?
            $(($($item:ident: $part:ty),*))?),* $(,)?
    }) => {
        #[derive(Deserialize)]
        pub enum $name {
            $($variant
                $({ $($field: $wire),* })?
                $(($($part),*))?),*
        }

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                type Model = $model;
                Some(match self {
                    $(Self::$variant
                        $({ $($field),* })?
                        $(($($item),*))? => {
                        Model::$variant
                            $({ $($field: $field.into_model()?),* })?
                            $(($($item.into_model()?),*))?
                    })*
                })
            }
        }
    };
}

/// One value, with a conversion of its own.
macro_rules! converted {
    ($name:ident($wire:ty) = $model:ty, $convert:expr) => {
        #[derive(Deserialize)]
        pub struct $name($wire);

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                let convert: fn($wire) -> Option<$model> = $convert;
                convert(self.0)
            }
        }
    };
}

mod events;
mod index;
mod inputs;
mod loader;
mod state;
mod steps;
mod values;

use super::Decoder;
use super::wire::{Unit, Wire, ranges_of};
use crate::formats::elf;
use crate::isa::{self, flix, mpu};
use crate::model::{self, event};
use crate::{address, recipe, target, trace};
use events::*;
use index::*;
use inputs::*;
use loader::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use state::*;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use values::*;

/// Whatever made a trace in this format counts as one revision of the engine.
const ENGINE: recipe::EngineRevision = recipe::EngineRevision(1);

fn read<W: Wire + DeserializeOwned>(raw: &[u8]) -> Option<W::Model> {
    postcard::from_bytes::<W>(raw).ok()?.into_model()
}

pub const DECODER: Decoder = Decoder {
    // Symbols follow the recipe. They are passed over, since the stored files give better ones.
    manifest: |raw| {
        Some(recipe::Manifest {
            recipe: read::<Recipe>(raw)?,
            engine: ENGINE,
        })
    },
    chunk: steps::decode_chunk,
    patch: read::<Patch>,
    footprint: read::<Footprint>,
    entry: read::<Entry>,
    index: read::<Index>,
};

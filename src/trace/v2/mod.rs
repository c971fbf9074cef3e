//! Trace format 2, which is written today. `docs/trace-format.md` specifies it, and lists these
//! tables.
//!
//! Each field and variant has its number written beside it, so the model's names and order are no
//! part of the format. Never change or reuse a number. A new variant takes the next tag; a new
//! field takes the next position, and is an `Option` or `Added`, since earlier files lack it.

/// A struct whose fields the model's has too: a CBOR array.
macro_rules! record {
    ($name:ident = $model:ty { $($position:tt $field:ident: $wire:ty),* $(,)? }) => {
        #[derive(Encode, Decode)]
        pub struct $name {
            $(#[n($position)] pub $field: $wire),*
        }

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                type Model = $model;
                Some(Model { $($field: self.$field.into_model()?),* })
            }
        }

        impl Written for $name {
            fn from_model(model: &$model) -> Self {
                Self { $($field: Written::from_model(&model.$field)),* }
            }
        }
    };
}

/// An enum whose variants the model's has too: a CBOR array of the tag and the fields.
macro_rules! choice {
    ($name:ident = $model:ty { $($tag:tt $variant:ident),* $(,)? }) => {
        choice!(@any $name = $model { $($tag $variant),* });

        #[allow(dead_code, reason = "only some are stored as bare tags")]
        impl $name {
            pub fn tag(&self) -> u32 {
                match self {
                    $(Self::$variant => $tag),*
                }
            }

            pub fn tagged(tag: u32) -> Option<Self> {
                match tag {
                    $($tag => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
    ($(@any)? $name:ident = $model:ty {
        $($tag:tt $variant:ident
            $({ $($position:tt $field:ident: $wire:ty),* $(,)? })?
            $(($($place:tt $item:ident: $part:ty),*))?
        ),* $(,)?
    }) => {
        #[derive(Encode, Decode)]
        #[cbor(flat)]
        pub enum $name {
            $(#[n($tag)] $variant
                $({ $(#[n($position)] $field: $wire),* })?
                $(($(#[n($place)] $part),*))?),*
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

        impl Written for $name {
            fn from_model(model: &$model) -> Self {
                type Model = $model;
                match model {
                    $(Model::$variant
                        $({ $($field),* })?
                        $(($($item),*))? => {
                        Self::$variant
                            $({ $($field: Written::from_model($field)),* })?
                            $(($(Written::from_model($item)),*))?
                    })*
                }
            }
        }
    };
}

/// One value, with conversions of its own.
macro_rules! converted {
    ($name:ident($wire:ty) = $model:ty, $read:expr, $write:expr) => {
        #[derive(Encode, Decode)]
        #[cbor(transparent)]
        pub struct $name(#[n(0)] $wire);

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                let read: fn($wire) -> Option<$model> = $read;
                read(self.0)
            }
        }

        impl Written for $name {
            fn from_model(model: &$model) -> Self {
                let write: fn(&$model) -> $wire = $write;
                Self(write(model))
            }
        }
    };
}

mod edits;
mod events;
mod index;
mod inputs;
mod kernels;
mod loader;
mod shape;
mod state;
mod steps;
mod values;

pub use index::{Entry, Footprint, Index};
pub use inputs::Manifest;
pub use state::Patch;
pub use steps::{encode_chunk, scan_chunk};

use super::Decoder;
use super::wire::{Unit, Wire, Written, distances_of, ranges_of};
use crate::isa::{self, flix, mpu};
use crate::model::{self, event};
use crate::{address, elf, neff, target, trace};
use edits::*;
use events::*;
use inputs::Input;
use kernels::*;
use loader::*;
use minicbor::bytes::{ByteArray, ByteVec};
use minicbor::{Decode, Encode};
use state::*;
use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use values::*;

fn read<W: Wire + for<'a> Decode<'a, ()>>(raw: &[u8]) -> Option<W::Model> {
    minicbor::decode::<W>(raw).ok()?.into_model()
}

pub(super) fn write<W: Written + Encode<()>>(model: &W::Model) -> io::Result<Vec<u8>> {
    minicbor::to_vec(W::from_model(model)).map_err(io::Error::other)
}

pub const DECODER: Decoder = Decoder {
    manifest: read::<Manifest>,
    chunk: steps::decode_chunk,
    patch: read::<Patch>,
    footprint: read::<Footprint>,
    entry: read::<Entry>,
    index: read::<Index>,
};

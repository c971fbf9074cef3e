//! The types that a trace holds as CBOR, which `docs/trace-types.md` lists. Format 3 uses all of
//! them, and format 2 those that it had. Format 1 reads many of them through serde.
//!
//! Each field and variant has its number written beside it, so the model's names and order are no
//! part of the format. Never change or reuse a number. A new variant takes the next tag. A new
//! field takes the next position, and is an `Option` or `Added`, since earlier files lack it.

/// A struct whose fields the model's has too, as a CBOR array. With `@read` it is never written.
macro_rules! record {
    (@read $(#[$more:meta])? $name:ident = $model:ty { $($position:tt $field:ident: $wire:ty),* $(,)? }) => {
        #[derive(minicbor::Encode, minicbor::Decode)]
        $(#[$more])?
        pub struct $name { $(#[n($position)] pub $field: $wire),* }

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                type Model = $model;
                Some(Model { $($field: self.$field.into_model()?),* })
            }
        }
    };
    ($name:ident = $model:ty { $($position:tt $field:ident: $wire:ty),* $(,)? }) => {
        record!(@read #[derive(serde::Deserialize)] $name = $model { $($position $field: $wire),* });

        impl Written for $name {
            fn from_model(model: &$model) -> Self {
                Self { $($field: Written::from_model(&model.$field)),* }
            }
        }
    };
}

/// An enum whose variants the model's has too, as a CBOR array of the tag and the fields. With
/// `@read` it is never written.
macro_rules! choice {
    ($name:ident = $model:ty { $($tag:tt $variant:ident),* $(,)? }) => {
        choice!(@any $name = $model { $($tag $variant),* });

        #[allow(dead_code, reason = "only some are stored as bare tags")]
        impl $name {
            pub fn tag(&self) -> u32 {
                match self { $(Self::$variant => $tag),* }
            }

            pub fn tagged(tag: u32) -> Option<Self> {
                match tag { $($tag => Some(Self::$variant),)* _ => None }
            }
        }
    };
    (@read $name:ident = $model:ty { $(
        $tag:tt $variant:ident
        $({ $($position:tt $field:ident: $wire:ty),* $(,)? })?
        $(($($place:tt $item:ident: $part:ty),*))?
    ),* $(,)? }) => {
        #[derive(minicbor::Encode, minicbor::Decode, serde::Deserialize)]
        #[cbor(flat)]
        pub enum $name { $(
            #[n($tag)]
            $variant $({ $(#[n($position)] $field: $wire),* })? $(($(#[n($place)] $part),*))?
        ),* }

        impl Wire for $name {
            type Model = $model;
            fn into_model(self) -> Option<$model> {
                type Model = $model;
                Some(match self { $(
                    Self::$variant $({ $($field),* })? $(($($item),*))? => Model::$variant
                        $({ $($field: $field.into_model()?),* })? $(($($item.into_model()?),*))?,
                )* })
            }
        }
    };
    ($(@any)? $name:ident = $model:ty { $(
        $tag:tt $variant:ident
        $({ $($position:tt $field:ident: $wire:ty),* $(,)? })?
        $(($($place:tt $item:ident: $part:ty),*))?
    ),* $(,)? }) => {
        choice!(@read $name = $model { $(
            $tag $variant $({ $($position $field: $wire),* })? $(($($place $item: $part),*))?
        ),* });

        impl Written for $name {
            fn from_model(model: &$model) -> Self {
                type Model = $model;
                match model { $(
                    Model::$variant $({ $($field),* })? $(($($item),*))? => Self::$variant
                        $({ $($field: Written::from_model($field)),* })?
                        $(($(Written::from_model($item)),*))?,
                )* }
            }
        }
    };
}

/// One value, with conversions of its own.
macro_rules! converted {
    ($name:ident($wire:ty) = $model:ty, $read:expr, $write:expr) => {
        #[derive(minicbor::Encode, minicbor::Decode, serde::Deserialize)]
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
mod finding;
mod index;
mod inputs;
mod kernels;
mod loader;
mod state;
mod values;

pub(super) use super::wire::{Wire, Written};
pub(super) use edits::*;
pub(super) use events::*;
pub(super) use finding::*;
pub(super) use index::*;
pub(super) use inputs::*;
pub(super) use kernels::*;
pub(super) use loader::*;
pub(super) use state::*;
pub(super) use values::*;

use super::wire::{Unit, distances_of, ranges_of};
use crate::formats::{elf, neff};
use crate::isa::{self, flix, mpu};
use crate::model::{self, event};
use crate::{address, recipe, target, trace};
use minicbor::{Decode, Encode};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) fn read<W: Wire + for<'a> minicbor::Decode<'a, ()>>(raw: &[u8]) -> Option<W::Model> {
    minicbor::decode::<W>(raw).ok()?.into_model()
}

pub(super) fn write<W: Written + minicbor::Encode<()>>(
    model: &W::Model,
) -> std::io::Result<Vec<u8>> {
    minicbor::to_vec(W::from_model(model)).map_err(std::io::Error::other)
}

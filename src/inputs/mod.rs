//! Reads the files of a recipe: where each library will lie, which kernels it has, and the program
//! that names its addresses.

mod error;
mod inventory;
mod programs;

pub use error::InputError;
pub(crate) use inventory::KernelTask;
pub use inventory::{Budget, Inventory, NamedKernel, PlacedLibrary};
pub use programs::PlacedProgram;

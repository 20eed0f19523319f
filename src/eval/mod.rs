//! Compiles a syntax tree to a program over slots, and runs it. It knows no particular function.

mod compile;
mod declare;
mod frame;
mod function;
mod items;
mod layout;
mod nodes;
mod output;
mod param;
mod prepared;
mod shape;
mod term;
mod trace;

pub(crate) use compile::{Build, CompileOptions, Compiler, Names, Slots};
pub(crate) use declare::builtins;
pub(crate) use frame::{FieldSource, Frame};
pub(crate) use function::{Arity, CallSite, Effect, Library, Parameter, Planner};
pub use function::{Example, Function};
pub(crate) use items::{AnyItem, Itemwise, try_items};
pub(crate) use layout::{Layout, SlotId};
pub(crate) use output::Output;
pub(crate) use param::{Lambda, Omittable, OnlyText, Param, Rest};
pub(crate) use prepared::{Prepare, Prepared};
pub(crate) use shape::{IndexKey, Kinds, Shape, Test};
pub(crate) use term::{Node, Operand, Term, Truth};
pub(crate) use trace::Trace;
pub use trace::TraceStep;

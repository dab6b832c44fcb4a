//! The GPU's back end, which ends in PTX.

mod branch_back;
mod build_entry;
mod count_turns;
pub mod emit;
mod guard_wrapping;
mod hide_constants;
mod hoist_loads;
mod inline_slow_paths;
pub mod keep_coherent;
pub mod keep_null;
mod lower_textures;
mod lower_work_items;
mod narrow_stores;
mod optimize;
mod scope_atomics;
mod unroll_strided;
pub mod versions;
mod widen_copies;

use crate::passes::separate_views;
use crate::unit::Pass;

/// From one work-item's code to a CUDA kernel.
pub const PASSES: &[Pass] = &[
    lower_textures::run,
    lower_work_items::run,
    build_entry::run,
    widen_copies::run,
    count_turns::run,
    optimize::run,
    unroll_strided::run,
    hoist_loads::run,
    inline_slow_paths::run,
    hide_constants::run,
    scope_atomics::run,
    separate_views::run,
    branch_back::run,
    guard_wrapping::run,
    keep_coherent::run,
    keep_null::run,
    emit::name,
    emit::run,
];

/// What a function needs that is not a kernel.
pub const PRIMITIVES: &[Pass] = &[lower_work_items::run, scope_atomics::run];

/// Those of the passes that rearrange loops and loads in a way that the CPU can run too, and so can test.
pub const PORTABLE: &[Pass] = &[count_turns::run, unroll_strided::run, hoist_loads::run];

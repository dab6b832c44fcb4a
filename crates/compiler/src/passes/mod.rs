//! The passes that both devices share.

pub mod choose_precision;
pub mod copy_structures;
pub mod describe_memory;
pub mod describe_work_items;
pub mod flush_subnormals;
pub mod fold_constant_space;
pub mod guard_divisors;
pub mod inline;
pub mod isolate;
pub mod keep_apart;
pub mod keep_multiply_add;
pub mod link_builtins;
pub mod lower_arguments;
pub mod lower_images;
pub mod lower_local_variables;
pub mod lower_printf;
pub mod lower_program_variables;
pub mod narrow_ids;
pub mod pointers;
pub mod primitives;
pub mod reproducible;
pub mod separate_views;
pub mod settle_floats;
pub mod shrink_huge;
pub mod simplify;

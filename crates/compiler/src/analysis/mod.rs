//! What passes learn of a function without changing it.

mod graph;
mod uniformity;

pub use self::graph::{Graph, back_edges, is_irreducible, loop_body};
pub use self::uniformity::Uniformity;

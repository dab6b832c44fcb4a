//! What passes learn of a function without changing it.

mod graph;
mod uniformity;

pub use self::graph::{CANONICAL, Graph, back_edges, loop_body};
pub use self::uniformity::Uniformity;

//! Puts functions in the form that a [`Graph`](crate::analysis::Graph) needs: no switches, no loop with two entries, a
//! preheader and one latch for each loop, and a phi for each value that leaves one.

use crate::analysis::is_irreducible;
use crate::error::Result;
use crate::unit::Unit;

pub fn run(unit: &Unit) -> Result<()> {
    unit.run_llvm("function(lower-switch,unreachableblockelim)")?;
    if unit.module().definitions().into_iter().any(is_irreducible) {
        // LLVM 22 loses a phi's value where one branch goes to two entries of a loop, so it gets to see no phi.
        unit.run_llvm("function(reg2mem,fix-irreducible,mem2reg)")?;
    }
    unit.run_llvm("function(loop-simplify,lcssa)")
}

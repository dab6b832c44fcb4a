//! `ferrule-compiler`: a pure function from requests to replies, and the only program of Ferrule that links LLVM.
#![allow(dead_code, unused_imports, unused_macros)]

mod cpu;
mod error;
mod machine;
mod passes;
mod unit;

use ferrule_ir as ir;

fn main() {
    let target = ferrule_format::Target::Cpu { level: ferrule_format::CpuLevel::V3 };
    machine::Machine::new(target).expect("LLVM is linked");
}

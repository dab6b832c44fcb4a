//! `ferrule-compiler`: a pure function from requests to replies, and the only program of Ferrule that links LLVM.

mod analysis;
mod back;
mod by_hand;
mod check;
mod cpu;
mod error;
mod front;
mod gpu;
mod lines;
mod llvm;
mod machine;
mod passes;
#[cfg(test)]
mod tests;
mod tools;
mod unit;
mod variants;
mod worker;

use std::env;
use std::process::ExitCode;

use ferrule_format::wire;
use ferrule_ir as ir;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let outcome = if arguments.is_empty() {
        let mut worker = worker::Worker::default();
        wire::serve(|request| worker.answer(request)).map_err(Into::into)
    } else if arguments == [ferrule_format::tools::FLAG] {
        tools::serve().map_err(Into::into)
    } else {
        by_hand::run(&arguments)
    };
    outcome.map_or_else(
        |error| {
            eprintln!("{}", error.to_string().trim_end());
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

//! Runs `scale.spvasm` on Ferrule's default device, with its specialisation constant set to 7.
//!
//! Usage: `specialize scale.spv`

use std::error::Error;
use std::time::Instant;

use ferrule_client::{Buffer, Context, Platform, Program, Queue, sys};

const FACTOR_ID: u32 = 0;
const FACTOR: u32 = 7;

fn main() -> Result<(), Box<dyn Error>> {
    let module = std::fs::read(std::env::args_os().nth(1).ok_or("usage: specialize scale.spv")?)?;

    let platform = Platform::named("Ferrule")?;
    let device = platform.default_device()?;
    println!("{} on {}", platform.name()?, device.name()?);
    let context = Context::new(&[device])?;
    let queue = Queue::new(&context, device, 0)?;
    let input: Vec<u32> = (0..1024).collect();
    let values = Buffer::from_slice(&context, sys::CL_MEM_READ_WRITE, &input)?;

    let start = Instant::now();
    let program = Program::from_il(&context, &module)?;
    program.specialize(FACTOR_ID, FACTOR)?;
    program.build("")?;
    let kernel = program.kernel("scale")?;
    kernel.set_args(&[&values])?;
    queue.launch(&kernel, input.len())?;
    let output: Vec<u32> = queue.read_vec(&values)?;
    let elapsed = start.elapsed();

    if !input.iter().map(|value| value * FACTOR).eq(output.iter().copied()) {
        return Err(format!("wrong results: {output:?}").into());
    }
    println!("{:?}... times {FACTOR} is {:?}...: all {} are right", &input[..4], &output[..4], output.len());
    println!("SPIR-V to first result: {elapsed:.1?}");
    Ok(())
}

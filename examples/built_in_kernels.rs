//! Runs each kind of built-in kernel on 64 Mi elements, and prints its bandwidth beside that of a copy.

use ferrule_client::{Arg, Buffer, Context, Event, Platform, Program, Queue, Range, Result, sys};

const SIDE: u32 = 8192;
const COUNT: usize = (SIDE * SIDE) as usize;
const GROUP_SIZE: usize = 256;

fn main() -> Result<()> {
    let device = Platform::named("Ferrule")?.default_device()?;
    let context = Context::new(&[device])?;
    let queue = Queue::new(&context, device, sys::CL_QUEUE_PROFILING_ENABLE)?;
    let program =
        Program::from_built_in_kernels(&context, device, &device.info_string(sys::CL_DEVICE_BUILT_IN_KERNELS)?)?;
    let groups = 8 * device.info::<u32>(sys::CL_DEVICE_MAX_COMPUTE_UNITS)? as usize;

    let buffer = |bytes| {
        let buffer = Buffer::new(&context, sys::CL_MEM_READ_WRITE, bytes)?;
        queue.fill(&buffer, 0u8, 0, bytes).map(|()| buffer)
    };
    let (from, to, result) = (buffer(4 * COUNT)?, buffer(4 * COUNT)?, buffer(8)?);
    let scratch = buffer(8 * (2 + COUNT / 8192 + groups))?;
    let half: Vec<u8> = (0..COUNT as u32).map(|index| (index.wrapping_mul(0x9e37_79b9) >> 31) as u8).collect();
    let keep = Buffer::from_slice(&context, sys::CL_MEM_READ_ONLY, &half)?;

    // In GB/s, from the bytes that it must read and write for each element.
    let bandwidth = |bytes: usize, enqueue: &dyn Fn() -> Result<()>| {
        const ROUNDS: usize = 20;
        let mark = || {
            queue.marker(&[]).and_then(|marker: Event| marker.wait().and(marker.time(sys::CL_PROFILING_COMMAND_END)))
        };
        let start = enqueue().and_then(|()| mark())?;
        (0..ROUNDS).try_for_each(|_| enqueue())?;
        Result::Ok((ROUNDS * bytes * COUNT) as f64 / (mark()? - start) as f64)
    };
    let copy = bandwidth(8, &|| queue.copy((&from, 0), (&to, 0), 4 * COUNT))?;
    println!("{}\n{:24}{copy:7.0} GB/s", device.name()?, "clEnqueueCopyBuffer");

    let (count, doubles) = (COUNT as u64, COUNT as u64 / 2);
    let rows: [(&str, usize, &[&dyn Arg]); 8] = [
        ("ferrule_fill_int", 4, &[&to, &count, &7]),
        ("ferrule_sum_float", 4, &[&from, &count, &result, &scratch]),
        ("ferrule_sum_double", 4, &[&from, &doubles, &result, &scratch]),
        ("ferrule_min_int", 4, &[&from, &count, &result, &scratch]),
        ("ferrule_max_float", 4, &[&from, &count, &result, &scratch]),
        ("ferrule_prefix_sum_int", 8, &[&from, &count, &to, &scratch]),
        ("ferrule_compact_int", 7, &[&from, &keep, &count, &to, &result, &scratch]),
        ("ferrule_transpose_int", 8, &[&from, &SIDE, &SIDE, &to]),
    ];
    for (name, bytes, arguments) in rows {
        let kernel = program.kernel(name)?;
        kernel.set_args(arguments)?;
        let speed = bandwidth(bytes, &|| queue.launch(&kernel, Range::new([groups * GROUP_SIZE]).local([GROUP_SIZE])))?;
        println!("{name:24}{speed:7.0} GB/s{:5.0}%", 100.0 * speed / copy);
    }
    Ok(())
}

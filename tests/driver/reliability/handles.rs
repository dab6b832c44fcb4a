//! Every handle that any entry point takes, as null and as an object of each other type. The calls go straight to the
//! library, because a loader would answer some of them itself.

use std::collections::BTreeSet;

use ferrule_client::sys::*;
use libloading::Library;

use crate::support::{Rig, each_device, library, platform};

/// Names of entry points, and after a colon the arguments of a call that has nothing else wrong with it.
///
/// | Word | Meaning |
/// |---|---|
/// | A capital letter | The handle that [`objects`] gives it. In brackets it is a list of one. With `?` it may be null. |
/// | `=` after a handle | An error other than its usual one, or 0 for a call that returns null and has no code |
/// | `wait` | A wait list and an event |
/// | `record`, `point` | The first three arguments of a recorded command, and its last four |
/// | `code` | `errcode_ret` |
/// | `void` | The call returns nothing. |
/// | Any other word | Memory or a name |
const CALLS: &str = include_str!("handles.txt");

/// The arguments go in the six general registers and then on the stack. A function ignores those past its own.
type EntryPoint = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, Stack) -> usize;

#[repr(C)]
struct Stack([usize; 11]);

struct Object {
    letter: char,
    handle: usize,
    /// The error for a handle that should be one of these.
    invalid: cl_int,
}

const CL_INVALID_COMMAND_BUFFER_KHR: cl_int = -1138;
const CL_INVALID_MUTABLE_COMMAND_KHR: cl_int = -1141;

/// One object of each type. They last as long as the process.
fn objects(d: &Rig, call: &dyn Fn(&str, &[usize]) -> usize) -> Vec<Object> {
    let (context, queue) = (d.context.raw(), d.queue.raw());
    let program = d.build("kernel void k() {}", "");
    let (kernel, buffer, event) = (program.kernel("k").unwrap(), d.zeroed::<u32>(64), d.queue.marker(&[]).unwrap());
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    let image = call("clCreateImage2D", &[context as _, 0, &raw const format as _, 4, 4]);
    let sampler = call("clCreateSampler", &[context as _, 0, CL_ADDRESS_NONE as _, CL_FILTER_NEAREST as _]);
    let commands = call("clCreateCommandBufferKHR", &[1, &raw const queue as _]);
    let (one, mut command) = (1_usize, 0);
    let launch = [commands, 0, 0, kernel.raw() as _, 1, 0, &raw const one as _, 0, 0, 0, 0, &raw mut command as _];
    call("clCommandNDRangeKernelKHR", &launch);
    let objects = [
        ('P', platform().raw() as usize, CL_INVALID_PLATFORM),
        ('D', d.device.raw() as usize, CL_INVALID_DEVICE),
        ('C', context as usize, CL_INVALID_CONTEXT),
        ('Q', queue as usize, CL_INVALID_COMMAND_QUEUE),
        ('M', buffer.raw() as usize, CL_INVALID_MEM_OBJECT),
        ('I', image, CL_INVALID_MEM_OBJECT),
        ('S', sampler, CL_INVALID_SAMPLER),
        ('G', program.raw() as usize, CL_INVALID_PROGRAM),
        ('K', kernel.raw() as usize, CL_INVALID_KERNEL),
        ('E', event.raw() as usize, CL_INVALID_EVENT),
        ('B', commands, CL_INVALID_COMMAND_BUFFER_KHR),
        ('X', command, CL_INVALID_MUTABLE_COMMAND_KHR),
    ];
    assert!(objects.iter().all(|&(_, handle, _)| handle != 0), "{objects:?}");
    std::mem::forget((program, kernel, buffer, event));
    objects.map(|(letter, handle, invalid)| Object { letter, handle, invalid }).into()
}

/// Each entry point's name and arguments.
fn calls() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    let expand = |word| match word {
        "wait" => vec!["1", "[E]=-57", "0"],
        "record" => vec!["B", "Q?", "0"],
        "point" => vec!["0"; 4],
        word => vec![word],
    };
    CALLS.lines().filter_map(|line| line.split_once(':')).flat_map(move |(names, arguments)| {
        names.split(' ').map(move |name| (name, arguments.split_whitespace().flat_map(expand).collect()))
    })
}

#[test]
fn the_list_of_calls_has_every_entry_point() {
    let words: Vec<_> = include_str!("../../../src/api/dispatch.rs").split([' ', ',', '\n']).collect();
    let is_name = |word: &str| word.strip_prefix("cl").is_some_and(|rest| rest.chars().all(char::is_alphanumeric));
    // What comes before `=` is only another name for what follows it.
    let offered = words.windows(2).filter(|pair| is_name(pair[0]) && pair[1] != "=").map(|pair| pair[0]);
    assert_eq!(BTreeSet::from_iter(offered), calls().map(|(name, _)| name).collect());
}

#[test]
fn every_entry_point_refuses_null_and_handles_of_other_types() {
    // SAFETY: the loader has it open already.
    let library = unsafe { Library::new(library()) }.unwrap();
    let call = |name: &str, given: &[usize]| {
        let [a, b, c, d, e, f, rest @ ..]: [_; 17] = std::array::from_fn(|index| *given.get(index).unwrap_or(&0));
        // SAFETY: the arguments are what the specification asks for, or what it has the driver refuse.
        unsafe { library.get::<EntryPoint>(name).unwrap()(a, b, c, d, e, f, Stack(rest)) }
    };
    each_device(|d| {
        let (objects, mut wrong) = (objects(d, &call), Vec::new());
        let object_of = |word: &str| objects.iter().find(|object| word.contains(object.letter));
        let usual = |word: &&str| object_of(word).filter(|_| !word.contains('?')).map_or(0, |object| object.handle);
        let svm = call("clSVMAlloc", &[d.context.raw() as _, 0, 64]);
        for (name, words) in calls() {
            for (place, word) in words.iter().enumerate() {
                let Some(proper) = object_of(word) else { continue };
                let expected = word.split_once('=').map_or(proper.invalid, |(_, code)| code.parse().unwrap());
                let others = objects.iter().filter(|other| other.invalid != proper.invalid).map(|other| other.handle);
                for bad in others.chain((!word.contains('?')).then_some(0)) {
                    let mut handles: Vec<_> = words.iter().map(usual).collect();
                    handles[place] = bad;
                    let (mut code, mut host) = (1, [0_usize; 64]);
                    let arguments = words.iter().zip(&handles).map(|(&word, handle)| match word {
                        "svm" => svm,
                        "[svm]" => &raw const svm as usize,
                        "code" => &raw mut code as usize,
                        "host" => host.as_mut_ptr() as usize,
                        "zeros" => const { &[0_usize; 16] }.as_ptr() as usize,
                        "ones" => const { &[1_usize; 3] }.as_ptr() as usize,
                        "next" => const { &[1_usize, 0, 0] }.as_ptr() as usize,
                        "function" => c"clMemFreeINTEL".as_ptr() as usize,
                        "text" => c"k".as_ptr() as usize,
                        "[text]" => std::ptr::from_ref(const { &c"k".as_ptr() }) as usize,
                        _ if word.starts_with('[') => std::ptr::from_ref(handle) as usize,
                        _ => word.parse().unwrap_or(*handle),
                    });
                    let returned = call(name, &arguments.collect::<Vec<_>>());
                    let outcome = if words.contains(&"code") { (code, returned) } else { (returned as cl_int, 0) };
                    if outcome != (expected, 0) && !words.contains(&"void") {
                        wrong.push(format!("{name}, argument {place}: {outcome:?}, not {expected}"));
                    }
                }
            }
        }
        wrong.dedup();
        assert!(wrong.is_empty(), "{wrong:#?}");
    });
}

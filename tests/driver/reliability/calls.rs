//! Every entry point, with each handle null or of another type, and with sizes and offsets that overflow. The calls go
//! straight to the library, because a loader would answer some of them itself.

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
/// | `~` before a number or an array | It is a size or an offset, and the call succeeds as it stands. |
/// | `wait` | A wait list and an event |
/// | `record`, `point` | The first three arguments of a recorded command, and its last four |
/// | `code` | `errcode_ret` |
/// | `void` | The call returns nothing. |
/// | Any other word | Memory or a name |
const CALLS: &str = include_str!("calls.txt");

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

/// `CL_RGBA` and `CL_UNORM_INT8`.
static FORMAT: [u32; 2] = [CL_RGBA, CL_UNORM_INT8];

fn call(name: &str, given: &[usize]) -> usize {
    let [a, b, c, d, e, f, rest @ ..]: [_; 17] = std::array::from_fn(|index| *given.get(index).unwrap_or(&0));
    // SAFETY: the loader has the library open already. The arguments are what the specification asks for, or what it
    // has the driver refuse.
    unsafe { Library::new(library()).unwrap().get::<EntryPoint>(name).unwrap()(a, b, c, d, e, f, Stack(rest)) }
}

/// One object of each type. They last as long as the process.
fn objects(d: &Rig) -> Vec<Object> {
    let (context, queue) = (d.context.raw(), d.queue.raw());
    let program = d.build("kernel void k() {}", "");
    let (kernel, buffer, event) = (program.kernel("k").unwrap(), d.zeroed::<u32>(64), d.queue.marker(&[]).unwrap());
    let image = call("clCreateImage2D", &[context as _, 0, FORMAT.as_ptr() as _, 4, 4]);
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

/// An argument's value, or the array that it points to.
#[derive(Clone, Copy, Debug)]
enum Argument {
    Value(usize),
    Array([usize; 3]),
    Code,
}

struct Bench {
    objects: Vec<Object>,
    svm: usize,
    host: usize,
}

impl Bench {
    fn new(d: &Rig) -> Self {
        let svm = call("clSVMAlloc", &[d.context.raw() as _, 0, 64]);
        Self { objects: objects(d), svm, host: vec![0_usize; 64].leak().as_mut_ptr() as usize }
    }

    fn object(&self, word: &str) -> Option<&Object> {
        self.objects.iter().find(|object| word.contains(object.letter))
    }

    fn argument(&self, word: &str) -> Argument {
        let value = match word.trim_matches(['~', '[', ']']) {
            "code" => return Argument::Code,
            "zeros" => return Argument::Array([0; 3]),
            "ones" => return Argument::Array([1; 3]),
            "twos" => return Argument::Array([2; 3]),
            "next" => return Argument::Array([1, 0, 0]),
            "square" => return Argument::Array([2, 2, 1]),
            "part" => return Argument::Array([0, 4, 0]),
            "svm" => self.svm,
            "host" => self.host,
            "format" => FORMAT.as_ptr() as usize,
            "function" => c"clMemFreeINTEL".as_ptr() as usize,
            "text" => c"k".as_ptr() as usize,
            word if word == "void" || word.contains('?') => 0,
            word => self.object(word).map_or_else(|| word.parse().unwrap(), |object| object.handle),
        };
        in_form_of(word, value)
    }

    /// The code of the call with one argument changed. One that makes something must return null exactly if it fails.
    fn code(&self, name: &str, words: &[&str], (place, changed): (usize, Argument)) -> cl_int {
        let mut arguments: Vec<_> = words.iter().map(|word| self.argument(word)).collect();
        arguments[place] = changed;
        let mut code = 1;
        let values = arguments.iter().map(|argument| match argument {
            Argument::Value(value) => *value,
            Argument::Array(values) => values.as_ptr() as usize,
            Argument::Code => &raw mut code as usize,
        });
        let returned = call(name, &values.collect::<Vec<_>>());
        if !words.contains(&"code") {
            return returned as cl_int;
        }
        assert_eq!(returned == 0, code != CL_SUCCESS, "{name}");
        code
    }
}

fn in_form_of(word: &str, value: usize) -> Argument {
    if word.starts_with('[') { Argument::Array([value, 0, 0]) } else { Argument::Value(value) }
}

/// Has `test` try each argument of each call, and say what went wrong.
fn each_argument(test: impl Fn(&Bench, &str, &dyn Fn(Argument) -> cl_int) -> Option<String>) {
    each_device(|d| {
        let (bench, mut faults) = (Bench::new(d), Vec::new());
        for (name, words) in calls() {
            for (place, word) in words.iter().enumerate() {
                let fault = test(&bench, word, &|changed| bench.code(name, &words, (place, changed)));
                let fault = fault.filter(|_| !words.contains(&"void"));
                faults.extend(fault.map(|fault| format!("{name}, argument {place}: {fault}")));
            }
        }
        assert!(faults.is_empty(), "{faults:#?}");
    });
}

#[test]
fn every_entry_point_refuses_null_and_handles_of_other_types() {
    each_argument(|bench, word, code_with| {
        let proper = bench.object(word)?;
        let expected = word.split_once('=').map_or(proper.invalid, |(_, code)| code.parse().unwrap());
        let others = bench.objects.iter().filter(|other| other.invalid != proper.invalid).map(|other| other.handle);
        let codes = others.chain((!word.contains('?')).then_some(0)).map(|bad| code_with(in_form_of(word, bad)));
        let codes: Vec<_> = codes.collect();
        codes.iter().any(|&code| code != expected).then(|| format!("{codes:?}, not {expected}"))
    });
}

#[test]
fn sizes_and_offsets_whose_sums_or_products_overflow_are_refused() {
    each_argument(|bench, word, code_with| {
        let proper = bench.argument(word.strip_prefix('~')?);
        let huge = [usize::MAX, usize::MAX - 3, 1 << 63].into_iter();
        let changes: Vec<_> = match proper {
            Argument::Array(values) => {
                let with = |index, huge| std::array::from_fn(|at| if at == index { huge } else { values[at] });
                let length = if word == "~part" { 2 } else { 3 };
                huge.flat_map(|huge| (0..length).map(move |index| Argument::Array(with(index, huge)))).collect()
            }
            _ => huge.map(Argument::Value).collect(),
        };
        // The code for a panic is that for a lack of the host's memory.
        let is_missed = |&changed: &Argument| matches!(code_with(changed), CL_SUCCESS | CL_OUT_OF_HOST_MEMORY);
        match code_with(proper) {
            CL_SUCCESS => changes.into_iter().find(is_missed).map(|changed| format!("{changed:x?} is not refused")),
            code => Some(format!("the proper call gives {code}")),
        }
    });
}

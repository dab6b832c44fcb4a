//! Modules, launches and graphs.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{LazyLock, Once};
use std::time::{Duration, Instant};

use ferrule_format::abi::Launch;

use crate::device::FAULTED;
use crate::stream::Stream;
use crate::{NOT_FOUND, SUCCESS, Status, handle, in_context, memory};

/// What a kernel does to a word of its first argument, given that word of its second, and its third.
type Combine = fn(u32, u32, u32) -> u32;

#[derive(Clone, Copy)]
pub enum Function {
    /// Ferrule's timestamp.
    Stamp,
    /// Adds one to the word that its argument points to.
    Count,
    Elementwise(Combine),
}

impl Function {
    fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"stamp" => Self::Stamp,
            b"cl_count" | b"cl_stray" => Self::Count,
            b"cl_mix" => Self::Elementwise(|to, from, salt| to.wrapping_mul(3).wrapping_add(from).wrapping_add(salt)),
            b"cl_turn" => Self::Elementwise(|to, from, salt| to.rotate_left(5) ^ from ^ salt),
            _ => return None,
        })
    }

    fn block_size(self) -> usize {
        match self {
            Self::Stamp => 8,
            Self::Count => size_of::<Launch>() + 8,
            Self::Elementwise(_) => size_of::<Launch>() + 20,
        }
    }
}

pub struct Loaded {
    function: Function,
    waits: bool,
}

#[derive(Clone)]
pub struct Call {
    function: Function,
    items: usize,
    block: Vec<u8>,
    /// Whether, in a graph, it depends on the node before it.
    follows: bool,
    /// Whether it starts before the call ahead of it has ended, which only one that `waits` may.
    early: bool,
    waits: bool,
}

/// `CUDA_KERNEL_NODE_PARAMS`.
#[repr(C)]
pub struct Node<'a> {
    function: &'a Loaded,
    groups: [u32; 3],
    local_size: [u32; 3],
    shared_bytes: u32,
    parameters: &'a *const u8,
}

impl Node<'_> {
    /// # Safety
    ///
    /// The parameter must be the function's block.
    unsafe fn call(&self) -> Call {
        let Loaded { function, waits } = *self.function;
        // SAFETY: as the caller promises.
        let block = unsafe { std::slice::from_raw_parts(*self.parameters, function.block_size()) }.to_vec();
        Call {
            function,
            items: (self.groups[0] * self.local_size[0]) as usize,
            block,
            follows: false,
            early: false,
            waits,
        }
    }
}

impl Call {
    fn read<T: bytemuck::Pod>(&self, offset: usize) -> T {
        bytemuck::pod_read_unaligned(&self.block[offset..][..size_of::<T>()])
    }

    fn run(&self) {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        assert!(self.waits || !self.early, "a kernel that does not wait starts early");
        let arguments = if let Function::Stamp = self.function { 0 } else { size_of::<Launch>() };
        let to: usize = self.read(arguments);
        if !memory::is_reachable(to, 4) {
            return FAULTED.store(true, Ordering::Release);
        }
        // SAFETY: the first argument is in an allocation, and the tests launch no more work-items than it has words.
        unsafe {
            match self.function {
                Function::Stamp => {
                    AtomicU64::from_ptr(to as _).store(EPOCH.elapsed().as_nanos() as u64, Ordering::Release)
                }
                Function::Count => *(to as *mut u32) += 1,
                Function::Elementwise(combine) => {
                    let (from, salt) = (self.read::<usize>(arguments + 8) as *const u32, self.read(arguments + 16));
                    let first = self.read::<Launch>(0).global_base[0] as usize;
                    for (to, from) in
                        (first..first + self.items).map(|item| ((to as *mut u32).add(item), from.add(item)))
                    {
                        *to = combine(*to, *from, salt);
                    }
                }
            }
        }
    }
}

/// Defines functions that have nothing to do, because functions are found by name alone, and nothing is freed.
macro_rules! idle {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name() -> Status {
            in_context(|| ())
        }
    )*};
}

idle!(cuLinkCreate_v2, cuLinkDestroy, cuModuleUnload, cuFuncSetAttribute);
idle!(cuTexObjectCreate, cuTexObjectDestroy, cuArray3DCreate_v2, cuArrayDestroy);

thread_local! {
    /// Whether the PTX that the thread is linking waits for the launch before it. Its machine code is that one byte.
    static WAITS: Cell<bool> = const { Cell::new(false) };
}

/// The real assembler is a library that is loaded on first use, so at exit it is torn down before whatever came earlier.
/// A call that enters it after that never returns.
fn use_assembler(time: Duration) {
    static TORN_DOWN: AtomicBool = AtomicBool::new(false);
    static USERS: AtomicU64 = AtomicU64::new(0);
    static LOADED: Once = Once::new();
    extern "C" fn tear_down() {
        TORN_DOWN.store(true, Ordering::SeqCst);
        assert_eq!(USERS.load(Ordering::SeqCst), 0, "the assembler is torn down while it runs");
    }
    USERS.fetch_add(1, Ordering::SeqCst);
    assert!(!TORN_DOWN.load(Ordering::SeqCst), "the assembler is used after it was torn down");
    // SAFETY: the driver is never unloaded.
    LOADED.call_once(|| _ = unsafe { libc::atexit(tear_down) });
    std::thread::sleep(time);
    USERS.fetch_sub(1, Ordering::SeqCst);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLinkAddData_v2(_link: usize, _kind: u32, ptx: *const c_char) -> Status {
    // SAFETY: the caller passes a string.
    WAITS.set(unsafe { CStr::from_ptr(ptx) }.to_string_lossy().contains("griddepcontrol.wait;"));
    use_assembler(Duration::from_millis(100));
    in_context(|| ())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuLinkComplete(_link: usize, image: &mut *const u8, size: &mut usize) -> Status {
    in_context(|| (*image, *size) = (if WAITS.get() { &1 } else { &0 }, 1))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleLoadData(module: &mut usize, image: &u8) -> Status {
    use_assembler(Duration::from_millis(1));
    in_context(|| *module = usize::from(*image == 1))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(out: &mut *const Loaded, module: usize, name: *const c_char) -> Status {
    // SAFETY: the caller passes a string.
    let function = Function::named(unsafe { CStr::from_ptr(name) }.to_bytes());
    function.map_or(NOT_FOUND, |function| in_context(|| *out = handle(Loaded { function, waits: module == 1 })))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncGetAttribute(out: &mut c_int, attribute: c_int) -> Status {
    in_context(|| *out = if attribute == 0 { 1024 } else { 0 })
}

/// `CUlaunchConfig`. The only attribute that Ferrule gives lets a launch start early.
#[repr(C)]
pub struct Config<'a> {
    groups: [u32; 3],
    local_size: [u32; 3],
    shared_bytes: u32,
    stream: &'a Stream,
    attributes: usize,
    attribute_count: u32,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernelEx(config: &Config<'_>, function: &Loaded, parameters: &*const u8) -> Status {
    let &Config { groups, local_size, shared_bytes, stream, attribute_count, .. } = config;
    let node = Node { function, groups, local_size, shared_bytes, parameters };
    // SAFETY: the caller passes the function's parameters.
    let call = Call { early: attribute_count != 0, ..unsafe { node.call() } };
    stream.push(move || call.run())
}

/// A graph is a chain of calls, and a node's handle is its index.
#[unsafe(no_mangle)]
pub extern "C" fn cuGraphCreate(out: &mut *mut Vec<Call>) -> Status {
    in_context(|| *out = handle(Vec::new()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphAddKernelNode_v2(
    out: &mut usize,
    graph: &mut Vec<Call>,
    before: Option<&usize>,
    _count: usize,
    node: &Node<'_>,
) -> Status {
    assert!(before.is_none_or(|before| before + 1 == graph.len()), "each node follows the one before it");
    *out = graph.len();
    // SAFETY: the caller passes the function's parameters.
    in_context(|| graph.push(Call { follows: before.is_some(), ..unsafe { node.call() } }))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphAddDependencies_v2(graph: &mut Vec<Call>, from: &usize, to: &usize) -> Status {
    in_context(|| (graph[*to].follows, graph[*to].early) = (from + 1 == *to, true))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(out: &mut *mut Vec<Call>, graph: &mut Vec<Call>) -> Status {
    assert!(graph[1..].iter().all(|call| call.follows), "a graph is a chain");
    in_context(|| *out = handle(graph.clone()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphExecKernelNodeSetParams_v2(
    graph: &mut Vec<Call>,
    index: usize,
    node: &Node<'_>,
) -> Status {
    // SAFETY: the caller passes the function's parameters.
    in_context(|| graph[index] = Call { early: graph[index].early, ..unsafe { node.call() } })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(graph: &mut Vec<Call>, stream: &Stream) -> Status {
    graph.iter().cloned().map(|call| stream.push(move || call.run())).max().unwrap_or(SUCCESS)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphDestroy(graph: Option<&mut Vec<Call>>) -> Status {
    // SAFETY: a graph's handle is a leaked box, which the caller gives up.
    in_context(|| drop(graph.map(|graph| unsafe { Box::from_raw(graph) })))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphExecDestroy(graph: Option<&mut Vec<Call>>) -> Status {
    // SAFETY: as for a graph.
    unsafe { cuGraphDestroy(graph) }
}

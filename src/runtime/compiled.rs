//! A module on one device, and the code of each of its kernels, which is made when it is first wanted.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};

use ferrule_cache::{Compiler, KernelKey};
use ferrule_format::abi::Layout;
use ferrule_format::binary::Binary;
use ferrule_format::observed::{self, Stage, Work};
use ferrule_format::protocol::{Built, Failure};
use ferrule_format::variant::Variant;
use ferrule_format::{KernelCode, KernelInfo, Module, VARIABLES_ALIGN, image};
use parking_lot::Mutex;

use super::ndrange::SAFE_GROUP_SIZE;
use super::platform::Device;
use super::variants::Variants;
use crate::background::{self, Line};
use crate::device::{Allocation, Function, MemoryKind, Place, Side};
use crate::error::Result;
use crate::observer;

/// Compiles that nothing waits for yet. A launch that needs one does it itself, and so need not queue.
static AHEAD: Line = Line::new(background::cores);

/// Loads of cached code. A driver takes them one at a time, and threads that queue there take twice as long.
static LOADS: Line = Line::new(|| 1);

pub struct Compiled {
    pub device: Arc<Device>,
    built: Arc<Built>,
    names: HashMap<String, usize>,
    kernels: Vec<Slot>,
    variables: Retried<Box<dyn Allocation>>,
    /// Frozen at the first query, because its size is asked for before its bytes.
    binary: OnceLock<Vec<u8>>,
    /// The text that reports of faults quote.
    source: OnceLock<String>,
}

#[derive(Default)]
struct Slot {
    layout: OnceLock<Layout>,
    code: Retried<Arc<KernelCode>>,
    function: Retried<Arc<dyn Function>>,
    variants: Variants,
    /// By the forms of the arguments. The usual ones have no code but this slot's.
    specialized: Mutex<HashMap<Forms, Option<Arc<Specialized>>>>,
}

type Forms = Box<[u64]>;

/// A kernel for images or samplers of other forms than the usual ones.
struct Specialized {
    forms: Forms,
    slot: Slot,
}

/// A value that is made once, and tried again after a failure.
pub(super) struct Retried<T> {
    value: OnceLock<T>,
    making: Mutex<()>,
}

impl<T> Default for Retried<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), making: Mutex::new(()) }
    }
}

impl<T> Retried<T> {
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    pub fn get_or_make<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let _making = self.making.lock();
        match self.value.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.value.get_or_init(|| value)),
        }
    }
}

impl Compiled {
    /// `code` is the machine code that came with the module.
    pub fn new(device: Arc<Device>, built: Arc<Built>, code: Vec<(usize, KernelCode)>) -> Arc<Self> {
        let infos = &built.module.kernels;
        let names = infos.iter().enumerate().map(|(index, info)| (info.name.clone(), index)).collect();
        let mut kernels: Vec<Slot> = infos.iter().map(|_| Slot::default()).collect();
        for (index, code) in code {
            if let Some(slot) = kernels.get_mut(index) {
                slot.code.value = Arc::new(code).into();
            }
        }
        Arc::new(Self {
            device,
            built,
            names,
            kernels,
            variables: Retried::default(),
            binary: OnceLock::new(),
            source: OnceLock::new(),
        })
    }

    pub fn module(&self) -> &Module {
        &self.built.module
    }

    pub fn kernel(self: &Arc<Self>, name: &str) -> Option<Executable> {
        self.names.get(name).map(|&index| Executable { compiled: self.clone(), index, specialized: None })
    }

    /// Makes the code of every kernel now.
    pub fn generate_all(self: &Arc<Self>) -> Result<(), Failure> {
        let all =
            || (0..self.kernels.len()).map(|index| Executable { compiled: self.clone(), index, specialized: None });
        all().skip(1).for_each(|kernel| kernel.prepare());
        all().try_for_each(|kernel| kernel.generate().map(drop))
    }

    pub fn binary(&self) -> &[u8] {
        self.binary.get_or_init(|| {
            let made =
                self.kernels.iter().enumerate().filter_map(|(index, slot)| Some((index, &**slot.code.value.get()?)));
            Binary::write(&self.device.toolchain(), self.module(), &made.collect::<Vec<_>>())
        })
    }

    /// Makes the program's binary that of another module, with no code.
    pub(super) fn stand_in_for(&self, module: &Module) {
        self.binary.get_or_init(|| Binary::write(&self.device.toolchain(), module, &[]));
    }

    pub(super) fn keep_source(&self, source: &[u8]) {
        self.source.get_or_init(|| String::from_utf8_lossy(source).into_owned());
    }

    pub(super) fn source(&self) -> Option<&str> {
        self.source.get().map(String::as_str)
    }

    /// The address of the program-scope variables, or zero if there are none.
    fn variables(&self) -> Result<usize> {
        let variables = &self.module().variables;
        if variables.size == 0 {
            return Ok(0);
        }
        let start = |allocation: &dyn Allocation| allocation.address().next_multiple_of(VARIABLES_ALIGN);
        let allocation = self.variables.get_or_make(|| {
            let size = variables.size as usize;
            let allocation = self.device.backend.allocate(MemoryKind::Device, size + VARIABLES_ALIGN)?;
            let mut bytes = vec![0; size];
            bytes[..variables.initial.len()].copy_from_slice(&variables.initial);
            for &at in &variables.relocations {
                let pointer = &mut bytes[at as usize..][..8];
                let address = bytemuck::pod_read_unaligned::<usize>(pointer).wrapping_add(start(&*allocation));
                pointer.copy_from_slice(&address.to_ne_bytes());
            }
            let from = Place::linear(Side::Host, bytes.as_ptr() as usize);
            // SAFETY: both ends have `size` bytes.
            unsafe { self.device.copy(from, Place::linear(Side::Device, start(&*allocation)), size) }
                .map(|()| allocation)
        })?;
        Ok(start(&**allocation))
    }
}

/// One kernel of a compiled module.
#[derive(Clone)]
pub struct Executable {
    pub(super) compiled: Arc<Compiled>,
    index: usize,
    specialized: Option<Arc<Specialized>>,
}

/// A kernel whose program may have been released.
pub(super) struct WeakExecutable(Weak<Compiled>, usize, Option<Weak<Specialized>>);

impl WeakExecutable {
    pub fn upgrade(&self) -> Option<Executable> {
        let compiled = self.0.upgrade()?;
        Some(Executable { compiled, index: self.1, specialized: self.2.as_ref().and_then(Weak::upgrade) })
    }
}

impl Executable {
    pub(super) fn downgrade(&self) -> WeakExecutable {
        WeakExecutable(Arc::downgrade(&self.compiled), self.index, self.specialized.as_ref().map(Arc::downgrade))
    }

    /// The same kernel for arguments of these [forms](ferrule_format::image).
    pub(super) fn specialized(&self, forms: &[u64]) -> Self {
        let with = |specialized| Self { compiled: self.compiled.clone(), index: self.index, specialized };
        let mut known = self.compiled.kernels[self.index].specialized.lock();
        if let Some(specialized) = known.get(forms) {
            return with(specialized.clone());
        }
        let usual = image::usual_forms(&self.info().arguments, self.device().properties().target.family());
        let made = || Arc::new(Specialized { forms: forms.into(), slot: Slot::default() });
        let kernel = with(known.entry(forms.into()).or_insert(usual.ne(forms.iter().copied()).then(made)).clone());
        drop(known);
        kernel.prepare();
        kernel
    }

    pub(super) fn variants(&self) -> &Variants {
        &self.slot().variants
    }

    pub fn info(&self) -> &KernelInfo {
        &self.compiled.module().kernels[self.index]
    }

    pub fn layout(&self) -> &Layout {
        self.slot().layout.get_or_init(|| Layout::of(&self.info().arguments))
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.compiled.device
    }

    fn slot(&self) -> &Slot {
        self.specialized.as_ref().map_or(&self.compiled.kernels[self.index], |specialized| &specialized.slot)
    }

    pub(super) fn key(&self) -> KernelKey<'_> {
        let properties = self.device().properties();
        let driver = properties.driver_version.as_deref();
        let (module, kernel) = (self.compiled.module(), &self.info().name);
        let forms = self.specialized.as_ref().map_or(&[][..], |specialized| &specialized.forms);
        KernelKey { module, kernel, target: properties.target, driver, forms, variant: None }
    }

    /// Takes the code from the cache, or has it made in the background, and has it loaded if that holds up nothing.
    pub fn prepare(&self) {
        let code = &self.slot().code.value;
        if code.get().is_some() {
            return;
        }
        let mut line = &AHEAD;
        if let Some(cached) = Compiler::global().cached_kernel(&self.key()) {
            code.get_or_init(|| cached);
            if !self.device().backend.loads_freely() {
                return;
            }
            line = &LOADS;
        }
        let kernel = self.downgrade();
        // A failure shows again when the kernel is needed.
        line.push(move || {
            if let Some(kernel) = kernel.upgrade()
                && kernel.generate().is_ok()
                && kernel.device().backend.loads_freely()
            {
                let _ = kernel.function();
            }
        });
    }

    /// The code, if it has been made.
    pub fn ready_code(&self) -> Option<&KernelCode> {
        self.slot().code.value.get().map(Arc::as_ref)
    }

    fn generate(&self) -> Result<&Arc<KernelCode>, Failure> {
        self.slot().code.get_or_make(|| self.compile(None))
    }

    pub(super) fn compile(&self, variant: Option<&Variant>) -> Result<Arc<KernelCode>, Failure> {
        let assemble = |image| self.device().backend.assemble(image).map_err(|error| error.reason);
        let stage = if variant.is_some() { Stage::Variant } else { Stage::Kernel };
        observer::span(
            || Compiler::global().kernel(&KernelKey { variant, ..self.key() }, &assemble),
            |_, tell| tell(Work::Build { stage, name: observed::shorten(&self.info().name) }),
        )
    }

    pub fn code(&self) -> Result<&KernelCode> {
        let name = &self.info().name;
        let code = self.generate().map(Arc::as_ref);
        code.map_err(|failure| error!(CL_OUT_OF_RESOURCES, "no code could be made for the kernel {name}: {failure}"))
    }

    pub fn function(&self) -> Result<&Arc<dyn Function>> {
        self.slot().function.get_or_make(|| self.device().backend.load(self.code()?))
    }

    pub fn max_group_size(&self) -> Result<usize> {
        let limit = || self.function().map(|function| function.limits().max_group_size);
        let most = match self.info().required_group_size.map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul)) {
            // This waits for no code, so the application's next program is compiled beside this one.
            Some(required) if required <= SAFE_GROUP_SIZE => required,
            Some(required) => required.min(limit()?),
            // Images of other formats may need more of a GPU's registers.
            None if self.info().has_forms() && self.device().properties().gpu.is_some() => SAFE_GROUP_SIZE,
            None => limit()?,
        };
        Ok(most as usize)
    }

    /// A local size of up to `dimensions` that makes exactly `sub_groups` sub-groups, or zeros if there is none.
    pub fn local_size_for(&self, sub_groups: usize, dimensions: usize) -> Result<[usize; 3]> {
        let width = self.code()?.sub_group_size as usize;
        let required = self.info().required_group_size.map(|sizes| sizes.map(|size| size as usize));
        let local = required.unwrap_or([sub_groups.saturating_mul(width), 1, 1]);
        let items: usize = local.iter().product();
        let fits = (1..=self.max_group_size()?).contains(&items) && local[dimensions..].iter().all(|&size| size == 1);
        Ok(if fits && items.div_ceil(width) == sub_groups { local } else { [0; 3] })
    }

    pub(super) fn variables(&self) -> Result<usize> {
        self.compiled.variables()
    }
}

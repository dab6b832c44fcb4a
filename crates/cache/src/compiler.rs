//! The compiler's stages behind their cache: the keys, and what is kept under them.

use std::ffi::OsString;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ferrule_format::protocol::{Build, Built, Cause, Failure, Observed};
use ferrule_format::variant::{Variant, Verdict};
use ferrule_format::{Digest, KernelCode, Module, Target};
use serde::Serialize;

use crate::config::{Config, compiler_beside_library};
use crate::flights::Flights;
use crate::host::PerProcess;
use crate::includes;
use crate::store::{Entry, Store};
use crate::worker::Pool;

/// The compiler as the library sees it. Its methods block, and any number of threads may call them.
pub struct Compiler {
    config: Config,
    state: PerProcess<State>,
}

struct State {
    store: Store,
    flights: Flights,
    pool: Arc<Pool>,
}

/// What decides a kernel's code.
#[derive(Clone, Copy, Debug)]
pub struct KernelKey<'a> {
    pub module: &'a Module,
    pub kernel: &'a str,
    pub target: Target,
    /// Identifies whatever assembles the back end's output. `None` if that is kept as it is.
    pub driver: Option<&'a str>,
    /// The [forms](ferrule_format::image) of the kernel's arguments, or none for the usual ones.
    pub forms: &'a [u64],
    /// `None` for the generic code.
    pub variant: Option<&'a Variant>,
}

/// What an entry answers. With the build of the compiler, its digest is the entry's key.
#[derive(Serialize)]
enum Question<'a> {
    Build {
        request: Digest,
    },
    BuildWithIncludes {
        request: Digest,
        files: &'a [(OsString, Option<Digest>)],
    },
    Kernel {
        module: Digest,
        kernel: &'a str,
        target: Target,
        driver: Option<&'a str>,
        forms: &'a [u64],
        variant: Option<&'a Variant>,
    },
    Verdicts {
        kernel: Digest,
    },
}

impl Question<'_> {
    fn key(&self, compiler: Digest) -> Digest {
        Digest::of(&(compiler, self))
    }
}

impl<'a> From<&KernelKey<'a>> for Question<'a> {
    fn from(&KernelKey { module, kernel, target, driver, forms, variant }: &KernelKey<'a>) -> Self {
        Self::Kernel { module: module.digest, kernel, target, driver, forms, variant }
    }
}

impl Compiler {
    /// Starts nothing and leaves the cache's directory alone until there is something to compile.
    pub fn new(config: Config) -> Self {
        Self { config, state: PerProcess::new() }
    }

    /// The compiler beside this shared library, with the process's settings. The library's path may be relative, so
    /// the first call should come before the application can change its directory.
    pub fn global() -> &'static Self {
        static GLOBAL: OnceLock<Compiler> = OnceLock::new();
        GLOBAL.get_or_init(|| Self::new(Config::new(compiler_beside_library(), ferrule_settings::get())))
    }

    fn state(&self) -> &State {
        let Self { config, state } = self;
        state.get(|| State { store: Store::new(config), flights: Flights::default(), pool: Pool::new(config) })
    }

    /// Tells builds of the compiler apart, without starting it. All zeros while it is missing.
    pub fn build_id(&self) -> Digest {
        self.state().pool.build_id().unwrap_or_default()
    }

    /// Runs the front end, unless its result is cached.
    pub fn build(&self, build: &Build) -> Result<Arc<Built>, Failure> {
        let (state, start) = (self.state(), Instant::now());
        // The directory matters only through the files found from it, so a program that moves stays warm.
        let Build { action, input, options, target, directory: _ } = build;
        let request = Digest::of(&(action, input, options, target));
        let _flight = state.flights.begin(request);
        if let Some(result) = state.cached_build(state.pool.build_id()?, request, build) {
            log::debug!("found a build in the cache in {:.1?}", start.elapsed());
            return result;
        }

        let (compiler, result, observed) = state.pool.build(build)?;
        let result = result.map(Arc::new);
        let compiler_failed = matches!(&result, Err(Failure { cause: Cause::Compiler, .. }));
        if !compiler_failed {
            state.keep_build(compiler, request, observed, Entry::Build(result.clone()));
        }
        log::debug!("ran the front end in {:.1?}", start.elapsed());
        result
    }

    /// Runs the back end and passes its image through `assemble`, unless the outcome is cached.
    pub fn kernel(
        &self,
        key: &KernelKey<'_>,
        assemble: &dyn Fn(Vec<u8>) -> Result<Vec<u8>, String>,
    ) -> Result<Arc<KernelCode>, Failure> {
        let (state, start) = (self.state(), Instant::now());
        let question = Question::from(key);
        let _flight = state.flights.begin(Digest::of(&question));
        if let Some(code) = self.cached_kernel(key) {
            log::debug!("found kernel {:?} in the cache in {:.1?}", key.kernel, start.elapsed());
            return Ok(code);
        }

        let (compiler, mut code) = state.pool.generate(key)?;
        let generated = start.elapsed();
        code.image = assemble(code.image).map_err(|log| Failure { cause: Cause::Program, log })?;
        let code = Arc::new(code);
        state.store.put(question.key(compiler), Entry::Kernel(Arc::clone(&code)));
        log::debug!("compiled kernel {:?} in {:.1?}, {generated:.1?} in the back end", key.kernel, start.elapsed());
        Ok(code)
    }

    /// Looks in memory and on disk. Never compiles, nor waits for a compile.
    pub fn cached_kernel(&self, key: &KernelKey<'_>) -> Option<Arc<KernelCode>> {
        let state = self.state();
        match state.store.get(Question::from(key).key(state.pool.build_id().ok()?))? {
            Entry::Kernel(code) => Some(code),
            _ => None,
        }
    }

    /// What earlier runs have learnt of a kernel's variants. Unlike all else here, it is only advice.
    pub fn verdicts(&self, key: &KernelKey<'_>) -> Arc<[Verdict]> {
        match self.verdicts_key(key).and_then(|key| self.state().store.get(key)) {
            Some(Entry::Verdicts(verdicts)) => verdicts,
            _ => Arc::default(),
        }
    }

    pub fn keep_verdicts(&self, key: &KernelKey<'_>, verdicts: Arc<[Verdict]>) {
        if let Some(key) = self.verdicts_key(key) {
            self.state().store.put(key, Entry::Verdicts(verdicts));
        }
    }

    fn verdicts_key(&self, key: &KernelKey<'_>) -> Option<Digest> {
        Some(Question::Verdicts { kernel: Digest::of(&Question::from(key)) }.key(self.state().pool.build_id().ok()?))
    }
}

impl State {
    fn cached_build(&self, compiler: Digest, request: Digest, build: &Build) -> Option<Result<Arc<Built>, Failure>> {
        let mut entry = self.store.get(Question::Build { request }.key(compiler))?;
        if let Entry::Includes(paths) = entry {
            let files = &includes::observe(build.directory.as_ref(), &paths)?;
            entry = self.store.get(Question::BuildWithIncludes { request, files }.key(compiler))?;
        }
        match entry {
            Entry::Build(result) => Some(result),
            _ => None,
        }
    }

    /// The key covers the files as the compiler read them, so a header that changes during a build cannot leave a
    /// wrong entry. Each version of a header has its own.
    fn keep_build(&self, compiler: Digest, request: Digest, Observed { files, clock }: Observed, mut entry: Entry) {
        if clock {
            return;
        }
        if !files.is_empty() {
            self.store.put(Question::BuildWithIncludes { request, files: &files }.key(compiler), entry);
            entry = Entry::Includes(files.into_iter().map(|(path, _)| path).collect());
        }
        self.store.put(Question::Build { request }.key(compiler), entry);
    }
}

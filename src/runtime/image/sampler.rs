//! Samplers.

use std::sync::Arc;

use opencl_sys::*;

use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::object::{Header, object};

#[repr(C)]
pub struct Sampler {
    header: Header,
    pub context: Arc<Context>,
    pub state: State,
    /// As the application gave them.
    pub properties: Vec<cl_sampler_properties>,
}

object!(
    Sampler,
    b"FeSa",
    CL_INVALID_SAMPLER,
    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
);

#[derive(Clone, Copy)]
pub struct State {
    pub normalized: bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
}

impl Default for State {
    fn default() -> Self {
        Self { normalized: true, addressing: CL_ADDRESS_CLAMP, filter: CL_FILTER_NEAREST }
    }
}

impl Sampler {
    pub fn new(context: &Arc<Context>, state: State, properties: Vec<cl_sampler_properties>) -> Result<Arc<Self>> {
        let State { addressing, filter, .. } = state;
        let known = (CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing);
        ensure!(known, CL_INVALID_VALUE, "{addressing:#x} is not an addressing mode");
        let known = matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR);
        ensure!(known, CL_INVALID_VALUE, "{filter:#x} is not a filter mode");
        Ok(Arc::new(Self { header: Header::new::<Self>(), context: context.clone(), state, properties }))
    }

    /// The value that OpenCL C would declare it with, which is its form.
    pub fn bits(&self) -> u32 {
        let State { normalized, addressing, filter } = self.state;
        u32::from(normalized) | (addressing - CL_ADDRESS_NONE) << 1 | 0x10 << (filter - CL_FILTER_NEAREST)
    }
}

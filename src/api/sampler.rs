//! Sampler objects.

use opencl_sys::*;

use super::ffi::{self, Handle, Out};
use super::info::Info;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::image::sampler::{Sampler, State};

fn flag(value: cl_sampler_properties) -> Result<bool> {
    ensure!(value <= CL_TRUE.into(), CL_INVALID_VALUE, "{value:#x} is neither CL_TRUE nor CL_FALSE");
    Ok(value == CL_TRUE.into())
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    context.make(code, |context| {
        let state = State { normalized: flag(normalized.into())?, addressing, filter };
        Sampler::new(context, state, Vec::new()).map(Handle::give)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    list: *const cl_sampler_properties,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    // SAFETY: the caller passes a property list.
    let list = unsafe { ffi::property_list(list) };
    context.make(code, |context| {
        let mut state = State::default();
        for &[name, value] in ffi::properties(list).map_err(|error| error!(CL_INVALID_VALUE, "{}", error.reason))? {
            let mode = value.try_into().unwrap_or(0);
            match name.try_into() {
                Ok(CL_SAMPLER_NORMALIZED_COORDS) => state.normalized = flag(value)?,
                Ok(CL_SAMPLER_ADDRESSING_MODE) => state.addressing = mode,
                Ok(CL_SAMPLER_FILTER_MODE) => state.filter = mode,
                _ => bail!(CL_INVALID_VALUE, "a sampler has no property {name:#x}"),
            }
        }
        Sampler::new(context, state, list.to_vec()).map(Handle::give)
    })
}

counted!(Sampler, clRetainSampler, clReleaseSampler);
query!(clGetSamplerInfo, Sampler, answer);

fn answer(sampler: &Sampler, name: cl_sampler_info, out: Info) -> Result<()> {
    match name {
        CL_SAMPLER_REFERENCE_COUNT => out.references(sampler),
        CL_SAMPLER_CONTEXT => out.handle(&sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => out.flag(sampler.state.normalized),
        CL_SAMPLER_ADDRESSING_MODE => out.value(sampler.state.addressing),
        CL_SAMPLER_FILTER_MODE => out.value(sampler.state.filter),
        CL_SAMPLER_PROPERTIES => out.slice(&sampler.properties),
        _ => out.unknown(name),
    }
}

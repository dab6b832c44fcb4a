//! Program objects.

use std::ffi::c_char;
use std::sync::Arc;

use ferrule_format::ModuleKind;
use ferrule_format::spirv::ConstantKind;
use opencl_sys::*;

use super::ffi::{self, Handle, Out, UserData};
use super::info::Info;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::platform::Device;
use crate::runtime::program::{self, Origin, Program};

type Notify = Option<extern "C" fn(Handle<Program>, UserData)>;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: *const *const c_char,
    lengths: *const usize,
    code: Out<cl_int>,
) -> Handle<Program> {
    // SAFETY: the caller passes `count` strings, and as many lengths or none. A string with no length ends in a NUL.
    context.make(code, |context| unsafe {
        let lengths = ffi::list(lengths, count as usize, "the lengths").unwrap_or_default();
        let mut source = Vec::new();
        for (index, &string) in ffi::required(strings, count as usize, "the strings")?.iter().enumerate() {
            let mut text = match lengths.get(index) {
                None | Some(0) => {
                    ffi::text(string).ok_or_else(|| error!(CL_INVALID_VALUE, "string {index} is null"))?
                }
                Some(&length) => ffi::list(string.cast(), length, "a string")?,
            };
            // Lengths often count the final NUL.
            while let [rest @ .., 0] = text {
                text = rest;
            }
            source.extend(text);
        }
        Ok(Handle::give(Program::from_source(context, source)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithIL(
    context: Handle<Context>,
    il: *const u8,
    length: usize,
    code: Out<cl_int>,
) -> Handle<Program> {
    // SAFETY: the caller passes `length` bytes.
    let il = unsafe { ffi::required(il, length, "the IL") };
    context.make(code, |context| Program::from_il(context, il?).map(Handle::give))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithILKHR(
    context: Handle<Context>,
    il: *const u8,
    length: usize,
    code: Out<cl_int>,
) -> Handle<Program> {
    // SAFETY: the contract is the same.
    unsafe { clCreateProgramWithIL(context, il, length, code) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: *const Handle<Device>,
    lengths: *const usize,
    binaries: *const *const u8,
    statuses: *mut cl_int,
    code: Out<cl_int>,
) -> Handle<Program> {
    let count = count as usize;
    // SAFETY: each of the caller's lists has `count` entries, and each binary has its length.
    context.make(code, |context| unsafe {
        let devices = ffi::objects(ffi::required(devices, count, "the devices")?)?;
        devices.iter().try_for_each(|device| context.slot(device).map(drop))?;
        let given = ffi::list(binaries, count, "the binaries")?.iter().zip(ffi::list(lengths, count, "the lengths")?);
        let read = |(device, (&bytes, &length)): (&Arc<Device>, _)| {
            Program::read_binary(device, ffi::required(bytes, length, "a binary")?)
        };
        let read: Vec<_> = devices.iter().zip(given).map(read).collect();
        let status = |binary: &Result<_>| binary.as_ref().map_or_else(|error| error.code, |_| CL_SUCCESS);
        ffi::write_list(statuses, count, read.iter().map(status));
        Ok(Handle::give(Program::new(context, devices, Origin::Binaries(read.into_iter().collect::<Result<_>>()?))))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: *const Handle<Device>,
    names: *const c_char,
    code: Out<cl_int>,
) -> Handle<Program> {
    // SAFETY: the caller passes `count` devices and a string.
    let (devices, names) = unsafe { (ffi::required(devices, count as usize, "the devices"), ffi::text(names)) };
    context.make(code, |context| {
        let devices = ffi::objects(devices?)?;
        devices.iter().try_for_each(|device| context.slot(device).map(drop))?;
        let names = String::from_utf8_lossy(names.unwrap_or_default());
        Program::from_built_in_kernels(context, devices, &names).map(Handle::give)
    })
}

counted!(Program, clRetainProgram, clReleaseProgram);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: *const u8,
) -> cl_int {
    // SAFETY: the caller passes `size` bytes.
    let value = unsafe { ffi::required(value, size, "the value") };
    program.call(|program| program.specialize(id, value))
}

/// `cl_specialization_constant_ferrule` of `include/ferrule.h`.
#[repr(C)]
pub struct SpecializationConstant {
    id: cl_uint,
    kind: cl_uint,
    size: usize,
    default: cl_ulong,
    name: *const c_char,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetProgramSpecializationConstantsFERRULE(
    program: Handle<Program>,
    room: cl_uint,
    list: *mut SpecializationConstant,
    count: Out<cl_uint>,
) -> cl_int {
    program.call(|program| {
        let il = program.il()?;
        ensure!(list.is_null() || room != 0, CL_INVALID_VALUE, "the list has no entries");
        let constants = il.outline.constants.iter().zip(&il.constant_names).map(|(constant, name)| {
            let kind = match constant.kind {
                ConstantKind::Bool => 0,
                ConstantKind::Int => 1,
                ConstantKind::Float => 2,
            };
            let (id, size, default) = (constant.id, constant.size as usize, constant.default);
            SpecializationConstant { id, kind, size, default, name: name.as_ptr() }
        });
        count.set(constants.len() as cl_uint);
        // SAFETY: the caller's list has this room.
        unsafe { ffi::write_list(list, room as usize, constants) };
        Ok(())
    })
}

/// The parameters that building, compiling and linking share.
struct Job<'a> {
    devices: Vec<Arc<Device>>,
    options: &'a [u8],
    notify: Option<program::Notify>,
}

impl Job<'_> {
    /// # Safety
    ///
    /// `devices` must be null or point to `count` handles, and `options` must be null or end in a NUL.
    unsafe fn new(
        count: cl_uint,
        devices: *const Handle<Device>,
        options: *const c_char,
        notify: Notify,
        user_data: UserData,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        let (devices, options) = unsafe { (ffi::list(devices, count as usize, "the devices")?, ffi::text(options)) };
        user_data.check(notify.is_some())?;
        let notify =
            notify.map(|notify| -> program::Notify { Box::new(move |program| notify(Handle::of(program), user_data)) });
        Ok(Self { devices: ffi::objects(devices)?, options: options.unwrap_or_default(), notify })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clBuildProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: *const Handle<Device>,
    options: *const c_char,
    notify: Notify,
    user_data: UserData,
) -> cl_int {
    program.call(|program| {
        // SAFETY: the caller passes `count` devices and a string.
        let job = unsafe { Job::new(count, devices, options, notify, user_data) }?;
        program.build(&job.devices, job.options, job.notify)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCompileProgram(
    program: Handle<Program>,
    count: cl_uint,
    devices: *const Handle<Device>,
    options: *const c_char,
    header_count: cl_uint,
    headers: *const Handle<Program>,
    header_names: *const *const c_char,
    notify: Notify,
    user_data: UserData,
) -> cl_int {
    // SAFETY: the caller passes lists of these lengths, and strings.
    program.call(|program| unsafe {
        let job = Job::new(count, devices, options, notify, user_data)?;
        let names = ffi::list(header_names, header_count as usize, "the headers' names")?.iter();
        let names =
            names.map(|&name| ffi::text(name).ok_or_else(|| error!(CL_INVALID_VALUE, "a header's name is null")));
        let headers = ffi::objects(ffi::list(headers, header_count as usize, "the headers")?)?;
        let headers: Result<Vec<_>> = names.zip(headers).map(|(name, header)| Ok((name?, header))).collect();
        program.compile(&job.devices, job.options, &headers?, job.notify)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: *const Handle<Device>,
    options: *const c_char,
    part_count: cl_uint,
    parts: *const Handle<Program>,
    notify: Notify,
    user_data: UserData,
    code: Out<cl_int>,
) -> Handle<Program> {
    // A link that fails still returns its program, for the sake of the log.
    let mut linked = Handle::default();
    code.set(context.call(|context| {
        // SAFETY: the caller passes lists of these lengths, and a string.
        let (job, parts) = unsafe {
            (
                Job::new(count, devices, options, notify, user_data)?,
                ffi::required(parts, part_count as usize, "the programs")?,
            )
        };
        let give = |program: &Arc<Program>| linked = Handle::give(program.clone());
        Program::link(context, &job.devices, job.options, &ffi::objects(parts)?, job.notify, give)
    }));
    linked
}

query!(clGetProgramInfo, Program, answer);
query!(clGetProgramBuildInfo, Program, answer_for_build, device: Handle<Device>);

fn answer(program: &Program, name: cl_program_info, out: Info) -> Result<()> {
    match name {
        CL_PROGRAM_REFERENCE_COUNT => out.references(program),
        CL_PROGRAM_CONTEXT => out.handle(&program.context),
        CL_PROGRAM_NUM_DEVICES => out.count(program.devices.len()),
        CL_PROGRAM_DEVICES => out.handles(&program.devices),
        CL_PROGRAM_SOURCE => out.text(if let Origin::Source(text) = &program.origin { text.as_slice() } else { &[] }),
        CL_PROGRAM_IL => out.slice(if let Origin::Il(il) = &program.origin { il.module.as_slice() } else { &[] }),
        CL_PROGRAM_BINARY_SIZES => {
            let mut sizes = Vec::new();
            program.each_binary(|_, binary| sizes.push(binary.len()));
            out.slice(&sizes)
        }
        CL_PROGRAM_BINARIES => {
            if let Some(pointers) = out.reserve(program.devices.len() * size_of::<*mut u8>())? {
                // SAFETY: there is a pointer for each device, null or to as many bytes as the size query gave.
                program.each_binary(|index, binary| unsafe {
                    ffi::write_list(pointers.cast::<*mut u8>().add(index).read(), binary.len(), binary.iter().copied());
                });
            }
            Ok(())
        }
        CL_PROGRAM_NUM_KERNELS => out.value(program.kernel_names()?.len()),
        CL_PROGRAM_KERNEL_NAMES => out.text(program.kernel_names()?.join(";")),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            program.kernel_names().and_then(|_| out.flag(false))
        }
        _ => out.unknown(name),
    }
}

fn answer_for_build(program: &Program, device: Handle<Device>, name: cl_program_build_info, out: Info) -> Result<()> {
    let device = device.get()?;
    if name == CL_PROGRAM_BUILD_STATUS {
        return out.value(program.status(&device)?);
    }
    let build = program.build_on(&device)?;
    match name {
        CL_PROGRAM_BUILD_OPTIONS => out.text(&build.options),
        CL_PROGRAM_BUILD_LOG => out.text(&build.log),
        CL_PROGRAM_BINARY_TYPE => out.value(match build.kind {
            None => CL_PROGRAM_BINARY_TYPE_NONE,
            Some(ModuleKind::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            Some(ModuleKind::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            Some(ModuleKind::Executable) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => out.value(build.variables_size()),
        _ => out.unknown(name),
    }
}

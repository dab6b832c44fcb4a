//! Shared virtual memory, and `cl_ext_buffer_device_address`.

use std::ptr::null_mut;

use super::*;
use crate::support::{Producer, code, each_device, make, raw};

const SUM: &str = "kernel void sum(global int *out, global ulong *addresses) {
    *out = *(global int *)addresses[0] + *(global int *)addresses[1];
}";

fn allocate<T>(d: &Rig, count: usize) -> *mut T {
    let pointer = raw!(clSVMAlloc(d.context.raw(), CL_MEM_READ_WRITE, count * size_of::<T>(), 0));
    assert!(!pointer.is_null());
    pointer.cast()
}

/// Gives the host `count` values of shared memory for the time of `access`.
fn mapped<T, R>(d: &Rig, pointer: *mut T, count: usize, access: impl FnOnce(&mut [T]) -> R) -> R {
    let (queue, size) = (d.queue.raw(), count * size_of::<T>());
    enqueue!(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, pointer.cast(), size), &[]).unwrap();
    // SAFETY: the values are allocated, and mapped.
    let result = access(unsafe { std::slice::from_raw_parts_mut(pointer, count) });
    enqueue!(clEnqueueSVMUnmap(queue, pointer.cast()), &[]).unwrap();
    result
}

#[test]
fn a_pointer_to_shared_memory_means_the_same_to_host_and_kernel() {
    each_device(|d| {
        d.forms(&[Producer::Clang22O2], SUM, "", |program| {
            let (values, pointers) = (allocate::<i32>(d, 5000), allocate::<*mut i32>(d, 2));
            let (queue, kernel) = (d.queue.raw(), program.kernel("sum").unwrap());
            enqueue!(clEnqueueSVMMemFill(queue, values.cast(), [30].as_ptr().cast(), 4, 20_000), &[]).unwrap();
            enqueue!(clEnqueueSVMMemcpy(queue, CL_TRUE, values.cast(), [4].as_ptr().cast(), 4), &[]).unwrap();
            mapped(d, pointers, 2, |pointers| pointers.copy_from_slice(&[values, values.wrapping_add(4999)]));
            assert_eq!(raw!(clSetKernelArgSVMPointer(kernel.raw(), 0, values.add(1).cast())), CL_SUCCESS);
            assert_eq!(raw!(clSetKernelArgSVMPointer(kernel.raw(), 1, pointers.cast())), CL_SUCCESS);
            d.queue.launch(&kernel, 1).unwrap();
            assert_eq!(mapped(d, values, 3, |values| values.to_vec()), [4, 34, 30]);
        });
    });
}

#[test]
fn a_buffer_over_shared_memory_is_that_memory() {
    each_device(|d| {
        let (values, kernel) = (allocate::<u32>(d, 2), d.build(APPEND, "").kernel("append").unwrap());
        mapped(d, values, 2, |values| values.copy_from_slice(&[1, 2]));
        let buffer = make!(Buffer: clCreateBuffer(d.context.raw(), CL_MEM_USE_HOST_PTR, 8, values.cast())).unwrap();
        assert_eq!(buffer.info::<u32>(CL_MEM_USES_SVM_POINTER).unwrap(), CL_TRUE);
        kernel.set_args(&[&buffer, &3_u32]).unwrap();
        d.queue.launch(&kernel, 2).unwrap();
        assert_eq!(mapped(d, values, 2, |values| values.to_vec()), [13, 23]);
    });
}

#[test]
fn an_enqueued_free_waits_its_turn() {
    each_device(|d| {
        let (queue, gate, mut pointers, mut copy) = (d.queue.raw(), gate(d), [allocate::<u8>(d, 4).cast()], [0_u8; 4]);
        enqueue!(clEnqueueSVMMemFill(queue, pointers[0], [6_u8].as_ptr().cast(), 1, 4), &[&gate]).unwrap();
        enqueue!(clEnqueueSVMMemcpy(queue, CL_FALSE, copy.as_mut_ptr().cast(), pointers[0], 4), &[]).unwrap();
        let freed = enqueue!(clEnqueueSVMFree(queue, 1, pointers.as_mut_ptr(), None, null_mut()), &[]).unwrap();
        let migrate = || enqueue!(clEnqueueSVMMigrateMem(queue, 1, pointers.as_ptr() as _, &4, 0), &[]).err();
        assert_eq!(migrate(), None);
        gate.set_status(CL_COMPLETE).unwrap();
        freed.wait().unwrap();
        assert_eq!((copy, migrate()), ([6; 4], Some(CL_INVALID_VALUE)));
    });
}

#[test]
fn shared_memory_that_cannot_be_had_is_null() {
    each_device(|d| {
        let fine = CL_MEM_SVM_FINE_GRAIN_BUFFER;
        for (flags, size, align) in
            [(0, 0, 0), (0, usize::MAX, 0), (0, 8, 3), (fine, 8, 0), (CL_MEM_USE_HOST_PTR, 8, 0)]
        {
            assert!(raw!(clSVMAlloc(d.context.raw(), flags, size, align)).is_null(), "{flags:#x} {size} {align}");
        }
    });
}

fn addressable(context: &ferrule_client::Context, values: &[i32]) -> Buffer {
    let (properties, host) = ([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0], values.as_ptr().cast_mut().cast());
    let (context, size) = (context.raw(), size_of_val(values));
    make!(Buffer: clCreateBufferWithProperties(context, properties.as_ptr(), CL_MEM_COPY_HOST_PTR, size, host)).unwrap()
}

#[test]
fn a_buffers_device_address_serves_as_an_argument_and_in_memory() {
    each_device(|d| {
        d.forms(&[Producer::Clang22O2], SUM, "", |program| {
            let (terms, out) = (addressable(&d.context, &Vec::from_iter(0..1000)), addressable(&d.context, &[0, 0]));
            let address = |buffer: &Buffer| buffer.info::<u64>(CL_MEM_DEVICE_ADDRESS_EXT).unwrap();
            let addresses = [address(&terms) + 4 * 5, address(&terms.sub_buffer(0, 2048, 4).unwrap())];
            let (kernel, list) = (program.kernel("sum").unwrap(), d.buffer(&addresses));
            let (handle, second, pointers) = (kernel.raw(), address(&out) + 4, addresses.as_ptr().cast());
            let set = raw!(clSetKernelArgDevicePointerEXT @ clSetKernelArgDevicePointerEXT_t, (handle, 0, second));
            let told = raw!(clSetKernelExecInfo(handle, CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, 16, pointers));
            assert_eq!([set, told], [CL_SUCCESS; 2]);
            kernel.set_arg(1, &list).unwrap();
            d.queue.launch(&kernel, 1).unwrap();
            assert_eq!(d.read::<i32>(&out), [0, 5 + 512]);
            assert_eq!(code(list.info::<u64>(CL_MEM_DEVICE_ADDRESS_EXT)), CL_INVALID_OPERATION);
        });
    });
}

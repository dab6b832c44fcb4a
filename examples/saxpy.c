// y = a * x + y from OpenCL C, on the default device of the first platform.
//
//   cc saxpy.c -lOpenCL                              through the loader
//   cc saxpy.c -L DIR -lferrule -Wl,-rpath,DIR       with no loader, where DIR holds libferrule.so

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1024 };

static const char *source = "kernel void saxpy(global float *y, global const float *x, float a) {\n"
                            "    size_t i = get_global_id(0);\n"
                            "    y[i] += a * x[i];\n"
                            "}\n";

static void check(cl_int code, const char *step) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: error %d (FERRULE_LOG=warn gives the reason)\n", step, code);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL), "name the platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL), "find a device");

    cl_int code;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "create a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
    check(code, "create a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    check(code, "create the program");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "saxpy", &code);
    check(code, "create the kernel");

    float x[COUNT], y[COUNT], a = 3;
    for (int i = 0; i < COUNT; i++) {
        x[i] = i;
        y[i] = 1;
    }
    cl_mem x_buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof x, x, &code);
    check(code, "create x");
    cl_mem y_buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof y, y, &code);
    check(code, "create y");

    size_t global = COUNT;
    check(clSetKernelArg(kernel, 0, sizeof y_buffer, &y_buffer), "pass y");
    check(clSetKernelArg(kernel, 1, sizeof x_buffer, &x_buffer), "pass x");
    check(clSetKernelArg(kernel, 2, sizeof a, &a), "pass a");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL), "launch");
    check(clEnqueueReadBuffer(queue, y_buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL), "read y");

    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += y[i] == 3 * i + 1;
    printf("%s: %d of %d results are right\n", name, right, COUNT);

    clReleaseMemObject(y_buffer);
    clReleaseMemObject(x_buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return right == COUNT ? EXIT_SUCCESS : EXIT_FAILURE;
}

//! Ferrule: an OpenCL driver for NVIDIA GPUs and the CPU.

#version 460
// Stage 3, fp16: half the bytes.
//
// The packed kernel moves 32-bit numbers to make 8-bit pixels. This is the same code with `real`
// defined as a 16-bit float: half the traffic, twice as much in every cache, and on most GPUs two
// multiplies in each instruction.
//
// builds: fp16
#include "include/direct.glsl"

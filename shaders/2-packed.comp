#version 460
// Stage 2, packed: four channels in every load.
//
// The naive kernel issues a load for every four bytes. Filters of 9 or 25 taps do not divide by
// four, but channels do, so a pixel now keeps four channels side by side and the weights are
// reordered to match. Storing a pixel takes four output channels, so one loaded pixel serves four.
//
// builds: fp32
#include "include/direct.glsl"

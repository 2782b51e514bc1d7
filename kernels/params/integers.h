// The integer types of kernels and of their parameters.
//
// This folder has the structs that kernels take by value. Host and device include the same files, so these
// hold only data. A member called `unused` takes the place of padding, so that equal plans have equal bytes.
#pragma once

// `char` has no fixed sign, and OpenCL C takes names such as `int8` for vectors.
typedef signed char s8;
typedef unsigned char u8;
typedef unsigned short u16;
typedef int s32;
typedef unsigned int u32;
typedef long s64;
typedef unsigned long u64;

// A number with what portable/divisor.h needs to divide by it.
typedef struct {
  u32 value, multiplier, shift;
} Divisor;

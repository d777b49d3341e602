// How our own functions are declared.
#pragma once

#define LANECHECK_FUNCTION __host__ __device__ inline __attribute__((always_inline))
#define LANECHECK_DEVICE __device__ inline __attribute__((always_inline))

#define LANECHECK_REINTERPRET(name, To, From)                                                      \
    LANECHECK_FUNCTION To name(From value) { return __builtin_bit_cast(To, value); }

// hipRTC 6 has half built in, but not __hip_bfloat16.
#pragma once

#include "narrow.h"

// These names are macros so that they cannot clash with a later hipRTC's own.
#define __hip_bfloat16 lanecheck::Bf16
#define __hip_bfloat162 lanecheck::Pair<lanecheck::Bf16>
#define __float2bfloat16 lanecheck_float2bfloat16
#define __float2bfloat16_rn lanecheck_float2bfloat16_rn
#define __double2bfloat16 lanecheck_double2bfloat16
#define __int2bfloat16_rn lanecheck_int2bfloat16_rn
#define __short_as_bfloat16 lanecheck_short_as_bfloat16
#define __ushort_as_bfloat16 lanecheck_ushort_as_bfloat16
#define __float2bfloat162_rn lanecheck_float2bfloat162_rn
#define __floats2bfloat162_rn lanecheck_floats2bfloat162_rn
#define __float22bfloat162_rn lanecheck_float22bfloat162_rn

LANECHECK_CONVERSIONS(bfloat16, __hip_bfloat16, __hip_bfloat162)
LANECHECK_ARITHMETIC(__hip_bfloat16, __hip_bfloat162)

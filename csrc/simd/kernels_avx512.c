/* These kernels use the 512-bit vectors of AVX-512. */
#include "kernels.h"

#ifdef __x86_64__
#define LANES 16
#define REGISTERS 32
#define TARGET __attribute__((target("avx512f,avx512dq,avx512vl,fma")))
#include "kernels_body.h"

const Kernels *avx512_kernels(void) {
    return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") ? &kernels : 0;
}
#else
const Kernels *avx512_kernels(void) { return 0; }
#endif

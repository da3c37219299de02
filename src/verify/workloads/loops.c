// SPDX-License-Identifier: GPL-2.0-or-later
// The loops are built from a few macros that each architecture defines, so a loop has the same
// counts on all of them.
#include "verify/workloads/loops.h"

#include <assert.h>
#include <stddef.h>
#include <sys/auxv.h>

// Each macro is one executed instruction, except AGAIN, which decrements the loop counter and
// branches back. BEGIN and AGAIN leave the flags at "not zero" for the conditional branches.
// clang-format off
#if defined(__x86_64__)
#define BEGIN        "xorps %%xmm0, %%xmm0\n test %[iterations], %[iterations]\n"
#define AGAIN        "dec %[iterations]\n jnz 2b\n"
#define IF_NOT_ZERO  "jnz "
#define IF_ZERO      "jz "
#define ALWAYS       "jmp "
#define TRAP         "ud2\n"
#define LOAD(at)     "mov " #at "(%[data]), %[a]\n"
#define STORE(at)    "mov %[b], " #at "(%[data])\n"
#define ADD(to, n)   "add %[" #n "], %[" #to "]\n"
#define SSE(op)      #op " %%xmm0, %%xmm0\n"
#define AVX(op, r)   #op " %%" #r "0, %%" #r "0, %%" #r "0\n"
#define SCALAR       FLOATING(SSE(addsd), SSE(mulsd), SSE(addss), SSE(mulss))
#define VECTOR       FLOATING(SSE(addpd), SSE(mulpd), SSE(addps), SSE(mulps))
#define FUSED        FLOATING(AVX(vfmadd231sd, xmm), AVX(vfmadd231pd, xmm), \
                              AVX(vfmadd231ss, xmm), AVX(vfmadd231ps, xmm))
#define WIDE(r)      FLOATING(AVX(vaddpd, r), AVX(vmulpd, r), AVX(vaddps, r), AVX(vmulps, r))
#define CLOBBERED    "cc", "xmm0"

#elif defined(__aarch64__)
#define BEGIN        "movi v0.2d, #0\n cmp %[iterations], #0\n"
#define AGAIN        "subs %[iterations], %[iterations], #1\n b.ne 2b\n"
#define IF_NOT_ZERO  "b.ne "
#define IF_ZERO      "b.eq "
#define ALWAYS       "b "
#define TRAP         "brk #0\n"
#define LOAD(at)     "ldr %[a], [%[data], #" #at "]\n"
#define STORE(at)    "str %[b], [%[data], #" #at "]\n"
#define ADD(to, n)   "add %[" #to "], %[" #to "], %[" #n "]\n"
#define OP(op, r)    #op " " r ", " r ", " r "\n"
#define PAIRS(d, s)  FLOATING(OP(fadd, d), OP(fmul, d), OP(fadd, s), OP(fmul, s))
#define SCALAR       PAIRS("d0", "s0")
#define VECTOR       PAIRS("v0.2d", "v0.4s")
#define FUSED        FLOATING("fmadd d0, d0, d0, d0\n", OP(fmla, "v0.2d"), \
                              "fmadd s0, s0, s0, s0\n", OP(fmla, "v0.4s"))
#define CLOBBERED    "cc", "v0"

#elif defined(__powerpc64__) && defined(__VSX__)
#define BEGIN        "xxlxor 0, 0, 0\n cmpdi %[iterations], 0\n"
#define AGAIN        "addic. %[iterations], %[iterations], -1\n bne 2b\n"
#define IF_NOT_ZERO  "bne "
#define IF_ZERO      "beq "
#define ALWAYS       "b "
#define TRAP         "trap\n"
#define LOAD(at)     "ld %[a], " #at "(%[data])\n"
#define STORE(at)    "std %[b], " #at "(%[data])\n"
#define ADD(to, n)   "add %[" #to "], %[" #to "], %[" #n "]\n"
#define OP(op)       #op " 0, 0, 0\n"
#define SCALAR       FLOATING(OP(fadd), OP(fmul), OP(fadds), OP(fmuls))
#define VECTOR       FLOATING(OP(xvadddp), OP(xvmuldp), OP(xvaddsp), OP(xvmulsp))
#define FUSED        FLOATING("fmadd 0, 0, 0, 0\n", OP(xvmaddadp), \
                              "fmadds 0, 0, 0, 0\n", OP(xvmaddasp))
#define CLOBBERED    "cr0", "xer", "vs0"
#define ADDRESS      "b" // any register but r0, which as a base means zero
#endif

#ifndef ADDRESS
#define ADDRESS "r"
#endif

// A branch skips two instructions or more: POWER turns one over a single one into a selection.
#define SKIP(branch) branch "3f\n" TRAP TRAP ".p2align 4\n 3:\n"
#define TAKEN        SKIP(IF_NOT_ZERO)
#define JUMP         SKIP(ALWAYS)
#define NOT_TAKEN    IF_ZERO "4f\n"

// No two quantities are equal, so an event that counts the wrong one shows. Accesses are a cache
// line apart, so that none merge, and stores go to lines that are loaded, so that none miss.
#define MIXED \
    LOAD(0)   STORE(32)  NOT_TAKEN LOAD(128) STORE(160) TAKEN \
    LOAD(256) STORE(288) NOT_TAKEN LOAD(384) STORE(416) JUMP  \
    LOAD(512) STORE(544) NOT_TAKEN LOAD(640) STORE(672) TAKEN \
    LOAD(768)            NOT_TAKEN LOAD(896)            JUMP
#define CHAIN ".rept 16\n" ADD(a, b) ADD(b, a) ".endr\n"
// Five instructions of double precision and two of single. All operands are zero.
#define FLOATING(thrice, twice, single1, single2) thrice twice single1 thrice twice single2 thrice

#define REPEAT(before, body, after)                                                                \
    __asm__ volatile(before BEGIN ".p2align 4\n 2:\n" body AGAIN "4:\n" after                      \
                     : [iterations] "+&r"(iterations), [a] "+&r"(a), [b] "+&r"(b)                            \
                     : [data] ADDRESS(data)                                                        \
                     : "memory", CLOBBERED)
// clang-format on

// One iteration of a loop that adds and multiplies, with that many doubles in a register.
static struct work floating(uint64_t doubles)
{
    bool vector = doubles > 1;

    return (struct work){{[WORK_INSTRUCTIONS] = 9,
                          [WORK_TAKEN] = 1,
                          [WORK_DOUBLE_FLOPS] = 5 * doubles,
                          [WORK_SINGLE_FLOPS] = vector ? 4 * doubles : 2,
                          [WORK_ADDITIONS] = 4,
                          [WORK_MULTIPLICATIONS] = 3,
                          [WORK_DOUBLE_VECTORS] = vector ? 5 : 0,
                          [WORK_SINGLE_VECTORS] = vector ? 2 : 0}};
}

static uint64_t doubles_in_register(enum loop loop)
{
    uint64_t doubles = UINT64_C(1) << (loop == LOOP_512   ? 3
                                       : loop == LOOP_256 ? 2
                                                          : loop == LOOP_128);

#ifdef __aarch64__
    if (loop == LOOP_SVE)
        __asm__(".arch_extension sve\n cntd %0" : "=r"(doubles));
#endif
    return doubles;
}

static struct work one_iteration(enum loop loop)
{
    if (loop == LOOP_MIXED)
        return (struct work){{[WORK_INSTRUCTIONS] = 24,
                              [WORK_TAKEN] = 3,
                              [WORK_NOT_TAKEN] = 4,
                              [WORK_JUMPS] = 2,
                              [WORK_LOADS] = 8,
                              [WORK_STORES] = 6}};
    if (loop == LOOP_CHAIN)
        return (struct work){{[WORK_INSTRUCTIONS] = 34, [WORK_TAKEN] = 1, [WORK_CYCLES] = 32}};
    if (loop == LOOP_FUSED)
        return (struct work){{[WORK_INSTRUCTIONS] = 9,
                              [WORK_TAKEN] = 1,
                              [WORK_DOUBLE_FLOPS] = 14,
                              [WORK_SINGLE_FLOPS] = 10,
                              [WORK_FUSED] = 7,
                              [WORK_DOUBLE_VECTORS] = 2,
                              [WORK_SINGLE_VECTORS] = 1}};
    return floating(doubles_in_register(loop));
}

bool loop_available(enum loop loop)
{
#if defined(__x86_64__)
    return loop <= LOOP_128 || (loop == LOOP_FUSED && __builtin_cpu_supports("fma")) ||
           (loop == LOOP_256 && __builtin_cpu_supports("avx")) ||
           (loop == LOOP_512 && __builtin_cpu_supports("avx512f"));
#elif defined(__aarch64__)
    return loop <= LOOP_FUSED || (loop == LOOP_SVE && (getauxval(AT_HWCAP) & HWCAP_SVE));
#elif defined(BEGIN)
    return loop <= LOOP_FUSED;
#else
    (void)loop;
    return false;
#endif
}

static void repeat(enum loop loop, uint64_t iterations)
{
#ifdef BEGIN
    static _Alignas(128) char data[1024];
    uint64_t a = 1, b = 1;

    if (loop == LOOP_MIXED)
        REPEAT("", MIXED, "");
    else if (loop == LOOP_CHAIN)
        REPEAT("", CHAIN, "");
    else if (loop == LOOP_SCALAR)
        REPEAT("", SCALAR, "");
    else if (loop == LOOP_128)
        REPEAT("", VECTOR, "");
    else if (loop == LOOP_FUSED)
        REPEAT("", FUSED, "");
#if defined(__x86_64__)
    else if (loop == LOOP_256)
        REPEAT("vzeroupper\n", WIDE(ymm), "vzeroupper");
    else if (loop == LOOP_512)
        REPEAT("vzeroupper\n", WIDE(zmm), "vzeroupper");
#elif defined(__aarch64__)
    else if (loop == LOOP_SVE)
        REPEAT(".arch_extension sve\n", PAIRS("z0.d", "z0.s"), "");
#endif
#else
    (void)loop;
    (void)iterations;
#endif
}

struct work loop_run(enum loop loop, uint64_t iterations)
{
    struct work work = one_iteration(loop);

    assert(iterations > 0 && loop_available(loop));
    repeat(loop, iterations);
    for (size_t i = 0; i < QUANTITY_COUNT; i++)
        work.of[i] *= iterations;
    return work;
}

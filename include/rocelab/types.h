/* SPDX-License-Identifier: MIT */
/* Integer types and constants common to the data plane and the agent. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CACHE_ALIGNED __attribute__((aligned(64)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define BIT(n) (1U << (n))

#define PRIORITIES 8
#define DSCP_VALUES 64

/* Fabric time is in picoseconds: one byte at 800 Gb/s takes ten of them. */
#define PS_PER_NS 1000ULL
#define PS_PER_US 1000000ULL
#define PS_PER_MS 1000000000ULL
#define PS_PER_S 1000000000000ULL
/* Later than any event, yet small enough that adding a delay to it cannot wrap. */
#define NEVER_PS (1ULL << 63)

ALWAYS_INLINE u64 min_u64(u64 a, u64 b)
{
	return a < b ? a : b;
}

ALWAYS_INLINE u64 max_u64(u64 a, u64 b)
{
	return a > b ? a : b;
}

/* The SplitMix64 finaliser (Steele, Lea and Flood): every input bit reaches every output bit. */
ALWAYS_INLINE u64 mix64(u64 x)
{
	x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
	return x ^ (x >> 31);
}

/* The next number of the seeded stream whose whole state is *state. */
ALWAYS_INLINE u64 random_next(u64 *state)
{
	*state += 0x9e3779b97f4a7c15ULL;
	return mix64(*state);
}

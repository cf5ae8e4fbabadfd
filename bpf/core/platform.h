/* SPDX-License-Identifier: MIT */
/*
 * How the data plane's two builds reach a table and declare a function.
 *
 * A ROUTINE is a global BPF function, which the verifier checks once. It takes at most five
 * scalars and returns one. Linux 6.1 allows eight call levels and 512 bytes of stack for a whole
 * chain, so a routine returns what is to be done next instead of calling deeper. A STAGE is a
 * routine that returns a verdict; see core/stage.h.
 */
#pragma once

#include <rocelab/tables.h>

/* The sanitizers take several times as long to compile a tick that is inlined whole. */
#ifdef CHECK_INDEXES
#define INLINE static inline
#else
#define INLINE ALWAYS_INLINE
#endif
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#ifdef __bpf__

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

/* Weak, or clang 19 leaves out an argument that the routine ignores, which the verifier refuses. */
#define ROUTINE __attribute__((noinline, weak))
#define RARE_ROUTINE ROUTINE
#define STAGE ROUTINE u64
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("clang loop unroll(disable)")
/* Hides what the compiler knows of a value, so that a check meant for the verifier stays. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#define PREFETCH(address) ((void)0)
/* A loop's bound that is never reached, and is there for the verifier alone. */
#define VERIFIER_BOUND(condition) (condition)

/*
 * What a lab can never come to need. The agent sets these before it loads the programs, and the
 * verifier, whose time is most of a small lab's start, then passes over the code behind them.
 */
const volatile bool lacks_outside, lacks_annexes, lacks_tunnels, lacks_samples;
#define MAY_NEED(part) (!lacks_##part)

/* BPF has no conditional move, so a choice that no branch predictor could learn uses a mask. */
INLINE u64 is_below(u64 a, u64 b)
{
	u64 borrows = (s64)((~a & b) | (~(a ^ b) & (a - b))) >> 63;

	OPAQUE(borrows);
	return borrows;
}

#define choose(below, then, otherwise) ((otherwise) ^ (((otherwise) ^ (then)) & (below)))

struct dp_clock clock_state;
#define CLOCK (&clock_state)

/*
 * A bad index would be a bug of ours. It is recorded, which ends the run, and the running function
 * returns 0 on the spot. That spares the logic a null check at every access.
 */
#define DEFINE_TABLE(name, accessor, entry_type)                                                   \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(map_flags, BPF_F_MMAPABLE);                                                 \
		__uint(max_entries, 1); /* the agent sizes it */                                   \
		__type(key, u32);                                                                  \
		__type(value, entry_type);                                                         \
	} name SEC(".maps");                                                                       \
                                                                                                   \
	INLINE entry_type *accessor(u32 index)                                                     \
	{                                                                                          \
		entry_type *entry = bpf_map_lookup_elem(&name, &index);                            \
                                                                                                   \
		__asm__ volatile("if %0 != 0 goto +6; r1 = clock_state ll; r0 = %2;"               \
				 "*(u32 *)(r1 + %1) = r0; r0 = 0; exit"                            \
				 : "+r"(entry)                                                     \
				 : "i"(__builtin_offsetof(struct dp_clock, fault)),                \
				   "i"(FAULT_INDEX));                                              \
		return entry;                                                                      \
	}

#else

#include <stdio.h>
#include <stdlib.h>

#define ROUTINE INLINE
#define RARE_ROUTINE static __attribute__((noinline, unused))
#define STAGE INLINE u64
#define UNROLL
#define NO_UNROLL
#define OPAQUE(variable) ((void)0)
#define PREFETCH(address) __builtin_prefetch(address)
#define VERIFIER_BOUND(condition) ((void)(condition), true)
#define MAY_NEED(part) true
#define is_below(a, b) ((a) < (b))
#define choose(below, then, otherwise) ((below) ? (then) : (otherwise))

/* One process runs one offline data plane at a time. */
static struct dp_tables bound_tables;
#define CLOCK (bound_tables.clock)

static __attribute__((cold, noreturn, unused)) void table_overrun(const char *name, u32 index)
{
	fprintf(stderr, "rocelab: internal error: the table %s has no entry %u\n", name, index);
	abort();
}

/*
 * Checking every index would add a tenth to the instructions of a hop. So a release build spares
 * the tables that each hop uses many times. Nothing appends to those: their indexes are the
 * layout's own numbers, or come from an allocator that knows its end.
 */
#ifdef CHECK_INDEXES
#define IS_CHECKED(name) true
#else
#define IS_TABLE(a, b) (offsetof(struct dp_sizes, a) == offsetof(struct dp_sizes, b))
#define IS_CHECKED(name)                                                                           \
	!(IS_TABLE(name, timers) || IS_TABLE(name, ports) || IS_TABLE(name, queues) ||             \
	  IS_TABLE(name, groups) || IS_TABLE(name, pools) || IS_TABLE(name, frames) ||             \
	  IS_TABLE(name, nics) || IS_TABLE(name, qps) || IS_TABLE(name, responders))
#endif

#define DEFINE_TABLE(name, accessor, entry_type)                                                   \
	INLINE entry_type *accessor(u32 index)                                                     \
	{                                                                                          \
		if (IS_CHECKED(name) && index >= bound_tables.sizes.name)                          \
			table_overrun(#name, index);                                               \
		return &bound_tables.name[index];                                                  \
	}

#endif

#define RARE_STAGE RARE_ROUTINE u64

FOR_EACH_TABLE(DEFINE_TABLE)

/* `index` modulo `count`, a power of two, in a form that the verifier can follow. */
INLINE u64 bounded(u64 index, u64 count)
{
	OPAQUE(index);
	return index & (count - 1);
}

/* Whether packet number `a` comes before `b`, allowing for wrap-around. */
INLINE bool before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

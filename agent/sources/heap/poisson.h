/* The arithmetic of sampling bytes by a Poisson process. It is all in integers, so that the host's
 * floating-point flags and traps are left alone. Pure functions; signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_HEAP_POISSON_H
#define XAGENT_AGENT_SOURCES_HEAP_POISSON_H

#include <stdint.h>

#define POISSON_MAX_MEAN (UINT64_C(1) << 34)

/* An exponentially distributed number with this mean, from 64 random bits. */
uint64_t poisson_gap(uint64_t mean, uint64_t random);

/* The bytes that a sampled block stands for: its size divided by its chance of being sampled,
 * 1 - exp(-size / mean). With a mean of 0, that is its size. */
uint64_t poisson_weight(uint64_t size, uint64_t mean);

#endif

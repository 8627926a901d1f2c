/* Steps through code without a table by scanning it anew, where a rule cannot hold the result or
 * the caller needs more registers than a rule keeps. Signal-safe. */
#ifndef XAGENT_UNWIND_SCAN_STEP_H
#define XAGENT_UNWIND_SCAN_STEP_H

#include "unwind/step.h"

/* Keeps every register that it can. If it fails, they stay as they were. */
enum step_result step_by_scan(struct memory *memory, struct registers *registers);

#endif

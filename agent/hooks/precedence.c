/* Tells a plain agent in the same process to leave the work to this one. */
#include "agent/dormant.h"

const struct xagent_interface *const xagent_hooks_1 = &own_interface;

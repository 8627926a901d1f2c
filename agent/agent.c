#include "agent/agent.h"

struct agent agent;

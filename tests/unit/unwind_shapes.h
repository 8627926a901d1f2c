/* A library that is built in several ways and traced instruction by instruction. */
#ifndef XAGENT_TESTS_UNIT_UNWIND_SHAPES_H
#define XAGENT_TESTS_UNIT_UNWIND_SHAPES_H

void shapes_run(void);

#endif

/* The requests of `xagent start` and `stop`, which arrive as mode bits of the recording
 * (SESSION_MODE_REQUESTS). Signal-safe.
 *
 * A paused thread sees one within 20 ms of its CPU time, a sampling one within 100 ms. The bits
 * count requests up to seven. So a process that has since changed its own state overlooks exactly a
 * multiple of seven requests that ends like the last one it saw. */
#ifndef XAGENT_AGENT_RECORDER_REQUESTS_H
#define XAGENT_AGENT_RECORDER_REQUESTS_H

/* As of the last write, or of the last requests_refresh. */
unsigned requests_latest(void);
void requests_refresh(void);

/* Puts those of the previous piece on the new one, where they would be lost. */
void requests_carry_over(unsigned previous);

#endif

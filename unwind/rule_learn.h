/* Works out the rule for an address that the cache does not have. Signal-safe. */
#ifndef XAGENT_UNWIND_RULE_LEARN_H
#define XAGENT_UNWIND_RULE_LEARN_H

#include "unwind/row.h"
#include "unwind/scan.h"

/* Works out the rule for an address in the module, from its table or else from its code. `reach`
 * becomes the exact addresses for which the same rule is known to hold, which may be none. */
unwind_rule rule_learn(const struct unwind_space *space, const struct unwind_module *module,
                       uintptr_t pc, bool exact, struct unwind_range *reach);

/* Works it out from the code alone. The kind is RULE_NO_TABLE if that fails. */
unwind_rule rule_scan(const struct unwind_space *space, uintptr_t pc, bool exact, size_t limit);

/* Returns the rule of a return address with its arrival filled in. */
unwind_rule rule_test_arrival(const struct unwind_space *space, const struct unwind_module *module,
                              uintptr_t pc, unwind_rule rule);

/* RULE_ROW if the row says more than a rule can hold. */
unwind_rule rule_from_row(const struct row *row);

#endif

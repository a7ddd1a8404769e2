// Word processors and web pages put in characters that cannot be seen, or that pass for others. A
// message that only quoted the text would then make no sense.
#ifndef RH_YAML_CONFUSABLES_H
#define RH_YAML_CONFUSABLES_H

// Names the first such character on the line that starts at `text`, as in "a no-break space".
// Returns NULL if there is none.
const char *rh_find_confusable(const char *text);

#endif

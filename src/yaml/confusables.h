// Word processors and web pages put in characters that cannot be seen, or that pass for others. A
// message that only quoted the text would then make no sense.
#ifndef RH_YAML_CONFUSABLES_H
#define RH_YAML_CONFUSABLES_H

// What the first of them on the line that starts at `text` is, as in "a no-break space", or NULL.
const char *rh_odd_character(const char *text);

#endif

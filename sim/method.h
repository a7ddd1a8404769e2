// Include runtime/method.h instead.
#include "runtime/method.h"

// The system headers that most tests include. cmake/PrecompiledHeaders.cmake precompiles them.
#include <gmock/gmock.h>

#include "cmake/precompiled/library.h"

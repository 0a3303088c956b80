// Compiles tinyobjloader, which Debian provides only as a shared library that would slow start-up.

#define TINYOBJLOADER_IMPLEMENTATION
#include <tiny_obj_loader.h>

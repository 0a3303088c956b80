#pragma once

#include <string>

namespace tessera {

// Returns the release version, such as "1.2.0".
std::string GetVersion();

// Returns the string that a coordinator and its workers must agree on, such as
// "1.2.0 (renderer revision 3)". It includes the revision so that Tessera 0.1.0, which compares
// only this string, also rejects a different revision.
std::string GetHandshakeVersion();

}  // namespace tessera

// Integrates the tables that kernel/bsdf/albedo_tables.h reads. Each takes some milliseconds, at
// its first use in a process, and is the same on every host.
#pragma once

namespace tessera::accel {

const float* GetReflectionAlbedoTable();
const float* GetDielectricAlbedoTable();

}  // namespace tessera::accel

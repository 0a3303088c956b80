// Material parameters that are constant over a CSG subtree. Those that vary over a surface are the
// outputs of a shader (shader_set.h).
#pragma once

namespace tessera::scene {

// Makes a solid transparent.
struct Dielectric {
  double transmission;  // kt
  double ior;           // the index of refraction
};

// Phong coefficients that replace the shader's kd in the ambient term and its ks in the mirror
// term.
struct Finish {
  double ambient;      // ka
  double reflectance;  // kr
};

}  // namespace tessera::scene

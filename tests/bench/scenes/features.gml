% COUNT spheres on a floor. Each of the macros tested below enables one extension.
#include "std.ins"

#ifdef TEXTURE
{ /v /u /face "flange-print.png" image u v texel satin apply }
#else
orange satin surface apply
#endif
sphere
#ifdef PAINT
white blue marble apply satin carved apply paint
#endif
#ifdef FINISH
0.5 0.1 finish
#endif
#ifdef METAL
polished-gold apply
#endif
#ifdef MATERIAL
{ /v /u /p p white blue marble apply apply 0.0 0.3 } material
#endif
#ifdef FROSTED
white 0.0 0.3 pbr apply 1.0 1.5 glass
#endif
#ifdef EMISSION
orange emission
#endif
#ifdef GLASS
0.9 1.5 glass
#endif
/unit-sphere

3.0 COUNT real sqrt divf /radius
0 COUNT { /i
  unit-sphere radius uscale  i real 0.5 addf sqrt radius mulf 2.0 mulf radius 0.0 translate  i real 137.508 mulf rotatey
} gather apply
0.7 grey apply matte surface apply plane union
#ifdef MOTION
time 100.0 mulf rotatey
#endif
/scene

0.3 grey apply
[ 0.5 -1.0 0.6 point 0.7 grey apply light
#ifdef LIGHTS
  0 COUNT { /i
    i random apply 12.0 mulf 6.0 subf 2.0 i COUNT addi random apply 12.0 mulf 6.0 subf point /position
    1.0 COUNT real divf grey apply /color
    i 2 modi 0 eqi { position color pointlight } { position black color 40.0 2.0 spotlight } if
  } for apply
#endif
#ifdef LENS
  0.2 12.0 lens
#endif
#ifdef ORTHOGRAPHIC
  8.0 orthographic
#endif
#ifdef BACKGROUND
  white blue sky apply background
#endif
  0.0 5.0 -11.0 point black green camera ]
scene 4 65.0 1920 1080 "features.ppm" render

% Every primitive, light and CSG operator, flush and coincident faces, and surfaces that are
% constant, compiled and interpreted. The bright cone lowers the throughput cutoff.
{ /c { /v /u /face c 0.7 0.4 12.5 } } /shiny
{ /v /u /face u 8.0 mulf floor v 8.0 mulf floor addi 2 modi 0 eqi
  { u 720.0 mulf sin 0.4 mulf 0.5 addf v frac face real 0.2 mulf point } { 0.9 0.9 0.9 point } if
  0.8 0.3 6.0 } /checker
{ /v /u /face v 0.5 lessf { 1 } { } if u v 0.5 point 1.0 0.1 3.0 } /interpreted
{ /v /u /face u acos 90.0 divf v asin 90.0 divf u v atan2 cos 2.5 powf point
  v 1.0 addf logf u negf expf 0.3 mulf u sqrt 20.0 mulf } /transcendental
0.9 0.2 0.1 point shiny apply /red

checker plane
checker cone 0.6 1.2 0.6 scale 0.0 0.0 0.8 translate union
40.0 30.0 10.0 point shiny apply cone 0.15 uscale 0.0 0.0 -1.5 translate union
checker cube red sphere 0.4 uscale 0.5 1.0 0.2 translate difference
  red cube 0.3 0.3 1.0 scale 0.1 0.1 0.0 translate difference
  interpreted cube 0.3 1.2 0.3 scale 0.7 0.0 0.0 translate union -1.8 0.0 -0.8 translate union
interpreted cylinder checker sphere 1.1 0.6 1.1 scale 0.0 0.5 0.0 translate intersect
  0.5 uscale 1.0 0.0 -0.9 translate union
transcendental sphere 0.6 uscale red plane 40.0 rotatez intersect 1.7 0.6 0.7 translate union
red cube red cube 0.5 uscale 1.0 0.0 0.0 translate union 0.5 uscale 0.9 1.4 glass
  -0.4 0.01 -0.9 translate union
-30.0 rotatex 0.0 -0.2 3.0 translate /scene

0.2 0.2 0.2 point
[ 0.5 -1.0 0.6 point 0.4 0.4 0.4 point light
  -2.0 3.0 1.0 point 0.5 0.4 0.3 point pointlight
  2.0 3.0 2.0 point 0.0 0.0 3.0 point 0.3 0.4 0.6 point 25.0 3.5 spotlight ]
scene 8 60.0 640 360 "primitives_and_lights.ppm" render

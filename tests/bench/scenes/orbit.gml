% Five spheres on a checkerboard. orbit.pov is the POV-Ray equivalent.
#include "common.ins"
{ /v /u /face u floor v floor addi 2 modi 0 eqi { 0.9 0.9 0.9 point } { 0.2 0.2 0.3 point } if 0.8 0.0 1.0 } plane
0.9 0.9 0.9 point 0.2 0.7 30.0 finish apply sphere 0.0 1.0 0.0 translate union
{ /i 0.9 i real 0.2 mulf 0.2 point 0.8 0.2 10.0 finish apply sphere 0.5 uscale
  2.2 0.5 0.0 translate i real 90.0 mulf 20.0 addf rotatey } 0 4 gather apply union
-25.0 rotatex 0.0 -0.6 5.0 translate /scene
0.3 0.3 0.3 point [ 0.5 -1.0 0.6 point 0.7 0.7 0.7 point light ]
scene 3 60.0 1920 1080 "orbit.ppm" render

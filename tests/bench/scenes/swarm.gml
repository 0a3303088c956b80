% COUNT spheres, each with a distinct color, radius and position.
#include "common.ins"
#ifndef COUNT
#define COUNT 1000000
#endif
{ 1 addi 6364136223846793005 muli /a  a a muli a addi /b  b 4294967296 divi b 4294967296 muli addi /c
  c c muli a addi real 18446744073709551616.0 divf 0.5 addf } /random
{ 4 muli /i
  i random apply /x  i 1 addi random apply /y  i 2 addi random apply /z
  { /v /u /face x y z point 0.9 0.0 1.0 } sphere
  i 3 addi random apply 0.5 addf 25.0 COUNT real sqrt divf mulf uscale
  x 0.5 subf 100.0 mulf  y y mulf 3.0 mulf  z 100.0 mulf translate
} 0 COUNT gather apply
0.6 0.6 0.6 point 1.0 0.0 1.0 finish apply plane union
0.0 -14.0 0.0 translate -35.0 rotatex /scene
0.35 0.35 0.35 point [ 0.5 -1.0 0.4 point 0.7 0.7 0.7 point light ]
scene 1 60.0 1920 1080 "swarm.ppm" render

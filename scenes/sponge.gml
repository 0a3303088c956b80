% A Menger sponge built by CSG difference, sliced diagonally to show its star-shaped cross-section.
% -D LEVELS=N sets the recursion depth.
#include "std.ins"
#ifndef LEVELS
#define LEVELS 4
#endif

% The holes of a sponge that spans [-1, 1]: three bars, plus the holes of twenty smaller sponges.
{ } cube -0.5 -0.5 -0.5 translate 2.002 2.0 3.0 divf 2.0 3.0 divf scale /bar
bar bar 90.0 rotatey union bar 90.0 rotatez union /bars
{ /self /level
  level 1 eqi { bars }
  { level 1 subi self self apply 1.0 3.0 divf uscale /child-holes
    { /z /y /x child-holes x 1.5 divf y 1.5 divf z 1.5 divf translate } /move-child
    bars
    [ 1.0 1.0 1.0 move-child apply  1.0 -1.0 1.0 move-child apply  1.0 0.0 1.0 move-child apply  1.0 1.0 0.0 move-child apply  1.0 -1.0 0.0 move-child apply ]
    union-all apply 4 ring apply union }
  if
} /holes

{ } cube -0.5 -0.5 -0.5 translate 2.0 uscale  LEVELS holes holes apply difference
{ /p  p getx absf apply p gety absf apply maxf apply p getz absf apply maxf apply /max-coordinate
  0.9 0.12 0.02 point 0.92 0.86 0.74 point  0.55 1.0 max-coordinate smoothstep apply mixp apply matte apply } paint
0.02 0.3 0.42 point satin surface apply plane -54.7356103172453 rotatex -45.0 rotatey intersect
0.0 1.0 0.0 translate

0.62 0.6 0.6 point /haze
{ /v /u /face 0.5 0.47 0.45 point haze 1.1 scalep apply 3.0 14.0 u 0.0 v point norm apply smoothstep apply mixp apply matte apply } plane
union /scene

0.3 0.31 0.36 point
[ 0.35 -0.85 0.75 point 0.85 0.77 0.64 point light
  5.0 3.0 -1.0 point 0.3 0.34 0.42 point pointlight
  haze plain apply background
  3.6 3.9 -5.9 point  0.0 0.85 0.0 point  green camera ]
scene 2 43.0 1280 720 "sponge.png" render

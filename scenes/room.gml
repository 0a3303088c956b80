% Two framed prints on a wall. The left print is procedural: its surface function is a ray tracer, so
% it is sharp at any magnification. -D CLOSE moves the camera close to it, and -D DAYLIGHT path
% traces the room under the light of a window.
#include "std.ins"
#include "whitted.ins"

% width height depth x y z  box  solid: a box whose minimum corner is (x, y, z)
{ /z /y /x /depth /height /width { } cube width height depth scale x y z translate } /box
{ carved apply paint } /paint-pattern

% surface width height molding  make-framed-print  solid: centered on the origin, against the wall at z = 0
{ /molding /height /width /print-shader
  { /depth /margin
    width margin addf margin addf  height margin addf margin addf  depth
    width -0.5 mulf margin subf  height -0.5 mulf margin subf  depth negf box apply } /board
  0.17 0.1 board apply  0.14 0.3 board apply 0.0 0.0 -0.075 translate difference
  0.09 0.2 board apply difference molding paint
  0.09 0.04 board apply 0.85 0.83 0.76 point plain apply matte paint-pattern apply union
  print-shader cube -0.5 -0.5 -1.0 translate width height 0.045 scale 0.8 0.0 finish union
} /make-framed-print

{ /v /u /face u 2.0 mulf 1.0 subf  v 2.0 mulf 1.0 subf 0.64 mulf whitted apply 0.4 0.0 1.0 } /traced-shader
"flange-print.png" image /print-texture
{ /v /u /face print-texture u v texel 0.4 0.0 1.0 } /texture-shader

traced-shader 2.3 1.472 0.75 0.5 0.16 point plain apply { 0.75 0.3 25.0 } carved apply make-framed-print apply -1.05 1.95 0.0 translate
texture-shader 1.44 0.81 0.03 0.02 0.015 point plain apply satin carved apply make-framed-print apply 1.55 1.95 0.0 translate union

% The walls, with a faint stripe, and the baseboard.
{ /p 0.10 0.2 0.19 point  p getx p getz addf 1800.0 mulf sin 0.0 lessf { 1.0 } { 1.12 } if scalep apply } /wallpaper
12.0 4.5 1.0 -6.0 0.0 0.0 box apply  1.0 4.5 9.0 -4.6 0.0 -9.0 box apply union wallpaper matte paint-pattern apply union
12.0 0.22 0.04 -6.0 0.0 -0.04 box apply  0.04 0.22 9.0 -3.6 0.0 -9.0 box apply union
0.8 0.78 0.72 point plain apply satin paint-pattern apply union

% Each floorboard samples the wood pattern at a different random offset.
0.5 0.27 0.11 point 0.22 0.09 0.03 point wood apply /oak
{ /p
  p getz 3.5 mulf /across  across floor /row
  p getx 0.45 mulf row random apply addf /along
  row 31 muli along floor addi random apply /offset
  across wrap apply 0.025 lessf  along wrap apply 0.004 lessf or apply
  { 0.04 0.02 0.01 point }
  { across wrap apply 0.7 mulf offset addf  p getx offset 40.0 mulf addf  0.4 offset addf point oak apply 0.75 offset 0.5 mulf addf scalep apply } if
} /floorboards
{ } plane floorboards { 0.9 0.16 60.0 } paint-pattern apply union

% A marble bench, with a glass sphere on it.
2.2 0.1 0.6 -1.1 0.42 -0.3 box apply
0.14 0.42 0.5 -0.9 0.0 -0.25 box apply union  0.14 0.42 0.5 0.76 0.0 -0.25 box apply union
0.85 0.84 0.8 point 0.3 0.3 0.34 point marble apply 0.35 enlarge apply satin paint-pattern apply
{ /v /u /face 0.92 0.98 0.96 point 0.0 0.1 300.0 } sphere 0.97 1.5 glass 0.2 uscale 0.6 0.72 0.0 translate union
0.9 0.0 -1.5 translate union /scene

#ifdef DAYLIGHT
% The ceiling, and a wall on the right with a window of six panes.
12.0 0.2 10.0 -6.0 4.5 -9.0 box apply  0.15 4.5 9.0 4.4 0.0 -9.0 box apply
0 6 { /index 1.0 1.1 0.8 4.0 index 3 divi real 1.18 mulf 1.2 addf index 3 modi real 0.88 mulf 5.6 subf box apply } gather apply
difference union 0.85 0.84 0.8 point plain apply matte paint-pattern apply
-1.0 -0.42 0.5 point 5.0 4.0 2.8 point 1.5 sun apply union
3.0 3.0 -7.5 point 0.0 1.8 0.0 point 2.6 11.0 11.6 12.8 point softbox apply union
scene union /scene
#endif

0.22 0.21 0.21 point
[
#ifdef DAYLIGHT
  512 pathtracer
  -1.0 4.3 -2.2 point -1.05 1.8 0.0 point 0.7 0.55 0.38 point 60.0 14.0 spotlight
#else
  -1.0 4.3 -2.2 point -1.05 1.8 0.0 point 1.7 1.5 1.2 point 60.0 9.0 spotlight
  1.6 4.3 -2.2 point 1.55 1.8 0.0 point 1.7 1.5 1.2 point 60.0 18.0 spotlight
  3.5 3.5 -5.0 point 0.5 0.48 0.48 point pointlight
#endif
#ifdef CLOSE
  -0.98 1.98 -1.0 point  -0.98 1.98 0.0 point  green camera
#else
  2.1 1.75 -6.3 point  0.0 1.2 0.0 point  green camera
#endif
] scene 6 60.0 1280 720 "room.png" render

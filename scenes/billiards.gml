% A break shot, for motion blur: render it with --frames 0-47 --shutter 1. Frame 14 is a good still.
#include "std.ins"

0.5 /impact-time
[ 1.0 0.72 0.02 point  0.02 0.08 0.55 point  0.75 0.02 0.02 point  0.16 0.02 0.35 point
  0.95 0.25 0.02 point  0.01 0.3 0.08 point  0.3 0.02 0.03 point  0.01 grey apply ] /colors
0.9 0.87 0.76 point /ivory

% The distance that a ball with unit initial speed has rolled since the impact.
1.0 time impact-time subf 0.0 maxf apply -1.3 mulf expf subf 1.3 divf /unit-distance

% ball start degrees distance  roll  solid: rolls a unit ball from `start`, at that angle from +z
{ /distance /degrees /start
  distance 57.29578 mulf rotatex 0.0 1.0 distance translate degrees rotatey start move apply
} /roll

{ /index  colors index 8 modi get /color
  { /v /u /face black matte apply } sphere
  { /v /u /p
    p getz absf apply 0.9 greaterf apply
    index 7 greateri apply p gety absf apply 0.55 greaterf apply and apply or apply
    { ivory } { color } if 0.0 0.04 } material
  index random apply 120.0 mulf rotatez index 50 addi random apply 90.0 mulf rotatey
} /make-ball

0 5 { /row 0 row 1 addi { /position
    row row 1 addi muli 2 divi position addi /index
    position 2 muli row subi real 1.01 mulf 0.0 row real 1.75 mulf point /start
    position 0 eqi position row eqi or apply row 3 greateri apply or apply /is-outer
    index make-ball apply start
    start getx start getz 2.5 subf absf apply 1.0 addf atan2
    is-outer row 0 greateri apply and apply { 3.0 index 7 addi random apply 26.0 mulf addf } { 0.3 } if
    unit-distance mulf roll apply
  } gather apply } gather apply

{ /v /u /face black matte apply } sphere ivory ceramic apply
0.0 0.0 -2.0 point 0.0 time impact-time subf 0.0 minf apply 40.0 mulf unit-distance 12.0 mulf subf roll apply union

{ /v /u /face black matte apply } plane
{ /v /u /p 0.015 0.2 0.26 point p 14.0 scalep apply noise 0.25 mulf 1.0 addf scalep apply 0.0 0.9 } material union
-1 2 { real 11.0 mulf /z  -3.0 20.0 z point -3.0 0.0 z point 5.0 24.0 22.5 20.0 point softbox apply } gather apply union /scene

0.06 grey apply
[ 256 pathtracer  0.16 17.0 lens
  12.0 6.5 -9.5 point  0.0 0.4 2.0 point  green camera ]
scene 6 52.0 1280 720 "billiards.png" render

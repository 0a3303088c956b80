% Newton's cradle. The animation loops every two seconds: --frames 0-47 --fps 24.
#include "std.ins"

silver { 0.16 0.84 150.0 } surface apply /chrome
% surface radius height  rod  solid: a cylinder that extends up from the origin
{ /height /radius cylinder radius height radius scale } /rod

% A ball on two threads, hanging from the origin.
0.05 grey apply matte surface apply 0.006 2.154 rod apply 0.0 -2.154 0.0 translate /thread
thread 21.8 rotatex 0.0 0.0 0.8 translate /half-suspension
chrome sphere 0.3 uscale 0.0 -2.28 0.0 translate  half-suspension union  half-suspension 180.0 rotatey union /pendulum

time 180.0 mulf sin 38.0 mulf /swing-angle
0 5 { /i
  pendulum
  i 0 eqi { swing-angle 0.0 minf apply } { i 4 eqi { swing-angle 0.0 maxf apply } { 0.0 } if } if rotatez
  i 2 subi real 0.6 mulf 3.0 0.0 translate
} gather apply

chrome 0.045 3.0 rod apply  chrome sphere 0.075 uscale 0.0 3.0 0.0 translate union 1.7 0.0 0.8 translate /post
post  post -3.4 0.0 0.0 translate union  chrome 0.045 3.4 rod apply 90.0 rotatez 1.7 3.0 0.8 translate union
2 ring apply union

{ } cube -0.5 0.0 -0.5 translate 0.2 3.9 2.1 scale 0.3 0.0 0.2 translate
0.42 0.2 0.08 point 0.16 0.06 0.02 point wood apply satin carved apply paint
-0.3 -1.95 -0.2 translate 90.0 rotatez 0.0 0.1 0.0 translate union

0.5 0.52 0.58 point /haze
{ /v /u /face 0.2 0.2 0.22 point haze 1.1 scalep apply 4.0 20.0 u 0.0 v point norm apply smoothstep apply mixp apply matte apply } plane
union /scene

0.36 0.37 0.42 point
[ 0.5 -1.0 0.6 point 0.72 0.68 0.6 point light
  haze 0.1 0.2 0.42 point sky apply background
  2.6 2.6 -8.6 point  0.0 1.45 0.0 point  green camera ]
scene 6 48.0 1280 720 "cradle.png" render

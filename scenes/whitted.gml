% After the image in Turner Whitted's "An improved illumination model for shaded display" (1980):
% a hollow glass sphere and a metal sphere over a red and yellow checkerboard.
#include "std.ins"

{ /v /u /face 1.0 1.0 1.0 point 0.0 0.12 200.0 } sphere /glass-sphere
glass-sphere glass-sphere 0.96 uscale difference 0.93 1.5 glass  0.0 0.0 finish
1.0 uscale -0.15 2.05 0.0 translate

{ /v /u /face 0.85 0.85 0.88 point 0.22 0.7 50.0 } sphere 0.85 uscale 1.45 1.35 1.5 translate union

0.85 0.04 0.02 point 0.95 0.8 0.05 point checker apply 0.72 enlarge apply /checkerboard
{ } cube 9.36 0.01 20.16 scale -2.16 -0.01 -2.88 translate checkerboard matte carved apply paint union /scene

0.3 grey apply
[ 0.15 -1.0 0.45 point 0.85 grey apply light
  0.07 0.22 0.62 point plain apply background
  0.0 2.3 -6.0 point  0.25 1.6 0.0 point  0.0 1.0 0.0 point camera ]
scene 10 55.0 1280 720 "whitted.png" render

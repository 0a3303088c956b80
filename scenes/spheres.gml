% Mirror and matte spheres on a checkerboard, under a sky.
#include "std.ins"

% color finish radius x z  make-sphere  solid: a sphere that rests on the plane y = 0
{ /z /x /radius surface apply sphere radius uscale x radius z translate } /make-sphere

% The checkerboard fades to the haze color with distance.
0.80 0.86 0.92 point /haze
0.85 0.83 0.78 point 0.03 0.04 0.06 point checker apply /checkerboard
{ /v /u /face
  u 0.0 v point /p
  10.0 60.0 p norm apply smoothstep apply /haze-weight
  p checkerboard apply haze 1.15 scalep apply haze-weight mixp apply  0.9  0.22 0.0 haze-weight mixf apply  300.0
} plane

[ silver mirror 1.25 0.0 0.6 make-sphere apply
  gold metal 0.62 -1.95 -0.75 make-sphere apply
  0.75 0.06 0.04 point matte 0.8 2.35 0.1 make-sphere apply
  0.05 0.22 0.65 point glossy 0.42 0.95 -1.55 make-sphere apply
  0.9 0.88 0.82 point matte 0.3 -0.6 -1.9 make-sphere apply
  0.05 0.42 0.25 point satin 0.95 -3.3 2.6 make-sphere apply
  copper metal 1.1 3.6 5.0 make-sphere apply
] union-all apply union /scene

0.26 0.29 0.36 point
[ 0.75 -0.8 0.55 point 1.05 0.95 0.8 point light
  haze 0.08 0.25 0.7 point sky apply background
  0.9 2.0 -7.4 point  0.0 0.95 0.0 point  0.0 1.0 0.0 point camera ]
scene 6 52.0 1280 720 "spheres.png" render

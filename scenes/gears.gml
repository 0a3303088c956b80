% A planetary gear. The animation loops every four seconds: --frames 0-95 --fps 24.
#include "std.ins"

0.055 /pitch   % pitch radius per tooth
% surface radius bottom top  disc  solid: a cylinder from y = bottom to y = top
{ /top /bottom /radius cylinder radius top bottom subf radius scale 0.0 bottom 0.0 translate } /disc

% surface tooth-count bottom top  make-gear  solid
% Each tooth is the intersection of two cylinders. The first tooth is on the +x axis.
{ /top /bottom /tooth-count /shader
  tooth-count real pitch mulf /radius
  shader 0.42 bottom top disc apply /flank
  flank 0.0 0.0 0.325 translate  flank 0.0 0.0 -0.325 translate intersect  radius 0.1 subf 0.0 0.0 translate
  tooth-count ring apply
  shader radius 0.12 subf bottom top disc apply union
  shader radius 0.11 addf bottom top disc apply intersect
} /make-gear

gold { 0.6 0.38 40.0 } surface apply /brass
0.62 0.66 0.72 point { 0.6 0.35 50.0 } surface apply /steel
copper { 0.65 0.3 30.0 } surface apply /bronze

% The ring gear has 48 teeth and is fixed, so the 12-tooth sun gear rotates five times as fast as the carrier.
time 30.0 mulf /carrier-angle
bronze 12 0.0 0.3 make-gear apply  steel 0.2 0.0 0.5 disc apply union  carrier-angle 5.0 mulf 15.0 addf rotatey

brass 18 0.0 0.28 make-gear apply
brass 0.72 0.2 0.5 disc apply brass 0.26 0.0 0.6 disc apply difference difference
brass 0.17 -1.0 1.0 disc apply 0.49 0.0 0.0 translate 6 ring apply difference
steel 0.13 0.0 0.42 disc apply union
carrier-angle -8.0 mulf 3.0 divf rotatey  30.0 pitch mulf 0.0 0.0 translate 3 ring apply carrier-angle rotatey union

steel 3.15 0.0 0.3 disc apply  steel 48 -1.0 1.0 make-gear apply 1.005 uscale difference
steel 0.07 0.1 1.0 disc apply 2.96 0.0 0.0 translate 12 ring apply difference union

0.02 0.035 0.06 point { 0.9 0.5 80.0 } surface apply plane union /scene

0.3 0.3 0.33 point
[ 0.6 -0.8 0.4 point 0.8 0.76 0.68 point light
  3.0 4.0 4.0 point 0.5 0.55 0.65 point pointlight
  0.7 0.66 0.6 point 0.15 0.2 0.3 point sky apply background
  0.0 7.3 -7.6 point  0.0 0.0 -0.45 point  green camera ]
scene 4 50.0 1280 720 "gears.png" render

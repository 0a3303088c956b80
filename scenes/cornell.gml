% A Cornell box, with a glass sphere and a rough golden one. All light comes from the ceiling panel.
#include "std.ins"

0.73 grey apply matte surface apply /plaster
% surface center size  block  solid
{ /size /center size box apply center move apply } /block

plaster 0.0 -0.05 0.0 point 2.9 0.1 2.0 point block apply
plaster 0.0 2.05 0.0 point 2.9 0.1 2.0 point block apply union
plaster 0.0 1.0 1.05 point 2.9 2.2 0.1 point block apply union
0.63 0.06 0.05 point matte surface apply -1.4 1.0 0.0 point 0.1 2.0 2.0 point block apply union
0.12 0.45 0.1 point matte surface apply 1.4 1.0 0.0 point 0.1 2.0 2.0 point block apply union

plaster 0.0 0.6 0.0 point 0.62 1.2 0.62 point block apply -18.0 rotatey -0.5 0.0 0.35 translate union
plaster 0.0 0.25 0.0 point 0.6 0.5 0.6 point block apply 20.0 rotatey 0.6 0.0 0.0 translate union
plaster sphere 0.28 uscale 0.6 0.78 0.0 translate gold 1.0 0.25 pbr apply union
plaster sphere 0.3 uscale -0.3 0.3 -0.5 translate clear-glass apply union

0.0 1.995 0.0 point black 0.65 17.0 13.5 8.5 point softbox apply union /scene

black
[ 512 pathtracer  0.0 1.0 -4.4 point  0.0 1.0 0.0 point  green camera ]
scene 10 43.0 1200 900 "cornell.png" render

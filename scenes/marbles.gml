% Glass marbles and a gold band on paper, under a soft box. Their caustics need many more samples
% than the paper, so it suits --noise.
#include "std.ins"

white matte surface apply /blank  % `material` replaces it

% color x z radius  make-marble  solid
{ /radius /z /x /color
  blank sphere radius uscale x radius 0.001 addf z translate color 0.0 0.0 pbr apply 1.0 1.5 glass
} /make-marble

1.0 0.75 0.35 point -1.5 0.9 0.5 make-marble apply
0.5 0.8 1.0 point -2.3 -0.7 0.36 make-marble apply union
0.6 0.97 0.72 point -0.9 -1.5 0.27 make-marble apply union

blank cylinder 0.75 0.3 0.75 scale
blank cylinder 0.7 0.5 0.7 scale 0.0 -0.1 0.0 translate difference
1.5 0.0 -0.3 translate gold 1.0 0.05 pbr apply union

blank plane 0.55 0.5 0.44 point rubber apply union
-20.0 17.0 12.0 point black 10.0 42.0 39.0 35.0 point softbox apply union /scene

0.2 0.24 0.33 point
[ 1024 pathtracer  0.0 6.5 -9.0 point  0.0 0.1 -0.3 point  green camera ]
scene 8 38.0 1280 720 "marbles.png" render

% A product shot: a perfume bottle and two rings on a plinth, under soft boxes, with depth of field.
#include "std.ins"

white matte surface apply /blank  % `material` replaces it

% The liquid comes first, so that it fills its part of the glass.
blank 0.86 0.92 0.34 point 0.1 rounded-box apply 0.0 0.68 0.0 translate
1.0 0.62 0.22 point 0.0 0.0 pbr apply 1.0 1.36 glass
blank 1.1 1.34 0.56 point 0.09 rounded-box apply 0.0 0.672 0.0 translate clear-glass apply union
blank cylinder 0.15 0.12 0.15 scale 0.0 1.343 0.0 translate polished-gold apply union
blank [ 0.0 0.0  0.24 0.0  0.26 0.02  0.3 0.36  0.297 0.385  0.28 0.4  0.0 0.4 ] lathe apply
0.0 1.463 0.0 translate 0.012 grey apply ceramic apply union
-24.0 rotatey /bottle

blank 0.2 0.035 torus apply /band
band 0.95 0.035 -0.62 translate polished-gold apply
band -20.0 rotatez 0.68 0.104 -0.7 translate chrome apply union /rings

blank cylinder 1.55 0.3 1.55 scale 0.1 -0.3 0.0 translate
{ /v /u /p p 0.86 0.84 0.8 point 0.42 0.36 0.33 point marble apply 0.8 enlarge apply apply 0.0 0.18 } material /plinth

% Pearls behind the plane of focus.
0 14 { /index
  blank sphere 0.2 index random apply 0.22 mulf addf /radius
  radius uscale
  index real 0.75 mulf 5.0 subf  radius 0.3 subf  3.0 index 20 addi random apply 2.5 mulf addf translate
  index 3 modi 0 eqi { polished-gold apply } { 0.85 0.55 0.48 point ceramic apply } if
} gather apply /pearls

blank 40.0 14.0 24.0 point 4.0 backdrop apply 0.0 -0.3 10.0 translate 0.5 0.2 0.17 point rubber apply
bottle union rings union plinth union pearls union
-5.0 4.5 -2.0 point 0.0 0.7 0.0 point 3.5 11.0 10.4 9.6 point softbox apply union
5.0 3.0 2.5 point 0.0 0.7 0.0 point 2.0 12.0 12.5 14.0 point softbox apply union
0.0 7.0 6.0 point 0.0 0.0 6.5 point 4.0 5.0 4.4 4.0 point softbox apply union /scene

0.2 grey apply
[ 512 pathtracer  0.13 7.3 lens
  0.6 1.9 -7.4 point  0.1 0.75 0.0 point  green camera ]
scene 16 38.0 1280 720 "perfume.png" render

% Baubles before a garland that is far out of focus. Its discs need many more samples than the rest
% of the image, so it suits --noise.
#include "std.ins"

white matte surface apply /blank  % `material` replaces it

% finish center radius  make-bauble  solid: a ball with its cap, on a thread
{ /radius /center /finish
  blank sphere finish apply
  blank cylinder 0.2 0.2 0.2 scale 0.0 0.96 0.0 translate
  blank 0.11 0.02 torus apply 90.0 rotatex 30.0 rotatey 0.0 1.24 0.0 translate union
  polished-gold apply union
  blank cylinder 0.008 30.0 0.008 scale 0.0 1.33 0.0 translate 0.8 0.6 0.3 point rubber apply union
  radius uscale center move apply
} /make-bauble

{ { /v /u /p
    p getx p getz atan2 6.0 mulf p gety 420.0 mulf addf sin 0.9 lessf
    { 0.55 0.01 0.02 point 0.0 0.12 } { gold 1.0 0.3 } if } material }
1.45 -0.1 0.0 point 0.8 make-bauble apply
{ 0.9 0.86 0.78 point 0.0 0.35 pbr apply } 0.15 -0.75 0.35 point 0.42 make-bauble apply union
{ gold 1.0 0.3 pbr apply } 2.75 0.95 0.6 point 0.36 make-bauble apply union

0 26 { /index  index real 0.62 mulf 8.5 subf /x
  blank sphere 0.07 uscale
  x  x 2.0 addf dup apply mulf 0.05 mulf 0.6 subf index random apply 1.1 mulf addf
  9.0 index 40 addi random apply 4.0 mulf addf translate
  black rubber apply
  18.0 index 80 addi random apply 14.0 mulf addf 0.88 12.0 index 60 addi random apply 22.0 mulf addf hsv apply
  emission
} gather apply union

blank plane -90.0 rotatex 0.0 0.0 20.0 translate
{ /v /u /p
  0.03 0.17 0.3 point 0.004 0.02 0.07 point
  p 2.0 -1.0 20.0 point subp apply norm apply 14.0 divf ease-out apply mixp apply 0.0 0.9 } material union
-5.0 4.0 -5.0 point 1.0 0.0 0.0 point 4.0 15.0 14.0 12.5 point softbox apply union /scene

0.35 0.36 0.42 point
[ 1024 pathtracer  0.3 8.8 lens
  0.0 0.0 -9.0 point  0.0 0.0 0.0 point  green camera ]
scene 6 42.0 1280 720 "baubles.png" render

% A ball bearing in a frosted glass housing, all of it CSG. The outer race is cut away.
#include "std.ins"

white matte surface apply /blank  % `material` replaces it
% radius bottom top  disk  solid
{ /top /bottom /radius blank cylinder radius top bottom subf radius scale 0.0 bottom 0.0 translate } /disk
% solid radius  chamfer  solid: cuts both outer edges of a race at 45 degrees
{ /radius
  blank cone 4.0 -4.0 4.0 scale 0.0 radius 0.85 addf 0.0 translate intersect
} /chamfer
blank cube 3.0 uscale 0.0 0.5 -3.0 translate 18.0 rotatey /cutaway

1.5 0.3 0.9 disk apply 1.5 chamfer apply 1.24 0.0 1.0 disk apply difference cutaway difference
0.8 0.3 0.9 disk apply 0.8 chamfer apply 0.52 0.0 1.0 disk apply difference
blank 0.2 2.0 0.2 point box apply 0.0 0.5 0.52 translate difference union
brushed-steel apply
blank sphere 0.22 uscale 1.02 0.68 0.0 translate 11 ring apply chrome apply union
1.13 0.46 0.62 disk apply 0.91 0.0 1.0 disk apply difference gold 1.0 0.3 pbr apply union /bearing

blank 3.9 0.5 3.9 point 0.12 rounded-box apply 0.0 0.251 0.0 translate
1.501 0.299 1.0 disk apply difference  1.0 -1.0 1.0 disk apply difference
0.19 -1.0 1.0 disk apply 1.55 0.0 1.55 translate 4 ring apply difference
0.55 0.88 0.92 point 0.0 0.28 pbr apply 1.0 1.5 glass /housing

0.18 0.0 0.52 disk apply
0.33 0.502 0.72 disk apply
blank 0.5 2.0 2.0 point box apply /jaw jaw intersect jaw 60.0 rotatey intersect jaw 120.0 rotatey intersect union
0.1 0.6 1.0 disk apply difference
1.55 0.0 1.55 translate 4 ring apply polished-copper apply /bolts

blank plane 0.3 0.31 0.33 point 0.0 0.5 pbr apply
bearing union housing union bolts union
-4.0 7.0 3.0 point black 6.0 4.2 4.3 4.6 point softbox apply union
7.0 4.0 -1.0 point black 3.0 6.0 5.0 3.8 point softbox apply union /scene

black
[ 512 pathtracer
  0.12 0.12 0.13 point 0.4 0.43 0.5 point sky apply background
  3.6 5.0 -6.8 point  0.0 0.1 -0.1 point  green camera ]
scene 14 44.0 1280 720 "bearing.png" render

% A machined flange, in contest GML only: turned, bored, drilled and cut open.

{ /n /ks /kd /color { /v /u /face color kd ks n } } /surface
0.78 0.80 0.84 point 0.62 0.34 40.0 surface apply /steel
0.95 0.72 0.32 point 0.66 0.40 30.0 surface apply /brass
0.86 0.22 0.12 point 0.95 0.06 10.0 surface apply /section

% Steel with the concentric grooves that a lathe leaves.
{ /v /u /face
  u 0.5 subf /x  v 0.5 subf /z
  face 0 eqi { v 6.0 mulf } { x x mulf z z mulf addf sqrt 70.0 mulf } if
  360.0 mulf sin 0.025 mulf /groove
  0.78 groove addf 0.80 groove addf 0.84 groove addf point 0.62 0.34 40.0
} /turned-steel

% surface radius bottom top  rod  solid: a cylinder from y = bottom to y = top
{ /top /bottom /radius cylinder radius top bottom subf radius scale 0.0 bottom 0.0 translate } /rod

% surface radius height  taper  solid: a 45° cone that widens downward, with `radius` at y = height
{ /height /radius cone 4.0 -4.0 4.0 scale 0.0 height radius addf 0.0 translate } /taper

% solid count  ring  solid: `count` copies of `solid`, evenly spaced around the y axis
{ /count /solid
  { /self /i
    solid 360.0 i real mulf count real divf rotatey
    i 1 eqi { } { i 1 subi self self apply union } if
  } /make-copies
  count make-copies make-copies apply
} /ring

turned-steel 2.0 0.0 0.42 rod apply  steel 1.94 0.42 taper apply intersect /plate
turned-steel 0.98 0.0 1.5 rod apply  steel 0.92 1.5 taper apply intersect /hub
steel cube 0.0 0.0 -0.5 translate 1.8 1.25 0.13 scale  steel 1.8 0.42 taper apply intersect
  30.0 rotatey 6 ring apply /ribs
steel 0.13 -1.0 1.0 rod apply  steel 0.23 0.26 1.0 rod apply union
  1.52 0.0 0.0 translate 6 ring apply /bolt-holes
steel 0.07 0.0 2.0 rod apply 90.0 rotatex 0.0 1.12 0.0 translate 30.0 rotatey 6 ring apply /oil-holes
brass 0.66 0.0 1.56 rod apply  brass 0.78 1.5 1.62 rod apply union /bush
brass 0.5 -1.0 2.0 rod apply
  brass cube 0.0 0.0 -0.5 translate 0.59 2.0 0.12 scale 12 ring apply union /splined-bore

plate hub union ribs union  steel 0.66 -1.0 2.0 rod apply difference
bush union  bolt-holes difference  oil-holes difference  splined-bore difference
section cube 3.0 uscale 0.0 -1.0 -3.0 translate difference
32.0 rotatey /flange

% A surface plate with a square grid.
{ /v /u /face
  { 2.0 mulf /x x x floor real subf 0.025 lessf } /is-on-line
  u is-on-line apply { true } { v is-on-line apply } if
  { 0.42 0.50 0.60 point } { 0.17 0.22 0.30 point } if
  0.9 0.3 200.0
} plane /table

flange table union  0.0 -0.42 0.0 translate -33.0 rotatex 0.0 0.0 8.2 translate /scene

0.34 0.34 0.37 point
[ 0.7 -0.6 0.8 point 0.70 0.66 0.58 point light
  5.0 4.0 5.0 point 0.50 0.56 0.68 point pointlight
  -1.0 7.0 10.0 point 0.0 0.0 8.2 point 0.9 0.9 0.9 point 40.0 9.0 spotlight ]
scene 4 42.0 1280 720 "flange.png" render

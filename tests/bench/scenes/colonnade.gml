% 900 columns with conical roofs, a floor and two lights. colonnade.pov is the POV-Ray equivalent.
#include "common.ins"
0.9 0.85 0.7 point 0.9 0.0 1.0 finish apply /stone
stone cube -0.5 0.0 -0.5 translate 0.7 0.2 0.7 scale
stone cylinder 0.22 1.5 0.22 scale union
0.7 0.25 0.15 point 0.8 0.2 12.0 finish apply cone 0.4 -0.6 0.4 scale 0.0 2.1 0.0 translate union /column
{ /i column i 30 modi real 1.5 mulf 21.75 subf 0.0 i 30 divi real 1.5 mulf 21.75 subf translate } 0 900 gather apply
0.4 0.5 0.4 point 0.9 0.0 1.0 finish apply plane union
25.0 rotatey -30.0 rotatex 0.0 0.0 18.0 translate /scene
0.3 0.3 0.3 point
[ 0.8 -0.7 0.6 point 0.6 0.6 0.6 point light  -0.5 -0.9 0.9 point 0.3 0.3 0.3 point light ]
scene 2 60.0 1920 1080 "colonnade.ppm" render

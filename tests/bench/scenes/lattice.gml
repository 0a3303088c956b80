% 512 mirror cubes, each minus a sphere. lattice.pov is the POV-Ray equivalent.
#include "common.ins"
0.8 0.85 0.9 point 0.6 0.4 25.0 finish apply cube -0.5 -0.5 -0.5 translate
0.9 0.5 0.2 point 0.9 0.0 1.0 finish apply sphere 0.63 uscale difference /cell
{ /i cell i 8 modi real 1.4 mulf 4.9 subf  i 8 divi 8 modi real 1.4 mulf 4.9 subf  i 64 divi real 1.4 mulf 4.9 subf translate }
0 512 gather apply
35.0 rotatey -25.0 rotatex 0.0 0.0 17.0 translate /scene
0.3 0.3 0.3 point [ 0.4 -0.8 1.0 point 0.8 0.8 0.8 point light ]
scene 3 60.0 1920 1080 "lattice.ppm" render

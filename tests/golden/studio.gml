% Meshes, physical materials and an area light, with one moving solid. LENS and ORTHOGRAPHIC
% change the camera.

{ /v /u /face u floor v floor addi 2 modi 0 eqi { 0.7 } { 0.3 } if /gray
  gray gray gray point 1.0 0.0 1.0 } plane 0.0 -1.0 0.0 translate "floor" label /ground

{ /v /u /face 0.9 0.9 0.9 point 0.0 0.0 1.0 } /clear
{ /v /u /p 0.9 0.6 0.3 point 1.0 0.3 } /copper
{ /v /u /p 0.1 0.2 0.8 point 0.0 0.4 } /plastic

clear sphere clear cube 0.0 0.0 -1.0 translate difference copper material
0.7 uscale -1.6 -0.3 3.0 translate "copper" label /notched_ball

clear sphere 1.0 1.5 glass 0.5 uscale -0.2 -0.5 1.8 translate /glass_ball

clear cylinder plastic material 0.3 0.9 0.3 scale time 12.0 mulf 0.3 addf -1.0 3.5 translate /peg

[ -0.6 0.0 -0.4 point 0.6 0.0 -0.4 point 0.0 0.0 0.6 point 0.0 1.1 0.0 point ]
[ 0 3 1 1 3 2 2 3 0 ]
{ /v /u /face u v face real 0.4 mulf point 1.0 0.0 1.0 } mesh
25.0 rotatey 1.4 -1.0 2.2 translate /tetrahedron

clear cube 6.0 5.0 4.0 point emission 1.5 0.05 1.0 scale -0.75 1.6 2.5 translate /panel

ground notched_ball union glass_ball union peg union tetrahedron union panel union /scene

0.2 0.2 0.2 point
[
#ifdef LENS
  0.15 3.3 lens
#endif
#ifdef ORTHOGRAPHIC
  3.0 orthographic
#endif
  0.0 0.6 -1.5 point 0.0 -0.2 2.5 point 0.0 1.0 0.0 point camera
  { /direction 0.2 0.3 direction gety 0.3 mulf 0.5 addf point } background
  -1.0 -2.0 1.0 point 0.5 0.5 0.4 point light ]
scene 5 70.0 161 91 "studio.png" render

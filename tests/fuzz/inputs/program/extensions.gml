"texture.ppm" image /texture  { /v /u /face texture u v texel 0.7 0.3 2.0 } /s
s sphere s cube union s cylinder 0.5 uscale difference 0.9 1.5 glass
s plane { /p p noise p getx p getz point 1.0 0.2 3.0 } paint 0.3 0.5 finish union /scene
scene 60.0 12 8 preview
0.0 1.0 0.0 point /up
up [ up up pointlight { } background  0.5 1.5 -2.5 point 0.0 0.0 0.0 point up camera ]
scene 5 60.0 12 8 "a.exr" render

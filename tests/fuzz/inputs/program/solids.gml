{ /v /u /face u v face real point 0.7 0.4 12.5 } /s
s plane  s cube s sphere 0.6 uscale difference union
s cone s cylinder 0.7 2.0 0.7 scale 20.0 rotatez intersect -1.5 0.0 0.0 translate union
-30.0 rotatex 10.0 rotatey 0.0 -0.5 2.0 translate /scene
0.2 0.2 0.2 point /c
c [ 0.5 -1.0 0.6 point c light  -2.0 3.0 1.0 point c pointlight
    2.0 3.0 2.0 point 0.0 0.0 2.0 point c 25.0 3.5 spotlight ] scene 3 90.0 12 8 "a.ppm" render

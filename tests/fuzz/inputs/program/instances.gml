{ /v /u /face 1.0 0.5 0.5 point 0.6 0.4 5.0 } /s
s cube s sphere 0.7 uscale difference /a
a a 1.1 0.0 0.0 translate union /a  a a 0.0 1.1 0.0 translate 5.0 rotatez union /a
a a 0.0 0.0 1.1 translate union /a  a a 90.0 rotatez union /a  a a 180.0 rotatez union /a
s cube 3.0 uscale a 0.8 uscale difference  a s plane 45.0 rotatez intersect union 0.0 -1.0 2.0 translate /scene
0.3 0.3 0.3 point /c  c [ c c light ] scene 2 90.0 12 8 "a.ppm" render

[ 1.0 0.0 0.0 point 0.0 1.0 0.0 point ] /colors  [ { 0.5 } { 1.0 sqrt } ] /branches
{ /self /n n 1 lessi { 1.0 } { n 1 subi self self apply 0.5 mulf } if } /halve
{ /k { /v /u /face
  u 9.0 mulf floor 2 modi /i  i 0 lessi { 0 } { i } if /i
  colors i get  branches i get apply
  [ v 0.5 lessf { 1 } { } if ] length real k mulf  2 halve halve apply } } /make-shader
1.0 1.0 1.0 point [ ]
0.1 make-shader apply sphere 0.2 make-shader apply cube -1.5 0.0 0.0 translate union 0.0 0.0 1.0 translate
1 90.0 12 8 "a.png" render

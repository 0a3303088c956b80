7 -2 divi 3 modi 4 muli 1 subi negi /i  i 2 lessi { i real } { -1.5e3 } if /x
x frac x clampf addf sqrt sin cos asin acos 2.0 powf expf logf x atan2 floor i eqi
[ x time frame real point /p p noise p getx p gety divf p getz ] /a  a a length 1 subi get

#include "common.inc"
View(0.3, 3, 60)
Sun(<0.4, -0.8, 1>, 0.8)
#declare Cell = difference {
  box { -0.5, 0.5 pigment { rgb <0.8, 0.85, 0.9> } Finish(0.6, 0.4, 25) }
  sphere { 0, 0.63 pigment { rgb <0.9, 0.5, 0.2> } Finish(0.9, 0, 1) }
}
union {
  #for (I, 0, 511)
    object { Cell translate <mod(I, 8), mod(div(I, 8), 8), div(I, 64)> * 1.4 - 4.9 }
  #end
  rotate 35 * y
  rotate -25 * x
  translate 17 * z
}

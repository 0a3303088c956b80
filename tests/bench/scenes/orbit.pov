#include "common.inc"
View(0.3, 3, 60)
Sun(<0.5, -1, 0.6>, 0.7)
union {
  plane { y, 0 pigment { checker rgb 0.9, rgb <0.2, 0.2, 0.3> translate -0.5 * y } Finish(0.8, 0, 1) }
  sphere { y, 1 pigment { rgb 0.9 } Finish(0.2, 0.7, 30) }
  #for (I, 0, 3)
    sphere { <2.2, 0.5, 0>, 0.5 rotate y * (I * 90 + 20) pigment { rgb <0.9, I * 0.2, 0.2> } Finish(0.8, 0.2, 10) }
  #end
  rotate -25 * x
  translate <0, -0.6, 5>
}

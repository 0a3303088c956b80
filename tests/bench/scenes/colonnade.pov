#include "common.inc"
View(0.3, 2, 60)
Sun(<0.8, -0.7, 0.6>, 0.6)
Sun(<-0.5, -0.9, 0.9>, 0.3)
#declare Stone = texture { pigment { rgb <0.9, 0.85, 0.7> } Finish(0.9, 0, 1) }
#declare Column = union {
  box { <-0.35, 0, -0.35>, <0.35, 0.2, 0.35> texture { Stone } }
  cylinder { 0, 1.5 * y, 0.22 texture { Stone } }
  cone { 1.5 * y, 0.4, 2.1 * y, 0 pigment { rgb <0.7, 0.25, 0.15> } Finish(0.8, 0.2, 12) }
}
union {
  #for (I, 0, 899)
    object { Column translate <mod(I, 30) * 1.5 - 21.75, 0, div(I, 30) * 1.5 - 21.75> }
  #end
  plane { y, 0 pigment { rgb <0.4, 0.5, 0.4> } Finish(0.9, 0, 1) }
  rotate 25 * y
  rotate -30 * x
  translate 18 * z
}

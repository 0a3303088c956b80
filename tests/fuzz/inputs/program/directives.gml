#define TWO 1 1 addi
#ifdef TWO
#include "other.ins"
#else
{
#endif
#undef TWO
# 12 "named.gml"
% a comment
x ONE
#ifndef ONE
#define ONE 1
TWO /x
#include "other.ins"
#endif

#include "markers.h"

#ifndef NO_MAP
FUNCMAP("K:_Z4fillPf@fill.hip:7\nU:1:store\n")
#endif

GLOBAL void fill(float *data) {
  ENTER(1);
  *data = 1;
  EXIT();
}

#include "markers.h"

#ifdef __GFX9__
FUNCMAP("F:1:_Z5twicef@scale.hip:9\nK:_Z5scalePfi@scale.hip:16\nU:2:load\nU:3:compute\nP:4:iteration\nR:4:extra_payload_count=1\nP:5:barrier\nW:64\nP:6:addr_trace_load@scale.hip:18\nR:6:extra_payload_count=130\n")
#else
FUNCMAP("F:1:_Z5twicef@scale.hip:9\nK:_Z5scalePfi@scale.hip:16\nU:2:load\nU:3:compute\nP:4:iteration\nR:4:extra_payload_count=1\nP:5:barrier\nW:32\nP:6:addr_trace_load@scale.hip:18\nR:6:extra_payload_count=66\n")
#endif

DEVICE float twice(float x) {
  ENTER(1);
  x += x;
  EXIT();
  return x;
}

GLOBAL void scale(float *data, int round) {
  ENTER(2);
  float x = *data;
  EXIT();
  POINT(5);
  ENTER(3);
  POINT(4);
  WORD(round);
  *data = twice(x);
  EXIT();
}

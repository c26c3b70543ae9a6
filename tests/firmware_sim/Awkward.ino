// The library's corners: awkward names, a control, a shared pin, a pin that is on when low, and extreme numbers.
#include <Edgesched.h>

using edgesched::Reading;

int32_t samples = 0;

Reading readFlow() { return Reading::text("é=ü!fault"); }
Reading readHeat() {
  const Reading cases[] = {
      Reading::number(-5, 3),   Reading::number(INT32_MIN), Reading::rounded(-2.678, 2), Reading::number(0, 1),
      Reading::rounded(NAN, 1), Reading::rounded(1e8, 2),   Reading::number(UINT32_MAX), Reading::number(1LL << 32),
  };
  return cases[samples++ % 8];
}
Reading readSlow() { return Reading::number(7); }
const char *control() { return samples % 2 ? "open *valve*" : "?"; }

edgesched::Sensor sensors[] = {
    {"spare 1", edgesched::NO_PIN, readSlow},
    {"slow", 6, readSlow, 2},
    {"spare 2", edgesched::NO_PIN, readSlow},
    {"spare 3", edgesched::NO_PIN, readSlow},
    {"température=°C", 7, readHeat, 0, LOW},
    {"flow, *in* $", 6, readFlow},
};

edgesched::Node node(Serial, "bench 100%", sensors, control);

void setup() {
  node.begin();
  Serial.begin(115200);
}

void loop() { node.poll(); }

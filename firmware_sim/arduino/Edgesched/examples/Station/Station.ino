// A node for the built-in model "station". For your own, give each sensor a power pin and a read function.
#include <Edgesched.h>

using edgesched::Reading;

// Tenths of a percent, from a sensor whose output spans the supply.
Reading readHygrometer() { return Reading::number(analogRead(A0) * 1000L / 1023, 1); }

Reading readLightScatter() { return Reading::rounded(analogRead(A1) * 100.0 / 1023, 2); }

Reading readParticulates() {
  int level = analogRead(A2);
  if (level == 1023) return Reading::fault();  // a pull-up holds a broken wire at the supply
  return Reading::number(level);
}

Reading readGas() { return Reading::text(analogRead(A3) > 512 ? "high" : "low"); }

edgesched::Sensor sensors[] = {
    // name, power pin, read function, warm-up in steps
    {"hygrometer", 2, readHygrometer},
    {"light_scatter", 3, readLightScatter},
    {"particulates", 4, readParticulates, 1},
    {"gas", 5, readGas, 3},
};

edgesched::Node node(Serial, "station-1", sensors);

void setup() {
  node.begin();
  Serial.begin(115200);
}

void loop() { node.poll(); }

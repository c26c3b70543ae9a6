// A node for the built-in model "station". For your own, give each sensor a power pin and a read function.
#include <Edgesched.h>

using edgesched::Reading;

// Pins and the converter's range differ from board to board. On some, pin 3 is the serial line itself.
#if defined(ARDUINO_ARCH_AVR)  // Uno, Nano, Mega and the like
const uint8_t SWITCHES[] = {2, 3, 4, 5};
const uint8_t INPUTS[] = {A0, A1, A2, A3};
const long FULL_SCALE = 1023;
#else
#error "Give this board's four pins for SWITCHES, its four analog INPUTS, and the FULL_SCALE of analogRead."
#endif

// Tenths of a percent, from a sensor whose output spans the supply.
Reading readHygrometer() { return Reading::number(analogRead(INPUTS[0]) * 1000L / FULL_SCALE, 1); }

Reading readLightScatter() { return Reading::rounded(analogRead(INPUTS[1]) * 100.0 / FULL_SCALE, 2); }

Reading readParticulates() {
  int level = analogRead(INPUTS[2]);
  if (level == FULL_SCALE) return Reading::fault();  // a pull-up holds a broken wire at the supply
  return Reading::number(level * 1023L / FULL_SCALE);
}

Reading readGas() { return Reading::text(analogRead(INPUTS[3]) > FULL_SCALE / 2 ? "high" : "low"); }

edgesched::Sensor sensors[] = {
    // name, power pin, read function, warm-up in steps
    {"hygrometer", SWITCHES[0], readHygrometer},
    {"light_scatter", SWITCHES[1], readLightScatter},
    {"particulates", SWITCHES[2], readParticulates, 1},
    {"gas", SWITCHES[3], readGas, 3},
};

edgesched::Node node(Serial, "station-1", sensors);

void setup() {
  node.begin();
  Serial.begin(115200);
}

void loop() { node.poll(); }

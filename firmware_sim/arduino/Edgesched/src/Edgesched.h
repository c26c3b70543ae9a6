// A sensor node for the edgesched gateway. docs/reference/protocol.md describes what goes over the wire.
#pragma once

#include <Arduino.h>

namespace edgesched {

const uint8_t NO_PIN = 255;  // for a sensor that is always powered
const uint8_t MOST_SENSORS = 128;

// What a read function returns.
struct Reading {
  enum Kind : uint8_t { OFF, WARMING, FAULT, NUMBER, TEXT };

  // A whole number, or one with a fixed point: number(235, 1) is 23.5. Outside int32_t, it is a fault.
  template <typename Integer>
  static Reading number(Integer digits, uint8_t places = 0) {
    static_assert((Integer)0.5 != 0.5, "this would drop the fraction: use Reading::rounded for a float");
    int32_t narrow = digits;
    if ((Integer)narrow != digits || (narrow > 0) != (digits > 0)) return fault();
    return {NUMBER, places, narrow, nullptr};
  }
  // A float, rounded to so many places. NaN, or more than 9 digits, is a fault.
  static Reading rounded(double value, uint8_t places);
  // One of the model's named readings. The text must last until the next step, as a literal does.
  static Reading text(const char *name) { return {name ? TEXT : FAULT, 0, 0, name}; }
  static Reading warming() { return {WARMING, 0, 0, nullptr}; }
  static Reading fault() { return {FAULT, 0, 0, nullptr}; }

  Kind kind;
  uint8_t places;
  int32_t digits;
  const char *name;
};

class Sensor {
 public:
  // `name` and `warmupSteps` are as in the model file. `onLevel` is LOW for a high-side switch.
  Sensor(const char *name, uint8_t powerPin, Reading (*read)(), uint16_t warmupSteps = 0, uint8_t onLevel = HIGH)
      : name_(name), read_(read), warmupSteps_(warmupSteps), powerPin_(powerPin), onLevel_(onLevel) {}

 private:
  friend class Node;

  const char *name_;
  Reading (*read_)();
  uint16_t warmupSteps_, stepsToWait_ = 0;
  uint8_t powerPin_, onLevel_;
  bool on_ = false;
  Reading last_ = {Reading::OFF, 0, 0, nullptr};  // kept, so that a repeated request samples nothing
};

class Node {
 public:
  // `control` names the control input for the coming step, or returns nullptr if that is not known.
  template <size_t N>
  Node(Stream &port, const char *deviceId, Sensor (&sensors)[N], const char *(*control)() = nullptr)
      : port_(port), deviceId_(deviceId), sensors_(sensors), count_(N), readControl_(control) {
    static_assert(N <= MOST_SENSORS, "too many sensors for one node");
  }

  void begin();  // from setup(): switches every sensor off
  void poll();   // from loop(), often: answers requests, and watches the lease

 private:
  void receive(char byte);
  void handle(const char *text);
  void greet(uint32_t session);
  void step(uint32_t number, uint32_t leaseMs, const char *mask);
  void power(uint32_t elapsed, const char *mask);
  void drivePins(bool on);
  void allOff();

  void sendData();
  void sendReading(uint8_t index, const Reading &reading);
  void startFrame(const char *verb, uint32_t session);
  void endFrame();
  void put(char byte);
  void put(const char *text);
  void putEscaped(const char *text);
  void putControl(const char *control);
  void putNumber(uint32_t digits, uint8_t places = 0);
  void putHex(uint32_t value, uint8_t width);

  Stream &port_;
  const char *deviceId_;
  Sensor *sensors_;
  uint8_t count_;
  const char *(*readControl_)();

  char line_[48 + MOST_SENSORS / 4];  // the longest request
  uint8_t length_ = 0;
  bool inFrame_ = false, inSession_ = false, hasReply_ = false, leased_ = false;
  uint32_t crc_ = 0, boot_ = 0, session_ = 0, step_ = 0, leaseStart_ = 0, leaseMs_ = 0;
  uint32_t lapses_ = 0, repliedLapses_ = 0;
  const char *control_ = nullptr;
};

}  // namespace edgesched

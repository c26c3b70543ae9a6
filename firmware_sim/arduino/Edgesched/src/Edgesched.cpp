#include "Edgesched.h"

namespace edgesched {
namespace {

const uint32_t CRC_START = 0xFFFFFFFFUL;
const uint8_t CHECKSUM_LENGTH = 9;  // a star and eight digits

uint32_t addToCrc(uint32_t crc, char byte) {
  crc ^= (uint8_t)byte;
  for (uint8_t bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320UL : 0);
  return crc;
}

int8_t digitValue(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  digit |= 0x20;
  return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

// Reads one field and the space after it. False if it is empty, or holds anything but digits.
bool takeNumber(const char *&text, uint8_t base, uint32_t &value) {
  const char *start = text;
  for (value = 0; *text && *text != ' '; text++) {
    int8_t digit = digitValue(*text);
    if (digit < 0 || digit >= base) return false;
    value = value * base + digit;
  }
  if (text == start) return false;
  if (*text) text++;
  return true;
}

bool takeVerb(const char *&text, const char *verb) {
  if (strncmp(text, verb, strlen(verb))) return false;
  text += strlen(verb);
  return true;
}

bool isMask(const char *text) {
  uint32_t ignored;
  return takeNumber(text, 16, ignored) && !*text;
}

bool isInMask(const char *mask, uint8_t index) {
  uint8_t digits = strlen(mask);
  return index / 4 < digits && (digitValue(mask[digits - 1 - index / 4]) >> (index % 4) & 1);
}

}  // namespace

Reading Reading::rounded(double value, uint8_t places) {
  for (uint8_t place = 0; place < places; place++) value *= 10;
  if (!(value > -1e9 && value < 1e9)) return fault();
  return number((int32_t)(value < 0 ? value - 0.5 : value + 0.5), places);
}

void Node::begin() {
  allOff();  // sets the level first, so that no pin glitches on as it becomes an output
  for (uint8_t i = 0; i < count_; i++) {
    if (sensors_[i].powerPin_ != NO_PIN) pinMode(sensors_[i].powerPin_, OUTPUT);
  }
  allOff();  // some cores ignore a write to an input
}

void Node::poll() {
  do {
    if (leased_ && (uint32_t)(millis() - leaseStart_) >= leaseMs_) {
      allOff();
      lapses_++;
    }
    int byte = port_.read();
    if (byte >= 0) receive(byte);
  } while (port_.available() > 0);
}

void Node::receive(char byte) {
  if (byte == '$') {
    inFrame_ = true;
    length_ = 0;
    return;
  }
  if (byte < ' ' || byte > '~' || length_ == sizeof line_ - 1) inFrame_ = false;
  if (!inFrame_) return;
  line_[length_++] = byte;
  if (length_ < CHECKSUM_LENGTH || line_[length_ - CHECKSUM_LENGTH] != '*') return;

  inFrame_ = false;
  line_[length_] = line_[length_ - CHECKSUM_LENGTH] = '\0';
  uint32_t crc = CRC_START, claimed;
  for (const char *each = line_; *each; each++) crc = addToCrc(crc, *each);
  const char *checksum = line_ + length_ - CHECKSUM_LENGTH + 1;
  if (takeNumber(checksum, 16, claimed) && claimed == ~crc) handle(line_);
}

void Node::handle(const char *text) {
  uint32_t version, session, number, leaseMs;
  if (takeVerb(text, "HELLO ")) {
    if (takeNumber(text, 10, version) && takeNumber(text, 16, session)) greet(session);
    return;
  }
  if (takeVerb(text, "STEP ")) {
    if (!takeNumber(text, 16, session) || !takeNumber(text, 10, number)) return;
    if (!takeNumber(text, 10, leaseMs) || !isMask(text)) return;
    if (inSession_ && session == session_) return step(number, leaseMs, text);
  } else if (takeVerb(text, "BYE ") && takeNumber(text, 16, session)) {
    if (session == session_) {
      allOff();
      inSession_ = false;
    }
  } else {
    return;
  }
  startFrame("GONE", session);
  endFrame();
}

void Node::greet(uint32_t session) {
  // Most boards have no source of entropy, but no two first greetings are alike.
  if (!boot_) boot_ = (session ^ micros()) | 1;
  if (!inSession_ || session != session_) {
    allOff();
    session_ = session;
    inSession_ = true;
    hasReply_ = false;
    lapses_ = 0;
  }
  const char *control = readControl_ ? readControl_() : nullptr;
  startFrame("NODE 1", session);
  put(' ');
  putEscaped(deviceId_);
  put(' ');
  putHex(boot_, 8);
  putControl(control);
  for (uint8_t i = 0; i < count_; i++) {
    put(' ');
    putEscaped(sensors_[i].name_);
  }
  endFrame();
}

void Node::step(uint32_t number, uint32_t leaseMs, const char *mask) {
  int32_t ahead = hasReply_ ? (int32_t)(number - step_) : 1;
  if (ahead < 0) return;
  if (ahead > 0) {
    leaseStart_ = millis();
    leaseMs_ = leaseMs;
    leased_ = hasReply_ = true;
    step_ = number;
    repliedLapses_ = lapses_;
    power(ahead, mask);
    for (uint8_t i = 0; i < count_; i++) {
      Sensor &sensor = sensors_[i];
      sensor.last_ = sensor.on_ && !sensor.stepsToWait_ ? sensor.read_() : Reading::warming();
      if (!sensor.on_) sensor.last_.kind = Reading::OFF;
    }
    control_ = readControl_ ? readControl_() : nullptr;
  }
  sendData();
}

void Node::power(uint32_t elapsed, const char *mask) {
  for (uint8_t i = 0; i < count_; i++) {
    Sensor &sensor = sensors_[i];
    uint16_t left = sensor.stepsToWait_ > elapsed ? sensor.stepsToWait_ - elapsed : 0;
    sensor.stepsToWait_ = sensor.on_ ? left : sensor.warmupSteps_;
    sensor.on_ = isInMask(mask, i);
  }
  drivePins(false);  // off before on, for sensors that may never be on together
  drivePins(true);
}

void Node::allOff() {
  for (uint8_t i = 0; i < count_; i++) sensors_[i].on_ = false;
  drivePins(false);
  leased_ = false;
}

// Sensors may share a pin, which is then on if any of them is.
void Node::drivePins(bool on) {
  for (uint8_t i = 0; i < count_; i++) {
    const Sensor &sensor = sensors_[i];
    if (sensor.powerPin_ == NO_PIN || sensor.on_ != on) continue;
    bool wanted = on;
    for (uint8_t j = 0; j < count_ && !wanted; j++) wanted = sensors_[j].on_ && sensors_[j].powerPin_ == sensor.powerPin_;
    if (wanted == on) digitalWrite(sensor.powerPin_, on == (sensor.onLevel_ == HIGH) ? HIGH : LOW);
  }
}

// Replies are written as they are built, so their length costs no memory.
void Node::sendData() {
  startFrame("DATA", session_);
  put(' ');
  putNumber(step_);
  put(' ');
  putNumber(repliedLapses_);
  putControl(control_);
  for (uint8_t i = 0; i < count_; i++) {
    if (sensors_[i].last_.kind != Reading::OFF) sendReading(i, sensors_[i].last_);
  }
  endFrame();
}

void Node::sendReading(uint8_t index, const Reading &reading) {
  put(' ');
  putNumber(index);
  if (reading.kind == Reading::WARMING) return put("!warming");
  if (reading.kind == Reading::FAULT) return put("!fault");
  put('=');
  if (reading.kind == Reading::TEXT) return putEscaped(reading.name);
  if (reading.digits < 0) put('-');
  putNumber(reading.digits < 0 ? -(uint32_t)reading.digits : reading.digits, reading.places);
}

void Node::startFrame(const char *verb, uint32_t session) {
  port_.write('$');
  crc_ = CRC_START;
  put(verb);
  put(' ');
  putHex(session, 8);
}

void Node::endFrame() {
  uint32_t checksum = ~crc_;
  put('*');
  putHex(checksum, 8);
  put('\n');
}

void Node::put(char byte) {
  crc_ = addToCrc(crc_, byte);
  port_.write((uint8_t)byte);
}

void Node::put(const char *text) {
  while (*text) put(*text++);
}

void Node::putEscaped(const char *text) {
  for (; *text; text++) {
    uint8_t byte = *text;
    if (byte > ' ' && byte <= '~' && !strchr("$*%?", byte)) {
      put(*text);
    } else {
      put('%');
      putHex(byte, 2);
    }
  }
}

void Node::putControl(const char *control) {
  put(' ');
  if (control && *control) putEscaped(control);
  else put('?');
}

void Node::putNumber(uint32_t digits, uint8_t places) {
  if (digits >= 10 || places) putNumber(digits / 10, places ? places - 1 : 0);
  if (places == 1) put('.');
  put((char)('0' + digits % 10));
}

void Node::putHex(uint32_t value, uint8_t width) {
  while (width--) put("0123456789ABCDEF"[value >> (4 * width) & 15]);
}

}  // namespace edgesched

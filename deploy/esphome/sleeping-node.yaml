# A battery node that sleeps for as long as edgesched tells it to. docs/guides/sleeping-nodes.md has the gateway's side.
# Put wifi_ssid, wifi_password and mqtt_broker in secrets.yaml, beside this file.
esphome:
  name: tank1

esp32:
  board: esp32dev
  framework:
    type: esp-idf

wifi:
  ssid: !secret wifi_ssid
  password: !secret wifi_password
  fast_connect: true

sensor:
  - platform: adc
    id: level
    pin: GPIO34
    update_interval: never

# If no answer comes, it gives up and tries again later.
deep_sleep:
  id: nap
  run_duration: 20s
  sleep_duration: 10min

globals:
  - { id: seconds, type: float, initial_value: "-1" }
  - { id: seq, type: int }

mqtt:
  broker: !secret mqtt_broker
  discovery: false
  on_json_message:
    topic: tank1/wake
    qos: 1
    then:
      - lambda: id(seconds) = x["sleep"].as<float>();
  on_connect:
    - delay: 500ms # the retained order comes first, and is the old one
    - component.update: level
    # The gateway takes a second message with the same seq for a repeat, and only answers it again.
    - lambda: id(seconds) = -1; id(seq) = random_uint32() % 1000000;
    - while:
        condition:
          lambda: return id(seconds) < 0;
        then:
          - mqtt.publish_json:
              topic: tank1/reading
              payload: root["value"] = id(level).state; root["seq"] = id(seq);
          - wait_until:
              condition:
                lambda: return id(seconds) >= 0;
              timeout: 3s
    - deep_sleep.enter:
        id: nap
        sleep_duration: !lambda return 1000 * std::max(id(seconds), 1.0f);
